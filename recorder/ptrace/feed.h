/* Carries what the sentries and the census find to the pipeline, which belongs to the main thread. A thread
 * that they have stopped therefore never waits for an unwinder or a disk. Each message is dated as it is put
 * in, so they are in order of time. */
#pragma once

#include "base/buffer.h"
#include "recorder/pipeline/pipeline.h"

#include <pthread.h>

struct feed {
    int fd; /* readable when the main thread should deliver without delay */
    pthread_mutex_t lock;
    byte_buffer queued, taken;
    uint64_t lost_samples;
};

MUST_CHECK struct error *feed_open(struct feed *feed);
void feed_close(struct feed *feed);

/* For any thread. Each stands for the pipeline call of the same name. */
void feed_fork(struct feed *feed, struct task_id parent, struct task_id child);
void feed_exec(struct feed *feed, uint32_t pid, const char *name);
void feed_rename(struct feed *feed, struct task_id task, const char *name);
void feed_exit(struct feed *feed, struct task_id task);
void feed_map(struct feed *feed, uint32_t pid, const struct mapping_report *mapping);
/* A sample without a time gets the present one. */
void feed_sample(struct feed *feed, const struct raw_sample *sample);
void feed_note(struct feed *feed, const char *text);
/* This is a note that is also said at once. */
void feed_warning(struct feed *feed, const char *text);
/* Has the main thread call the function in its turn. */
typedef void feed_function(void *argument, struct pipeline *pipeline);
void feed_call(struct feed *feed, feed_function *function, void *argument);
void feed_wake(struct feed *feed);

/* For the main thread. Without a pipeline, only the warnings and the calls have an effect. */
void feed_deliver(struct feed *feed, struct pipeline *pipeline);
