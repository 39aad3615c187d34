/* Recordings and symbols as one model that knows no screen. The selected samples are summed into cells;
 * every other table is reached from a cell by id, an index into its vector. The profile owns all of it. */
#pragma once

#include "base/interner.h"
#include "format/waits.h"
#include "profile/model/amount.h"
#include "profile/model/request.h"
#include "profile/model/time_range.h"
#include "symbols/binary/binary.h"

#define UNKNOWN_NAME "[unknown]"
#define PROFILE_MAX_EVENTS 64

/* The CPU time that the selected bursts of a modelled event stand for. */
struct coverage {
    double group_ns[BURST_GROUPS];  /* of those that give a number, by group */
    double gap_ns[BURST_GAP_COUNT]; /* of them all, by why they give none */
    uint64_t bursts;                /* those that give a number */
};

struct profile_event {
    struct event_record record;
    struct amount total; /* selected */
    struct amount whole; /* selected or not */
    struct amount
        idle; /* of idle CPUs or threads, within the selected runs, times and CPUs; in neither of the above */
    struct coverage coverage;
};
typedef VECTOR(struct profile_event) profile_events;

/* Whether the event's total is known. Only an estimate can be unknown. */
static inline bool event_has_number(const struct profile_event *event)
{
    return event->record.method != METHOD_MODELLED ||
           (amount_has_number(&event->total) && !estimate_lacks_time(event->coverage.gap_ns));
}

/* Whether a report may show this amount of the event. Otherwise it shows no number, and never 0. */
static inline bool event_gives(const struct profile_event *event, const struct amount *amount)
{
    return event_has_number(event) && amount_has_number(amount);
}

struct profile_recording {
    const char *path;
    uint64_t bytes, ring_bytes;
    uint32_t major_version, minor_version;
    bool archived, finished, wrapped;
    bool live;     /* a recorder is writing it */
    bool was_live; /* it was archived while one was */
    bool lapped;   /* the recorder overwrote a part before we got to it */
    uint64_t damaged_bytes;
};

struct profile_run {
    uint32_t recording;
    uint32_t number; /* from 1 within its recording, as run:N has it */
    struct run_record record;
    struct run_status status;
    uint64_t samples_read;             /* fewer than status.samples in a wrapped or damaged file */
    uint64_t from_unix_us, to_unix_us; /* the part of it that is in the file and selected */
    struct time_span selected;         /* the time that the request takes, which may reach beyond the run */
    VECTOR(const char *) notes;
    VECTOR(struct burst_record) bursts; /* selected or not, with times from the run's start */
    bool has_data;                      /* some of its samples have an object */
    uint32_t first_group;               /* see run_burst_group */
};

/* Recordings share an image by its identity, or by its path where it has stored names. */
struct profile_image {
    struct image_record record;
    const char *name; /* the path's last part */
    uint32_t recording;
    bool is_system; /* under /usr/lib or /lib, or not a file */
    /* NULL if it has stored names, was not needed or was not found; in the last case, missing says why. */
    struct binary *binary;
    const char *missing;
};

struct profile_application {
    uint32_t image;   /* NO_ID for a kernel thread, or an executable that is not known */
    const char *name; /* the image's, or else the process's */
};

struct profile_process {
    uint32_t run;
    struct process_record record;
};

struct profile_thread {
    uint32_t run, application;
    uint32_t pid, tid, own_pid, flags;
    /* A thread that changed its name, cgroup or executable is several of these; the later id is newer. */
    const char *name, *process_name, *cgroup;
    uint32_t process; /* NO_ID if the recording does not describe it */
};

struct profile_file {
    const char *path; /* as the debug information has it */
    uint32_t image;   /* one that was built from it */
    bool is_system;
    /* Set by profile_source. */
    struct source *source;
    const char *missing;
    bool edited; /* newer than the image */
};

/* Code that has no name is an unknown function. That is called IMAGE+0xADDRESS where unwind tables give its
 * bounds, and the rest of each image is one function called UNKNOWN_NAME. */
