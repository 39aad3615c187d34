#include "profile/load/loader.h"

#include "base/quantity.h"
#include "base/terminal.h"
#include "profile/load/catalog.h"
#include "profile/load/known_ids.h"
#include "profile/model/common_cpus.h"
#include "profile/narrow/event_map.h"
#include "profile/narrow/window.h"

#include <sys/param.h>

#define MOST_RUNS 100000
#define MOST_BURSTS_IN_RUN 4000000
#define MOST_NOTES_IN_RUN 1024
#define FETCH_AHEAD_SAMPLES 16
/* What the look-ups for this many samples fetch is still in the processor's cache when they are summed. */
#define LOOK_UP_SAMPLES 256
/* A recorder writes a wait at least every second, and a step is at least a millisecond. */
#define MOST_PIECES_OF_SPAN 4096

/* The samples of one node of the scope, in the first context that it was seen in. Most samples are summed
 * here, with one access to memory that can be fetched ahead, and reach their cell when the scope ends. */
struct node_sum {
    uint64_t samples, weight;
    double weight_squares;
    uint32_t context;
    uint32_t event; /* the context's, as the run numbers it, plus one; 0 until the node is first seen */
};

struct loader {
    struct profile *profile;
    struct selection *selection;
    struct scope_map map;
    struct time_span window;
    struct event_map events; /* of the run being read */
    bool takes_run, has_run;
    idle_surveyor *survey; /* NULL once it has been called */
    struct interner context_ids, idle_cell_ids;
    struct id_map notes;
    id_vector first_cells;  /* by node of the profile: its first cell plus one, or 0 */
    struct id_map cell_ids; /* the others, by context and node */
    VECTOR(struct node_sum) node_sums;
    id_vector node_cells; /* where each of those sums belongs */
    uint32_t nodes_looked_up;
    struct interner unselected_events;
    VECTOR(struct amount) unselected_sums;
    struct common_cpus common_cpus; /* of the run being read */
};

static struct error *choose_window(struct loader *loader)
{
    struct profile *profile = loader->profile;
    const struct profile_request *request = profile->request;
    if (loader->selection->has_time || request->last_us || request->keep & KEEP_TIME)
        TRY(inputs_span(&profile->private->inputs, &profile->recorded));
    TRY(window_choose(profile, loader->selection, &loader->window));
    if (request->last_us && profile->recorded.to_unix_us > request->last_us)
        vector_each(input, &profile->private->inputs.recordings)
            TRY(input_seek_time(input, loader->window.from_unix_us));
    return NULL;
}

static struct error *begin_scope(struct loader *loader, const struct scope_decoder *scope)
{
    struct profile *profile = loader->profile;
    loader->has_run = true;
    loader->takes_run = selection_takes_number(&loader->selection->runs, scope->run_number);
    if (!loader->takes_run)
        return NULL;
    const enum event_method method = run_method(&scope->run);
    TRY(selection_check_run(loader->selection, &scope->run));
    if (profile->runs.count && method != profile->method)
        return error_new("%s and %s recordings cannot be merged. Read them one at a time",
                         event_method_name(MIN(method, profile->method)),
                         event_method_name(MAX(method, profile->method)));
    if (profile->runs.count == MOST_RUNS)
        return error_new("the recordings hold more than the limit of %d runs. Choose some with run:",
                         MOST_RUNS);
    profile->method = method;
    common_cpus_find(&loader->common_cpus, &scope->run);
    if (loader->survey && run_is_of_wall_time(&scope->run)) {
        TRY(loader->survey(profile));
        loader->survey = NULL;
    }
    loader->map.run = catalog_run(profile, loader->map.recording, scope->run_number, &scope->run);
    const struct run_record *run = &profile->runs.items[loader->map.run].record;
    if (run->event_count != scope->run.event_count)
        return error_new("%s: its run %u changes its events midway, so it is damaged. Record it again",
                         profile->private->inputs.recordings.items[loader->map.recording].path,
                         scope->run_number);
    return event_map_build(&loader->events, run, loader->selection, &profile->events);
}

