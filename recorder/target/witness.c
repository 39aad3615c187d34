#include "recorder/target/witness.h"

#include "base/memory.h"
#include "base/system.h"
#include "recorder/target/signals.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define WATCH_INTERVAL_MS 50

static void watch(pid_t tool, pid_t pid)
{
    while (poll(&(struct pollfd){.fd = 0, .events = POLLIN}, 1, WATCH_INTERVAL_MS) == 0)
        if (!child_is_stopped(pid) && getppid() == tool)
            kill(tool, SIGCONT);
}

/* A request is a signal's number, which is answered, or a negated pid to watch until the next request. */
static _Noreturn void be_witness(int fd, pid_t tool)
{
    /* Under another name, so that a signal sent to every process called prec counts as the tool's alone. */
    prctl(PR_SET_NAME, "signal-witness");
    memset(program_invocation_name, ' ', strlen(program_invocation_name));
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    dup2(fd, 0);
    system_close_from(1);
    for (int request; child_receive(0, &request);) {
        if (request > 0)
            child_send(0, signals_take(request));
        else if (request < 0)
            watch(tool, -request);
    }
    _exit(0);
}

struct child witness_start(void)
{
    const pid_t tool = getpid();
    const struct child witness = child_fork();
    if (witness.pid == 0)
        be_witness(witness.fd, tool);
    return witness;
}

static bool ask(const struct child *witness, int signal)
{
    if (witness->pid <= 0)
        return false;
    /* After a SIGSTOP to the whole group, the tool may have been continued alone. */
    if (child_is_stopped(witness->pid))
        kill(witness->pid, SIGCONT);
    int answer;
    return child_send(witness->fd, signal) && child_receive(witness->fd, &answer) && answer;
}

bool witness_got(const struct child *witness, int signal)
{
    if (!ask(witness, signal))
        return false;
    /* Pending signals of one kind merge, so a second one to the group may have merged in the witness and not
     * in the tool. It must not be taken for one that the tool alone was sent. */
    while (signal < SIGRTMIN && signals_take(signal))
        ask(witness, signal);
    return true;
}

void witness_watch(const struct child *witness, pid_t pid)
{
    if (witness->pid > 0)
        child_send(witness->fd, -pid);
}

void witness_end(struct child *witness)
{
    if (witness->pid > 0) {
        kill(witness->pid, SIGKILL);
        descriptor_release(&witness->fd);
        child_reap(witness->pid);
    }
    witness->pid = 0;
}
