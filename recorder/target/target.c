#include "recorder/target/target.h"

#include "base/quantity.h"
#include "base/sorted.h"
#include "base/text.h"
#include "recorder/host/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

#define ONLINE_CPUS_PATH "/sys/devices/system/cpu/online"

static int compare_ids(const void *left, const void *right)
{
    return ORDER(*(const uint32_t *)left, *(const uint32_t *)right);
}

static void sort_distinct(id_vector *ids)
{
    vector_sort(ids, compare_ids);
    size_t kept = 0;
    vector_each(id, ids)
        if (!kept || *id != ids->items[kept - 1])
            ids->items[kept++] = *id;
    ids->count = kept;
}

static bool holds(const id_vector *sorted, uint32_t id)
{
    return sorted->count && bsearch(&id, sorted->items, sorted->count, sizeof id, compare_ids);
}

bool target_is_alive(const struct target *target)
{
    vector_each(pid, &target->pids)
        if (procfs_is_running(&this_host, *pid))
            return true;
    return false;
}

/* A link from a parent to a child. */
struct offspring {
    uint64_t parent_pid;
    uint32_t pid;
};

static int compare_offspring(const void *left, const void *right)
{
    return ORDER(((const struct offspring *)left)->parent_pid, ((const struct offspring *)right)->parent_pid);
}

void target_find_descendants(const struct host *host, const id_vector *pids, id_vector *descendants)
{
    CLEANUP(id_vector_free) id_vector all = {0};
    VECTOR(struct offspring) links = {0};
    procfs_list_processes(host, &all);
    vector_each(pid, &all) {
        struct procfs_stat status;
        if (*pid != (uint32_t)getpid() && !holds(pids, *pid) &&
            procfs_thread_stat(host, *pid, *pid, &status) &&
            (status.state != 'Z' || procfs_is_running(host, *pid)))
            vector_push(&links, (struct offspring){status.parent_pid, *pid});
    }
    vector_sort(&links, compare_offspring);
    const size_t first = descendants->count;
    for (size_t next = 0; next < pids->count + descendants->count - first; next++) {
        const uint32_t parent =
            next < pids->count ? pids->items[next] : descendants->items[first + next - pids->count];
        for (size_t i = sorted_first_above(&links, parent_pid, parent);
             i-- && links.items[i].parent_pid == parent;)
            vector_push(descendants, links.items[i].pid);
    }
    vector_free(&links);
}

/* Reading this link takes the same permission as sampling the process. */
static bool is_forbidden(uint32_t pid)
{
    AUTO_FREE char *executable = procfs_executable(&this_host, pid);
    return !executable && (errno == EACCES || errno == EPERM);
}

static void resolve_descendants(struct target *target)
{
    CLEANUP(id_vector_free) id_vector descendants = {0};
    target_find_descendants(&this_host, &target->pids, &descendants);
    vector_each(pid, &descendants) {
        if (target->children && is_forbidden(*pid)) {
            target->forbidden_count++;
            continue;
        }
        target->descendant_count++;
        if (target->children)
            vector_push(&target->pids, *pid);
    }
}

char *target_children_notice(const struct target *target)
{
    const size_t count = target->children ? target->forbidden_count : target->descendant_count;
    if (!count)
        return NULL;
    const char *ending = count == 1 ? "" : "es", *them = count == 1 ? "it" : "them";
    return target->children
               ? text_format("the target has %zu child process%s that you may not inspect. To include "
                             "%s, record with sudo",
                             count, ending, them)
               : text_format("the target has %zu child process%s already, which prec does not record. "
                             "To include %s, add --children",
                             count, ending, them);
}

bool cgroup_holds(const char *outer, const char *inner)
{
    const size_t length = strcmp(outer, "/") == 0 ? 0 : strlen(outer);
    return strncmp(inner, outer, length) == 0 && (!inner[length] || inner[length] == '/');
}

char *target_cgroup_mount(void)
{
    FILE *mounts = host_open_stream(&this_host, "/proc/self/mounts");
    if (!mounts)
        return NULL;
    char *path = NULL;
    for (const struct mntent *mount; !path && (mount = getmntent(mounts));)
        if (strcmp(mount->mnt_type, "cgroup2") == 0)
            path = text_copy(mount->mnt_dir);
    fclose(mounts);
    return path;
}

