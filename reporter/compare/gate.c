#include "reporter/compare/gate.h"

#include "base/text.h"

#include <math.h>
#include <sys/param.h>

struct gate {
    const struct diff_options *options;
    const struct comparison *comparison;
    text_vector *reasons;
    enum gate_result result;
};

/* A wrapped file is compared per second, and a command that takes twice as long costs the same per second. */
static bool has_wrapped_command(const struct profile *profile)
{
    vector_each(run, &profile->runs)
        if (run->record.mode == RUN_COMMAND && profile->recordings.items[run->recording].wrapped)
            return !profile->has_time_range;
    return false;
}

struct error *gate_check(const struct diff_options *options, const struct comparison *comparison)
{
    if (!diff_options_have_gate(options) || comparison->runs.faults.count)
        return NULL;
    if (comparison->noise == NOISE_SAMPLING)
        return error_new("--fail-over cannot tell growth from noise in a single run. Record with prec "
                         "--compare, or both sides with prec --repeat 5 or prec --simulate");
    for (size_t side = 0; side < SIDE_COUNT; side++)
        if (has_wrapped_command(comparison->profiles[side]))
            return error_new("--fail-over needs whole runs, and the %s recording has wrapped. Record again "
                             "with a larger --ring-size",
                             comparison_side_name(side));
    if (options->wall_limit.is_set && !comparison->wall_time.is_known)
        return error_new("--fail-over wall: needs the wall time of whole runs of a command, which %s. Record "
                         "with prec --compare",
                         profile_is_sampled(comparison->profiles[SIDE_NEW]) ? "these recordings do not give"
                                                                            : "a simulation does not have");
    return NULL;
}

static void fail(struct gate *gate, enum gate_result result, char *reason)
{
    gate->result = MAX(gate->result, result);
    vector_push(gate->reasons, reason);
}

/* The most that the cost may have grown, in percent. A typical pair hides a cost that comes only now and
 * then, so the plain mean counts too. */
static double most_growth(const struct comparison *comparison, const struct change *change)
{
    const double most = 100 * (change->high - 1);
    return comparison->noise == NOISE_PAIRS ? fmax(most, comparison_mean_growth(change)) : most;
}

static void apply_limit(struct gate *gate, const char *name, const struct change *change, double percent)
{
    if (change->verdict == VERDICT_UNKNOWN) {
        fail(gate, gate->options->strict ? GATE_UNDECIDED : GATE_PASSED,
             text_format("%s has no number, so --fail-over cannot judge it. Record with prec --simulate%s",
                         name, gate->options->strict ? "" : ". With --strict, this would fail"));
        return;
    }
    const double growth = comparison_growth(change), most = most_growth(gate->comparison, change);
    if (growth > percent && verdict_is_change(change->verdict)) {
        AUTO_FREE char *by = isinf(growth) ? text_copy("from nothing") : text_format("by %.4g%%", growth);
        fail(gate, GATE_GREW, text_format("%s grew %s, and --fail-over allows %g%%", name, by, percent));
        return;
    }
    if (most <= percent || gate->comparison->noise == NOISE_NONE)
        return;
    /* Without --strict the gate passes, but it says when the figure itself is over the limit. */
    if (!gate->options->strict && growth <= percent)
        return;
    AUTO_FREE char *by = isinf(most) ? text_copy("any amount") : text_format("up to %.3g%%", most);
    fail(
        gate, gate->options->strict ? GATE_UNDECIDED : GATE_PASSED,
        text_format("%s may have grown by %s, and --fail-over allows %g%%. The data cannot tell: record more "
                    "or longer runs with prec --compare%s",
                    name, by, percent, gate->options->strict ? "" : ". With --strict, this would fail"));
}

enum gate_result gate_apply(const struct diff_options *options, const struct comparison *comparison,
                            text_vector *reasons)
{
    struct gate gate = {options, comparison, reasons, GATE_PASSED};
    if (diff_options_have_gate(options) && comparison->runs.faults.count) {
        fail(
            &gate, GATE_UNSOUND,
            text_copy("--fail-over judges only whole runs that ended alike, and these did not. Fix that, and "
                      "record again"));
        return gate.result;
    }
    const struct profile *profile = comparison->profiles[SIDE_NEW];
    for (size_t event = 0; options->event_limit.is_set && event < profile->events.count; event++)
        apply_limit(&gate, profile->events.items[event].record.name, &comparison->totals[event],
                    options->event_limit.percent);
    if (options->wall_limit.is_set)
        apply_limit(&gate, "wall time", &comparison->wall_time.change, options->wall_limit.percent);
    return gate.result;
}
