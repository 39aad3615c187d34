#include "reporter/comparing.h"

#include "base/terminal.h"
#include "base/text.h"
#include "profile/load/load.h"
#include "reporter/output.h"
#include "reporter/report.h"

#include <math.h>

struct sides {
    struct profile_request requests[SIDE_COUNT]; /* they own only their operands */
    struct profile *profiles[SIDE_COUNT];
};

static void sides_free(struct sides *sides)
{
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        profile_free(sides->profiles[side]);
        vector_free(&sides->requests[side].operands);
    }
}

static struct error *load_side(const struct settings *settings, struct sides *sides, size_t side)
{
    struct profile_request *request = &sides->requests[side];
    *request = settings->request;
    memset(&request->operands, 0, sizeof request->operands);
    vector_each(word, &settings->request.operands)
        vector_push(&request->operands, *word);
    vector_each(word, &settings->sides[side])
        vector_push(&request->operands, *word);
    TRY(error_prefix(profile_load(request, &sides->profiles[side]), "the %s side",
                     comparison_side_name(side)));
    return output_check(settings->output, sides->profiles[side]);
}

static void prefix_lines(text_vector *to, const char *side, const text_vector *lines)
{
    vector_each(line, lines)
        vector_push(to, text_format("%s: %s", side, *line));
}

/* The quality of both sides together. */
static void assess(const struct settings *settings, const struct comparison *comparison,
                   struct quality *quality)
{
    quality->complete = true;
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        CLEANUP(quality_free) struct quality own = {0};
        quality_assess(&own, comparison->profiles[side]);
        report_add_notices(settings, comparison->profiles[side], &own);
        quality->complete &= own.complete;
        quality->wrapped |= own.wrapped;
        quality->lost += own.lost;
        quality->unnamed += own.unnamed;
        quality->cut_stacks += own.cut_stacks;
        quality->damaged_bytes += own.damaged_bytes;
        prefix_lines(&quality->notices, comparison_side_name(side), &own.notices);
        prefix_lines(&quality->warnings, comparison_side_name(side), &own.warnings);
    }
    vector_each(warning, &comparison->warnings)
        vector_push(&quality->warnings, text_copy(*warning));
}

static void write_comparison(const struct settings *settings, const struct comparison *comparison, FILE *out,
                             struct quality *quality)
{
    if (!settings->format->write_table) {
        settings->format->write_comparison(comparison, settings->objdump, out);
        assess(settings, comparison, quality);
        return;
    }
    CLEANUP(table_free) struct table table;
    table_init(&table, comparison->profiles[SIDE_NEW], &settings->layout);
    table.comparison = comparison;
    diff_build(&table);
    assess(settings, comparison, quality);
    report_write_table(settings, &table, quality, out);
}

static bool grew_over(const struct comparison *comparison, double percent)
{
    const struct profile *profile = comparison->profiles[SIDE_NEW];
    bool grew = false;
    for (size_t event = 0; event < profile->events.count; event++) {
        const struct change *total = &comparison->totals[event];
        const double growth = comparison_growth(total);
        if (growth <= percent || (total->verdict != VERDICT_MORE && total->verdict != VERDICT_NEW))
            continue;
        AUTO_FREE char *by = isinf(growth) ? text_copy("from nothing") : text_format("by %.4g%%", growth);
        terminal_say("%s grew %s, and --fail-over allows %g%%", profile->events.items[event].record.name, by,
                     percent);
        grew = true;
    }
    return grew;
}

struct error *comparing_run(const struct settings *settings, bool *grew)
{
    CLEANUP(sides_free) struct sides sides = {0};
    for (size_t side = 0; side < SIDE_COUNT; side++)
        TRY(load_side(settings, &sides, side));
    const bool lines = settings->view == &lines_view && settings->format->write_table;
    CLEANUP(comparison_free) struct comparison comparison = {0};
    TRY(comparison_make(&comparison, sides.profiles[SIDE_OLD], sides.profiles[SIDE_NEW],
                        lines ? COMPARE_LINES : COMPARE_FUNCTIONS));
    if (settings->fail_over >= 0 && comparison.noise == NOISE_SAMPLING)
        return error_new("--fail-over cannot tell growth from noise in a single run. Record both sides with "
                         "prec --repeat 5, or with prec --simulate");

    FILE *out;
    TRY(output_open(settings->output, &out));
    CLEANUP(quality_free) struct quality quality = {0};
    write_comparison(settings, &comparison, out, &quality);
    TRY(output_close(settings->output, out));
    report_say(&quality);
    *grew = settings->fail_over >= 0 && grew_over(&comparison, settings->fail_over);
    return NULL;
}
