/* A signal sent to the process group, as Ctrl-C and a shell's hangup are, reaches the command by itself;
 * one sent to the tool alone must be passed on. The receiver cannot tell the two apart, so a second child,
 * the witness, sits in the group and says whether it got the signal too. */
#include "recorder/target/launch.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static bool send_number(int fd, int number)
{
    return send(fd, &number, sizeof number, MSG_NOSIGNAL) == sizeof number;
}

static bool receive_number(int fd, int *number)
{
    return TEMP_FAILURE_RETRY(recv(fd, number, sizeof *number, MSG_WAITALL)) == sizeof *number;
}

/* Both processes get their end of a socket in *fd. */
static pid_t fork_connected(int *fd)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    const pid_t pid = fork();
    descriptor_release(&ends[pid == 0]);
    *fd = ends[pid != 0];
    if (pid < 0)
        descriptor_release(fd);
    return pid;
}

static _Noreturn void be_witness(int fd)
{
    /* Under another name, so that a signal sent to every process called prec counts as the tool's alone. */
    prctl(PR_SET_NAME, "signal-witness");
    memset(program_invocation_name, ' ', strlen(program_invocation_name));
    dup2(fd, 0);
    closefrom(1);
    for (int number; receive_number(0, &number);) {
        sigset_t set;
        sigemptyset(&set);
        sigaddset(&set, number);
        send_number(0, sigtimedwait(&set, NULL, &(struct timespec){0}) == number);
    }
    _exit(0);
}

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
    if (!receive_number(gate_fd, &go) || !go)
        _exit(EXIT_OWN_FAILURE);
    signals_restore(signals);
    execvp(options->words[0], options->words);
    send_number(gate_fd, errno);
    _exit(EXIT_CANNOT_RUN);
}

struct error *launch_hold(struct launch *launch, const struct signals *signals,
                          const struct launch_options *options)
{
    *launch =
        (struct launch){.signals = signals, .program = options->words[0], .gate_fd = -1, .witness_fd = -1};
    launch->witness = fork_connected(&launch->witness_fd);
    if (launch->witness == 0)
        be_witness(launch->witness_fd);
    launch->pid = launch->witness < 0 ? -1 : fork_connected(&launch->gate_fd);
    if (launch->pid == 0)
        be_command(launch->gate_fd, signals, options);
    return launch->pid < 0 ? error_system(errno, "cannot start a process for %s", launch->program) : NULL;
}

/* Passes over the stops of a child that is being traced. */
static void reap(pid_t pid)
{
    int status;
    while (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && WIFSTOPPED(status))
        kill(pid, SIGKILL);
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

struct error *launch_release(struct launch *launch)
{
    launch->start_ns = clock_ns(CLOCK_MONOTONIC);
    int errnum;
    const bool failed = send_number(launch->gate_fd, true) && receive_number(launch->gate_fd, &errnum);
    descriptor_release(&launch->gate_fd);
    if (!failed)
        return NULL;
    reap(launch->pid);
    launch->exited = true;
    launch->exit_status = errnum == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    return explain_exec_failure(launch->program, errnum);
}

void launch_relay_signals(struct launch *launch)
{
    for (int number; (number = signals_next(launch->signals));) {
        launch->stop_signal = number;
        int witnessed;
        if (!send_number(launch->witness_fd, number) || !receive_number(launch->witness_fd, &witnessed))
            witnessed = false;
        if (!launch->exited && !(witnessed && getpgid(launch->pid) == getpgrp()))
            kill(launch->pid, number);
    }
}

static uint64_t timeval_ns(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

void launch_note_exit(struct launch *launch, int wait_status, const struct rusage *usage)
{
    launch->exited = true;
    launch->was_killed = WIFSIGNALED(wait_status);
    launch->exit_status = WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
    launch->wall_ns = clock_ns(CLOCK_MONOTONIC) - launch->start_ns;
    launch->user_ns = timeval_ns(usage->ru_utime);
    launch->system_ns = timeval_ns(usage->ru_stime);
}

bool launch_poll(struct launch *launch)
{
    launch_relay_signals(launch);
    int status;
    struct rusage usage;
    if (!launch->exited && wait4(launch->pid, &status, WNOHANG, &usage) == launch->pid && !WIFSTOPPED(status))
        launch_note_exit(launch, status, &usage);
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
        send_number(launch->gate_fd, false);
        descriptor_release(&launch->gate_fd);
        reap(launch->pid);
    }
    if (launch->witness > 0) {
        shutdown(launch->witness_fd, SHUT_RDWR);
        descriptor_release(&launch->witness_fd);
        reap(launch->witness);
    }
    launch->witness = 0;
}
