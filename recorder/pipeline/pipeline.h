/* What a source of samples feeds, in the order in which things happened. The pipeline follows tasks and
 * their maps, resolves and unwinds each sample against the maps of that moment, and hands it to the
 * writer. Ids are those of our own PID namespace, and times are CLOCK_MONOTONIC. A task that it was never
 * told of is looked up on the recording's host. No call keeps a pointer to its arguments. */
#pragma once

#include "base/error.h"
#include "format/records.h"
#include "recorder/host/mapping.h"
#include "recorder/host/raw_sample.h"

struct pipeline;
struct unwound_stack;

/* Says that what is fed next happened at this time, and that everything earlier has been fed. A time before
 * the last one given is ignored. */
void pipeline_advance(struct pipeline *pipeline, uint64_t time_ns);

/* Adds a thread if the two pids are equal, and otherwise a process with a copy of its parent's maps. */
void pipeline_fork(struct pipeline *pipeline, struct task_id parent, struct task_id child);
/* Forgets the process's maps and its other threads. A NULL name is read from /proc. */
void pipeline_exec(struct pipeline *pipeline, uint32_t pid, const char *name);
void pipeline_rename(struct pipeline *pipeline, struct task_id task, const char *name);
/* If the task was last seen starting an exec, returns the new program's name, which is valid until the next
 * flush. Otherwise NULL. */
const char *pipeline_exit(struct pipeline *pipeline, struct task_id task);
/* The mapping replaces whatever it overlaps. */
void pipeline_map(struct pipeline *pipeline, uint32_t pid, const struct mapping_report *mapping);
/* The same for a mapping that is not executable, which matters only where data is wanted. */
void pipeline_map_data(struct pipeline *pipeline, uint32_t pid, const struct mapping_report *mapping);
/* Whether samples should come with their data, and mappings that are not executable be told. */
bool pipeline_wants_data(const struct pipeline *pipeline);

/* Reads the process's maps and its threads' names from /proc, in place of what was known. */
void pipeline_scan(struct pipeline *pipeline, uint32_t pid);
/* Takes the place of a scan where the host is absent. */
void pipeline_describe(struct pipeline *pipeline, uint32_t pid, const struct process_facts *facts);
/* Whether a known executable mapping holds the address. */
bool pipeline_is_mapped(struct pipeline *pipeline, uint32_t pid, uint64_t address);

void pipeline_sample(struct pipeline *pipeline, const struct raw_sample *sample);

/* Records that are about to be fed, in order. */
struct sample_batch {
    size_t count;
    /* Gives the record at an index if it is a sample, with the task, address and stack that it will be fed
     * with. Several threads call it at once. */
    bool (*peek)(const void *context, size_t index, struct raw_sample *sample);
    const void *context;
};

/* Says how many CPUs the samples come from. For many, the pipeline takes on threads that unwind. */
void pipeline_expect_cpus(struct pipeline *pipeline, size_t cpu_count);
/* Lets those threads unwind the batch. Feed it next, with no flush in between. */
void pipeline_look_ahead(struct pipeline *pipeline, const struct sample_batch *batch);
/* pipeline_sample, for the sample at an index of the latest batch. */
void pipeline_batch_sample(struct pipeline *pipeline, const struct raw_sample *sample, size_t index);

/* The two halves of pipeline_sample, for a source that changes the stack in between. The task is a real one.
 * The stack is valid until the next is unwound, and has script frames if those are wanted. */
struct unwound_stack pipeline_unwind(struct pipeline *pipeline, const struct raw_sample *sample);
void pipeline_unwound_sample(struct pipeline *pipeline, const struct raw_sample *sample,
                             const struct unwound_stack *stack);
/* For a source that knows its threads and frames already, as the simulator does. */
void pipeline_resolved_sample(struct pipeline *pipeline, const struct sample *sample);
/* Every burst of a modelled run is told, also one that has no samples. */
void pipeline_burst(struct pipeline *pipeline, const struct burst_record *burst);
/* For such a sample: the image that is at this path now. See recording_image. */
struct image_record *pipeline_image(struct pipeline *pipeline, const char *path);

/* The source fell behind, and left out that many samples like this one, whose weight includes theirs. */
void pipeline_thin(struct pipeline *pipeline, const struct raw_sample *kept, uint64_t count);
void pipeline_lose_samples(struct pipeline *pipeline, uint64_t count);
/* Records of maps, names or forks were lost, so every process is read from the host again before its next
 * sample. That happens even with a count of 0. */
