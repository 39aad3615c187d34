/* System calls that glibc 2.28, the oldest that we build on, has no function for. */
#pragma once

#include <sys/types.h>

/* The calling thread's id. */
pid_t system_thread_id(void);

/* Closes every descriptor from this one up. It is safe between fork and exec. */
void system_close_from(int first_fd);

/* A descriptor for a file that another process has open, which shares its offset. It needs Linux 5.6, and
 * permission to trace the process. -1 if it fails. */
int system_copy_descriptor(pid_t pid, int descriptor);
