#include "base/system.h"

#include <sys/syscall.h>
#include <unistd.h>

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

pid_t system_thread_id(void)
{
    return (pid_t)syscall(SYS_gettid);
}

void system_close_from(int first_fd)
{
    /* Kernels before Linux 5.9 can only close one at a time. */
    if (syscall(SYS_close_range, first_fd, ~0U, 0) != 0)
        for (int fd = first_fd, limit = getdtablesize(); fd < limit; fd++)
            close(fd);
}
