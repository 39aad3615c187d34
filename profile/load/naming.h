/* Gives locations their functions and lines, and decides whose line a sample is. */
#pragma once

#include "profile/model/profile.h"

/* Fills in every location's positions. The binaries are open. */
void naming_name_locations(struct profile *profile);

/* What an instruction that may never have been sampled would be charged to. May add functions and files,
 * which moves those vectors. */
struct position profile_position_at(struct profile *profile, uint32_t image, uint64_t address);

/* For a location in generated code: a name of its function that has the machine code, or NULL. */
const struct name_record *profile_stored_code(const struct profile *profile, uint32_t location);

/* The position of another instruction of that function. Only the lines that were sampled are stored. */
struct position profile_stored_position_at(struct profile *profile, uint32_t location, uint64_t address);
