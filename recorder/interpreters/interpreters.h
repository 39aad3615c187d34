/* The interpreters that run in the watched processes, and the script frames that were read from them.
 *
 * Script frames live on the heap, where a sample's copy of the stack does not reach. By the time that the
 * pipeline sees a sample, the script has moved on, and a reading made then would favour whatever lasts
 * longest. So a source has the frames read at once, while the thread is not running, and the pipeline later
 * joins each reading to the sample of the same thread and moment. A sample that has none keeps its native
 * stack. */
#pragma once

#include "recorder/host/raw_sample.h"
#include "recorder/images/images.h"
#include "recorder/interpreters/readings.h"

/* Every call takes NULL for it, and then does nothing: that is how a recording goes without script frames. */
struct interpreters;

/* Both arguments must outlive the result. */
struct interpreters *interpreters_new(const struct host *host, struct script_lines *lines);
void interpreters_free(struct interpreters *interpreters);

/* Any thread may make the next five calls. */

/* Reads the frames of a thread that is not running. False if its process has no interpreter that we know, or
 * the frames could not be read. */
bool interpreters_read(struct interpreters *interpreters, struct task_id task, script_frames *frames);
/* The same for a blocked thread, which is read only once however long it waits. A forked worker blocks before
 * the pipeline has seen the fork, so this also reads a process whose parent has an interpreter. */
bool interpreters_read_blocked(struct interpreters *interpreters, struct task_id task, script_frames *frames);
/* Keeps a reading for the thread's samples in that span of time. The caller must know that the thread did not
 * run from the end of the span to the end of the reading. */
void interpreters_keep(struct interpreters *interpreters, struct reading_span span,
                       const script_frames *frames);
/* Reads and keeps in one step, for a thread that is held still from that time until this returns. */
void interpreters_capture(struct interpreters *interpreters, struct task_id task, uint64_t stopped_ns);
/* What users call the lock at this address, if it is an interpreter's global lock; otherwise NULL. */
const char *interpreters_lock_name(struct interpreters *interpreters, uint32_t pid, uint64_t address);

/* The rest is for the main thread. */

struct interpreter_listener {
    /* A process has got an interpreter. parent_pid is the process that it was forked from with it, or 0. */
    void (*started)(struct interpreter_listener *listener, uint32_t pid, uint32_t parent_pid);
    void (*ended)(struct interpreter_listener *listener, uint32_t pid);
    /* A sample of some process with an interpreter has come through the pipeline. */
    void (*sampled)(struct interpreter_listener *listener);
    void (*swept)(struct interpreter_listener *listener);
};
/* The listener hears at once of the interpreters that are there already. NULL ends the listening. */
void interpreters_listen(struct interpreters *interpreters, struct interpreter_listener *listener);

/* Looks for an interpreter in a file that the process has mapped. */
void interpreters_map(struct interpreters *interpreters, uint32_t pid, struct image *image,
                      const struct mapping_report *mapping, bool is_executable);
void interpreters_fork(struct interpreters *interpreters, uint32_t parent_pid, uint32_t child_pid);
/* The process has made an exec. One that ends is noticed by a sweep. */
void interpreters_forget(struct interpreters *interpreters, uint32_t pid);

/* Adds to the sample's stack the script frames that were kept for it, as weave does. The result is valid
 * until the next call. */
struct unwound_stack interpreters_weave(struct interpreters *interpreters, const struct raw_sample *sample,
                                        const struct unwound_stack *native);

/* Adds a sentence on something that kept frames from being read. */
void interpreters_note(struct interpreters *interpreters, const char *text);
/* Moves those sentences to notes, and forgets the readings and the ended processes that are more than one
 * sweep old. Call it about once a second. */
void interpreters_sweep(struct interpreters *interpreters, text_vector *notes);