void pipeline_lose_side_band(struct pipeline *pipeline, uint64_t count);
void pipeline_throttle(struct pipeline *pipeline);
/* The kernel has made or removed a piece of code, such as a BPF program. */
void pipeline_kernel_code(struct pipeline *pipeline, const struct name_record *code, bool is_removed);

/* Adds a whole sentence that every report will repeat, as writer_add_note does. */
void pipeline_note(struct pipeline *pipeline, const char *text);

/* Begins the run in the recording. Call it before the first sample: start_ns is the run's time 0, and samples
 * from before then are dropped. */
MUST_CHECK struct error *pipeline_begin_run(struct pipeline *pipeline, const struct run_record *run,
                                            uint64_t start_ns);

struct interpreters;

/* For a source to have script frames read at the moment of a sample. NULL if they are not wanted. */
struct interpreters *pipeline_interpreters(struct pipeline *pipeline);

struct resolver;

/* For a source that wraps another and adds samples of its own, as --wall does. It hears of each change to a
 * task while the task's maps are still as they were before. */
struct pipeline_observer {
    void (*advance)(struct pipeline_observer *observer, uint64_t time_ns);
    void (*fork)(struct pipeline_observer *observer, struct task_id child);
    void (*exec)(struct pipeline_observer *observer, uint32_t pid);
    void (*exit)(struct pipeline_observer *observer, struct task_id task);
    /* Gets each sample of a task that we can know. The pipeline then writes no sample itself. */
    void (*sample)(struct pipeline_observer *observer, const struct raw_sample *raw,
                   const struct unwound_stack *stack);
    void (*flush)(struct pipeline_observer *observer);
};

/* NULL ends the observing. */
void pipeline_observe(struct pipeline *pipeline, struct pipeline_observer *observer);
/* For an observer to make the frames that pipeline_resolved_sample takes. */
struct resolver *pipeline_resolver(struct pipeline *pipeline);
/* The run's time 0. UINT64_MAX before the run has begun and after it was abandoned. */
uint64_t pipeline_start_ns(const struct pipeline *pipeline);
/* Whether a sample of this time is kept: the run had begun, and was not paused. */
bool pipeline_is_recording(const struct pipeline *pipeline, uint64_t time_ns);

/* The rest is for the owner of the pipeline. */

struct channel;
struct data_finder;
struct recording;

struct pipeline *pipeline_new(struct recording *recording, enum stack_mode stacks);
/* NULL is allowed. */
void pipeline_free(struct pipeline *pipeline);

/* Has the samples dropped that were taken while the channel said paused. It must outlive the pipeline. */
void pipeline_follow_pauses(struct pipeline *pipeline, struct channel *channel);
/* Has stacks hold the frames of interpreted languages. Call it before the source is opened. */
void pipeline_want_script_frames(struct pipeline *pipeline);
/* Has the data of samples named. Call it before the source is opened. The finder must outlive the last flush.
 */
void pipeline_find_data(struct pipeline *pipeline, struct data_finder *finder);
bool pipeline_has_begun(const struct pipeline *pipeline);
/* Drops all further samples. */
void pipeline_abandon(struct pipeline *pipeline);

/* Whether a task that it knows of has not exited. A quick command can exit before its first record has
 * come; until then it counts as having tasks. */
bool pipeline_has_tasks(const struct pipeline *pipeline);
/* Whether any of those tasks is running, or waiting for a CPU, just now. */
bool pipeline_has_runnable_tasks(const struct pipeline *pipeline);

/* Adds the counts of loss to the status and writes what is pending; then forgets what has ended, or, if
 * is_last, ends the run. Call it every second. Gives the writer's first error, once. */
MUST_CHECK struct error *pipeline_flush(struct pipeline *pipeline, struct run_status *status, bool is_last);

/* At the end of a run: notes any CPU time of the command's that is in no sample, and returns that note, for
 * the caller to free. NULL if there is none. */
char *pipeline_check_cpu_time(struct pipeline *pipeline, const struct run_record *run,
                              struct run_status status);

struct pipeline_counts {
    uint64_t by_event[RUN_MAX_EVENTS]; /* without idle time */
    uint64_t samples, lost_samples, lost_side_band, throttles;
    uint64_t thinned; /* samples that were left out, and whose weight others carry */
    uint64_t waits;   /* those of the samples that are not of running code */
};
const struct pipeline_counts *pipeline_counts(const struct pipeline *pipeline);
