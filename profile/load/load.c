#include "profile/load/load.h"

#include "base/quantity.h"
#include "profile/load/binaries.h"
#include "profile/load/catalog.h"
#include "profile/load/loader.h"
#include "profile/load/naming.h"
#include "profile/model/function_names.h"
#include "profile/narrow/by_data.h"
#include "profile/narrow/by_function.h"
#include "profile/narrow/totals.h"

#include <malloc.h>

static struct profile *profile_new(const struct profile_request *request)
{
    struct profile *profile = memory_new(1, sizeof *profile);
    *profile = (struct profile){.request = request,
                                .name_cache = name_cache_new(),
                                .private = memory_new(1, sizeof *profile->private)};
    return profile;
}

static struct error *build_survey(struct profile *survey, bool is_whole)
{
    struct profile_private *private = survey->private;
    TRY(selection_parse(&private->selection, survey->request));
    (is_whole ? selection_widen : selection_keep_whole_threads)(&private->selection);
    TRY(inputs_open(&private->inputs, survey->request, &private->selection));
    TRY(loader_read(survey, NULL));
    totals_sum(survey);
    binaries_open(survey);
    naming_name_locations(survey);
    return NULL;
}

/* Whether a thread is idle depends on all of its samples, so the recordings are read once for that alone. */
static struct error *survey_idle_threads(struct profile *profile)
{
    struct profile_private *private = profile->private;
    struct profile_request request = *profile->request;
    request.keep = KEEP_THREADS | KEEP_STACKS;
    request.naming = NAME_FUNCTIONS;
    request.inline_mode = INLINE_NONE;
    request.hides_script_frames = false;
    struct profile *survey = profile_new(&request);
    struct error *error = build_survey(survey, private->is_whole);
    if (!error)
        idle_threads_find(survey, !request.includes_idle && !private->selection.tids.count, &private->idle,
                          profile, &private->texts);
    profile_free(survey);
    return error;
}

/* What is rounded off is carried to the next amount, so that sums stay right. */
static void count_milliseconds(const struct profile_event *event, struct amount *amount, uint64_t *carried_ns)
{
    if (event->record.measure != MEASURE_WALL_TIME)
        return;
    *carried_ns += amount->weight;
    amount->samples = *carried_ns / NS_PER_MS;
    amount->weight_squares = (double)amount->weight * NS_PER_MS;
    *carried_ns %= NS_PER_MS;
}

static void count_wall_time(struct profile *profile)
{
    uint64_t carried_ns = NS_PER_MS / 2;
    vector_each(cell, &profile->cells)
        count_milliseconds(&profile->events.items[cell_context(profile, cell)->event], &cell->amount,
                           &carried_ns);
    vector_each(cell, &profile->idle_cells)
        count_milliseconds(&profile->events.items[cell->event], &cell->amount, &carried_ns);
    vector_each(event, &profile->events) {
        count_milliseconds(event, &event->whole, &carried_ns);
        count_milliseconds(event, &event->idle, &carried_ns);
    }
}

static struct error *check_dimensions(const struct profile *profile)
{
    const unsigned keep = profile->request->keep;
    if (keep & KEEP_WAITS && !profile_has_wall_time(profile))
        return error_new("this recording has no waits. Record again with prec --wall");
    return keep & NEEDS_DATA ? by_data_require(profile, "--by data") : NULL;
}

static struct error *build(struct profile *profile)
{
    struct profile_private *private = profile->private;
    TRY(selection_parse(&private->selection, profile->request));
    if (private->is_whole)
        selection_widen(&private->selection);
    by_data_widen_request(&private->request, &private->selection);
    TRY(inputs_open(&private->inputs, profile->request, &private->selection));
    TRY(loader_read(profile, survey_idle_threads));
    /* Reading many stacks leaves holes in the heap that nothing later fills. */
    if (profile->nodes.count > SCOPE_MOST_ENTRIES)
        malloc_trim(0);
    if (profile_has_wall_time(profile))
        count_wall_time(profile);
    if (private->is_whole)
        totals_sum(profile);
    else
        TRY(totals_settle(profile, &private->selection));
    TRY(check_dimensions(profile));
    binaries_open(profile);
    naming_name_locations(profile);
    objects_name(profile);
    if (private->is_whole)
        return NULL;
    TRY(by_data_select(profile, &private->selection));
    CLEANUP(added_frames_free) struct added_frames added = {0};
    return by_function_select(profile, &added);
}

static struct error *load(const struct profile_request *request, bool is_whole, struct profile **result)
{
    struct profile *profile = profile_new(request);
    profile->private->is_whole = is_whole;
    profile->private->request = *request;
    if (is_whole)
        profile->private->request.keep =
            KEEP_DATA | (request->merges_cpus ? KEEP_ALL & ~KEEP_CPUS : KEEP_ALL);
    by_function_widen_request(&profile->private->request);
    profile->request = &profile->private->request;
    struct error *error = build(profile);
    if (error)
        profile_free(profile);
    *result = error ? NULL : profile;
    return error;
}

struct error *profile_load(const struct profile_request *request, struct profile **profile)
{
    return load(request, false, profile);
}

struct error *profile_load_whole(const struct profile_request *request, struct profile **profile)
{
    return load(request, true, profile);
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    vector_each(image, &profile->images)
        binary_close(image->binary);
    vector_each(file, &profile->files)
        source_free(file->source);
    catalog_free(profile);
    name_cache_free(profile->name_cache);
    inputs_free(&profile->private->inputs);
    selection_free(&profile->private->selection);
    vector_free(&profile->private->chain);
    vector_free(&profile->cells);
    vector_free(&profile->idle_cells);
    vector_free(&profile->idle_groups);
    idle_filter_free(&profile->private->idle);
    vector_free(&profile->contexts);
    vector_free(&profile->nodes);
    vector_free(&profile->positions);
    vector_free(&profile->events);
    vector_free(&profile->recordings);
    free(profile->private);
    free(profile);
}
