#include "reporter/comparing.h"

#include "base/terminal.h"
#include "base/text.h"
#include "profile/compare/assessment.h"
#include "profile/compare/cause.h"
#include "profile/compare/sides.h"
#include "reporter/compare/diff.h"
#include "reporter/compare/gate.h"
#include "reporter/output.h"
#include "reporter/report.h"

static void assess(const struct settings *settings, const struct comparison *comparison,
                   struct quality *quality)
{
    comparison_assess(quality, comparison);
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        CLEANUP(quality_free) struct quality own = {0};
        report_add_notices(settings, comparison->profiles[side], &own);
        vector_each(notice, &own.notices)
            vector_push(&quality->notices, text_format("%s: %s", comparison_side_name(side), *notice));
    }
}

static enum diff_shape shape_of(const struct settings *settings)
{
    return settings->view == &callees_view      ? DIFF_CALLEES
           : settings->view == &callers_view    ? DIFF_CALLERS
           : settings->view == &call_graph_view ? DIFF_CALLS
                                                : DIFF_FLAT;
}

static bool is_inclusive(const struct settings *settings)
{
    return settings->format->write_table && (settings->diff_options.total || shape_of(settings) != DIFF_FLAT);
}

/* Scripts split the flat text of unpaired recordings into columns, so a pipe gets no new one unasked. */
static bool shows_intervals(const struct settings *settings, const struct comparison *comparison)
{
    return settings->format != format_text || settings->on_screen || settings->layout.intervals ||
           is_inclusive(settings) || comparison->noise == NOISE_PAIRS;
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
    diff_build_table(&table, shape_of(settings), shows_intervals(settings, comparison));
    assess(settings, comparison, quality);
    report_write_table(settings, &table, quality, out);
}

static struct error *compare(const struct settings *settings, struct sides *sides,
                             struct comparison *comparison)
{
    const bool lines = settings->view == &lines_view && settings->format->write_table;
    struct profile_request request = settings->request;
    /* Functions are always compared with their stacks, in which the cause of a change is looked for. */
    if (is_inclusive(settings) || (settings->format->write_table && !lines))
        request.keep |= KEEP_STACKS;
    TRY(sides_load(sides, &request, settings->sides));
    for (size_t side = 0; side < SIDE_COUNT; side++)
        TRY(output_check(settings->output, sides->profiles[side]));
    if (is_inclusive(settings))
        TRY(sides_require_stacks(sides,
                                 shape_of(settings) == DIFF_FLAT ? "--total" : settings->view->option));
    TRY(comparison_make(comparison, sides->profiles[SIDE_OLD], sides->profiles[SIDE_NEW],
                        lines ? COMPARE_LINES : COMPARE_FUNCTIONS,
                        is_inclusive(settings) ? COST_TOTAL : COST_SELF));
    if (!lines && settings->format->write_table && comparison_has_stacks(comparison))
        comparison->cause = cause_find(comparison);
    return gate_check(&settings->diff_options, comparison);
}

static enum exit_status apply_gate(const struct settings *settings, const struct comparison *comparison)
{
    static const enum exit_status statuses[] = {[GATE_PASSED] = STATUS_OK,
                                                [GATE_UNDECIDED] = STATUS_UNDECIDED,
                                                [GATE_GREW] = STATUS_GREW,
                                                [GATE_UNSOUND] = STATUS_FAILED};
    CLEANUP(text_vector_free) text_vector reasons = {0};
    const enum gate_result result = gate_apply(&settings->diff_options, comparison, &reasons);
    vector_each(reason, &reasons)
        terminal_say("%s", *reason);
    return statuses[result];
}

struct error *comparing_check(const struct settings *settings)
{
    if (settings->view != &functions_view && settings->view != &lines_view && shape_of(settings) == DIFF_FLAT)
        return error_new("%s cannot be compared. Compare functions, or use --lines, --tree or -c",
                         settings->view->option);
    if (!settings->format->write_table && !settings->format->write_comparison)
        return error_new("--format %s cannot hold a comparison. Use text, markdown, json, csv, svg or html",
                         settings->format->name);
    if (!settings->format->write_table && settings->diff_options.total)
        return error_new("--total is for tables. --format %s shows each function with its callees already",
                         settings->format->name);
    return NULL;
}

struct error *comparing_report(const struct settings *settings, enum exit_status *status)
{
    CLEANUP(sides_free) struct sides sides = {0};
    CLEANUP(comparison_free) struct comparison comparison = {0};
    TRY(compare(settings, &sides, &comparison));
    FILE *out;
    TRY(output_open(settings->output, &out));
    CLEANUP(quality_free) struct quality quality = {0};
    write_comparison(settings, &comparison, out, &quality);
    TRY(output_close(settings->output, out));
    report_say(&quality);
    *status = apply_gate(settings, &comparison);
    return NULL;
}