struct profile_function {
    const char *name;
    uint32_t image;
    uint32_t file, line; /* of its definition; NO_ID and 0 if unknown */
    uint64_t address;    /* its symbol's start; for an inlined or unknown one, the lowest address seen */
    bool inlined;        /* seen only inlined */
    bool unknown;
};

/* A place in a function. file is NO_ID and line 0 where unknown; a known file can have line 0. */
struct position {
    uint32_t function, file, line;
    bool inlined; /* this copy is */
};

/* A sampled address, or a return address on a stack. */
struct location {
    uint32_t image;
    uint64_t offset;
    uint64_t address; /* at link time; the offset where that is not known */
    bool is_return;
    bool is_outside; /* its offset is in none of its file's load segments, so it has no name */
    /* In profile.positions: outermost first, ending with the one that the inline mode charges. At least 1. */
    uint32_t first_position, position_count;
};

/* A stack, as its innermost location and the stack of its callers. Without KEEP_STACKS none has a parent.
 * A parent's id is below its child's. */
struct stack_node {
    uint32_t location, parent; /* parent is NO_ID at the outermost frame */
    enum stack_end end;
};

/* What holds data. The heap blocks that one line allocated are one object, by whichever way they came. */
struct profile_object {
    enum object_kind kind;
    const char *name;       /* what reports show: b, table.c:40, [stack] */
    const char *image_path; /* of a global; otherwise empty */
    uint64_t size;          /* of a global; 0 if unknown */
    uint32_t call,
        caller; /* positions that allocated heap blocks, as in allocation_site.h; otherwise NO_ID */
};

/* What samples have in common about the data that they touched. */
struct profile_access {
    uint64_t offset; /* 0 without KEEP_OFFSETS */
    uint32_t object; /* NO_ID for a sample that has no address */
    uint32_t latency_cycles;
    enum memory_level level;
    uint32_t has_offset; /* a whole word, so that the struct has no padding and can be a key */
};

/* What a sample was taken of and when. What was not kept is NO_ID, or 0 for the time. */
struct context {
    uint64_t time_unix_us; /* the start of its step */
    uint32_t event, application;
    uint32_t thread, cpu, run;
    uint32_t access; /* in profile.accesses */
};

struct cell {
    uint32_t context, node;
    struct amount amount;
};

/* The samples of an idle CPU in one step of time. */
struct idle_cell {
    uint64_t time_unix_us;
    uint32_t event, cpu, run;
    struct amount amount;
};

enum idle_kind {
    IDLE_ASLEEP,  /* in one wait for nearly the whole run */
    IDLE_HUNG,    /* likewise, but for a lock or a disk, which should not take that long */
    IDLE_WORKERS, /* a pool that mostly waits for work; only that wait is set apart */
};

/* Threads that wait at one place. Texts that are not the same for all of them are empty. */
struct idle_group {
    enum idle_kind kind;
    uint32_t thread_count, tid; /* of the first */
    const char *thread_name;
    const char *stack; /* its innermost functions, for people: "serve > take_job" */
    struct wait_record wait;
    uint64_t weight;
};

struct profile {
    const struct profile_request *request;
    VECTOR(struct cell) cells;             /* in the order of their first samples */
    VECTOR(struct idle_cell) idle_cells;   /* only from profile_load_whole */
    VECTOR(struct idle_group) idle_groups; /* those that may be hung first, and then by weight */
    VECTOR(struct context) contexts;
    VECTOR(struct stack_node) nodes;
    VECTOR(struct location) locations;
    VECTOR(struct position) positions;
    VECTOR(struct profile_function) functions;
    VECTOR(struct profile_file) files;
    VECTOR(struct profile_image) images;
    VECTOR(struct profile_application) applications;
    VECTOR(struct profile_thread) threads;    /* only with KEEP_THREADS */
    VECTOR(struct profile_process) processes; /* likewise */
    VECTOR(struct profile_access) accesses;   /* only with KEEP_DATA */
    VECTOR(struct profile_object) objects;    /* likewise */
    VECTOR(struct name_record) wait_names;    /* see profile_wait */
    struct id_map wait_name_ids;
    profile_events events;           /* the selected ones; at least 1 */
    VECTOR(struct profile_run) runs; /* the selected ones */
    VECTOR(struct profile_recording) recordings;

