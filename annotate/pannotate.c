/* pannotate: prints source code and instructions with their counts. */
#include "annotate/assembly_text.h"
#include "annotate/diff_output.h"
#include "annotate/invocation.h"
#include "annotate/rows_json.h"
#include "annotate/source_text.h"
#include "base/terminal.h"
#include "base/text.h"
#include "listing/screen.h"
#include "listing/screen_width.h"
#include "profile/compare/assessment.h"
#include "profile/load/load.h"
#include "profile/quality/heading.h"

#include <signal.h>

enum {
    EXIT_WRONG_CALL = 2
};

/* One of the two is filled. */
struct chosen {
    struct sources sources;
    struct functions functions;
};

static void print_json(const struct annotation *annotation, const struct chosen *chosen,
                       const struct quality *quality)
{
    struct json json = {.out = stdout};
    json_object_begin(&json, NULL);
    heading_json(&json, annotation->profile, quality);
    if (annotation->settings->assembly)
        rows_json_functions(&json, annotation, &chosen->functions);
    else
        rows_json_sources(&json, annotation, &chosen->sources);
    json_object_end(&json);
}

/* Gives stdout, or a stream that fits the lines to the screen on their way there. */
static FILE *open_text(const struct annotate_settings *settings, const struct profile_request *request)
{
    const unsigned columns = settings->output_dir ? 0 : screen_columns(request, settings->on_screen);
    return columns ? screen_open_fitted(columns) : stdout;
}

static void close_text(FILE **out)
{
    if (*out != stdout)
        fclose(*out);
}

static struct error *print_text(const struct annotation *annotation, const struct chosen *chosen)
{
    CLEANUP(close_text) FILE *out = open_text(annotation->settings, annotation->profile->request);
    if (!annotation->settings->assembly)
        return source_text_print(annotation, &chosen->sources, out);
    assembly_text_print(annotation, &chosen->functions, out);
    return NULL;
}

static void add_notices(const struct annotation *annotation, const struct chosen *chosen,
                        struct quality *quality)
{
    const struct annotate_settings *settings = annotation->settings;
    const struct profile *profile = annotation->profile;
    const struct profile_event *first = profile->events.items;
    if (annotation->left_out.samples)
        vector_push(
            &quality->notices,
            text_format("the %s left out by --threshold, --include-file or --exclude-file hold %.1f%% "
                        "of %s",
                        settings->assembly ? "functions" : "files",
                        amount_percent(&annotation->left_out, &first->total), first->record.name));
    if (profile->events.count > SCREEN_MOST_EVENTS && !settings->json)
        vector_push(&quality->notices,
                    text_format("%zu events make a wide margin. Choose some, as in event:%s,%s",
                                profile->events.count, first->record.name,
                                vector_last(&profile->events)->record.name));
    if (settings->output_dir) {
        size_t written = 0;
        vector_each(file, &chosen->sources.files)
            written += profile->files.items[(*file)->file].source != NULL;
        vector_push(&quality->notices, text_format("wrote %zu file%s under %s", written, text_plural(written),
                                                   settings->output_dir));
    }
}

static void add_warnings(const struct annotation *annotation, const struct chosen *chosen,
                         struct quality *quality)
{
    if (chosen->functions.assembly.failure)
        vector_push(&quality->warnings, text_copy(chosen->functions.assembly.failure->message));
    vector_each(file, &chosen->sources.files)
        if (sources_fall_short(annotation, *file))
            vector_push(&quality->warnings,
                        text_format("%s ends before its last sampled line, so it is not the text that was "
                                    "compiled. Name the right folder with --base-dirs and --search-dirs",
                                    annotation->profile->files.items[(*file)->file].source->path));
}

static struct error *finish(const struct quality *quality)
{
    TRY(terminal_close_output(stdout, "the listing"));
    vector_each(notice, &quality->notices)
        terminal_say("%s", *notice);
    vector_each(warning, &quality->warnings)
        terminal_say("%s", *warning);
    return NULL;
}

static struct error *annotate(const struct annotate_settings *settings, struct profile *profile)
{
    if (settings->total && !profile->has_stacks)
        return error_new("--total needs call stacks, and %s. Record with prec -g",
                         profile_is_exact(profile) ? "a simulation has none" : "this recording has none");
    CLEANUP(annotation_free) struct annotation annotation;
    annotation_init(&annotation, settings, profile, terminal_wants_colour(stdout));
    struct chosen chosen = {0};
    if (settings->assembly)
        functions_choose(&chosen.functions, &annotation);
    else
        sources_choose(&chosen.sources, &annotation);

