#include "profile/narrow/narrowing.h"

#include "profile/narrow/event_map.h"
#include "profile/narrow/totals.h"
#include "profile/narrow/window.h"

/* Each of the tables below is indexed by an id of the whole profile, and gives ids of the next one. */
struct narrowed_run {
    uint32_t id;                         /* NO_ID if it is not selected */
    uint32_t events[PROFILE_MAX_EVENTS]; /* NO_ID for those that are not */
};

struct narrowed_thread {
    bool is_selected;
    uint32_t id; /* NO_ID until a selected cell has it */
};

/* The making of one selection. */
struct pass {
    struct narrowing *narrowing;
    const struct profile *whole;
    struct profile next;
    struct selection selection;
    struct time_span window;
    VECTOR(struct narrowed_run) runs;
    VECTOR(struct narrowed_thread) threads;
    VECTOR(bool) takes_leaves; /* by image */
    id_vector contexts;        /* NO_ID until a selected cell has it */
    struct id_map application_ids, cell_ids;
    struct interner context_ids;
    struct amount in_other_runs[PROFILE_MAX_EVENTS];
};

/* The tables that each selection has its own copy of. */
static void copy_tables(struct profile *to, const struct profile *from)
{
    to->cells = from->cells;
    to->contexts = from->contexts;
    to->applications = from->applications;
    to->threads = from->threads;
    to->events = from->events;
    to->runs = from->runs;
}

static void free_tables(struct profile *profile)
{
    vector_free(&profile->cells);
    vector_free(&profile->contexts);
    vector_free(&profile->applications);
    vector_free(&profile->threads);
    vector_free(&profile->events);
    vector_free(&profile->runs);
}

/* A cell cannot be split, so the window and the steps follow the bounds of the steps that were loaded. */
static struct error *choose_window(struct pass *pass)
{
    struct profile *next = &pass->next;
    struct time_span *window = &pass->window;
    const uint64_t first_us = pass->whole->first_step_unix_us, step_us = pass->whole->time_step_us;
    TRY(window_choose(next, &pass->selection, window));
    if (window->from_unix_us > first_us)
        window->from_unix_us -= (window->from_unix_us - first_us) % step_us;
    if (window->to_unix_us > first_us && window->to_unix_us < UINT64_MAX - step_us)
        window->to_unix_us = first_us + roundup(window->to_unix_us - first_us, step_us);
    next->first_step_unix_us = MAX(window->from_unix_us, first_us);
    next->time_step_us = roundup(next->time_step_us, step_us);
    return NULL;
}

/* all_events grows as the whole profile's events did while it was loaded, and so has the same ids. */
static struct error *select_run(struct pass *pass, struct profile_run run, profile_events *all_events)
{
    struct narrowed_run narrowed = {.id = NO_ID};
    struct event_map in_whole, in_next;
    TRY(event_map_build(&in_whole, &run.record, &(struct selection){0}, all_events));
    if (selection_takes_number(&pass->selection.runs, run.number)) {
        TRY(selection_check_run(&pass->selection, &run.record));
        TRY(event_map_build(&in_next, &run.record, &pass->selection, &pass->next.events));
        for (uint32_t i = 0; i < run.record.event_count; i++)
            narrowed.events[in_whole.ids[i]] = in_next.ids[i];
        narrowed.id = (uint32_t)pass->next.runs.count;
        run.from_unix_us = time_span_clamp(pass->window, run.from_unix_us);
        run.to_unix_us = time_span_clamp(pass->window, run.to_unix_us);
        vector_push(&pass->next.runs, run);
    }
    vector_push(&pass->runs, narrowed);
    return NULL;
}

static struct error *select_runs(struct pass *pass)
{
    profile_events all_events = {0};
    struct error *error = NULL;
    for (size_t id = 0; id < pass->whole->runs.count && !error; id++)
        error = select_run(pass, pass->whole->runs.items[id], &all_events);
    vector_free(&all_events);
    return error;
}

