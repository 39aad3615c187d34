/* What names the data that samples touched, as the pipeline sees it. Only real tasks are passed on. */
#pragma once

#include "recorder/host/mapping.h"
#include "recorder/host/raw_sample.h"

struct thread;

struct data_finder {
    /* These are told after the pipeline's own tasks have been. */
    void (*fork)(struct data_finder *finder, uint32_t parent_pid, uint32_t child_pid);
    void (*exec)(struct data_finder *finder, uint32_t pid);
    void (*map)(struct data_finder *finder, uint32_t pid, const struct mapping_report *mapping);
    /* Sets the object and the offset for a sample that has an address. thread is NULL for a task that we
     * cannot know. It uses the resolver, and the object is valid until the next call. */
    void (*find)(struct data_finder *finder, const struct raw_sample *raw, const struct thread *thread,
                 struct data_access *access);
    /* Called before each flush, to add notes and forget what has ended. */
    void (*flush)(struct data_finder *finder);
};