static void update_run(struct loader *loader, const struct input *input)
{
    const struct scope_decoder *scope = &input->reader.scope;
    struct profile_run *run = &loader->profile->runs.items[loader->map.run];
    const uint64_t now_us = time_span_clamp(loader->window, input_block_unix_us(input));
    run->status = scope->status;
    run->selected = loader->window;
    run->from_unix_us = MIN(run->from_unix_us, now_us);
    run->to_unix_us = MAX(run->to_unix_us, now_us);
    run->has_data |= scope->objects.count > 0;
    vector_each(burst, &scope->bursts)
        if (run->bursts.count < MOST_BURSTS_IN_RUN)
            vector_push(&run->bursts, *burst);
    vector_each(note, &scope->notes) {
        struct interner *texts = &loader->profile->private->texts;
        const uint32_t text = interner_add_text(texts, *note);
        const size_t known = loader->notes.count;
        id_map_put(&loader->notes, id_pair(loader->map.run, text), 0);
        if (loader->notes.count > known && run->notes.count < MOST_NOTES_IN_RUN)
            vector_push(&run->notes, texts->entries.items[text].bytes);
    }
}

static uint32_t find_context(struct loader *loader, const struct stored_sample *sample, uint32_t event,
                             uint64_t unix_us)
{
    struct profile *profile = loader->profile;
    const unsigned keep = profile->request->keep;
    struct mapped_thread *thread = &loader->map.threads.items[sample->thread];
    const uint32_t cpu = keep & KEEP_CPUS ? sample->cpu : NO_ID;
    const uint64_t step_unix_us =
        keep & KEEP_TIME ? profile_step_start(profile, &loader->map.scope->run, unix_us) : 0;
    const uint32_t access = keep & KEEP_DATA ? scope_map_access(&loader->map, sample) : 0;
    if (thread->context == NO_ID) {
        scope_map_thread(&loader->map, sample->thread);
    } else {
        const struct context *last = &profile->contexts.items[thread->context];
        if (last->event == event && last->cpu == cpu && last->time_unix_us == step_unix_us &&
            last->access == access)
            return thread->context;
    }
    const struct context context = {step_unix_us,   event, thread->application,
                                    thread->thread, cpu,   keep & KEEP_RUNS ? loader->map.run : NO_ID,
                                    access};
    thread->context = interner_add(&loader->context_ids, &context, sizeof context);
    if (thread->context == profile->contexts.count)
        vector_push(&profile->contexts, context);
    return thread->context;
}

static uint32_t find_cell(struct loader *loader, uint32_t context, uint32_t node)
{
    struct profile *profile = loader->profile;
    if (node >= loader->first_cells.count)
        vector_resize(&loader->first_cells, profile->nodes.count);
    uint32_t *first = &loader->first_cells.items[node];
    if (*first && profile->cells.items[*first - 1].context == context)
        return *first - 1;
    const uint32_t cell = *first
                              ? id_map_intern(&loader->cell_ids, id_pair(context, node), profile->cells.count)
                              : (uint32_t)profile->cells.count;
    if (cell == profile->cells.count)
        vector_push(&profile->cells, (struct cell){.context = context, .node = node});
    *first = *first ? *first : cell + 1;
    return cell;
}

static struct amount *find_selected_sum(struct loader *loader, const struct stored_sample *sample,
                                        uint32_t event, uint64_t unix_us)
{
    struct profile *profile = loader->profile;
    const uint32_t node = scope_map_leaf(&loader->map, sample->node);
    if (node == NOT_SELECTED)
        return &profile->events.items[event].whole;
    const uint32_t context = find_context(loader, sample, event, unix_us);
    struct node_sum *sum = &loader->node_sums.items[sample->node];
    if (sum->event && sum->context == context)
        return &profile->cells.items[loader->node_cells.items[sample->node]].amount;
    const uint32_t cell = find_cell(loader, context, node);
    if (!sum->event) {
        *sum = (struct node_sum){.context = context, .event = sample->event + 1};
        loader->node_cells.items[sample->node] = cell;
    }
    return &profile->cells.items[cell].amount;
}

static void settle_node_sums(struct loader *loader)
{
    for (size_t node = 0; node < loader->node_sums.count; node++) {
        const struct node_sum *sum = &loader->node_sums.items[node];
        if (sum->samples)
            amount_add(&loader->profile->cells.items[loader->node_cells.items[node]].amount,
                       &(struct amount){sum->samples, sum->weight, .weight_squares = sum->weight_squares});
    }
    loader->node_sums.count = loader->nodes_looked_up = 0;
}

