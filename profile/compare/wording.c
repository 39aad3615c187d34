#include "profile/compare/wording.h"

#include "base/quantity.h"
#include "base/text.h"
#include "profile/quality/heading.h"

#include <math.h>

#define DECIMALS 4

PRINTF_LIKE(1) static struct wording words(const char *format, ...)
{
    struct wording wording;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(wording.text, sizeof wording.text, format, arguments);
    va_end(arguments);
    return wording;
}

struct wording wording_cost(enum event_unit unit, double cost)
{
    if (isnan(cost))
        return words(NO_NUMBER);
    if (unit == UNIT_NANOSECONDS)
        return words("%.*fms", cost < 1e7 ? 2 : 1, cost / (double)NS_PER_MS);
    return words("%.*f", cost == floor(cost) || cost >= 1000 ? 0 : 1, cost);
}

struct wording wording_growth(const struct change *change)
{
    const double growth = comparison_growth(change);
    if (isnan(growth))
        return words(NO_NUMBER);
    if (isinf(growth))
        return words("+++");
    if (growth == 0)
        return words("0%%");
    return words(fabs(growth) < 0.05 ? "%+.1g%%" : "%+.1f%%", growth);
}

static struct wording bound(double ratio)
{
    const double percent = 100 * (ratio - 1);
    return isinf(ratio) ? words("+++") : words("%+.*f%%", fabs(percent) < 99.95, percent);
}

struct wording wording_interval(const struct change *change)
{
    if (change->low == 0 && isinf(change->high))
        return words("-");
    return words("%s..%s", bound(change->low).text, bound(change->high).text);
}

const char *wording_verdict(const struct change *change)
{
    return change->lacks_samples ? "too-few" : statistics_verdict_name(change->verdict);
}

char *wording_change(const char *old_cost, const char *new_cost, const struct change *change,
                     bool with_interval)
{
    if (change->verdict == VERDICT_UNKNOWN)
        return text_format("%s -> %s, %s", old_cost, new_cost, wording_verdict(change));
    char *text = text_format("%s -> %s, %s", old_cost, new_cost, wording_growth(change).text);
    if (with_interval && change->low != change->high && (change->low > 0 || isfinite(change->high)))
        text_append(&text, " ", "(%s)", wording_interval(change).text);
    text_append(&text, ", ", "%s", wording_verdict(change));
    return text;
}

void wording_json_verdict(struct json *json, const struct change *change)
{
    json_real(json, "change_percent", comparison_growth(change), DECIMALS);
    json_real(json, "change_low", change->verdict == VERDICT_UNKNOWN ? NAN : 100 * (change->low - 1),
              DECIMALS);
    json_real(json, "change_high", 100 * (change->high - 1), DECIMALS);
    json_text(json, "verdict", statistics_verdict_name(change->verdict));
}

static char *describe_side(const struct comparison *comparison, size_t side)
{
    const struct profile *profile = comparison->profiles[side];
    const size_t runs = comparison->runs.ids[side].count;
    char *line =
        text_format("%s: %s%s, %zu %srun%s", side == SIDE_OLD ? "Old" : "New",
                    profile->recordings.items[0].path, profile->recordings.count > 1 ? " and others" : "",
                    runs, comparison->noise == NOISE_PAIRS ? "paired " : "", text_plural(runs));
    if (runs < profile->runs.count)
        text_append(&line, " ", "(%zu left out)", profile->runs.count - runs);
    if (profile->runs.count && profile->runs.items[0].record.pairing_id)
        text_append(&line, " ", "of %s", profile->runs.items[0].record.command);
    return line;
}

static char *describe_costs(enum event_unit unit, const struct change *change, bool with_interval)
{
    return wording_change(wording_cost(unit, change_cost(change, SIDE_OLD)).text,
                          wording_cost(unit, change_cost(change, SIDE_NEW)).text, change, with_interval);
}

static char *describe_memory(const struct reading *memory)
{
    struct wording sizes[SIDE_COUNT];
    for (size_t side = 0; side < SIDE_COUNT; side++)
        sizes[side] = words("%s%.1fMiB", memory->is_bound[side] ? "at most " : "",
                            memory->change.costs[side] / (double)MIB);
    if (memory->is_bound[SIDE_OLD] || memory->is_bound[SIDE_NEW])
        return text_format("%s -> %s", sizes[SIDE_OLD].text, sizes[SIDE_NEW].text);
    return wording_change(sizes[SIDE_OLD].text, sizes[SIDE_NEW].text, &memory->change, true);
}

void wording_heading(const struct comparison *comparison, bool intervals_apart, text_vector *lines)
{
    for (size_t side = 0; side < SIDE_COUNT; side++)
        vector_push(lines, describe_side(comparison, side));
    const struct profile_event *events = comparison->profiles[SIDE_NEW]->events.items;
    for (size_t event = 0; event < comparison_event_count(comparison); event++) {
        const struct change *total = &comparison->totals[event];
        AUTO_FREE char *costs = describe_costs(events[event].record.unit, total, !intervals_apart);
        vector_push(lines,
                    text_format("%s %s per %s: %s",
                                events[event].record.method == METHOD_MODELLED ? "Estimated total" : "Total",
                                events[event].record.name, comparison->per_second ? "second" : "run", costs));
        if (intervals_apart && comparison->noise != NOISE_NONE)
            vector_push(lines, text_format("Interval of that change: %s (--ci gives each row's)",
                                           wording_interval(total).text));
    }
    if (comparison->wall_time.is_known) {
        AUTO_FREE char *costs = describe_costs(UNIT_NANOSECONDS, &comparison->wall_time.change, true);
        vector_push(lines, text_format("Wall time per run: %s", costs));
    }
    if (comparison->peak_memory.is_known) {
        AUTO_FREE char *sizes = describe_memory(&comparison->peak_memory);
        vector_push(lines, text_format("Peak memory: %s", sizes));
    }
}
