#include "recorder/target/child.h"

#include "base/memory.h"
#include "recorder/host/procfs.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct child child_fork(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return (struct child){-1, -1};
    const pid_t pid = fork();
    descriptor_release(&ends[pid == 0]);
    if (pid < 0)
        descriptor_release(&ends[1]);
    return (struct child){pid, ends[pid != 0]};
}

bool child_send(int fd, int number)
{
    return send(fd, &number, sizeof number, MSG_NOSIGNAL) == sizeof number;
}

bool child_receive(int fd, int *number)
{
    return TEMP_FAILURE_RETRY(recv(fd, number, sizeof *number, MSG_WAITALL)) == sizeof *number;
}

void child_reap(pid_t pid)
{
    TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
}

bool child_is_stopped(pid_t pid)
{
    struct procfs_stat status;
    return procfs_stat(&this_host, (uint32_t)pid, &status) && status.state == 'T';
}
