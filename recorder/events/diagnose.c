#include "recorder/events/diagnose.h"

#include "base/quantity.h"
#include "base/text.h"
#include "recorder/host/host.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>

/* The highest perf_event_paranoid that allows each use. Levels above 2 forbid everything, but only in the
 * kernels of some distributions. */
#define PARANOID_FOR_OWN_TASKS 2
#define PARANOID_FOR_KERNEL 1
#define PARANOID_FOR_SYSTEM 0

PRINTF_LIKE(2) static struct diagnosis because(const char *fix, const char *format, ...)
{
    TEXT_FORMAT_ARGUMENTS(cause, format);
    struct diagnosis diagnosis = {0};
    snprintf(diagnosis.cause, sizeof diagnosis.cause, "%s", cause);
    snprintf(diagnosis.fix, sizeof diagnosis.fix, "%s", fix);
    return diagnosis;
}

static struct diagnosis paranoid_level(const struct machine_facts *facts, int needed, const char *what)
{
    AUTO_FREE char *fix = text_format("Allow it with: sudo sysctl kernel.perf_event_paranoid=%d%s", needed,
                                      facts->in_container ? " (on the container's host)" : "");
    return because(fix, "kernel.perf_event_paranoid is %d, which forbids %s", facts->paranoid, what);
}

static struct diagnosis refusal(const struct machine_facts *facts, struct attempt attempt)
{
    if (facts->filtered)
        return because("In Docker, allow it with: docker run --cap-add PERFMON",
                       "a seccomp filter, such as a container's, blocks perf_event_open");
    if (!facts->has_perf)
        return because("It takes a kernel built with CONFIG_PERF_EVENTS",
                       "this kernel has no perf_event_open");

    const int needed = attempt.system_wide ? PARANOID_FOR_SYSTEM
                       : attempt.kernel    ? PARANOID_FOR_KERNEL
                                           : PARANOID_FOR_OWN_TASKS;
    const bool privileged = facts->sys_admin || facts->perfmon;
    /* Debian's level 3 yields to CAP_SYS_ADMIN alone. */
    if (facts->paranoid > PARANOID_FOR_OWN_TASKS && !facts->sys_admin)
        return paranoid_level(facts, privileged ? PARANOID_FOR_OWN_TASKS : needed,
                              "perf_event_open to ordinary users");
    if (facts->paranoid > needed && !privileged)
        return paranoid_level(facts, needed,
                              attempt.system_wide ? "ordinary users to watch whole CPUs"
                                                  : "ordinary users to watch kernel mode");
    if (attempt.foreign && !privileged)
        return because("Run this as that user, or with sudo",
                       "the process belongs to another user, or is setuid or otherwise protected");
    return because("Look for a denial in the audit log or in dmesg",
                   "a security module (SELinux, AppArmor or lockdown) refuses perf_event_open");
}

static const char *how_to_expose_pmu(const char *hypervisor)
{
    static const struct {
        const char *name, *fix;
    } ways[] = {
        {"VMware", "Turn on \"Virtualize CPU performance counters\" in the VM's processor settings"},
        {"VirtualBox", "Use a hypervisor that passes them on, such as KVM, VMware or Hyper-V"},
        {"Hyper-V", "On an Intel host, stop the VM and run: Set-VMProcessor NAME -Perfmon @(\"pmu\")"},
        {"WSL",
         "WSL 2 passes them on for some x86 CPUs, unless .wslconfig turns hardwarePerformanceCounters off"},
        {"Amazon EC2",
         "Choose an instance type that has them: a recent generation, or a size that fills a socket"},
        {"Google Compute Engine", "Create the instance with --performance-monitoring-unit=standard"},
        {"Xen", "Xen passes them on when it is booted with vpmu=on, which is not safe in production"},
    };
    for (size_t i = 0; i < COUNT_OF(ways); i++)
        if (strcmp(hypervisor, ways[i].name) == 0)
            return ways[i].fix;
    return "The host must expose a PMU: with QEMU and KVM, -cpu host,pmu=on; with libvirt, host-passthrough";
}

