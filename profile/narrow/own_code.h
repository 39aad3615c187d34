/* Tells the user's own code from that of libraries, dependencies, runtimes and the kernel, for --own. */
#pragma once

#include "profile/model/profile.h"

/* For each function, whether it is the user's own: under one of the request's own_paths, or by a guess if
 * there are none. For the caller to free. */
bool *own_code_find(const struct profile *profile);
