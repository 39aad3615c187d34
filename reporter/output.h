/* Where prep's results go: stdout, or a file that is never one of its own inputs. */
#pragma once

#include "profile/model/profile.h"

#include <stdio.h>

/* NULL and "-" are stdout. */
bool output_is_stdout(const char *path);

/* Refuses a path that is one of the profile's recordings. */
MUST_CHECK struct error *output_check(const char *path, const struct profile *profile);

/* Call it once there is something to write, so that a failure before then leaves the file as it was. */
MUST_CHECK struct error *output_open(const char *path, FILE **out);
MUST_CHECK struct error *output_close(const char *path, FILE *out);

/* Writes the request's archive, which replaces a file at path only once it is whole. *profile is for the
 * caller to free, also after a failure. */
MUST_CHECK struct error *output_archive(const char *path, struct profile_request *request,
                                        struct profile **profile);
