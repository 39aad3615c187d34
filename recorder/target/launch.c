#include "recorder/target/launch.h"

#include "base/clock.h"
#include "recorder/host/procfs.h"
#include "recorder/target/witness.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void be_command(int gate_fd, const struct signals *signals,
                                 const struct launch_options *options)
{
    if (options->environment)
        vector_each(setting, options->environment)
            putenv(*setting);
    if (options->descriptors)
        vector_each(fd, options->descriptors)
            fcntl((int)*fd, F_SETFD, 0);
    int go;
    if (!child_receive(gate_fd, &go) || !go)
        _exit(EXIT_OWN_FAILURE);
    signals_restore(signals);
    execvp(options->words[0], options->words);
    child_send(gate_fd, errno);
    _exit(EXIT_CANNOT_RUN);
}

struct error *launch_hold(struct launch *launch, const struct signals *signals,
                          const struct launch_options *options)
{
    *launch = (struct launch){.signals = signals, .program = options->words[0], .gate_fd = -1};
    launch->witness = witness_start();
    const struct child command = launch->witness.pid < 0 ? launch->witness : child_fork();
    if (command.pid == 0)
        be_command(command.fd, signals, options);
    launch->pid = command.pid;
    launch->gate_fd = command.fd;
    return launch->pid < 0 ? error_system(errno, "cannot start a process for %s", launch->program) : NULL;
}

void launch_adopt_orphans(struct launch *launch)
{
    launch->adopts_orphans = prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
}

static struct error *explain_exec_failure(const char *program, int errnum)
{
    const bool has_folder = strchr(program, '/') != NULL, is_here = access(program, F_OK) == 0;
    if (errnum == ENOENT && !has_folder)
        return is_here ? error_new("cannot run %s: command not found. Did you mean ./%s?", program, program)
                       : error_new("cannot run %s: command not found", program);
    struct error *error = error_system(errnum, "cannot run %s", program);
    if (errnum == ENOENT && is_here)
        return error_advise(error, "The file is there, so its interpreter or dynamic loader is missing");
    if (errnum == EACCES && has_folder && is_here && access(program, X_OK) != 0)
        return error_advise(error, "It is not executable");
    return error;
}

static uint64_t resident_bytes(pid_t pid)
{
    AUTO_FREE char *status = host_read_text(&this_host, "/proc/%d/status", pid);
    const char *kibibytes = procfs_status_field(status, "VmRSS:");
    return kibibytes ? strtoull(kibibytes, NULL, 10) * KIB : 0;
}

struct error *launch_release(struct launch *launch)
{
    launch->held_memory_bytes = resident_bytes(launch->pid);
    launch->start_ns = clock_ns(CLOCK_MONOTONIC);
    int errnum;
    const bool failed = child_send(launch->gate_fd, true) && child_receive(launch->gate_fd, &errnum);
    descriptor_release(&launch->gate_fd);
    if (!failed)
        return NULL;
    child_reap(launch->pid);
    launch->exited = true;
    launch->exit_status = errnum == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    return explain_exec_failure(launch->program, errnum);
}

static bool must_relay(struct launch *launch, const struct signalfd_siginfo *info)
{
    if (info->ssi_signo != SIGCONT)
        return !witness_got(&launch->witness, (int)info->ssi_signo) || getpgid(launch->pid) != getpgrp();
    return (pid_t)info->ssi_pid != launch->witness.pid && child_is_stopped(launch->pid);
}

static void relay_signals(struct launch *launch)
{
    for (struct signalfd_siginfo info; signals_read(launch->signals, &info);) {
        const int number = (int)info.ssi_signo;
        if (number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT)
            launch->stop_signal = number;
        if (launch->exited) {
            if (number == SIGTSTP)
                signals_suspend(number);
        } else if (must_relay(launch, &info)) {
            /* NOLINTNEXTLINE(performance-no-int-to-ptr): the value is only handed on */
            const union sigval value = {.sival_ptr = (void *)(uintptr_t)info.ssi_ptr};
            (void)(info.ssi_code == SI_QUEUE ? sigqueue(launch->pid, number, value)
                                             : kill(launch->pid, number));
        }
    }
}

static uint64_t timeval_ns(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

static void note_exit(struct launch *launch, int wait_status, const struct rusage *usage)
{
    launch->exited = true;
    launch->was_killed = WIFSIGNALED(wait_status);
    launch->exit_status = WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
    launch->wall_ns = clock_ns(CLOCK_MONOTONIC) - launch->start_ns;
    launch->user_ns = timeval_ns(usage->ru_utime);
    launch->system_ns = timeval_ns(usage->ru_stime);
    launch->peak_memory_bytes = (uint64_t)usage->ru_maxrss * KIB;
    if (launch->was_killed && WTERMSIG(wait_status) == SIGINT)
        signals_note_interrupted_command();
}

/* Says what has happened to a child, and leaves the event for another call to take: the stops that
 * ptrace-clock causes are reported here too, and belong to the thread that caused them. */
static siginfo_t peek(idtype_t kind, pid_t pid, int events)
{
    siginfo_t info = {0};
    waitid(kind, (id_t)pid, &info, events | WNOHANG | WNOWAIT | __WNOTHREAD);
    return info;
}

static bool is_exit(const siginfo_t *info)
{
    return info->si_code == CLD_EXITED || info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED;
}

static void follow_command(struct launch *launch)
{
    siginfo_t info = peek(P_PID, launch->pid, WEXITED | WSTOPPED);
    int status;
    struct rusage usage;
    if (is_exit(&info) && wait4(launch->pid, &status, WNOHANG, &usage) == launch->pid) {
        note_exit(launch, status, &usage);
    } else if (info.si_code == CLD_STOPPED &&
               waitid(P_PID, (id_t)launch->pid, &info, WSTOPPED | WNOHANG) == 0 && info.si_pid) {
        witness_watch(&launch->witness, launch->pid);
        signals_suspend(info.si_status);
        witness_watch(&launch->witness, 0);
    }
}

static void reap_orphans(struct launch *launch)
{
    for (siginfo_t info; info = peek(P_ALL, 0, WEXITED), is_exit(&info);) {
        if (info.si_pid == launch->pid && !launch->exited)
            follow_command(launch);
        else if (info.si_pid == launch->witness.pid)
            witness_end(&launch->witness);
        else
            child_reap(info.si_pid);
    }
}

bool launch_poll(struct launch *launch)
{
    relay_signals(launch);
    if (!launch->exited)
        follow_command(launch);
    if (launch->adopts_orphans)
        reap_orphans(launch);
    return launch->exited;
}

void launch_wait(struct launch *launch)
{
    while (!launch_poll(launch))
        poll(&(struct pollfd){.fd = launch->signals->fd, .events = POLLIN}, 1, -1);
}

void launch_close(struct launch *launch)
{
    if (launch->pid > 0 && launch->gate_fd >= 0) {
        child_send(launch->gate_fd, false);
        descriptor_release(&launch->gate_fd);
        child_reap(launch->pid);
    }
    witness_end(&launch->witness);
    if (launch->adopts_orphans)
        prctl(PR_SET_CHILD_SUBREAPER, 0);
    launch->adopts_orphans = false;
}