    uint64_t from_unix_us, to_unix_us; /* the selected time */
    struct time_span recorded;         /* all of the recordings; known only where time is kept or selected */
    uint64_t first_step_unix_us, time_step_us;
    bool has_time_range;                      /* a time: spec was given */
    uint64_t samples_by_end[STACK_END_COUNT]; /* of the selection, with or without KEEP_STACKS */
    uint64_t unread_script_samples; /* of all in the selected runs and times, under SCRIPT_UNREAD_OFFSET */
    uint64_t script_samples;        /* of the same, those that have any script frame */
    enum event_method method;       /* of every event */
    bool has_stacks;                /* some run has */
    bool has_data;                  /* some selected run has, with or without KEEP_DATA */
    bool has_times;                 /* every run has */
    bool per_second; /* -p, -s, a wrapped file or time: costs compare per second, not per run */

    uint64_t samples_without_own_code; /* under --own: those that had no frame to be charged to */

    struct name_cache *name_cache; /* see function_names.h */
    struct profile_private *private;
};

/* Whether the figures are counts with no noise, and so have no samples or intervals to show. */
static inline bool profile_is_exact(const struct profile *profile)
{
    return profile->method == METHOD_EXACT;
}

/* Whether the figures were measured on the real machine. Reports mark all others as simulated. */
static inline bool profile_is_sampled(const struct profile *profile)
{
    return profile->method == METHOD_SAMPLED;
}

/* Whether the figures are estimates from bursts, which have intervals but no samples to show. */
static inline bool profile_is_modelled(const struct profile *profile)
{
    return profile->method == METHOD_MODELLED;
}

static inline uint32_t run_burst_group(const struct profile_run *run, uint32_t burst)
{
    return (run->first_group + burst % BURST_GROUPS) % BURST_GROUPS;
}

static inline bool profile_has_wall_time(const struct profile *profile)
{
    vector_each(event, &profile->events)
        if (event->record.measure == MEASURE_WALL_TIME)
            return true;
    return false;
}

/* With KEEP_TIME, the start of the step that holds a moment of a run. */
static inline uint64_t profile_step_start(const struct profile *profile, const struct run_record *run,
                                          uint64_t unix_us)
{
    const uint64_t first_us = profile->first_step_unix_us;
    const uint64_t elapsed_us = run->is_timeless || unix_us < first_us ? 0 : unix_us - first_us;
    return first_us + elapsed_us - elapsed_us % profile->time_step_us;
}

/* Whether naming this image's addresses takes its DWARF. */
bool profile_needs_dwarf(const struct profile *profile, const struct profile_image *image);

static inline const struct context *cell_context(const struct profile *profile, const struct cell *cell)
{
    return &profile->contexts.items[cell->context];
}

/* Only with KEEP_DATA. */
static inline const struct profile_access *cell_access(const struct profile *profile, const struct cell *cell)
{
    return &profile->accesses.items[cell_context(profile, cell)->access];
}

/* The sampled address. */
static inline const struct location *cell_location(const struct profile *profile, const struct cell *cell)
{
    return &profile->locations.items[profile->nodes.items[cell->node].location];
}

/* The function and line that a location is charged to. */
static inline const struct position *location_position(const struct profile *profile,
                                                       const struct location *location)
{
    return &profile->positions.items[location->first_position + location->position_count - 1];
}

static inline const struct position *cell_position(const struct profile *profile, const struct cell *cell)
{
    return location_position(profile, cell_location(profile, cell));
}

/* What a cell's thread was waiting for. A cell that does not end in a wait has STATE_RUNNING. */
struct wait_record profile_wait(const struct profile *profile, const struct cell *cell);

static inline bool stack_is_cut(enum stack_end end)
{
    return end > STACK_WHOLE;
}

/* Replaces the vector's contents with the ids of a stack's positions, outermost first. Inlined functions
 * are frames. */
void profile_stack(const struct profile *profile, uint32_t node, id_vector *positions);
