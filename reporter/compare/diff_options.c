#include "reporter/compare/diff_options.h"

#include "base/quantity.h"
#include "base/text.h"

#define WALL_PREFIX "wall:"

static struct error *set_limits(void *field, const char *value)
{
    struct diff_options *options = field;
    CLEANUP(text_vector_free) text_vector parts = {0};
    text_split(value, ',', &parts);
    if (!parts.count)
        return error_new("it needs a percentage, such as 5 or " WALL_PREFIX "5");
    vector_each(part, &parts) {
        const bool is_wall = text_starts_with(*part, WALL_PREFIX);
        struct growth_limit *limit = is_wall ? &options->wall_limit : &options->event_limit;
        TRY(error_advise(quantity_parse_percent(*part + (is_wall ? strlen(WALL_PREFIX) : 0), &limit->percent),
                         "Write 5 for the recorded events, " WALL_PREFIX "5 for wall time, or both: "
                         "5," WALL_PREFIX "10"));
        limit->is_set = true;
    }
    return NULL;
}

const struct option_row diff_option_rows[] = {
    {0, "total", NULL, "judge each function or line with all that it calls (needs prec -g)", option_flag,
     offsetof(struct diff_options, total)},
    {0, "fail-over", "PERCENT|wall:PERCENT",
     "exit 3 if the total, or wall time, grew by more, beyond noise (needs prec --compare, --repeat or "
     "--simulate)",
     set_limits, 0},
    {0, "strict", NULL, "with --fail-over, exit 4 if the data cannot rule such growth out", option_flag,
     offsetof(struct diff_options, strict)},
    {0},
};

struct error *diff_options_check(const struct diff_options *options, bool is_comparison)
{
    if (diff_options_have_gate(options) && !is_comparison)
        return error_new("--fail-over judges a comparison. Add --diff");
    if (options->strict && !diff_options_have_gate(options))
        return error_new("--strict needs a limit to be strict about: --diff --fail-over 5 --strict");
    if (options->total && !is_comparison)
        return error_new("--total is for a comparison. Add --diff, or sort one recording with -s total");
    return NULL;
}
