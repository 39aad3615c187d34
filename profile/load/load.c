#include "profile/load/load.h"

#include "profile/load/binaries.h"
#include "profile/load/catalog.h"
#include "profile/load/loader.h"
#include "profile/load/naming.h"
#include "profile/narrow/totals.h"

static struct error *build(struct profile *profile)
{
    struct profile_private *private = profile->private;
    TRY(selection_parse(&private->selection, profile->request));
    if (private->is_whole)
        selection_widen(&private->selection);
    TRY(inputs_open(&private->inputs, profile->request, &private->selection));
    TRY(loader_read(profile));
    if (private->is_whole)
        totals_sum(profile);
    else
        TRY(totals_settle(profile, &private->selection));
    binaries_open(profile);
    naming_name_locations(profile);
    return private->is_whole ? NULL : totals_select_functions(profile);
}

static struct error *load(const struct profile_request *request, bool is_whole, struct profile **result)
{
    struct profile *profile = memory_new(1, sizeof *profile);
    *profile = (struct profile){.request = request, .private = memory_new(1, sizeof *profile->private)};
    if (is_whole) {
        profile->private->is_whole = true;
        profile->private->whole_request = *request;
        profile->private->whole_request.keep = KEEP_ALL;
        profile->request = &profile->private->whole_request;
    }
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
    inputs_free(&profile->private->inputs);
    selection_free(&profile->private->selection);
    vector_free(&profile->private->chain);
    vector_free(&profile->cells);
    vector_free(&profile->idle_cells);
    vector_free(&profile->contexts);
    vector_free(&profile->nodes);
    vector_free(&profile->positions);
    vector_free(&profile->events);
    vector_free(&profile->recordings);
    free(profile->private);
    free(profile);
}