    CLEANUP(quality_free) struct quality quality;
    quality_assess(&quality, profile);
    add_notices(&annotation, &chosen, &quality);
    add_warnings(&annotation, &chosen, &quality);

    struct error *error = NULL;
    if (settings->json)
        print_json(&annotation, &chosen, &quality);
    else
        error = print_text(&annotation, &chosen);
    sources_free(&chosen.sources);
    functions_free(&chosen.functions);
    TRY(error);
    return finish(&quality);
}

/* A wait is a frame of its own with no line, so only totals show which line waited. Returns whether it has
 * turned --total on, in which case the profile must be loaded again, with its stacks. */
static bool imply_total(struct invocation *invocation, const struct profile *profile)
{
    if (invocation->settings.total || invocation->request.charges_own_code ||
        !profile_has_wall_time(profile) || !profile->has_stacks)
        return false;
    invocation->settings.total = true;
    invocation->request.keep |= KEEP_STACKS;
    return true;
}

static struct error *annotate_changes(struct invocation *invocation)
{
    const struct annotate_settings *settings = &invocation->settings;
    CLEANUP(sides_free) struct sides sides = {0};
    TRY(sides_load(&sides, &invocation->request, invocation->sides));
    if (imply_total(invocation, sides.profiles[SIDE_NEW])) {
        sides_free(&sides);
        TRY(sides_load(&sides, &invocation->request, invocation->sides));
    }
    if (settings->total)
        TRY(sides_require_stacks(&sides, "--total"));
    CLEANUP(comparison_free) struct comparison comparison = {0};
    TRY(comparison_make(&comparison, sides.profiles[SIDE_OLD], sides.profiles[SIDE_NEW], COMPARE_FUNCTIONS,
                        settings->total ? COST_TOTAL : COST_SELF));
    CLEANUP(diff_listing_free) struct diff_listing listing;
    diff_listing_build(&listing, &comparison, settings);

    CLEANUP(quality_free) struct quality quality = {0};
    comparison_assess(&quality, &comparison);
    if (!settings->json && comparison_event_count(&comparison) > 1)
        vector_push(&quality.notices,
                    text_format("the lines compare %s. Choose another event with event:NAME",
                                sides.profiles[SIDE_NEW]->events.items[0].record.name));
    if (listing.strays)
        vector_push(&quality.notices, text_format("%zu place%s with no source text and too few samples to "
                                                  "judge left out: --format json has all",
                                                  listing.strays, text_plural(listing.strays)));
    if (settings->json) {
        diff_output_json(&listing, &quality, stdout);
    } else {
        CLEANUP(close_text) FILE *out = open_text(settings, &invocation->request);
        diff_output_text(&listing, settings, terminal_wants_colour(stdout), out);
    }
    return finish(&quality);
}

/* Other annotators take a function or a source file as their operand. */
static struct error *advise_on_operands(struct error *error, const struct profile_request *request)
{
    vector_each(operand, &request->operands)
        if (error && !strchr(*operand, ':') && !text_ends_with(*operand, ".prec") &&
            strstr(error->message, *operand))
            return error_advise(error, "Choose a function with -i, or a source file with --include-file");
    return error;
}

static struct error *load(struct invocation *invocation, struct profile **profile)
{
    TRY(advise_on_operands(profile_load(&invocation->request, profile), &invocation->request));
    if (imply_total(invocation, *profile)) {
        profile_free(*profile);
        TRY(profile_load(&invocation->request, profile));
    }
    AUTO_FREE char *notice = NULL;
    if (invocation->settings.on_screen)
        TRY(screen_fit(&invocation->request, profile, &notice));
    if (notice)
        terminal_say("%s", notice);
    return NULL;
}

int main(int argc, char **argv)
{
    signal(SIGPIPE, SIG_IGN);
    memory_prefer_huge_pages();
    CLEANUP(invocation_free) struct invocation invocation = {0};
    struct error *error = invocation_parse(&invocation, argc, argv);
    if (error)
        return terminal_fail(error, EXIT_WRONG_CALL);
    invocation.request.uses_cache = true;
    struct profile *profile = NULL;
    if (invocation.answered)
        error = terminal_close_output(stdout, "the answer");
    else
        error = invocation.settings.diff ? annotate_changes(&invocation) : load(&invocation, &profile);
    if (!error && profile)
        error = annotate(&invocation.settings, profile);
    profile_free(profile);
    return error ? terminal_fail(error, EXIT_FAILURE) : EXIT_SUCCESS;
}
