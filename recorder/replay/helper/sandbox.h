/* Confines a worker before it runs any of the program's code. It keeps no privilege, and all that it can
 * still ask of the kernel is to change its own memory, to read descriptors that it is given, and to talk to
 * prec. */
#pragma once

/* NULL, or the step that failed, with errno. Any other system call then kills the process. */
const char *sandbox_enter(int socket);
