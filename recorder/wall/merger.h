/* Observes a pipeline, and merges the watcher's changes with the pipeline's tasks and samples in time order.
 * So a waiting stack is unwound against the maps of its own moment. The timesheet's spans become the
 * recording's samples. */
#pragma once

#include "recorder/pipeline/pipeline.h"
#include "recorder/wall/naming.h"
#include "recorder/wall/timesheet.h"

struct merger {
    struct pipeline_observer observer;
    struct pipeline *pipeline;
    struct resolver *resolver;
    struct watcher *watcher;
    const char *cgroup;
    uint32_t own_pid;
    struct timesheet sheet;
    struct wait_namer namer;

    /* Time counts from start_ns to stop_ns, except while the command has paused the recording. */
    uint64_t start_ns, stop_ns;
    uint64_t now_ns; /* everything before it has been merged */
    change_list changes;
    size_t next_change;
    uint64_t taken_ns; /* all changes before it have been taken from the watcher */
    uint64_t next_scan_ns;
    uint64_t unread_ns; /* written since a thread was first met that we may not read */
    bool has_met_forbidden, has_noted_forbidden, has_noted_loss, has_noted_32_bit;
};

/* Starts observing. rules has the timesheet's first part filled in, less its writer. With a cgroup, the
 * time of threads outside it is dropped. The watcher must outlive the merger. */
void merger_init(struct merger *merger, struct pipeline *pipeline, struct watcher *watcher,
                 struct timesheet rules, const char *cgroup);
/* Ends the observing. */
void merger_free(struct merger *merger);

/* Follows a thread that exists already. */
void merger_adopt(struct merger *merger, struct task_id task);
/* Writes all that is left, up to stop_ns. */
void merger_finish(struct merger *merger);
