#include "base/system.h"

#include "base/memory.h"

#include <sys/syscall.h>
#include <unistd.h>

#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_pidfd_getfd
#define SYS_pidfd_getfd 438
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

int system_copy_descriptor(pid_t pid, int descriptor)
{
    AUTO_CLOSE int process_fd = (int)syscall(SYS_pidfd_open, pid, 0);
    return process_fd < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, process_fd, descriptor, 0);
}
