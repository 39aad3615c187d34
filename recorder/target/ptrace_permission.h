/* Whether ptrace is allowed here, and why not. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* Tries it, without disturbing the process; 0 stands for a command that we would launch. The error gives
 * the cause and the remedy. */
MUST_CHECK struct error *ptrace_probe(pid_t pid);