/* NULL where the application has no executable. */
static const struct image_record *executable_of(const struct pass *pass, uint32_t application)
{
    const uint32_t image = pass->whole->applications.items[application].image;
    return image == NO_ID ? NULL : &pass->next.images.items[image].record;
}

static void select_images_and_threads(struct pass *pass)
{
    vector_each(image, &pass->next.images)
        vector_push(&pass->takes_leaves, selection_takes_leaf(&pass->selection, &image->record));
    vector_each(thread, &pass->whole->threads) {
        const struct thread_record record = {
            thread->pid,  thread->tid,          thread->own_pid,         thread->flags,
            thread->name, thread->process_name, .cgroup = thread->cgroup};
        const bool is_selected =
            pass->runs.items[thread->run].id != NO_ID &&
            selection_takes_thread(&pass->selection, &record, executable_of(pass, thread->application));
        vector_push(&pass->threads, (struct narrowed_thread){is_selected, NO_ID});
    }
}

static uint32_t add_application(struct pass *pass, uint32_t application)
{
    const uint32_t id = id_map_intern(&pass->application_ids, application, pass->next.applications.count);
    if (id == pass->next.applications.count)
        vector_push(&pass->next.applications, pass->whole->applications.items[application]);
    return id;
}

static uint32_t add_thread(struct pass *pass, uint32_t id)
{
    struct narrowed_thread *narrowed = &pass->threads.items[id];
    if (narrowed->id == NO_ID) {
        struct profile_thread thread = pass->whole->threads.items[id];
        thread.run = pass->runs.items[thread.run].id;
        thread.application = add_application(pass, thread.application);
        narrowed->id = (uint32_t)pass->next.threads.count;
        vector_push(&pass->next.threads, thread);
    }
    return narrowed->id;
}

/* Leaves out the dimensions that the request does not keep. */
static uint32_t add_context(struct pass *pass, const struct context *old)
{
    struct profile *next = &pass->next;
    const unsigned keep = next->request->keep;
    const struct narrowed_run *run = &pass->runs.items[old->run];
    const struct context context = {
        .time_unix_us = keep & KEEP_TIME
                            ? profile_step_start(next, &next->runs.items[run->id].record, old->time_unix_us)
                            : 0,
        .event = run->events[old->event],
        .application = add_application(pass, old->application),
        .thread = keep & KEEP_THREADS ? add_thread(pass, old->thread) : NO_ID,
        .cpu = keep & KEEP_CPUS ? old->cpu : NO_ID,
        .run = keep & KEEP_RUNS ? run->id : NO_ID,
    };
    const uint32_t id = interner_add(&pass->context_ids, &context, sizeof context);
    if (id == next->contexts.count)
        vector_push(&next->contexts, context);
    return id;
}

static struct amount *find_selected_sum(struct pass *pass, const struct cell *cell)
{
    struct profile *next = &pass->next;
    uint32_t *context = &pass->contexts.items[cell->context];
    if (*context == NO_ID)
        *context = add_context(pass, cell_context(pass->whole, cell));
    const bool keeps_stack =
        next->request->keep & KEEP_STACKS || profile_request_selects_stacks(next->request);
    const uint32_t node =
        keeps_stack ? cell->node
                    : added_frames_flatten(&pass->narrowing->added, pass->narrowing->profile, cell->node);
    const uint32_t id = id_map_intern(&pass->cell_ids, id_pair(*context, node), next->cells.count);
    if (id == next->cells.count)
        vector_push(&next->cells, (struct cell){.context = *context, .node = node});
    return &next->cells.items[id].amount;
}

/* The event of the next profile that a moment of a selected run counts towards, or NULL. */
static struct profile_event *find_event(struct pass *pass, uint32_t run, uint32_t event, uint64_t unix_us)
{
    const uint32_t id = pass->runs.items[run].events[event];
    const bool is_skipped = pass->next.request->last_us && !time_span_holds(pass->window, unix_us);
    return id == NO_ID || is_skipped ? NULL : &pass->next.events.items[id];
}

