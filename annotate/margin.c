#include "annotate/margin.h"

#include "base/escape.h"
#include "profile/quality/heading.h"

#include <inttypes.h>
#include <math.h>

#define LEAST_COUNT_WIDTH 6
#define PERCENT_WIDTH 8 /* with the blank before it */
#define DERIVED_WIDTH 9
#define GAP "  "

static const struct {
    double from_percent;
    const char *sequence;
} heats[] = {{10, "\033[1;31m"}, {2, "\033[31m"}, {0.5, "\033[33m"}};

void margin_init(struct margin *margin, const struct profile *profile, bool colour)
{
    *margin = (struct margin){.profile = profile, .colour = colour};
    derived_find(profile, &margin->derived);
    for (size_t i = 0; i < profile->events.count; i++) {
        const struct profile_event *event = &profile->events.items[i];
        const int digits = snprintf(NULL, 0, "%" PRIu64, event->total.samples);
        const int title = profile->events.count > 1 ? (int)strlen(event->record.name) - PERCENT_WIDTH : 0;
        const int needed = digits > title ? digits : title;
        margin->count_widths[i] = needed > LEAST_COUNT_WIDTH ? needed : LEAST_COUNT_WIDTH;
        margin->width += (i ? (int)strlen(GAP) : 0) + margin->count_widths[i] + PERCENT_WIDTH;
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

void margin_print_counts(const struct margin *margin, FILE *out, const struct amount *amounts)
{
    const struct profile *profile = margin->profile;
    for (size_t i = 0; i < profile->events.count; i++) {
        const double percent = amount_percent(&amounts[i], &profile->events.items[i].total);
        const char *heat = heat_of(margin, percent);
        fprintf(out, "%s%s%*" PRIu64 " %s%s", i ? GAP : "", heat ? heat : "", margin->count_widths[i],
                amounts[i].samples, heading_percent(percent).text, heat ? "\033[0m" : "");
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
        fprintf(out, "%s%*s", i ? GAP : "", margin->count_widths[i] + PERCENT_WIDTH, name);
    }
    vector_each(column, &margin->derived)
        fprintf(out, " %*s", DERIVED_WIDTH, column->title);
    fputc('\n', out);
}
