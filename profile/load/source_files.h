/* Finds the text of a profile's source files. */
#pragma once

#include "profile/model/profile.h"

/* The text of a file, from the archive or the disk, read on first use; NULL if it is missing. */
const struct source *profile_source(struct profile *profile, uint32_t file);

/* What a file's member of an archive is called, for the caller to free. */
char *source_member_name(const struct profile *profile, const struct profile_file *file);
