#include "profile/narrow/narrowing.h"

#include "profile/narrow/by_data.h"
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

struct narrowed_context {
    struct amount *others; /* the sum for its cells that are not selected; NULL if they count nowhere */
    uint32_t id;           /* NO_ID until a selected cell has it */
    bool is_selected;
};

/* The state of one call of narrowing_apply, which builds the next profile from the whole one. */
struct pass {
    struct narrowing *narrowing;
    const struct profile *whole;
    struct profile next;
    struct selection selection;
    struct time_span window;
    VECTOR(struct narrowed_run) runs;
    VECTOR(struct narrowed_thread) threads;
    VECTOR(bool) takes_leaves; /* by image */
    VECTOR(struct narrowed_context) contexts;
    id_vector first_cells; /* by node: the first cell that has it, plus one */
    bool keeps_stacks, merges_nothing;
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
        run.selected = pass->window;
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

static bool keeps_data(const struct pass *pass)
{
    return pass->next.request->keep & KEEP_DATA || pass->selection.objects.count;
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
        .access = keeps_data(pass) ? old->access : 0,
    };
    const uint32_t id = interner_add(&pass->context_ids, &context, sizeof context);
    if (id == next->contexts.count)
        vector_push(&next->contexts, context);
    return id;
}

/* Most nodes are in one context, so the node's first cell is tried before the map of all the others. */
static struct amount *find_selected_sum(struct pass *pass, const struct cell *cell,
                                        struct narrowed_context *context)
{
    struct profile *next = &pass->next;
    if (context->id == NO_ID)
        context->id = add_context(pass, cell_context(pass->whole, cell));
    const uint32_t node = pass->keeps_stacks ? cell->node
                                             : added_frames_flatten(&pass->narrowing->added,
                                                                    pass->narrowing->profile, cell->node);
    if (node >= pass->first_cells.count)
        vector_resize(&pass->first_cells, pass->narrowing->profile->nodes.count);
    uint32_t *first = &pass->first_cells.items[node], id = (uint32_t)next->cells.count;
    if (!*first)
        *first = id + 1;
    else if (!pass->merges_nothing)
        id = next->cells.items[*first - 1].context == context->id
                 ? *first - 1
                 : id_map_intern(&pass->cell_ids, id_pair(context->id, node), id);
    if (id == next->cells.count)
        vector_push(&next->cells, (struct cell){.context = context->id, .node = node});
    return &next->cells.items[id].amount;
}

/* The event of the next profile that a moment of a selected run counts towards, or NULL. */
static struct profile_event *find_event(struct pass *pass, uint32_t run, uint32_t event, uint64_t unix_us)
{
    const uint32_t id = pass->runs.items[run].events[event];
    const bool is_skipped = pass->next.request->last_us && !time_span_holds(pass->window, unix_us);
    return id == NO_ID || is_skipped ? NULL : &pass->next.events.items[id];
}

static struct narrowed_context select_context(struct pass *pass, const struct context *context)
{
    if (pass->runs.items[context->run].id == NO_ID)
        return (struct narrowed_context){.others = &pass->in_other_runs[context->event]};
    struct profile_event *event = find_event(pass, context->run, context->event, context->time_unix_us);
    return (struct narrowed_context){.others = event ? &event->whole : NULL,
                                     .id = NO_ID,
                                     .is_selected = event &&
                                                    pass->threads.items[context->thread].is_selected &&
                                                    selection_reaches(&pass->selection, pass->window,
                                                                      context->time_unix_us, context->cpu)};
}

static bool takes_leaf(const struct pass *pass, const struct cell *cell)
{
    const struct location *location = cell_location(pass->narrowing->profile, cell);
    const struct image_record *image = &pass->next.images.items[location->image].record;
    return pass->takes_leaves.items[location->image] &&
           selection_takes_state(&pass->selection, image, location->offset) &&
           selection_takes_dependent(
               &pass->selection, executable_of(pass, cell_context(pass->whole, cell)->application), image);
}

/* True if the request keeps every dimension of the whole profile, so that no two cells become one. */
static bool merges_nothing(const struct pass *pass)
{
    const struct profile *whole = pass->whole;
    const bool has_one_step = whole->to_unix_us - whole->first_step_unix_us < whole->time_step_us;
    return pass->keeps_stacks && pass->next.request->keep & KEEP_THREADS && has_one_step &&
           !pass->narrowing->has_cpus && (keeps_data(pass) || whole->accesses.count <= 1);
}

static void select_cells(struct pass *pass)
{
    const struct profile_request *request = pass->next.request;
    pass->keeps_stacks = request->keep & KEEP_STACKS || profile_request_selects_stacks(request);
    pass->merges_nothing = merges_nothing(pass);
    if (pass->merges_nothing)
        vector_reserve(&pass->next.cells, pass->whole->cells.count);
    bool chooses_leaves = pass->selection.states.count || pass->selection.excludes_dependents;
    vector_each(is_taken, &pass->takes_leaves)
        chooses_leaves |= !*is_taken;
    vector_each(context, &pass->whole->contexts)
        vector_push(&pass->contexts, select_context(pass, context));
    vector_each(cell, &pass->whole->cells) {
        struct narrowed_context *context = &pass->contexts.items[cell->context];
        const bool is_selected = context->is_selected && (!chooses_leaves || takes_leaf(pass, cell));
        struct amount *sum = is_selected ? find_selected_sum(pass, cell, context) : context->others;
        if (sum)
            amount_add(sum, &cell->amount);
    }
    pass->next.nodes = pass->narrowing->profile->nodes;
    /* The selection is stated as a share of all runs, also of those that a run: spec leaves out. */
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
    vector_free(&pass->first_cells);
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
    if (request->keep & NEEDS_DATA)
        TRY(by_data_require(&pass.next, "--by data"));
    TRY(by_data_select(&pass.next, &pass.selection));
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
    *narrowing = (struct narrowing){
        .profile = profile, .whole = *profile, .has_cpus = profile->request->keep & KEEP_CPUS};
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
