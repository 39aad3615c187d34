/* Carries what the tracing thread finds to the pipeline, which belongs to the main thread. A traced thread
 * that is stopped so never waits for an unwinder or a disk. */
#pragma once

#include "base/buffer.h"
#include "recorder/pipeline/pipeline.h"
#include "recorder/target/launch.h"

#include <pthread.h>

struct feed {
    int fd; /* readable when something should not wait */
    pthread_mutex_t lock;
    byte_buffer queued, taken;
    uint64_t lost_samples;
};

MUST_CHECK struct error *feed_open(struct feed *feed);
void feed_close(struct feed *feed);

/* For the tracing thread. Each stands for the pipeline call of the same name. */
void feed_fork(struct feed *feed, struct task_id parent, struct task_id child);
void feed_exec(struct feed *feed, uint32_t pid, const char *name);
void feed_rename(struct feed *feed, struct task_id task, const char *name);
void feed_exit(struct feed *feed, struct task_id task);
void feed_map(struct feed *feed, uint32_t pid, const struct mapping_report *mapping);
void feed_sample(struct feed *feed, const struct raw_sample *sample);
void feed_note(struct feed *feed, const char *text);
void feed_command_exit(struct feed *feed, int wait_status, const struct rusage *usage);
void feed_wake(struct feed *feed);

/* For the main thread. launch may be NULL if there is no command. */
void feed_deliver(struct feed *feed, struct pipeline *pipeline, struct launch *launch);
