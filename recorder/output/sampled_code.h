/* Remembers which addresses of a binary were sampled, and finds the source files that they come from. */
#pragma once

#include "base/id_map.h"
#include "base/identity.h"
#include "base/interner.h"

struct sampled_code {
    char *path;
    struct identity identity;
    struct id_map known;
    VECTOR(uint64_t) offsets; /* in the order of their first samples, so hot code tends to come early */
};

struct sampled_code *sampled_code_new(const char *path, const struct identity *identity);
/* NULL is allowed. */
void sampled_code_free(struct sampled_code *code);

void sampled_code_add(struct sampled_code *code, uint64_t offset);

/* Adds the paths of the source files, other than system headers, from the debug information of the copy in
 * kept_folder. That takes seconds in a large binary, so it stops once the process's CPU clock reaches
 * deadline_ns. */
void sampled_code_find_sources(const struct sampled_code *code, const char *kept_folder, uint64_t deadline_ns,
                               struct interner *paths);
