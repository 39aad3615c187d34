#include "recorder/import/processes.h"

#include "base/text.h"

/* The parent of all kernel threads. */
#define KTHREADD_PID 2

enum doubt {
    DOUBT_EXECUTABLE = 1 << 0, /* its next mapping that is not a library is its executable */
    DOUBT_KERNEL = 1 << 1,     /* it is a kernel thread, unless it turns out to have a mapping */
};

static uint32_t doubts_of(const struct imported_processes *processes, uint32_t pid)
{
    const uint32_t doubts = id_map_get(&processes->doubts, pid);
    return doubts == NO_ID ? 0 : doubts;
}

static void set_doubts(struct imported_processes *processes, uint32_t pid, uint32_t doubts)
{
    if (doubts)
        id_map_put(&processes->doubts, pid, doubts);
    else if (doubts_of(processes, pid))
        id_map_remove(&processes->doubts, pid);
}

static bool is_file(const char *path)
{
    return path[0] == '/' && path[1] != '/';
}

static bool may_be_executable(const char *path)
{
    const char *name = text_basename(path);
    return is_file(path) && !text_ends_with(name, ".so") && !strstr(name, ".so.") &&
           !text_starts_with(path, "/dev/") && !text_starts_with(path, "/memfd:");
}

static void take_mapping(struct imported_processes *processes, const struct side_band *record,
                         uint64_t time_ns)
{
    const uint32_t pid = record->task.pid;
    uint32_t doubts = doubts_of(processes, pid) & ~(uint32_t)DOUBT_KERNEL;
    if (record->misc & PERF_RECORD_MISC_MMAP_DATA) {
        pipeline_map_data(processes->pipeline, pid, &record->mapping);
    } else {
        const struct mapping_report mapping = local_files_complete(processes->files, record, time_ns);
        pipeline_map(processes->pipeline, pid, &mapping);
        if (doubts & DOUBT_EXECUTABLE && may_be_executable(mapping.path)) {
            pipeline_describe(processes->pipeline, pid,
                              &(struct process_facts){.executable_address = mapping.start});
            doubts = 0;
        }
    }
    set_doubts(processes, pid, doubts);
}

/* Where an exec cannot be told from a change of name, the old maps stay, in case it was none. */
static void take_name(struct imported_processes *processes, const struct side_band *record, bool is_made_up)
{
    const uint32_t pid = record->task.pid;
    if (record->is_exec) {
        set_doubts(processes, pid, 0);
        pipeline_exec(processes->pipeline, pid, record->name);
        return;
    }
    pipeline_rename(processes->pipeline, record->task, record->name);
    if (pid != record->task.tid || (!is_made_up && processes->marks_exec))
        return;
    const bool may_be_kernel = is_made_up && processes->is_system_wide && !processes->knows_parents;
    set_doubts(processes, pid,
               doubts_of(processes, pid) | DOUBT_EXECUTABLE | (may_be_kernel ? DOUBT_KERNEL : 0));
}

static void settle_kernel_thread(struct imported_processes *processes, uint32_t pid)
{
    if (!(doubts_of(processes, pid) & DOUBT_KERNEL))
        return;
    set_doubts(processes, pid, 0);
    pipeline_describe(processes->pipeline, pid, &(struct process_facts){.is_kernel = true});
}

/* A fork that perf made up only names a parent. The child has had maps of its own for long. */
static void take_fork(struct imported_processes *processes, const struct side_band *record)
{
    const uint32_t pid = record->task.pid;
    const bool is_process = pid != record->parent.pid;
    if (!record->task_time_ns) {
        processes->knows_parents = true;
        if (is_process && (pid == KTHREADD_PID || record->parent.pid == KTHREADD_PID))
            set_doubts(processes, pid, DOUBT_KERNEL);
        return;
    }
    if (record->parent.pid == KTHREADD_PID)
        settle_kernel_thread(processes, KTHREADD_PID);
    if (is_process)
        set_doubts(processes, pid, 0);
    pipeline_fork(processes->pipeline, record->parent, record->task);
}

void imported_processes_take(struct imported_processes *processes, const struct side_band *record,
                             uint64_t time_ns, bool is_made_up)
{
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        take_mapping(processes, record, time_ns);
        break;
    case PERF_RECORD_COMM:
        take_name(processes, record, is_made_up);
        break;
    case PERF_RECORD_FORK:
        take_fork(processes, record);
        break;
    case PERF_RECORD_EXIT:
        if (record->task.pid == record->task.tid)
            set_doubts(processes, record->task.pid, 0);
        pipeline_exit(processes->pipeline, record->task);
        break;
    case RECORD_CGROUP:
        id_map_put(&processes->cgroups_by_id, record->id,
                   interner_add_text(&processes->cgroup_paths, record->name));
        break;
    default:
        break;
    }
}

void imported_processes_prepare(struct imported_processes *processes, const struct raw_sample *sample,
                                uint64_t cgroup_id)
{
    const uint32_t pid = sample->task.pid;
    if (pid == PID_IDLE || pid == PID_FOREIGN || pid == PID_ENDED)
        return;
    /* perf may have been forbidden to read the maps of a process, but a kernel thread has no user mode. */
    if (!sample->in_kernel || sample->register_abi)
        set_doubts(processes, pid, doubts_of(processes, pid) & ~(uint32_t)DOUBT_KERNEL);
    settle_kernel_thread(processes, pid);
    const uint32_t path = cgroup_id ? id_map_get(&processes->cgroups_by_id, cgroup_id) : NO_ID;
    if (path != NO_ID)
        pipeline_describe(
            processes->pipeline, pid,
            &(struct process_facts){.cgroup = processes->cgroup_paths.entries.items[path].bytes});
}

void imported_processes_free(struct imported_processes *processes)
{
    id_map_free(&processes->doubts);
    id_map_free(&processes->cgroups_by_id);
    interner_free(&processes->cgroup_paths);
}
