/* Opens a source file at a line in the user's editor. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* Runs $EDITOR, or else $VISUAL or vi, and waits for it. The editor needs the terminal. */
MUST_CHECK struct error *editor_run(const char *path, uint32_t line);
