#include "recorder/target/ptrace_permission.h"

#include "base/text.h"
#include "recorder/host/procfs.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define YAMA_DESCENDANTS_ONLY 1
#define YAMA_ADMIN_ONLY 2
#define YAMA_NEVER 3

static int yama_scope(void)
{
    AUTO_FREE char *text = host_read_text(&this_host, "/proc/sys/kernel/yama/ptrace_scope");
    return text ? text[0] - '0' : 0;
}

/* No process has id 0, so the kernel answers ESRCH. Any other error comes from a seccomp filter. */
static bool call_is_filtered(void)
{
    return ptrace(PTRACE_SEIZE, 0, NULL, NULL) != 0 && errno != ESRCH;
}

/* A process's files in /proc belong to its user, or to root if it is setuid or has made itself non-dumpable.
 */
static bool is_ours(pid_t pid)
{
    struct stat file;
    return geteuid() == 0 || !host_stat(&this_host, &file, "/proc/%d/stat", pid) || file.st_uid == geteuid();
}

static struct error *find_cause(pid_t pid, int errnum)
{
    const uint32_t tracer =
        procfs_status_number(&this_host, (uint32_t)(pid ? pid : getpid()), "TracerPid:", 0);
    const int scope = yama_scope();
    if (call_is_filtered())
        return error_new("a seccomp filter refuses ptrace. In a container, add --cap-add SYS_PTRACE");
    if (errnum == ESRCH)
        return error_new("it has ended");
    if (tracer)
        return error_new("process %" PRIu32 " already traces it, and there can be only one tracer", tracer);
    if (scope == YAMA_NEVER)
        return error_new("kernel.yama.ptrace_scope is 3, which forbids all tracing until the next boot");
    if (pid && !is_ours(pid))
        return error_new("it belongs to another user, or is privileged. Run prec with sudo");
    if (scope == YAMA_ADMIN_ONLY)
        return error_new("kernel.yama.ptrace_scope is 2, so only root may trace. Run prec with sudo, or: "
                         "sudo sysctl kernel.yama.ptrace_scope=%d",
                         pid == 0);
    if (pid && scope == YAMA_DESCENDANTS_ONLY)
        return error_new("kernel.yama.ptrace_scope is 1, so prec may trace only what it starts. Start the "
                         "program under prec, or: sudo sysctl kernel.yama.ptrace_scope=0");
    return error_advise(error_system(errnum, "ptrace"),
                        "A security module or a missing CAP_SYS_PTRACE may be the cause");
}

static struct error *explain_refusal(pid_t pid, int errnum)
{
    return pid ? error_prefix(find_cause(pid, errnum), "cannot trace process %d", pid)
               : error_prefix(find_cause(pid, errnum), "cannot trace the command");
}

static int seize(pid_t pid)
{
    return ptrace(PTRACE_SEIZE, pid, NULL, NULL) == 0 ? 0 : errno;
}

static int seize_a_child(void)
{
    const pid_t parent = getpid(), child = fork();
    if (child == 0) {
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent)
            pause();
        _exit(0);
    }
    if (child < 0)
        return errno;
    const int errnum = seize(child);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    return errnum;
}

static struct error *check_scheduler_files(void)
{
    struct stat file;
    if (host_stat(&this_host, &file, "/proc/self/sched") &&
        host_stat(&this_host, &file, "/proc/self/schedstat"))
        return NULL;
    return error_new("cannot tell when it is safe to stop a thread: this kernel has no /proc/PID/sched or "
                     "schedstat. It needs CONFIG_SCHED_DEBUG and CONFIG_SCHED_INFO");
}

/* A tracer must stop a process in order to detach from it, unless the tracer exits. So the attempt is made by
 * a child that exits at once. */
struct error *ptrace_probe(pid_t pid)
{
    TRY(check_scheduler_files());
    id_vector threads = {0};
    if (pid)
        procfs_list_threads(&this_host, (uint32_t)pid, &threads);
    const pid_t prober = fork();
    if (prober == 0) {
        int errnum = pid ? seize(pid) : seize_a_child();
        /* The first thread may have ended before the others. */
        if (errnum && threads.count > 1)
            errnum = seize((pid_t)*vector_last(&threads));
        _exit(errnum);
    }
    int status;
    const bool has_answer = prober > 0 && TEMP_FAILURE_RETRY(waitpid(prober, &status, 0)) == prober;
    const int errnum = errno;
    id_vector_free(&threads);
    if (!has_answer)
        return error_system(errnum, "cannot start a process to try ptrace");
    if (WIFSIGNALED(status))
        return error_new("cannot trace: a seccomp filter ends any process that calls ptrace");
    return WEXITSTATUS(status) ? explain_refusal(pid, WEXITSTATUS(status)) : NULL;
}
