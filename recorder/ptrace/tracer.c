#include "recorder/ptrace/tracer.h"

#include "base/text.h"
#include "recorder/host/procfs.h"
#include "recorder/target/ptrace_permission.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Not PTRACE_O_EXITKILL: the command outlives a recorder that is killed. */
#define TRACE_OPTIONS                                                                                        \
    (PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC |                   \
     PTRACE_O_TRACESYSGOOD)
#define SYSTEM_CALL_STOP (SIGTRAP | 0x80)
/* Threads as well as processes, and none of the main thread's other children. */
#define OWN_TRACEES (__WALL | __WNOTHREAD)

void tracer_init(struct tracer *tracer, const struct ptrace_options *options, struct feed *feed)
{
    *tracer = (struct tracer){.feed = feed, .command = options->launch ? options->launch->pid : 0};
    sampler_init(&tracer->sampler, options, feed);
}

void tracer_free(struct tracer *tracer)
{
    tracees_free(&tracer->tracees);
    sampler_free(&tracer->sampler);
}

static struct tracee *add(struct tracer *tracer, struct task_id task)
{
    struct tracee *tracee = tracees_add(&tracer->tracees, task);
    if (tracee->status_fd < 0 && (errno == EMFILE || errno == ENFILE) && !tracer->lacked_descriptors) {
        tracer->lacked_descriptors = true;
        feed_note(tracer->feed,
                  "Some threads were not sampled: ptrace-clock needs two descriptors for each, and "
                  "ran out (EMFILE). Raise the hard limit, ulimit -Hn.");
    }
    return tracee;
}

static bool seize(uint32_t tid)
{
    return ptrace(PTRACE_SEIZE, tid, NULL, (long)TRACE_OPTIONS) == 0;
}

/* A thread that a seized one starts is traced from birth, and is added at its first stop. */
static struct error *attach_to_process(struct tracer *tracer, uint32_t pid)
{
    CLEANUP(id_vector_free) id_vector tids = {0};
    struct tracee *seized = NULL;
    int errnum = ESRCH;
    for (bool found_more = true; found_more;) {
        found_more = false;
        procfs_list_threads(&this_host, pid, &tids);
        vector_each(tid, &tids) {
            if (tracees_find(&tracer->tracees, (pid_t)*tid))
                continue;
            if (seize(*tid)) {
                seized = add(tracer, (struct task_id){pid, *tid});
                found_more = true;
            } else {
                errnum = errno;
            }
        }
    }
    return seized ? NULL : ptrace_explain_refusal((pid_t)pid, errnum);
}

struct error *tracer_attach(struct tracer *tracer)
{
    const uint32_t command = (uint32_t)tracer->command;
    if (command && !seize(command))
        return ptrace_explain_refusal(0, errno);
    if (command)
        add(tracer, (struct task_id){command, command})->is_ours = true;
    vector_each(pid, &tracer->sampler.options.target->pids)
        TRY(attach_to_process(tracer, *pid));
    return NULL;
}

/* A new task's first stop may come before its parent's report of it, so that report is not used. */
static struct tracee *add_newborn(struct tracer *tracer, uint32_t tid)
{
    const struct task_id task = {procfs_status_number(&this_host, tid, "Tgid:", tid), tid};
    const uint32_t parent = task.pid == tid ? procfs_status_number(&this_host, tid, "PPid:", tid) : task.pid;
    /* An orphan has another parent by now. The pipeline looks up what it was not told of. */
    if (task.pid != tid || tracees_find(&tracer->tracees, (pid_t)parent))
        feed_fork(tracer->feed, (struct task_id){parent, parent}, task);
    return add(tracer, task);
}

static void note_lost_privileges(struct tracer *tracer, const struct tracee *tracee)
{
    struct stat file;
    if (geteuid() == 0 || !host_stat(&this_host, &file, "/proc/%d/exe", (pid_t)tracee->task.pid) ||
        !(file.st_mode & (S_ISUID | S_ISGID)))
        return;
    AUTO_FREE char *note =
        text_format("%s ran without its setuid or setgid privileges, which the kernel withholds "
                    "under ptrace-clock. Record it with sudo prec.",
                    tracee->status.name);
    feed_note(tracer->feed, note);
}

/* Whichever thread called exec now has the process's id, and the others are gone. */
static struct tracee *follow_exec(struct tracer *tracer, struct tracee *leader)
{
    const struct task_id task = leader->task;
    /* After a change of id, ptrace refuses every request until the stop has been taken. */
    waitid(P_PID, task.tid, &(siginfo_t){0}, WSTOPPED | WNOHANG | OWN_TRACEES);
    unsigned long former = task.tid;
    ptrace(PTRACE_GETEVENTMSG, task.tid, NULL, &former);
    struct tracee *caller = tracees_find(&tracer->tracees, (pid_t)former);
    const bool was_ours = leader->is_ours;
    const uint64_t charged_ns = caller ? caller->charged_ns : 0;
    if (caller && caller != leader)
        tracees_remove(&tracer->tracees, caller);
    tracees_remove(&tracer->tracees, leader);

    struct tracee *tracee = add(tracer, task);
    tracee->charged_ns = was_ours ? tracee_read_times(tracee).cpu_ns : charged_ns;
    tracee_read_status(tracee, &tracee->status);
    feed_exec(tracer->feed, task.pid, tracee->status.name);
    maps_forget(&tracee->process->maps);
    maps_read(&tracee->process->maps, (pid_t)task.tid, tracer->feed);
    note_lost_privileges(tracer, tracee);
    return tracee;
}

