#include "reporter/browse/sheet.h"

#include "base/text.h"
#include "listing/width.h"
#include "profile/quality/heading.h"

#include <inttypes.h>
#include <sys/param.h>

/* Columns are as wide as the first rows need as well as those on the screen, so that they hardly move in
 * scrolling. */
#define ALWAYS_MEASURED_ROWS 100
#define LEAST_COUNT_COLUMNS 7

void sheet_free(struct sheet *sheet)
{
    if (!sheet)
        return;
    if (sheet->has_table)
        table_free(&sheet->table);
    assembly_free(&sheet->assembly);
    vector_each(memory, &sheet->owned)
        free(*memory);
    vector_free(&sheet->owned);
    vector_free(&sheet->entries);
    text_vector_free(&sheet->notices);
    free(sheet->command);
    free(sheet->subject);
    free(sheet);
}

void *sheet_keep(struct sheet *sheet, void *memory)
{
    vector_push(&sheet->owned, memory);
    return memory;
}

struct entry *sheet_add_words(struct sheet *sheet, const char *format, ...)
{
    TEXT_FORMAT_ARGUMENTS(text, format);
    vector_push(&sheet->entries, (struct entry){.text = sheet_keep(sheet, text_copy(text)),
                                                .text_size = strlen(text),
                                                .function = NO_ID,
                                                .file = NO_ID});
    return vector_last(&sheet->entries);
}

static void write_table(struct sheet *sheet, size_t first, size_t end, unsigned columns, text_vector *lines)
{
    table_lines measured = {0}, shown = {0};
    for (size_t i = 0; i < MIN(sheet->entries.count, (size_t)ALWAYS_MEASURED_ROWS); i++)
        vector_push(&measured, sheet->entries.items[i].table_line);
    for (size_t i = first; i < end; i++) {
        vector_push(&shown, sheet->entries.items[i].table_line);
        vector_push(&measured, sheet->entries.items[i].table_line);
    }
    sheet->layout.columns = columns;
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        abort();
    table_write_lines(&sheet->table, &measured, &shown, out);
    fclose(out);
    for (const char *line = text, *line_end; (line_end = strchr(line, '\n')); line = line_end + 1)
        vector_push(lines, memory_copy(line, (size_t)(line_end - line)));
    vector_free(&measured);
    vector_free(&shown);
}

/* A listing's margin has the first event's samples and share, and with stacks the share of its total. */
static char *margin_of(const struct profile *profile, const char *count, const char *share,
                       const char *total_share)
{
    const int digits = snprintf(NULL, 0, "%" PRIu64, profile->events.items[0].total.samples);
    return text_format("%*s %*s%*s ", MAX(digits, LEAST_COUNT_COLUMNS + profile_is_modelled(profile)), count,
                       profile_is_modelled(profile) ? 14 : 7, share, profile->has_stacks ? 8 : 0,
                       profile->has_stacks ? total_share : "");
}

/* Empty for a line without samples. */
static char *share_of(const struct profile *profile, const struct amount *amount, bool with_interval)
{
    const struct profile_event *event = profile->events.items;
    if (!amount || !amount->samples || !event_gives(event, amount))
        return text_copy(amount && !event_gives(event, amount) ? NO_NUMBER : "");
    char *share = text_copy(heading_percent(amount_percent(amount, &event->total)).text);
    if (with_interval)
        text_append(&share, " ", "%6s", heading_margin(amount, &event->total).text);
    return share;
}

static char *write_listing_line(const struct sheet *sheet, const struct profile *profile,
                                const struct entry *entry)
{
    const bool has_self =
        entry->self && entry->self->samples && event_gives(profile->events.items, entry->self);
    AUTO_FREE char *count = has_self ? text_format("%" PRIu64, entry->self->samples) : text_copy("");
    AUTO_FREE char *share = share_of(profile, entry->self, profile_is_modelled(profile)),
                   *total_share = share_of(profile, entry->total, false);
    AUTO_FREE char *margin = margin_of(profile, count, share, total_share);
    AUTO_FREE char *whole_text = width_escape(entry->text, entry->text_size);
    const char *text = whole_text + width_prefix_size(whole_text, sheet->shift);
    if (!entry->label)
        return text_format("%s%s", margin, text);
    return text_format(sheet->kind == PLACE_SOURCE ? "%s%5" PRIu64 "  %s" : "%s%8" PRIx64 ":  %s", margin,
                       entry->label, text);
}

