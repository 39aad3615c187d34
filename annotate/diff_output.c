#include "annotate/diff_output.h"

#include "base/escape.h"
#include "base/text.h"
#include "profile/compare/wording.h"
#include "profile/quality/heading.h"

#include <inttypes.h>

#define LEAST_COST_WIDTH 9
#define DECIMALS 4

struct printer {
    const struct diff_listing *listing;
    enum event_unit unit;
    int cost_width;
    bool colour;
    FILE *out;
};

static void print_comment_line(FILE *out, const char *text)
{
    fputs(" * ", out);
    escape_text(out, ESCAPE_TERMINAL, text);
    fputc('\n', out);
}

static void print_banner(const struct printer *printer, const struct annotate_settings *settings)
{
    const struct comparison *comparison = printer->listing->comparison;
    CLEANUP(text_vector_free) text_vector lines = {0};
    vector_push(&lines, text_format("Command line: %s", settings->command_line));
    heading_lines(comparison->profiles[SIDE_NEW], &lines);
    wording_heading(comparison, false, &lines);
    vector_push(&lines, text_format("The margin has %s per %s%s. A line marked - was removed, and + added.",
                                    comparison->profiles[SIDE_NEW]->events.items[0].record.name,
                                    comparison->per_second ? "second" : "run",
                                    settings->total ? ", with all that a line calls" : ""));
    fputs("/* \n", printer->out);
    vector_each(line, &lines)
        print_comment_line(printer->out, *line);
    fputs(" */\n", printer->out);
}

static void print_columns(const struct printer *printer, const char *old, const char *new, const char *growth,
                          const char *verdict, const char *colour)
{
    fprintf(printer->out, "%s%*s %*s %8s %-7s%s :", colour ?: "", printer->cost_width, old,
            printer->cost_width, new, growth, verdict, colour ? "\033[m" : "");
}

static void print_titles(const struct printer *printer)
{
    print_columns(printer, "old", "new", "change", "verdict", NULL);
    fputc('\n', printer->out);
}

/* row may be NO_ID. */
static void print_margin(const struct printer *printer, uint32_t row, bool has_verdict)
{
    static const char *const colours[] = {[VERDICT_UNSURE] = "\033[33m",
                                          [VERDICT_MORE] = "\033[31m",
                                          [VERDICT_NEW] = "\033[31m",
                                          [VERDICT_LESS] = "\033[32m",
                                          [VERDICT_GONE] = "\033[32m"};
    const struct change *change = row == NO_ID ? NULL : diff_listing_changes(printer->listing, row);
    struct wording costs[SIDE_COUNT] = {0};
    for (size_t side = 0; change && side < SIDE_COUNT; side++)
        if (change->amounts[side].samples || change->lacks_number[side])
            costs[side] = wording_cost(printer->unit, change_cost(change, side));
    if (has_verdict && (*costs[SIDE_OLD].text || *costs[SIDE_NEW].text))
        print_columns(printer, costs[SIDE_OLD].text, costs[SIDE_NEW].text,
                      change->lacks_samples ? "" : wording_growth(change).text, wording_verdict(change),
                      printer->colour ? colours[change->verdict] : NULL);
    else
        print_columns(printer, costs[SIDE_OLD].text, costs[SIDE_NEW].text, "", "", NULL);
}

static void print_file_comment(const struct printer *printer, const struct diff_file *file)
{
    const char *old = file->paths[SIDE_OLD], *new = file->paths[SIDE_NEW];
    const struct change *change = diff_listing_changes(printer->listing, file->row);
    AUTO_FREE char *name = old && new &&strcmp(old, new) != 0
                               ? text_format("File \"%s\", which was \"%s\"", new, old)
                               : text_format("File \"%s\"", new ?: old);
    AUTO_FREE char *costs =
        wording_change(wording_cost(printer->unit, change_cost(change, SIDE_OLD)).text,
                       wording_cost(printer->unit, change_cost(change, SIDE_NEW)).text, change, true);
    fputs("/* \n", printer->out);
    print_comment_line(printer->out, name);
    print_comment_line(printer->out, costs);
    if (!file->is_aligned)
        print_comment_line(printer->out,
                           "The text that one side was built from is not at hand, so that side's "
                           "counts are listed apart, by line number.");
    fputs(" */\n", printer->out);
}

static void print_place(const struct printer *printer, const struct diff_file *file,
                        const struct diff_line *line)
{
    const size_t side = line->numbers[SIDE_NEW] == NO_ID || !file->paths[SIDE_NEW] ? SIDE_OLD : SIDE_NEW;
    fprintf(printer->out, "/* %s", side == SIDE_OLD ? "old " : "");
    escape_text(printer->out, ESCAPE_TERMINAL, text_basename(file->paths[side]));
    fprintf(printer->out, ":%" PRIu32 " */", line->numbers[side]);
}

/* Whether lines were left out before this one. It notes the line's numbers in last. */
static bool follows_gap(const struct diff_line *line, uint32_t last[SIDE_COUNT])
{
    bool has_gap = false;
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        if (line->numbers[side] == NO_ID)
            continue;
        has_gap |= line->numbers[side] > last[side] + 1;
        last[side] = line->numbers[side];
    }
    return has_gap;
}

