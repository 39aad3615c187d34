/* The processes and threads being watched: their names, maps and cgroups, from the kernel's records or
 * from /proc. What has exited is kept for a sweep or two, since samples can follow an exit. */
#pragma once

#include "base/id_map.h"
#include "recorder/host/raw_sample.h"
#include "recorder/images/images.h"
#include "recorder/images/jit.h"
#include "recorder/interpreters/interpreters.h"
#include "recorder/pipeline/address_space.h"
#include "recorder/pipeline/lineage.h"

#define TASK_NAME_BYTES 64

struct process {
    uint32_t pid, own_pid;
    char name[TASK_NAME_BYTES];
    char *cgroup;
    struct image *application;
    struct lineage lineage;
    struct address_space space;
    struct jit *jit;
    size_t scanned_mappings;
    uint32_t thread_count;
    uint32_t version;     /* grows whenever its threads' records change */
    uint64_t last_change; /* the tasks' change_count when its maps or is_kernel last changed */
    bool is_kernel;
    bool is_stale;  /* its maps are to be read from /proc */
    bool is_placed; /* its cgroup was read since the last sweep */
    bool knows_own_pid;
    bool awaits_executable; /* it has just made an exec */
};

struct thread {
    struct thread_record record;
    struct process *process;
    char name[TASK_NAME_BYTES];
    uint32_t version;      /* the process's, when the record was made */
    uint32_t sweeps_ended; /* 0 while it runs */
};

/* Start with (struct tasks){.host = ..., .images = ..., .jits = ...}. */
struct tasks {
    const struct host *host;
    struct images *images;
    struct jits *jits;
    struct interpreters *interpreters; /* NULL if script frames are not wanted */
    VECTOR(struct process *) processes;
    VECTOR(struct thread *) threads;
    struct id_map by_pid, by_tid;
    struct lineage_rules lineage_rules;
    uint64_t sweeps, change_count;
    uint64_t now_ns; /* as last given to pipeline_advance */
};

/* These do what their namesakes in pipeline.h say. */
void tasks_fork(struct tasks *tasks, struct task_id parent, struct task_id child);
void tasks_exec(struct tasks *tasks, uint32_t pid, const char *name);
void tasks_rename(struct tasks *tasks, struct task_id task, const char *name);
void tasks_map(struct tasks *tasks, uint32_t pid, const struct mapping_report *mapping);
void tasks_scan(struct tasks *tasks, uint32_t pid);
void tasks_describe(struct tasks *tasks, uint32_t pid, const struct process_facts *facts);
/* Returns the thread's process, or NULL if it was not known. */
const struct process *tasks_exit(struct tasks *tasks, struct task_id task);

/* Finds or adds the process, and brings its maps up to date. */
struct process *tasks_process(struct tasks *tasks, uint32_t pid);
/* Finds or adds the thread, and brings its record and its process's maps up to date. */
struct thread *tasks_thread(struct tasks *tasks, struct task_id task);
/* The process as it is known, or NULL if it is unknown or its maps are to be read again. */
const struct process *tasks_peek(const struct tasks *tasks, uint32_t pid);
/* Call it for each change to a process that could change the walk of its stacks. */
void tasks_note_change(struct tasks *tasks, struct process *process);
struct jit *tasks_jit(struct tasks *tasks, struct process *process);

void tasks_distrust(struct tasks *tasks);
bool tasks_any_alive(const struct tasks *tasks, bool must_be_runnable);

/* Forgets what ended long enough ago, and marks the images that the rest still use. */
void tasks_sweep(struct tasks *tasks);
void tasks_free(struct tasks *tasks);
