/* A request's operands, sorted into the recordings to read and the specs that select from them. Values of
 * one spec are alternatives; different specs must all hold. All zero selects everything. */
#pragma once

#include "base/interner.h"
#include "profile/model/request.h"
#include "profile/model/time_range.h"
#include "profile/narrow/image_pattern.h"

typedef VECTOR(struct image_pattern) image_patterns;
typedef VECTOR(uint64_t) number_list;

struct selection {
    text_vector recordings, sessions, excluded_sessions;
    image_patterns leaf_images, applications, excluded_images, excluded_leaf_images;
    text_vector events, names, cgroups, objects;
    number_list counts, unit_masks, pids, tids, cpus, runs, states;
    struct time_range time;
    bool has_time;
    bool excludes_dependents;       /* -x: only samples in their thread's main executable */
    text_vector specs;              /* those that narrow the samples, as typed */
    struct interner images_offered; /* the names that selection_takes_leaf has seen, for messages */
};

/* Free the selection whatever the result. */
MUST_CHECK struct error *selection_parse(struct selection *selection, const struct profile_request *request);
MUST_CHECK struct error *selection_add(struct selection *selection, const char *operand);
void selection_free(struct selection *selection);

/* Drops every spec but those that name recordings. */
void selection_widen(struct selection *selection);

/* Drops the specs that choose among a thread's samples, other than time:. */
void selection_keep_whole_threads(struct selection *selection);

/* Refuses a selected run that the specs cannot apply to. */
MUST_CHECK struct error *selection_check_run(const struct selection *selection, const struct run_record *run);

/* An empty list takes every number. */
bool selection_takes_number(const number_list *list, uint64_t number);

bool selection_names_event(const char *name, const struct event_record *event);

/* The event's place among the event: values, 0 if there are none, or NO_ID if it is not selected. */
uint32_t selection_event_rank(const struct selection *selection, const struct event_record *event);

/* Whether a sample whose leaf is in this image is selected. */
bool selection_takes_leaf(struct selection *selection, const struct image_record *image);

/* Whether state: takes a sample whose leaf is at this offset of this image. */
bool selection_takes_state(const struct selection *selection, const struct image_record *image,
                           uint64_t offset);

/* application is NULL where the thread has none. */
bool selection_takes_thread(struct selection *selection, const struct thread_record *thread,
                            const struct image_record *application);

/* Whether -x lets a sample with this leaf through. application is NULL where its thread has none. */
bool selection_takes_dependent(const struct selection *selection, const struct image_record *application,
                               const struct image_record *leaf);

/* Whether time: and cpu: take a sample. These also decide which idle time is counted. */
static inline bool selection_reaches(const struct selection *selection, struct time_span window,
                                     uint64_t unix_us, uint32_t cpu)
{
    return time_span_holds(window, unix_us) &&
           (!selection->cpus.count || selection_takes_number(&selection->cpus, cpu));
}
