#include "profile/narrow/totals.h"

#include "base/text.h"

#include <sys/param.h>

#define MOST_NAMES_LISTED 12
#define TASK_NAME_BYTES 15

static void sum_cells(struct profile *profile)
{
    memset(profile->samples_by_end, 0, sizeof profile->samples_by_end);
    vector_each(event, &profile->events)
        event->total = (struct amount){0};
    vector_each(cell, &profile->cells) {
        amount_add(&profile->events.items[cell_context(profile, cell)->event].total, &cell->amount);
        profile->samples_by_end[profile->nodes.items[cell->node].end] += cell->amount.samples;
    }
}

static void sum_runs(struct profile *profile)
{
    profile->from_unix_us = UINT64_MAX;
    profile->to_unix_us = 0;
    profile->has_stacks = profile->has_data = false;
    profile->per_second = profile->has_time_range || profile->request->last_us;
    profile->has_times = true;
    vector_each(run, &profile->runs) {
        profile->has_times &= !run->record.is_timeless;
        profile->has_data |= run->has_data;
        profile->has_stacks |= run->record.stacks != STACKS_NONE;
        profile->per_second |=
            run->record.mode != RUN_COMMAND || profile->recordings.items[run->recording].wrapped;
        profile->from_unix_us = MIN(profile->from_unix_us, run->from_unix_us);
        profile->to_unix_us = MAX(profile->to_unix_us, run->to_unix_us);
    }
}

static void add_coverage(struct coverage *coverage, const struct profile_run *run, uint32_t event)
{
    vector_each(burst, &run->bursts) {
        const uint64_t unix_us = run->record.start_unix_us + run->status.clock_shift_us + burst->time_us;
        if (!time_span_holds(run->selected, unix_us))
            continue;
        coverage->gap_ns[burst->gaps[event]] += (double)burst->cpu_ns;
        if (burst->gaps[event] == BURST_GAP_NONE) {
            coverage->group_ns[run_burst_group(run, burst->number)] += (double)burst->cpu_ns;
            coverage->bursts++;
        }
    }
}

static void sum_bursts(struct profile *profile)
{
    vector_each(event, &profile->events) {
        event->coverage = (struct coverage){0};
        vector_each(run, &profile->runs)
            for (uint32_t i = 0; i < run->record.event_count; i++)
                if (strcmp(run->record.events[i].name, event->record.name) == 0)
                    add_coverage(&event->coverage, run, i);
    }
}

void totals_sum(struct profile *profile)
{
    sum_runs(profile);
    if (profile_is_modelled(profile))
        sum_bursts(profile);
    sum_cells(profile);
}

void totals_withhold(struct profile *profile)
{
    if (!profile_is_modelled(profile))
        return;
    bool has_number[PROFILE_MAX_EVENTS];
    for (size_t event = 0; event < profile->events.count; event++)
        has_number[event] = event_has_number(&profile->events.items[event]);
    vector_each(cell, &profile->cells)
        if (!has_number[cell_context(profile, cell)->event])
            amount_withhold(&cell->amount);
    sum_cells(profile);
}

static void order_events(struct profile *profile, const struct selection *selection)
{
    AUTO_FREE struct profile_event *before =
        memory_copy(profile->events.items, profile->events.count * sizeof *before);
    uint32_t new_ids[PROFILE_MAX_EVENTS], placed = 0;
    for (uint32_t id = 0; id < PROFILE_MAX_EVENTS; id++)
        new_ids[id] = id;
    for (uint32_t rank = 0; rank < selection->events.count; rank++) {
        for (uint32_t id = 0; id < profile->events.count; id++) {
            if (selection_event_rank(selection, &before[id].record) == rank) {
                profile->events.items[placed] = before[id];
                new_ids[id] = placed++;
            }
        }
    }
    vector_each(context, &profile->contexts)
        context->event = new_ids[context->event];
}

/* A process can be sampled before its executable is known, as in the middle of an exec. Those samples go
 * with the application of the same name. Only 15 bytes are compared, since the kernel keeps no more. */
static void merge_applications(struct profile *profile)
{
    const struct profile_application *applications = profile->applications.items;
    CLEANUP(interner_free) struct interner names = {0};
    CLEANUP(id_vector_free) id_vector owners = {0};
    AUTO_FREE uint32_t *merged = memory_new(profile->applications.count, sizeof *merged);
    for (uint32_t id = 0; id < profile->applications.count; id++)
        if (applications[id].image != NO_ID &&
            interner_add(&names, applications[id].name, strnlen(applications[id].name, TASK_NAME_BYTES)) ==
                owners.count)
            vector_push(&owners, id);
    for (uint32_t id = 0; id < profile->applications.count; id++) {
        const uint32_t name = interner_find(&names, applications[id].name, strlen(applications[id].name));
        merged[id] = applications[id].image == NO_ID && name < owners.count ? owners.items[name] : id;
    }
    vector_each(context, &profile->contexts)
        context->application = merged[context->application];
    vector_each(thread, &profile->threads)
        thread->application = merged[thread->application];
}

static char *join_names(const struct interner *names)
{
    char *list = text_copy("");
    for (size_t i = 0; i < names->entries.count && i <= MOST_NAMES_LISTED; i++)
        text_append(&list, ", ", "%s", i < MOST_NAMES_LISTED ? names->entries.items[i].bytes : "...");
    return list;
}

static struct error *check_events(const struct profile *profile, const struct selection *selection)
{
    const char *absent = profile->events.count ? NULL : "that event";
    vector_each(name, &selection->events) {
        bool is_there = false;
        vector_each(event, &profile->events)
            is_there |= selection_names_event(*name, &event->record);
        absent = is_there ? absent : *name;
    }
    if (!absent)
        return NULL;
    CLEANUP(interner_free) struct interner names = {0};
    vector_each(run, &profile->runs)
        for (size_t i = 0; i < run->record.event_count; i++)
            interner_add_text(&names, run->record.events[i].name);
    AUTO_FREE char *list = join_names(&names);
    return error_new("%s was not recorded. The recording has: %s", absent, list);
}

static struct error *check_patterns(const struct selection *selection, const image_patterns *patterns,
                                    const char *what)
{
    vector_each(pattern, patterns) {
        if (pattern->has_matched)
            continue;
        AUTO_FREE char *list = join_names(&selection->images_offered);
        return error_new("no %s in the recording matches '%s'. It has: %s", what, pattern->text, list);
    }
    return NULL;
}

struct error *totals_settle(struct profile *profile, const struct selection *selection)
{
    if (!profile->runs.count)
        return error_new("the recording has no such run. prep --info lists its runs");
    TRY(check_events(profile, selection));
    order_events(profile, selection);
    merge_applications(profile);
    totals_sum(profile);
    bool has_samples = false;
    vector_each(event, &profile->events) {
        amount_add(&event->whole, &event->total);
        has_samples |= event->whole.samples > 0;
    }
    if (!has_samples || profile->request->last_us)
        return NULL;
    TRY(check_patterns(selection, &selection->leaf_images, "image"));
    TRY(check_patterns(selection, &selection->applications, "application"));
    if (profile->cells.count)
        return NULL;
    AUTO_FREE char *specs =
        text_shell_words((const char *const *)selection->specs.items, selection->specs.count);
    const char *advice =
        selection->leaf_images.count
            ? "A bare name takes only the code in that file; image:NAME takes its libraries too"
            : "prep --info and prep --by thread show what there is";
    return error_new("no samples match %s%s. %s", selection->excludes_dependents ? "-x " : "", specs, advice);
}