static char edit_mark(const struct diff_file *file, const struct diff_line *line)
{
    if (!file->is_aligned || !file->paths[SIDE_OLD] || !file->paths[SIDE_NEW])
        return ' ';
    return (char)(line->numbers[SIDE_NEW] == NO_ID ? '-' : line->numbers[SIDE_OLD] == NO_ID ? '+' : ' ');
}

static void print_file(const struct printer *printer, const struct diff_file *file)
{
    print_file_comment(printer, file);
    print_titles(printer);
    uint32_t last[SIDE_COUNT] = {0};
    vector_each(line, &file->lines) {
        if (follows_gap(line, last) && line->text) {
            print_place(printer, file, line);
            fputc('\n', printer->out);
        }
        print_margin(printer, line->row, file->is_aligned);
        fputc(edit_mark(file, line), printer->out);
        if (line->text)
            escape_bytes(printer->out, ESCAPE_SOURCE, line->text->bytes, line->text->size);
        else
            print_place(printer, file, line);
        fputc('\n', printer->out);
    }
}

static void print_functions(const struct printer *printer)
{
    fputs("/* \n * Code without line information, by function.\n */\n", printer->out);
    print_titles(printer);
    vector_each(function, &printer->listing->functions) {
        print_margin(printer, function->row, true);
        fputc(' ', printer->out);
        escape_text(printer->out, ESCAPE_TERMINAL,
                    comparison_shown_name(printer->listing->comparison, function->function));
        fputs(" in ", printer->out);
        escape_text(printer->out, ESCAPE_TERMINAL, function->function->image);
        fputc('\n', printer->out);
    }
}

void diff_output_text(const struct diff_listing *listing, const struct annotate_settings *settings,
                      bool colour, FILE *out)
{
    const struct comparison *comparison = listing->comparison;
    struct printer printer = {listing, comparison->profiles[SIDE_NEW]->events.items[0].record.unit,
                              LEAST_COST_WIDTH, colour, out};
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        const int width = (int)strlen(wording_cost(printer.unit, comparison->totals[0].costs[side]).text);
        printer.cost_width = width > printer.cost_width ? width : printer.cost_width;
    }
    print_banner(&printer, settings);
    vector_each(file, &listing->files)
        print_file(&printer, file);
    if (listing->functions.count)
        print_functions(&printer);
}

static void write_side(struct json *json, const struct diff_listing *listing, uint32_t row, size_t side)
{
    const size_t event_count = comparison_event_count(listing->comparison);
    const struct change *changes = row == NO_ID ? NULL : diff_listing_changes(listing, row);
    json_array_begin(json, "samples");
    for (size_t event = 0; event < event_count; event++)
        if (changes && changes[event].lacks_number[side])
            json_text(json, NULL, NULL);
        else
            json_unsigned(json, NULL, changes ? changes[event].amounts[side].samples : 0);
    json_array_end(json);
    json_array_begin(json, "cost");
    for (size_t event = 0; event < event_count; event++)
        json_real(json, NULL, changes ? change_cost(&changes[event], side) : 0, DECIMALS);
    json_array_end(json);
}

/* file and line are NULL for a function without line information. */
static void write_figures(struct json *json, const struct diff_listing *listing, uint32_t row,
                          const struct diff_file *file, const struct diff_line *line)
{
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        json_object_begin(json, comparison_side_name(side));
        json_text(json, "file", file ? file->paths[side] : NULL);
        if (line && line->numbers[side] != NO_ID)
            json_unsigned(json, "line", line->numbers[side]);
        else
            json_text(json, "line", NULL);
        write_side(json, listing, row, side);
        json_object_end(json);
    }
    if (row != NO_ID && (!file || file->is_aligned))
        wording_json_verdict(json, diff_listing_changes(listing, row));
}

void diff_output_json(const struct diff_listing *listing, const struct quality *quality, FILE *out)
{
    struct json json = {.out = out};
    json_object_begin(&json, NULL);
    heading_json(&json, listing->comparison->profiles[SIDE_NEW], quality);
    json_text(&json, "noise", statistics_noise_name(listing->comparison->noise));
    json_text(&json, "per", listing->comparison->per_second ? "second" : "run");
    json_array_begin(&json, "rows");
    vector_each(file, &listing->files) {
        vector_each(line, &file->lines) {
            json_object_begin(&json, NULL);
            if (line->text)
                json_bytes(&json, "text", line->text->bytes, line->text->size);
            else
                json_text(&json, "text", NULL);
            write_figures(&json, listing, line->row, file, line);
            json_object_end(&json);
        }
    }
    vector_each(function, &listing->functions) {
        json_object_begin(&json, NULL);
        json_text(&json, "text", NULL);
        json_text(&json, "symbol", function->function->symbol);
        json_text(&json, "short_symbol", comparison_short_name(listing->comparison, function->function));
        json_text(&json, "image", function->function->image);
        write_figures(&json, listing, function->row, NULL, NULL);
        json_object_end(&json);
    }
    json_array_end(&json);
    json_object_end(&json);
}
