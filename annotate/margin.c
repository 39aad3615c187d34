#include "annotate/margin.h"

#include "base/escape.h"
#include "profile/quality/heading.h"

#include <inttypes.h>
#include <math.h>

#define LEAST_COUNT_WIDTH 6
#define PERCENT_WIDTH 8  /* with the blank before it */
#define INTERVAL_WIDTH 7 /* likewise */
#define DERIVED_WIDTH 9
#define GAP "  "

static const struct {
    double from_percent;
    const char *sequence;
} heats[] = {{10, "\033[1;31m"}, {2, "\033[31m"}, {0.5, "\033[33m"}};

void margin_init(struct margin *margin, const struct profile *profile, bool colour)
{
    *margin =
        (struct margin){.profile = profile,
                        .colour = colour,
                        .share_width = PERCENT_WIDTH + (profile_is_modelled(profile) ? INTERVAL_WIDTH : 0)};
    derived_find(profile, &margin->derived);
    for (size_t i = 0; i < profile->events.count; i++) {
        const struct profile_event *event = &profile->events.items[i];
        const int digits = snprintf(NULL, 0, "%" PRIu64, event->total.samples);
        const int title =
            profile->events.count > 1 ? (int)strlen(event->record.name) - margin->share_width : 0;
        const int needed = digits > title ? digits : title;
        margin->count_widths[i] = needed > LEAST_COUNT_WIDTH ? needed : LEAST_COUNT_WIDTH;
        margin->width += (i ? (int)strlen(GAP) : 0) + margin->count_widths[i] + margin->share_width;
    }
    margin->width += (int)margin->derived.count * (1 + DERIVED_WIDTH);
}

void margin_free(struct margin *margin)
{
    vector_free(&margin->derived);
}

/* NULL for no colour. */
static const char *heat_of(const struct margin *margin, double percent)
{
    for (size_t i = 0; margin->colour && i < COUNT_OF(heats); i++)
        if (percent >= heats[i].from_percent)
            return heats[i].sequence;
    return NULL;
}

static void print_amount(const struct margin *margin, FILE *out, size_t id, const struct amount *amount)
{
    const struct profile_event *event = &margin->profile->events.items[id];
    const int interval_width = margin->share_width - PERCENT_WIDTH;
    if (!event_gives(event, amount)) {
        fprintf(out, "%*s%*s%*s", margin->count_widths[id], NO_NUMBER, PERCENT_WIDTH, NO_NUMBER,
                interval_width, "");
        return;
    }
    const double percent = amount_percent(amount, &event->total);
    const char *heat = heat_of(margin, percent);
    fprintf(out, "%s%*" PRIu64 " %s%*s%s", heat ? heat : "", margin->count_widths[id], amount->samples,
            heading_percent(percent).text, interval_width,
            interval_width && amount->weight ? heading_margin(amount, &event->total).text : "",
            heat ? "\033[0m" : "");
}

void margin_print_counts(const struct margin *margin, FILE *out, const struct amount *amounts)
{
    const struct profile *profile = margin->profile;
    for (size_t i = 0; i < profile->events.count; i++) {
        fputs(i ? GAP : "", out);
        print_amount(margin, out, i, &amounts[i]);
    }
    vector_each(column, &margin->derived) {
        const double value = derived_value(column, amounts);
        if (isnan(value))
            fprintf(out, " %*s", DERIVED_WIDTH, "-");
        else
            fprintf(out, " %*.2f", DERIVED_WIDTH, value);
    }
}

void margin_print(const struct margin *margin, FILE *out, const struct amount *amounts)
{
    if (amounts)
        margin_print_counts(margin, out, amounts);
    fprintf(out, "%*s :", amounts ? 0 : margin->width, "");
}

void margin_print_titles(const struct margin *margin, FILE *out)
{
    const struct profile *profile = margin->profile;
    if (profile->events.count == 1)
        return;
    for (size_t i = 0; i < profile->events.count; i++) {
        AUTO_FREE char *name = escape_copy(ESCAPE_TERMINAL, profile->events.items[i].record.name);
        fprintf(out, "%s%*s", i ? GAP : "", margin->count_widths[i] + margin->share_width, name);
    }
    vector_each(column, &margin->derived)
        fprintf(out, " %*s", DERIVED_WIDTH, column->title);
    fputc('\n', out);
}
