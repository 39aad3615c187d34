#include "recorder/target/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Otherwise a file of ours could take the place of a closed stderr, and get our messages. */
static void occupy_standard_descriptors(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0)
            return;
}

/* glibc takes this signal over when the first thread starts, and its sigaction refuses to touch it. */
static void swap_thread_action(const void *wanted, void *previous)
{
    syscall(SYS_rt_sigaction, __SIGRTMIN + 1, wanted, previous, _NSIG / 8);
}

struct error *signals_open(struct signals *signals)
{
    occupy_standard_descriptors();
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGQUIT);
    sigaddset(&set, SIGCHLD);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&set, SIGHUP);
    signals->fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    if (signals->fd < 0)
        return error_system(errno, "cannot watch for signals");
    sigaddset(&set, SIGPIPE);
    sigaddset(&set, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &set, &signals->original_mask);
    /* Where SIGCHLD is ignored, the kernel throws exit statuses away. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &signals->original_child_action);
    swap_thread_action(NULL, signals->original_thread_action);

    signals->original_niceness = getpriority(PRIO_PROCESS, 0);
    getrlimit(RLIMIT_NOFILE, &signals->original_descriptors);
    const rlim_t most = signals->original_descriptors.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
    return NULL;
}

void signals_close(struct signals *signals)
{
    descriptor_release(&signals->fd);
}

int signals_next(const struct signals *signals)
{
    struct signalfd_siginfo info;
    while (read(signals->fd, &info, sizeof info) == sizeof info)
        if (info.ssi_signo != SIGCHLD)
            return (int)info.ssi_signo;
    return 0;
}

void signals_restore(const struct signals *signals)
{
    setpriority(PRIO_PROCESS, 0, signals->original_niceness);
    setrlimit(RLIMIT_NOFILE, &signals->original_descriptors);
    sigaction(SIGCHLD, &signals->original_child_action, NULL);
    swap_thread_action(signals->original_thread_action, NULL);
    sigprocmask(SIG_SETMASK, &signals->original_mask, NULL);
}
