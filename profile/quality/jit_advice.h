/* Says how to have the runtime in a profile name its generated code. */
#pragma once

#include "profile/model/profile.h"

/* The cause and the remedy, to follow "have no names: ". For the caller to free. */
char *jit_advice(const struct profile *profile);
