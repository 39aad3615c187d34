/* The threads that ptrace-clock watches, called members, and their processes. Several of our threads share
 * them, so a member is borrowed before use, by one at a time. */
#pragma once

#include "base/id_map.h"
#include "recorder/host/procfs.h"
#include "recorder/ptrace/maps.h"
#include "recorder/ptrace/ptrace_source.h"

#include <stdatomic.h>

struct family_process {
    uint32_t pid;
    atomic_uint member_count;
    atomic_bool had_threads; /* besides its first */
    atomic_bool is_ours;     /* it is the command, before its exec */
    /* Its CPU time when the census last read that, and how much of it no member has been seen to use. */
    uint64_t runtime_ns;
    _Atomic int64_t unexplained_ns;

    pthread_mutex_t lock; /* for the rest */
    char *executable;     /* NULL if unknown */
    uint64_t stack_start;
    bool awaits_executable; /* the pipeline has been told of its exec, but not yet of the new mappings */
    struct maps maps;
};

struct member {
    struct task_id task;
    struct family_process *process;

    /* These are the borrower's. */
    struct procfs_stat status; /* as last read */
    uint64_t runtime_ns;       /* as last read */
    struct cpu_times used;     /* as last estimated */
    struct cpu_times charged;  /* how much of that has gone into samples, or came before sampling */
    struct cpu_times advance;  /* what its last visit was charged with before it was used */
    bool has_samples;          /* with an address */
    bool was_refused;          /* by ptrace, and that has been said */
    bool was_left_alone;       /* for the sake of its other threads, and that has been said */
    bool was_cut;              /* in a system call, perhaps, and that has been said */
    bool is_spared;            /* it is never stopped again */
    uint64_t active_until_ns;

    /* These are the family's, and are brought up to date when the member is returned. */
    size_t active_index; /* SIZE_MAX unless it is in the list */
    uint32_t cpu;
    uint64_t expiry_ns; /* of its being active; the later, the more it has run lately */
    bool is_busy, is_borrowed;
};

struct family {
    struct ptrace_options options;
    struct feed *feed;
    struct interpreters *interpreters; /* may be NULL */
    uint64_t tick_ns;
    atomic_bool is_sampling, lacked_descriptors;
    _Atomic uint64_t charged_ns, unsampled_ns; /* the weight of all samples, and of those for [not sampled] */

    pthread_mutex_t lock; /* for the rest */
    VECTOR(struct member *) members;
    VECTOR(struct member *) active; /* those that have run lately */
    VECTOR(struct family_process *) processes;
    struct id_map by_tid, by_pid;
};

void family_init(struct family *family, const struct ptrace_options *options, struct feed *feed);
void family_free(struct family *family);

/* Whether that is the cause of this error from /proc. If so, the recording gets a note. */
bool family_lacks_descriptors(struct family *family, int errnum);

/* Adds an active member, and its process if that is new. The member is returned borrowed. */
struct member *family_add(struct family *family, struct task_id task, const struct procfs_stat *status);
/* The id of the member's process, and how many members that has. 0 if there is no such member. */
uint32_t family_process_of(struct family *family, uint32_t tid, size_t *member_count);
bool family_has_process(struct family *family, uint32_t pid);
size_t family_size(struct family *family);

/* NULL if there is no such member, or it is borrowed. */
struct member *family_borrow(struct family *family, uint32_t tid);
/* Each of these ends the borrowing. */
void family_return(struct family *family, struct member *member);
void family_remove(struct family *family, struct member *member);

/* Each of these appends thread ids, from *cursor on, and moves the cursor so that the next call goes on. */
void family_list_members(struct family *family, size_t *cursor, size_t most, id_vector *tids);
void family_list_active(struct family *family, size_t *cursor, size_t most, id_vector *tids);

/* Appends the members that are most likely to be on this CPU, best first. */
void family_list_likely(struct family *family, uint32_t cpu, id_vector *tids);
/* Appends the CPU on which each active member was last seen. */
void family_list_cpus(struct family *family, id_vector *cpus);

/* Reads each process's CPU clock, and makes active the members that must have used the time. Returns true if
 * a process of several threads has used time that its active members do not explain. */
bool family_notice_activity(struct family *family);
