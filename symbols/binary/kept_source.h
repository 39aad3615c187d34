/* The copies of source files that the recorder keeps beside a kept binary, in RECORDING.images. */
#pragma once

#include "base/identity.h"
#include "symbols/source.h"

#define KEPT_SOURCE_ENDING ".src"

/* False for the headers and libraries that come with the system or a compiler, which users do not edit. */
bool kept_source_is_wanted(const char *path);

/* What follows the binary's name in the name of the copy: a hash of the path, and the ending. For the caller
 * to free. */
char *kept_source_suffix(const char *path);

/* The copy that was kept with that binary, under the original's path; NULL if there is none. The folder may
 * be NULL. */
struct source *kept_source_read(const char *kept_folder, const struct identity *binary, const char *path);
