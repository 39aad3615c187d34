/* Has the loader put the library that logs allocations into the command. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

/* Appends LD_PRELOAD, with whatever it has already. The error says why that cannot or may not be done. */
MUST_CHECK struct error *preloading_prepare(const char *command, text_vector *environment);