static void resume(const struct tracee *tracee, int signal)
{
    ptrace(tracee->repair.stage == REPAIR_NONE ? PTRACE_CONT : PTRACE_SYSCALL, tracee->task.tid, NULL,
           (long)signal);
}

static void answer_interrupt(struct tracer *tracer, struct tracee *tracee)
{
    const pid_t tid = (pid_t)tracee->task.tid;
    struct cpu_state state;
    bool has_sample = false;
    if (cpu_read(tid, &state)) {
        has_sample =
            tracer->is_sampling && !tracee->is_ours && sampler_capture(&tracer->sampler, tracee, &state);
        if (tracer->is_leaving)
            repair_unattended(&tracee->repair, tid, &state);
        else
            repair_begin(&tracee->repair, tid, &state, 0, 0);
    }
    resume(tracee, 0);
    if (has_sample)
        sampler_submit(&tracer->sampler, tracee);
}

static void answer_system_call(struct tracer *tracer, struct tracee *tracee)
{
    const pid_t tid = (pid_t)tracee->task.tid;
    struct cpu_state state;
    const bool has_ended = repair_advance(&tracee->repair, tid, &state);
    const bool has_sample = has_ended && tracer->is_sampling && tracee->repair.spoilt.result > 0 &&
                            sampler_capture(&tracer->sampler, tracee, &state);
    /* The interrupt is answered at a stop of its own, where a signal that came with it can be told apart. */
    if (tracer->is_leaving && tracee->repair.changes_arguments)
        tracee->is_interrupted = ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0;
    resume(tracee, 0);
    if (has_sample)
        sampler_submit(&tracer->sampler, tracee);
}

static void answer_signal(const struct tracer *tracer, struct tracee *tracee, int signal)
{
    struct cpu_state state;
    if (!tracer->is_leaving && cpu_read((pid_t)tracee->task.tid, &state))
        repair_begin(&tracee->repair, (pid_t)tracee->task.tid, &state, signal, sampler_slept_ns(tracee));
    resume(tracee, signal);
}

static void answer_stop(struct tracer *tracer, pid_t tid, int signal, int event)
{
    struct tracee *tracee = tracees_find(&tracer->tracees, tid);
    if (!tracee)
        tracee = add_newborn(tracer, (uint32_t)tid);
    /* Any stop uses up a pending interrupt. */
    tracee->is_interrupted = false;
    tracee->stops++;
    if (signal == SYSTEM_CALL_STOP) {
        answer_system_call(tracer, tracee);
        return;
    }
    if (event == PTRACE_EVENT_EXEC)
        tracee = follow_exec(tracer, tracee);
    repair_cancel(&tracee->repair, tid);
    if (event == 0)
        answer_signal(tracer, tracee, signal);
    else if (event != PTRACE_EVENT_STOP)
        resume(tracee, 0);
    else if (signal == SIGTRAP)
        answer_interrupt(tracer, tracee);
    else /* Job control has stopped it, and it stays so until SIGCONT. */
        ptrace(PTRACE_LISTEN, tid, NULL, NULL);
}

static void reap(struct tracer *tracer, pid_t tid)
{
    int status;
    struct rusage usage;
    if (wait4(tid, &status, OWN_TRACEES | WNOHANG, &usage) != tid)
        return;
    struct tracee *tracee = tracees_find(&tracer->tracees, tid);
    if (tracee) {
        feed_exit(tracer->feed, tracee->task);
        tracees_remove(&tracer->tracees, tracee);
    }
    if (tid == tracer->command) {
        tracer->command = 0;
        feed_command_exit(tracer->feed, status, &usage);
    } else if (!tracer->tracees.all.count) {
        feed_wake(tracer->feed);
    }
}

bool tracer_serve(struct tracer *tracer, bool wait)
{
    /* A stop is only looked at: taking it would lose its signal if we were killed before passing that on. */
    siginfo_t info = {0};
    if (waitid(P_ALL, 0, &info, WEXITED | WNOWAIT | OWN_TRACEES | (wait ? 0 : WNOHANG)) != 0 &&
        errno == ECHILD && wait)
        pause();
    if (!info.si_pid)
        return false;
    if (info.si_code == CLD_TRAPPED)
        answer_stop(tracer, info.si_pid, info.si_status & 0xff, info.si_status >> 8);
    else
        reap(tracer, info.si_pid);
    return true;
}

bool tracer_is_transferring(const struct tracer *tracer)
{
    vector_each(tracee, &tracer->tracees.all)
        if ((*tracee)->is_interrupted || repair_is_transferring(&(*tracee)->repair))
            return true;
    return false;
}

static bool has_changed_call(const struct tracee *tracee)
{
    return tracee->repair.stage != REPAIR_NONE && tracee->repair.changes_arguments;
}

void tracer_leave(struct tracer *tracer)
{
    tracer->is_leaving = true;
    vector_each(tracee, &tracer->tracees.all) {
        tracer->cut_transfer |= repair_is_transferring(&(*tracee)->repair);
        if (has_changed_call(*tracee))
            ptrace(PTRACE_INTERRUPT, (*tracee)->task.tid, NULL, NULL);
    }
}

bool tracer_can_let_go(const struct tracer *tracer)
{
    vector_each(tracee, &tracer->tracees.all)
        if ((*tracee)->is_interrupted || has_changed_call(*tracee))
            return false;
    return true;
}
