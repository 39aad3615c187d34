/* Tells the pipeline of the processes in a perf.data file.
 *
 * A live recording looks up in /proc what the kernel's records do not say. Here that has to be inferred:
 * which mapping is the executable of a process that was already running, and which processes are kernel
 * threads. */
#pragma once

#include "recorder/import/local_files.h"

/* Fill in the first part, and leave the rest zero. */
struct imported_processes {
    struct pipeline *pipeline;
    struct local_files *files;
    bool is_system_wide;
    bool marks_exec; /* the kernel says which changes of name are an exec, as it does from Linux 3.16 */

    bool knows_parents;
    struct id_map doubts; /* by pid: what is still to be settled, as a set of bits */
    struct id_map cgroups_by_id;
    struct interner cgroup_paths;
};

/* Takes a record of a user mapping, a name, a fork, an exit or a cgroup. time_ns is as local_files_complete
 * has it, and is_made_up says that perf wrote the record, for something that existed before it started. */
void imported_processes_take(struct imported_processes *processes, const struct side_band *record,
                             uint64_t time_ns, bool is_made_up);
/* Call it before the pipeline gets the sample. */
void imported_processes_prepare(struct imported_processes *processes, const struct raw_sample *sample,
                                uint64_t cgroup_id);
void imported_processes_free(struct imported_processes *processes);