/* The sum that a cell of the whole belongs to, or NULL if it counts nowhere. */
static struct amount *find_sum(struct pass *pass, const struct cell *cell)
{
    const struct context *context = cell_context(pass->whole, cell);
    if (pass->runs.items[context->run].id == NO_ID)
        return &pass->in_other_runs[context->event];
    struct profile_event *event = find_event(pass, context->run, context->event, context->time_unix_us);
    if (!event)
        return NULL;
    const struct location *location = cell_location(pass->narrowing->profile, cell);
    const uint32_t leaf = location->image;
    const bool is_selected =
        pass->threads.items[context->thread].is_selected && pass->takes_leaves.items[leaf] &&
        selection_takes_state(&pass->selection, &pass->next.images.items[leaf].record, location->offset) &&
        selection_reaches(&pass->selection, pass->window, context->time_unix_us, context->cpu) &&
        selection_takes_dependent(&pass->selection, executable_of(pass, context->application),
                                  &pass->next.images.items[leaf].record);
    return is_selected ? find_selected_sum(pass, cell) : &event->whole;
}

static void select_cells(struct pass *pass)
{
    while (pass->contexts.count < pass->whole->contexts.count)
        vector_push(&pass->contexts, NO_ID);
    vector_each(cell, &pass->whole->cells) {
        struct amount *sum = find_sum(pass, cell);
        if (sum)
            amount_add(sum, &cell->amount);
    }
    pass->next.nodes = pass->narrowing->profile->nodes;
    /* Runs that run: leaves out still belong to the whole that the selection is a share of. */
    vector_each(event, &pass->next.events)
        for (size_t id = 0; id < pass->whole->events.count; id++)
            if (strcmp(event->record.name, pass->whole->events.items[id].record.name) == 0)
                amount_add(&event->whole, &pass->in_other_runs[id]);
}

static void select_idle_cells(struct pass *pass)
{
    vector_each(cell, &pass->whole->idle_cells) {
        if (pass->runs.items[cell->run].id == NO_ID ||
            !selection_reaches(&pass->selection, pass->window, cell->time_unix_us, cell->cpu))
            continue;
        struct profile_event *event = find_event(pass, cell->run, cell->event, cell->time_unix_us);
        if (event)
            amount_add(&event->idle, &cell->amount);
    }
}

static void pass_free(struct pass *pass)
{
    free_tables(&pass->next);
    selection_free(&pass->selection);
    vector_free(&pass->runs);
    vector_free(&pass->threads);
    vector_free(&pass->takes_leaves);
    vector_free(&pass->contexts);
    id_map_free(&pass->application_ids);
    id_map_free(&pass->cell_ids);
    interner_free(&pass->context_ids);
}

struct error *narrowing_apply(struct narrowing *narrowing, const struct profile_request *request)
{
    static const struct profile empty;
    CLEANUP(pass_free) struct pass pass = {narrowing, &narrowing->whole, .next = *narrowing->profile};
    copy_tables(&pass.next, &empty);
    pass.next.request = request;
    TRY(selection_parse(&pass.selection, request));
    TRY(choose_window(&pass));
    TRY(select_runs(&pass));
    select_images_and_threads(&pass);
    select_cells(&pass);
    select_idle_cells(&pass);
    TRY(totals_settle(&pass.next, &pass.selection));
    struct error *error = by_function_select(&pass.next, &narrowing->added);
    narrowing->profile->nodes = pass.next.nodes;
    narrowing->profile->locations = pass.next.locations;
    TRY(error);

    if (narrowing->is_applied)
        free_tables(narrowing->profile);
    *narrowing->profile = pass.next;
    narrowing->is_applied = true;
    copy_tables(&pass.next, &empty);
    return NULL;
}

void narrowing_init(struct narrowing *narrowing, struct profile *profile)
{
    *narrowing = (struct narrowing){.profile = profile, .whole = *profile};
}

void narrowing_free(struct narrowing *narrowing)
{
    if (narrowing->is_applied) {
        free_tables(narrowing->profile);
        copy_tables(narrowing->profile, &narrowing->whole);
    }
    added_frames_free(&narrowing->added);
    *narrowing = (struct narrowing){0};
}