void sheet_write(struct sheet *sheet, const struct profile *profile, size_t first, size_t end,
                 unsigned columns, text_vector *lines)
{
    if (sheet->subject) {
        AUTO_FREE char *subject = width_escape(sheet->subject, strlen(sheet->subject));
        vector_push(lines, width_cut_middle(subject, columns, 0));
    }
    if (sheet->has_table) {
        write_table(sheet, first, end, columns, lines);
        return;
    }
    const bool is_listing = sheet->kind == PLACE_SOURCE || sheet->kind == PLACE_INSTRUCTIONS;
    if (is_listing) {
        AUTO_FREE char *titles = margin_of(profile, heading_count_title(profile), "%", "total %");
        const char *event = profile->events.items[0].record.name;
        AUTO_FREE char *safe = width_escape(event, strlen(event));
        vector_push(lines, text_format("%s  of %s", titles, safe));
    }
    for (const struct entry *entry = sheet->entries.items + first; first < end; first++, entry++)
        vector_push(lines, is_listing ? write_listing_line(sheet, profile, entry)
                                      : width_escape(entry->text, entry->text_size));
}

double sheet_heat(const struct sheet *sheet, const struct profile *profile, size_t index)
{
    const struct entry *entry = &sheet->entries.items[index];
    const struct amount *amount = sheet->ranks_by_total ? entry->total : entry->self;
    return amount ? amount_percent(amount, &profile->events.items[0].total) : 0;
}

/* Positive if the first entry comes after the second in the order of heat. Equally hot ones are in snapshot
 * order. */
static int order_by_heat(const struct sheet *sheet, const struct profile *profile, size_t one, size_t other)
{
    const double heat = sheet_heat(sheet, profile, one), other_heat = sheet_heat(sheet, profile, other);
    return ORDER(other_heat, heat) ?: ORDER(one, other);
}

size_t sheet_next_hot(const struct sheet *sheet, const struct profile *profile, size_t entry, int step)
{
    size_t next = SIZE_MAX, first = SIZE_MAX;
    for (size_t i = 0; i < sheet->entries.count; i++) {
        if (sheet_heat(sheet, profile, i) <= 0)
            continue;
        if (first == SIZE_MAX || step * order_by_heat(sheet, profile, i, first) < 0)
            first = i;
        if (step * order_by_heat(sheet, profile, i, entry) > 0 &&
            (next == SIZE_MAX || step * order_by_heat(sheet, profile, i, next) < 0))
            next = i;
    }
    return next == SIZE_MAX ? first : next;
}

static bool bytes_hold(const char *bytes, size_t size, const char *text)
{
    AUTO_FREE char *copy = memory_copy(bytes, size);
    return strcasestr(copy, text);
}

static bool entry_holds(const struct entry *entry, const char *text)
{
    const struct row *row = entry->table_line.row;
    if (!row)
        return bytes_hold(entry->text, entry->text_size, text);
    const char *const fields[] = {table_shown_symbol(row), row->name, row->image};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (fields[i] && strcasestr(fields[i], text))
            return true;
    return row->source && (strcasestr(text_basename(row->file), text) ||
                           bytes_hold(row->source->bytes, row->source->size, text));
}

size_t sheet_search(const struct sheet *sheet, const char *text, size_t entry, int step)
{
    const size_t count = sheet->entries.count;
    for (size_t tried = 0; tried < count; tried++) {
        entry = (entry + (step < 0 ? count - 1 : 1)) % count;
        if (entry_holds(&sheet->entries.items[entry], text))
            return entry;
    }
    return SIZE_MAX;
}

size_t sheet_title_count(const struct sheet *sheet)
{
    const size_t titles = sheet->has_table ? 1 + (sheet->table.profile->events.count > 1)
                                           : sheet->kind == PLACE_SOURCE || sheet->kind == PLACE_INSTRUCTIONS;
    return titles + (sheet->subject != NULL);
}
