/* Gives what the recordings define, scope after scope, one id each in the profile. */
#pragma once

#include "profile/load/private.h"

uint32_t catalog_space(struct profile *profile, uint32_t recording, const struct image_record *image);
void catalog_name(struct profile *profile, uint32_t space, const struct name_record *name);
/* The stored name that holds the machine code of the function that starts there, or NULL. */
const struct name_record *catalog_code(const struct offset_space *space, uint64_t function_start);
uint32_t catalog_location(struct profile *profile, uint32_t space, uint64_t offset, bool is_return);

/* image is NO_ID where the thread has no executable. */
uint32_t catalog_application(struct profile *profile, uint32_t image, const struct thread_record *thread);
uint32_t catalog_thread(struct profile *profile, uint32_t run, uint32_t application,
                        const struct stored_thread *thread);
void catalog_process(struct profile *profile, uint32_t run, const struct process_record *process);
uint32_t catalog_run(struct profile *profile, uint32_t recording, uint32_t number,
                     const struct run_record *run);

/* NO_ID for a NULL path. */
uint32_t catalog_file(struct profile *profile, const char *path, uint32_t image);

/* Functions of one name in one image are told apart by variant. A NULL name is the image's unknown. */
uint32_t catalog_function(struct profile *profile, uint32_t image, const char *name, uint64_t variant);

bool catalog_is_system_source(const char *path);

void catalog_free(struct profile *profile);
