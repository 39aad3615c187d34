/* System calls that glibc 2.28, the oldest that we build on, has no function for. */
#pragma once

#include <sys/types.h>

/* The calling thread's id. */
pid_t system_thread_id(void);

/* Closes every descriptor from this one up. It is safe between fork and exec. */
void system_close_from(int first_fd);
