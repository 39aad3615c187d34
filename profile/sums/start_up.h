/* Recognises the frames with which a C, C++, Rust or Go runtime starts a program. A folded tree leaves them
 * out above the program's main function. */
#pragma once

#include "profile/model/profile.h"

/* Whether the function is such a frame, given that all its callers are. C's main counts, since Rust's runtime
 * runs beneath it. */
bool start_up_holds(const struct profile *profile, uint32_t function);

/* Whether the function is the program's main function, given that its caller is a start-up frame. */
bool start_up_is_main(const struct profile *profile, uint32_t caller, uint32_t function);