static struct amount *find_idle_sum(struct loader *loader, const struct stored_sample *sample, uint32_t event,
                                    uint64_t unix_us)
{
    struct profile *profile = loader->profile;
    if (!profile->private->is_whole)
        return &profile->events.items[event].idle;
    const uint64_t step_unix_us = profile_step_start(profile, &loader->map.scope->run, unix_us);
    const uint64_t key[] = {step_unix_us, id_pair(event, sample->cpu), loader->map.run};
    const uint32_t id = interner_add(&loader->idle_cell_ids, key, sizeof key);
    if (id == profile->idle_cells.count)
        vector_push(&profile->idle_cells,
                    (struct idle_cell){step_unix_us, event, sample->cpu, .run = loader->map.run});
    return &profile->idle_cells.items[id].amount;
}

/* The sum that a sample belongs to, or NULL if it counts nowhere. */
static struct amount *find_sum(struct loader *loader, const struct stored_sample *sample, uint64_t unix_us)
{
    struct profile *profile = loader->profile;
    const uint32_t event = loader->events.ids[sample->event];
    if (event == NO_ID || (profile->request->last_us && !time_span_holds(loader->window, unix_us)))
        return NULL;
    const bool in_reach = selection_reaches(loader->selection, loader->window, unix_us, sample->cpu);
    const struct mapped_thread *thread = &loader->map.threads.items[sample->thread];
    if (thread->is_idle)
        return in_reach ? find_idle_sum(loader, sample, event, unix_us) : NULL;
    if (loader->map.signatures.count && scope_map_is_set_apart(&loader->map, sample))
        return in_reach && thread->is_selected ? find_idle_sum(loader, sample, event, unix_us) : NULL;
    if (!in_reach || !thread->is_selected ||
        (loader->selection->excludes_dependents && !scope_map_takes_dependent(&loader->map, sample)))
        return &profile->events.items[event].whole;
    return find_selected_sum(loader, sample, event, unix_us);
}

static inline double weight_squares_of(const struct stored_sample *sample)
{
    const double weight = (double)sample->weight;
    return sample->count == 1 ? weight * weight : weight * weight / (double)sample->count;
}

static inline void add_sample(struct amount *sum, const struct stored_sample *sample)
{
    amount_add(sum,
               &(struct amount){sample->count, sample->weight, .weight_squares = weight_squares_of(sample)});
}

static void add_estimate(struct loader *loader, struct amount *sum, const struct stored_sample *sample)
{
    struct profile *profile = loader->profile;
    const struct stored_extras extras = scope_extras(loader->map.scope, sample);
    const uint32_t group =
        loader->takes_run ? run_burst_group(&profile->runs.items[loader->map.run], extras.burst) : 0;
    amount_add_estimate(sum, &profile->private->spreads, group, sample->weight, extras.is_withheld);
}

/* The first moment after this one at which the selected time, or a step of time, begins or ends. */
static uint64_t next_edge_unix_us(const struct loader *loader, uint64_t unix_us)
{
    const struct profile *profile = loader->profile;
    if (unix_us < loader->window.from_unix_us)
        return loader->window.from_unix_us;
    if (!time_span_holds(loader->window, unix_us))
        return UINT64_MAX;
    /* Finer steps are for formats that want each sample whole, with its own time. */
    const uint64_t step_end_us =
        profile->request->keep & KEEP_TIME && profile->time_step_us * NS_PER_US >= NS_PER_MS
            ? profile_step_start(profile, &loader->map.scope->run, unix_us) + profile->time_step_us
            : UINT64_MAX;
    return MIN(step_end_us, loader->window.to_unix_us);
}

/* A sample of elapsed time lasts for its weight, so each step of time that it reaches gets its own part. */
static void add_span(struct loader *loader, const struct stored_sample *sample, uint64_t unix_us)
{
    uint64_t left_ns = sample->weight;
    for (int pieces = 1; left_ns; pieces++) {
        const uint64_t room_us = next_edge_unix_us(loader, unix_us) - unix_us;
        const bool is_last = !room_us || room_us > left_ns / NS_PER_US || pieces == MOST_PIECES_OF_SPAN;
        const uint64_t piece_ns = is_last ? left_ns : room_us * NS_PER_US;
        struct amount *sum = find_sum(loader, sample, unix_us);
        if (sum)
            amount_add(sum, &(struct amount){.samples = 1, .weight = piece_ns});
        left_ns -= piece_ns;
        unix_us += room_us;
    }
}