static bool is_cgroup(const char *path)
{
    struct statfs system;
    return statfs(path, &system) == 0 && system.f_type == CGROUP2_SUPER_MAGIC;
}

static struct error *open_cgroup(struct target *target)
{
    AUTO_FREE char *mount = target_cgroup_mount();
    if (!mount)
        return error_new("--cgroup needs cgroup v2, which is not mounted here");
    AUTO_FREE char *below = text_format("%s/%s", mount, target->cgroup);
    AUTO_FREE char *path = realpath(is_cgroup(target->cgroup) ? target->cgroup : below, NULL);
    if (!path || !is_cgroup(path))
        return error_new("there is no cgroup %s under %s. A process's cgroup is on the 0:: line of "
                         "/proc/PID/cgroup",
                         target->cgroup, mount);
    target->cgroup_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (target->cgroup_fd < 0)
        return error_system(errno, "cannot open the cgroup %s", path);
    const char *name = text_starts_with(path, mount) ? path + strlen(mount) : path;
    target->cgroup_name = text_copy(*name ? name : "/");
    return NULL;
}

static struct error *resolve_cpus(struct target *target)
{
    AUTO_FREE char *online = host_read_text(&this_host, ONLINE_CPUS_PATH);
    if (online)
        TRY(quantity_parse_ids(online, &target->online_cpus));
    else
        for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++)
            vector_push(&target->online_cpus, (uint32_t)cpu);
    sort_distinct(&target->cpus);
    vector_each(cpu, &target->cpus)
        if (!holds(&target->online_cpus, *cpu))
            return error_new("--cpu: CPU %" PRIu32 " is not online. These are: %s", *cpu,
                             online ? online : "unknown");
    return NULL;
}

struct error *target_resolve(struct target *target, bool has_command)
{
    if (target->pids.count && (has_command || target->system_wide || target->cgroup))
        return error_new("--pid cannot be combined with %s. To limit the time, use --duration",
                         has_command      ? "a command"
                         : target->cgroup ? "--cgroup"
                                          : "--system-wide");
    if (target->children && !target->pids.count)
        return error_new("--children is for --pid. The children of a command are always recorded");
    target->system_wide |= target->cgroup || (target->cpus.count && !target->pids.count && !has_command);
    vector_each(pid, &target->pids) {
        if (!procfs_is_running(&this_host, *pid))
            return error_new("there is no running process %" PRIu32, *pid);
        *pid = procfs_status_number(&this_host, *pid, "Tgid:", *pid);
    }
    sort_distinct(&target->pids);
    if (target->pids.count)
        resolve_descendants(target);
    TRY(resolve_cpus(target));
    return target->cgroup ? open_cgroup(target) : NULL;
}

void target_free(struct target *target)
{
    if (target->cgroup_name)
        close(target->cgroup_fd);
    memory_release(&target->cgroup_name);
    id_vector_free(&target->pids);
    id_vector_free(&target->cpus);
    id_vector_free(&target->online_cpus);
}

bool target_has_cpu(const struct target *target, uint32_t cpu)
{
    return !target->cpus.count || holds(&target->cpus, cpu);
}

bool target_gained_cpu(const struct target *target)
{
    AUTO_FREE char *text = host_read_text(&this_host, ONLINE_CPUS_PATH);
    CLEANUP(id_vector_free) id_vector online = {0};
    if (text)
        error_free(quantity_parse_ids(text, &online));
    vector_each(cpu, &online)
        if (target_has_cpu(target, *cpu) && !holds(&target->online_cpus, *cpu))
            return true;
    return false;
}

static void append_ids(char **text, const char *label, const id_vector *ids)
{
    if (ids->count)
        text_append(text, ", ", "%s", label);
    vector_each(id, ids)
        text_append(text, id == ids->items ? " " : ",", "%" PRIu32, *id);
}

char *target_describe(const struct target *target)
{
    char *text = text_copy("");
    const size_t added = target->children ? target->descendant_count : 0;
    append_ids(&text, "pid", &(id_vector){.items = target->pids.items, .count = target->pids.count - added});
    if (added)
        text_append(&text, " ", "and %zu descendant%s", added, text_plural(added));
    append_ids(&text, "cpu", &target->cpus);
    if (target->cgroup_name)
        text_append(&text, ", ", "cgroup %s", target->cgroup_name);
    return text;
}
