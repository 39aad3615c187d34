#include "recorder/host/procfs.h"

#include "base/quantity.h"
#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#define KERNEL_THREAD_FLAG 0x200000

/* As proc(5) numbers them. */
enum stat_field {
    FIELD_PARENT = 4,
    FIELD_FLAGS = 9,
    FIELD_MINOR_FAULTS = 10,
    FIELD_MAJOR_FAULTS = 12,
    FIELD_USER_TIME = 14,
    FIELD_SYSTEM_TIME = 15,
    FIELD_START_TIME = 22,
    FIELD_STACK_START = 28,
    FIELD_CPU = 39,
};

bool procfs_parse_stat(const char *text, struct procfs_stat *status)
{
    /* The name may itself hold brackets and blanks. */
    const char *name = strchr(text, '('), *name_end = strrchr(text, ')');
    if (!name || !name_end || name_end < name || strnlen(name_end, strlen(") R")) < strlen(") R"))
        return false;
    uint64_t fields[FIELD_CPU + 1];
    char *at = (char *)name_end + strlen(") R");
    for (size_t i = FIELD_PARENT; i < COUNT_OF(fields); i++) {
        if (*at != ' ')
            return false;
        fields[i] = strtoull(at, &at, 10);
    }
    const uint64_t tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
    *status = (struct procfs_stat){.state = name_end[2],
                                   .is_kernel = fields[FIELD_FLAGS] & KERNEL_THREAD_FLAG,
                                   .parent_pid = (uint32_t)fields[FIELD_PARENT],
                                   .cpu = (uint32_t)fields[FIELD_CPU],
                                   .stack_start = fields[FIELD_STACK_START],
                                   .faults = fields[FIELD_MINOR_FAULTS] + fields[FIELD_MAJOR_FAULTS],
                                   .user_ns = fields[FIELD_USER_TIME] * tick_ns,
                                   .system_ns = fields[FIELD_SYSTEM_TIME] * tick_ns,
                                   .started_boot_ns = fields[FIELD_START_TIME] * tick_ns};
    snprintf(status->name, sizeof status->name, "%.*s", (int)(name_end - name - 1), name + 1);
    return true;
}

bool procfs_stat(const struct host *host, uint32_t id, struct procfs_stat *status)
{
    AUTO_FREE char *text = host_read_text(host, "/proc/%" PRIu32 "/stat", id);
    return text && procfs_parse_stat(text, status);
}

bool procfs_thread_stat(const struct host *host, uint32_t pid, uint32_t tid, struct procfs_stat *status)
{
    AUTO_FREE char *text = host_read_text(host, "/proc/%" PRIu32 "/task/%" PRIu32 "/stat", pid, tid);
    return text && procfs_parse_stat(text, status);
}

char *procfs_executable(const struct host *host, uint32_t pid)
{
    return host_read_link(host, "/proc/%" PRIu32 "/exe", pid);
}

char *procfs_cgroup(const struct host *host, uint32_t pid)
{
    AUTO_FREE char *text = host_read_text(host, "/proc/%" PRIu32 "/cgroup", pid);
    const char *unified = NULL, *legacy = NULL;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (line && !*controllers)
            unified = line;
        else if (line && (!strcmp(controllers, "cpu") || text_starts_with(controllers, "cpu,")))
            legacy = line;
    }
    return text_copy(legacy && (!unified || !strcmp(unified, "/")) ? legacy : unified);
}

void procfs_list_threads(const struct host *host, uint32_t pid, id_vector *tids)
{
    host_list_numbered(host, tids, "/proc/%" PRIu32 "/task", pid);
}

void procfs_list_processes(const struct host *host, id_vector *pids)
{
    host_list_numbered(host, pids, "/proc");
}

/* The name on the first line cannot pass for a key, since the kernel escapes newlines in it. */
const char *procfs_status_field(const char *status, const char *key)
{
    AUTO_FREE char *start = text_format("\n%s", key);
    const char *line = status ? strstr(status, start) : NULL;
    return line ? line + strlen(start) : NULL;
}

uint32_t procfs_status_number(const struct host *host, uint32_t id, const char *key, uint32_t fallback)
{
    AUTO_FREE char *status = host_read_text(host, "/proc/%" PRIu32 "/status", id);
    uint32_t number = fallback;
    for (char *at = (char *)procfs_status_field(status, key);
         at && at[0] == '\t' && at[1] >= '0' && at[1] <= '9';)
        number = (uint32_t)strtoul(at, &at, 10);
    return number;
}

/* A leader that has exited is a zombie for as long as other threads run. */
bool procfs_is_running(const struct host *host, uint32_t pid)
{
    AUTO_FREE char *status = host_read_text(host, "/proc/%" PRIu32 "/status", pid);
    const char *state = procfs_status_field(status, "State:\t"),
               *threads = procfs_status_field(status, "Threads:\t");
    if (!state || !threads)
        return !status && errno != ENOENT && errno != ESRCH;
    return !strchr("ZX", *state) || strtoul(threads, NULL, 10) > 1;
}

bool procfs_has_handler(const struct host *host, uint32_t id, int signal)
{
    AUTO_FREE char *status = host_read_text(host, "/proc/%" PRIu32 "/status", id);
    const char *caught = procfs_status_field(status, "SigCgt:");
    return !caught || strtoull(caught, NULL, 16) >> (signal - 1) & 1;
}