static void count_script_samples(struct loader *loader, uint64_t origin_unix_us)
{
    vector_each(sample, &loader->map.scope->samples) {
        const uint8_t frames = loader->map.script_frames.items[sample->node];
        if (frames == SCRIPT_NONE || !loader->map.threads.items[sample->thread].is_selected ||
            !time_span_holds(loader->window, origin_unix_us + sample->time_us))
            continue;
        const uint64_t count = run_is_of_wall_time(&loader->map.scope->run)
                                   ? (sample->weight + NS_PER_MS / 2) / NS_PER_MS
                                   : sample->count;
        loader->profile->script_samples += count;
        loader->profile->unread_script_samples += frames == SCRIPT_UNREAD ? count : 0;
    }
}

/* A run that the spec run: excludes still counts towards the whole, of which the selection is a share. */
static void add_unselected_run(struct loader *loader, const struct scope_decoder *scope)
{
    uint32_t ids[RUN_MAX_EVENTS];
    for (uint32_t i = 0; i < scope->run.event_count; i++)
        ids[i] = interner_add_text(&loader->unselected_events, scope->run.events[i].name);
    vector_resize(&loader->unselected_sums, loader->unselected_events.entries.count);
    vector_each(sample, &scope->samples) {
        struct amount *sum = &loader->unselected_sums.items[ids[sample->event]];
        if (run_method(&scope->run) == METHOD_MODELLED)
            add_estimate(loader, sum, sample);
        else if (!(scope->threads.items[sample->thread].record.flags & THREAD_IDLE))
            add_sample(sum, sample);
    }
}

static void add_any_sample(struct loader *loader, const struct stored_sample *sample, uint64_t unix_us)
{
    struct amount *sum = find_sum(loader, sample, unix_us);
    if (!sum)
        return;
    if (profile_is_modelled(loader->profile))
        add_estimate(loader, sum, sample);
    else
        add_sample(sum, sample);
    if (!common_cpus_hold(&loader->common_cpus, sample->cpu))
        sum->unpaired += sample->weight;
}

/* Whether a sample's context follows from its thread and event, and the node sums can hold all that it adds.
 */
static bool can_sum_by_node(const struct loader *loader)
{
    return !(loader->profile->request->keep & (KEEP_CPUS | KEEP_TIME | KEEP_DATA | KEEP_OFFSETS)) &&
           !profile_is_modelled(loader->profile) && !loader->common_cpus.partial_events &&
           !loader->map.signatures.count && !loader->selection->excludes_dependents;
}

/* Nodes are defined in the order in which samples first need them. */
static void look_up_nodes(struct loader *loader, const struct stored_sample *samples, size_t count)
{
    uint32_t end = loader->nodes_looked_up;
    for (size_t i = 0; i < count; i++)
        end = MAX(end, samples[i].node + 1);
    known_ids_find_nodes(&loader->map, loader->nodes_looked_up, end);
    loader->nodes_looked_up = end;
}

/* Returns how many occurrences the block's samples stand for. A thread has a context only if it is selected,
 * and so has a node, so a sample for which the two agree needs no other check but that of its time and CPU.
 */
static uint64_t add_samples(struct loader *loader, uint64_t origin_unix_us)
{
    const struct scope_decoder *scope = loader->map.scope;
    const bool has_spans = run_is_of_wall_time(&scope->run), sums_by_node = can_sum_by_node(loader);
    const struct mapped_thread *threads = loader->map.threads.items;
    struct node_sum *sums = loader->node_sums.items;
    const struct time_span window = loader->window;
    uint64_t occurrences = 0;
    for (size_t i = 0, count = scope->samples.count; i < count; i++) {
        const struct stored_sample *sample = &scope->samples.items[i];
        if (i % LOOK_UP_SAMPLES == 0 && loader->nodes_looked_up < scope->nodes.count)
            look_up_nodes(loader, sample, MIN(count - i, LOOK_UP_SAMPLES));
        if (i + FETCH_AHEAD_SAMPLES < count) {
            __builtin_prefetch(&sums[sample[FETCH_AHEAD_SAMPLES].node]);
            __builtin_prefetch(&sums[sample[FETCH_AHEAD_SAMPLES].node].event);
        }
        occurrences += sample->count;
        const uint64_t unix_us = origin_unix_us + sample->time_us;
        struct node_sum *sum = &sums[sample->node];
        if (has_spans) {
            add_span(loader, sample, unix_us);
        } else if (sums_by_node && sum->event == sample->event + 1 &&
                   sum->context == threads[sample->thread].context &&
                   selection_reaches(loader->selection, window, unix_us, sample->cpu)) {
            sum->samples += sample->count;
            sum->weight += sample->weight;
            sum->weight_squares += weight_squares_of(sample);
        } else {
            add_any_sample(loader, sample, unix_us);
        }
    }
    return occurrences;
}