static struct diagnosis no_counters(const struct machine_facts *facts)
{
    if (*facts->hypervisor)
        return because(how_to_expose_pmu(facts->hypervisor), "this VM has no hardware counters");
    if (*facts->board)
        return because("It takes an arm-pmu node in the device tree, which a newer kernel may bring",
                       "the kernel found no hardware counters on this %s", facts->board);
    return because("See what it said at boot with: sudo dmesg | grep -iE 'perf|pmu'",
                   "the kernel found no hardware counters on this CPU");
}

static struct diagnosis unsupported(const struct machine_facts *facts, struct attempt attempt, int errnum)
{
    if (attempt.hardware && !facts->has_pmu)
        return no_counters(facts);
    if (attempt.hardware && attempt.sampling && errnum == EOPNOTSUPP)
        return because("Count it with pcount, or sample cpu-clock",
                       "the counters of this %s have no overflow interrupt, so they count but cannot sample",
                       *facts->board && !*facts->hypervisor ? facts->board : "machine");
    if (attempt.hardware)
        return because("See prec --list-events", "this CPU does not offer it");
    if (errnum == ENOENT)
        return because("See prec --list-events", "this kernel does not offer it");
    return because(attempt.sampling ? "Devices can usually only be counted, with pcount -s"
                                    : "Devices can usually only be counted system-wide, with pcount -s",
                   "the kernel rejects it in this form (%s)", strerror(errnum));
}

static struct diagnosis out_of_descriptors(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return because("Raise the hard limit (ulimit -Hn), or watch fewer threads, CPUs or events",
                   "it needs more than the %" PRIu64 " open files allowed (EMFILE)",
                   (uint64_t)limit.rlim_cur);
}

struct diagnosis diagnose_open(const struct machine_facts *facts, struct attempt attempt, int errnum)
{
    if (facts->filtered || !facts->has_perf || errnum == EACCES || errnum == EPERM) {
        /* No permission would bring counters that are not there. */
        const bool futile = attempt.hardware && facts->has_perf && !facts->has_pmu;
        struct diagnosis diagnosis = futile ? no_counters(facts) : refusal(facts, attempt);
        diagnosis.forbidden = true;
        return diagnosis;
    }
    switch (errnum) {
    case ENODEV:
        if (attempt.system_wide && (!attempt.hardware || facts->has_pmu))
            return because("See /sys/devices/system/cpu/online", "that CPU is offline or lacks the feature");
        return unsupported(facts, attempt, errnum);
    case ENOENT:
    case ENXIO:
    case EINVAL:
    case EOPNOTSUPP:
        return unsupported(facts, attempt, errnum);
    case EMFILE:
        return out_of_descriptors();
    case ESRCH:
        return because("", "there is no such process");
    case EBUSY:
        return because("Stop the other profiler, or use cpu-clock", "another program holds the counters");
    case EOVERFLOW:
        return because("Raise it with sysctl", "the stacks asked for exceed kernel.perf_event_max_stack");
    default:
        return because("", "perf_event_open failed: %s", strerror(errnum));
    }
}

struct diagnosis diagnose_lock_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    AUTO_FREE char *allowance = host_read_text(&this_host, "/proc/sys/kernel/perf_event_mlock_kb");
    return because("Raise ulimit -l, stop this user's other profilers, or raise that setting with sysctl",
                   "locked memory is limited to %s, beyond the %s KiB a CPU of kernel.perf_event_mlock_kb",
                   quantity_size(limit.rlim_cur).text, allowance ? allowance : "?");
}

char *diagnosis_text(const struct diagnosis *diagnosis)
{
    return text_format("%s%s%s", diagnosis->cause, *diagnosis->fix ? ". " : "", diagnosis->fix);
}
