#include "recorder/target/signals.h"

#include "base/clock.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define RECENT_NS (2 * NS_PER_S)
#define SIGNAL_COUNT 64

/* These are the process's, as its signals are. */
static pthread_rwlock_t suspension = PTHREAD_RWLOCK_INITIALIZER;
static _Atomic uint64_t recent_until_ns[SIGNAL_COUNT];
static bool was_interrupted, was_command_interrupted;

/* Opens /dev/null on closed standard descriptors. Otherwise a recording could be opened as descriptor 2, and
 * our messages would be written into it. */
static void occupy_standard_descriptors(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0)
            return;
}

/* Reads or sets the action of the signal that glibc takes over when the first thread starts. glibc's own
 * sigaction refuses to touch that signal. */
static void swap_thread_action(const void *wanted, void *previous)
{
    syscall(SYS_rt_sigaction, __SIGRTMIN + 1, wanted, previous, _NSIG / 8);
}

static sigset_t set_of(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

static void add_unless_ignored(sigset_t *set, int number)
{
    struct sigaction action;
    if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
        sigaddset(set, number);
}

/* All that people and programs send to a job. Those left out report a fault or a limit of the tool itself. */
static sigset_t watched_signals(void)
{
    static const int always[] = {SIGINT, SIGTERM, SIGQUIT, SIGCHLD, SIGCONT};
    static const int others[] = {SIGHUP, SIGUSR1, SIGUSR2,   SIGALRM, SIGVTALRM, SIGPROF, SIGIO,
                                 SIGPWR, SIGABRT, SIGSTKFLT, SIGTSTP, SIGWINCH,  SIGURG};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(always); i++)
        sigaddset(&set, always[i]);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        add_unless_ignored(&set, others[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        add_unless_ignored(&set, number);
    return set;
}

struct error *signals_open(struct signals *signals)
{
    occupy_standard_descriptors();
    sigset_t set = watched_signals();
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

bool signals_read(const struct signals *signals, struct signalfd_siginfo *info)
{
    while (read(signals->fd, info, sizeof *info) == sizeof *info) {
        was_interrupted |= info->ssi_signo == SIGINT;
        if (info->ssi_signo <= SIGNAL_COUNT && (info->ssi_signo != SIGCHLD || info->ssi_code == SI_USER))
            recent_until_ns[info->ssi_signo - 1] = clock_ns(CLOCK_MONOTONIC) + RECENT_NS;
        if (info->ssi_signo != SIGCHLD)
            return true;
    }
    return false;
}

uint64_t signals_recent(void)
{
    sigset_t pending;
    sigpending(&pending);
    const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    uint64_t set = 0;
    for (int number = 1; number <= SIGNAL_COUNT; number++)
        if (recent_until_ns[number - 1] > now_ns || (number != SIGCHLD && sigismember(&pending, number) == 1))
            set |= UINT64_C(1) << (number - 1);
    return set;
}

bool signals_take(int number)
{
    const sigset_t set = set_of(number);
    return sigtimedwait(&set, NULL, &(struct timespec){0}) == number;
}

int signals_next(const struct signals *signals)
{
    for (struct signalfd_siginfo info; signals_read(signals, &info);) {
        const int number = (int)info.ssi_signo;
        if (number == SIGTSTP)
            signals_suspend(number);
        else if (number != SIGCONT && number != SIGWINCH && number != SIGURG)
            return number;
    }
    return 0;
}

static void take_default_action(int number)
{
    const sigset_t set = set_of(number);
    sigset_t mask;
    struct sigaction action = {0};
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &action);
    raise(number);
    pthread_sigmask(SIG_UNBLOCK, &set, &mask);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    sigaction(number, &action, NULL);
}

void signals_suspend(int number)
{
    pthread_rwlock_wrlock(&suspension);
    take_default_action(number);
    pthread_rwlock_unlock(&suspension);
}

void signals_defer_suspension(void)
{
    pthread_rwlock_rdlock(&suspension);
}

void signals_allow_suspension(void)
{
    pthread_rwlock_unlock(&suspension);
}

void signals_note_interrupted_command(void)
{
    was_command_interrupted = true;
}

void signals_end_if_interrupted(void)
{
    if (was_command_interrupted && (was_interrupted || signals_take(SIGINT))) {
        fflush(NULL);
        take_default_action(SIGINT);
    }
}

void signals_restore(const struct signals *signals)
{
    setpriority(PRIO_PROCESS, 0, signals->original_niceness);
    setrlimit(RLIMIT_NOFILE, &signals->original_descriptors);
    sigaction(SIGCHLD, &signals->original_child_action, NULL);
    swap_thread_action(signals->original_thread_action, NULL);
    sigprocmask(SIG_SETMASK, &signals->original_mask, NULL);
}
