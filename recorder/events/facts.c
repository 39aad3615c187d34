/* Gathers the machine_facts of diagnose.h. */
#include "base/text.h"
#include "recorder/events/diagnose.h"
#include "recorder/events/pmus.h"
#include "recorder/host/procfs.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef CAP_PERFMON
#define CAP_PERFMON 38
#endif

/* This level is assumed where /proc/sys is hidden. */
#define USUAL_PARANOID 2

static uint64_t status_bits(const char *status, const char *key)
{
    const char *field = procfs_status_field(status, key);
    return field ? strtoull(field, NULL, 16) : 0;
}

static bool in_user_namespace(void)
{
    AUTO_FREE char *map = host_read_text(&this_host, "/proc/self/uid_map");
    return map && !strstr(map, " 4294967295");
}

/* The kernel rejects unknown flags before it looks at anything else, so any other answer comes from a filter.
 */
static bool kernel_answers(void)
{
    return syscall(SYS_perf_event_open, NULL, 0, -1, -1, ~0UL) < 0 && errno == EINVAL;
}

static const char *hypervisor_name(void)
{
    static const struct {
        const char *file, *mark, *name;
    } signs[] = {
        {"/proc/sys/kernel/osrelease", "microsoft", "WSL"},
        {"/sys/class/dmi/id/sys_vendor", "VMware", "VMware"},
        {"/sys/class/dmi/id/sys_vendor", "innotek", "VirtualBox"},
        {"/sys/class/dmi/id/sys_vendor", "Amazon EC2", "Amazon EC2"},
        {"/sys/class/dmi/id/product_name", "Google Compute Engine", "Google Compute Engine"},
        {"/sys/class/dmi/id/product_name", "Virtual Machine", "Hyper-V"},
        {"/sys/class/dmi/id/sys_vendor", "QEMU", "QEMU"},
        {"/sys/firmware/devicetree/base/compatible", "dummy-virt", "QEMU"},
        {"/sys/hypervisor/type", "xen", "Xen"},
        {"/sys/devices/system/clocksource/clocksource0/available_clocksource", "kvm-clock", "KVM"},
        {"/proc/cpuinfo", " hypervisor", "a hypervisor"},
    };
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        AUTO_FREE char *text = host_read_text(&this_host, "%s", signs[i].file);
        if (text && strstr(text, signs[i].mark))
            return signs[i].name;
    }
    return "";
}

void machine_facts_read(struct machine_facts *facts)
{
    AUTO_FREE char *paranoid = host_read_text(&this_host, "/proc/sys/kernel/perf_event_paranoid");
    AUTO_FREE char *status = host_read_text(&this_host, "/proc/self/status");
    AUTO_FREE char *board = host_read_text(&this_host, "/sys/firmware/devicetree/base/model");
    const uint64_t capabilities = in_user_namespace() ? 0 : status_bits(status, "CapEff:");
    const bool answers = kernel_answers();
    CLEANUP(pmus_free) struct pmus pmus;
    pmus_read(&pmus);
    *facts = (struct machine_facts){
        .has_perf = paranoid || answers,
        .paranoid = paranoid ? (int)strtol(paranoid, NULL, 10) : USUAL_PARANOID,
        .filtered = status_bits(status, "Seccomp:") && !answers,
        .perfmon = capabilities >> CAP_PERFMON & 1,
        .sys_admin = capabilities >> CAP_SYS_ADMIN & 1,
        .in_container = access("/.dockerenv", F_OK) == 0 || access("/run/.containerenv", F_OK) == 0,
        .has_pmu = pmus.core_count || !pmus.list.count,
    };
    snprintf(facts->hypervisor, sizeof facts->hypervisor, "%s", hypervisor_name());
    snprintf(facts->board, sizeof facts->board, "%s", board ? board : "");
}