static struct error *add_block(struct loader *loader, const struct input *input)
{
    const struct scope_decoder *scope = &input->reader.scope;
    if (scope->begins_scope) {
        settle_node_sums(loader);
        TRY(begin_scope(loader, scope));
    }
    if (!loader->takes_run) {
        add_unselected_run(loader, scope);
        return NULL;
    }
    update_run(loader, input);
    const size_t known_frames = scope->begins_scope ? 0 : loader->map.frames.count;
    scope_map_update(&loader->map);
    known_ids_find_frames(&loader->map, known_frames);
    vector_resize(&loader->node_sums, scope->nodes.count);
    vector_reserve(&loader->node_cells, scope->nodes.count);
    const uint64_t origin_unix_us = input_origin_unix_us(input);
    loader->profile->runs.items[loader->map.run].samples_read += add_samples(loader, origin_unix_us);
    if (loader->map.has_scripts)
        count_script_samples(loader, origin_unix_us);
    return NULL;
}

static struct error *read_recording(struct loader *loader, struct input *input)
{
    struct profile *profile = loader->profile;
    const struct reader *reader = &input->reader;
    struct progress progress = {.action = "reading samples"};
    loader->map.scope = &reader->scope;
    loader->map.recording = (uint32_t)profile->recordings.count;
    loader->has_run = false;
    for (bool found = true; found;) {
        TRY(input_next(input, &found));
        if (found)
            TRY(add_block(loader, input));
        terminal_progress(&progress, reader->next_segment - found, reader->index.segments.count);
    }
    const struct ring_header *header = &reader->index.header;
    if (!loader->has_run && reader->damaged_bytes)
        return error_new("%s: it is cut off or damaged from its first block on, and nothing in it can be "
                         "read. Copy or record it again",
                         input->path);
    if (!loader->has_run)
        return error_new("%s: nothing has been recorded in it%s", input->path,
                         reader->index.live ? " yet. Try again in a second" : ". Record it again");
    vector_push(
        &profile->recordings,
        (struct profile_recording){.path = input->path,
                                   .bytes = reader->index.range.size,
                                   .ring_bytes = header->header_bytes +
                                                 (uint64_t)header->segment_bytes * header->segment_count,
                                   .major_version = header->major_version,
                                   .minor_version = header->minor_version,
                                   .archived = input->archive != NULL,
                                   .finished = reader->finished,
                                   .wrapped = reader->index.wrapped,
                                   .live = reader->index.live && !reader->finished && !input->archive,
                                   .was_live = reader->index.range.was_live,
                                   .lapped = reader->lapped,
                                   .damaged_bytes = reader->damaged_bytes});
    input->end = reader->position;
    reader_seek(&input->reader, 0); /* lets go of the last segment */
    return NULL;
}

static void loader_free(struct loader *loader)
{
    scope_map_free(&loader->map);
    interner_free(&loader->context_ids);
    interner_free(&loader->idle_cell_ids);
    vector_free(&loader->first_cells);
    id_map_free(&loader->cell_ids);
    id_map_free(&loader->notes);
    vector_free(&loader->node_sums);
    vector_free(&loader->node_cells);
    interner_free(&loader->unselected_events);
    vector_free(&loader->unselected_sums);
    common_cpus_free(&loader->common_cpus);
}

struct error *loader_read(struct profile *profile, idle_surveyor *survey)
{
    CLEANUP(loader_free)
    struct loader loader = {.profile = profile,
                            .selection = &profile->private->selection,
                            .map.profile = profile,
                            .survey = survey};
    TRY(choose_window(&loader));
    vector_each(input, &profile->private->inputs.recordings)
        TRY(read_recording(&loader, input));
    settle_node_sums(&loader);
    vector_each(event, &profile->events) {
        const uint32_t id =
            interner_find(&loader.unselected_events, event->record.name, strlen(event->record.name));
        if (id < loader.unselected_sums.count)
            amount_add(&event->whole, &loader.unselected_sums.items[id]);
    }
    return NULL;
}
