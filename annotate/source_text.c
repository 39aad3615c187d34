#include "annotate/source_text.h"

#include "annotate/banner.h"
#include "annotate/output_folder.h"
#include "base/escape.h"
#include "base/text.h"
#include "profile/model/function_names.h"

#include <inttypes.h>

/* Templates and macros can define any number of functions on one line. */
#define MOST_TOTALS_ON_A_LINE 3

struct printer {
    const struct annotation *annotation;
    const struct sources *sources;
    FILE *out;
    /* id_pair(file, line) -> the hottest function defined there, the next hottest... */
    struct id_map definitions[MOST_TOTALS_ON_A_LINE];
};

static void index_definitions(struct printer *printer)
{
    const struct annotation *annotation = printer->annotation;
    vector_each(row, &annotation->functions.rows) {
        const struct profile_function *function = &annotation->profile->functions.items[row->key];
        if (!annotation_shown(annotation, row->self, row->total))
            continue;
        const uint64_t place = id_pair(function->file, function->line);
        for (size_t rank = 0; rank < MOST_TOTALS_ON_A_LINE; rank++)
            if (id_map_intern(&printer->definitions[rank], place, (uint32_t)row->key) == row->key)
                break;
    }
}

static void print_function_totals(const struct printer *printer, uint32_t file, uint32_t line)
{
    for (size_t rank = 0; rank < MOST_TOTALS_ON_A_LINE; rank++) {
        const uint32_t function = id_map_get(&printer->definitions[rank], id_pair(file, line));
        if (function != NO_ID)
            annotation_print_total(printer->annotation, printer->out, function);
    }
}

/* function may be NO_ID. */
static void print_place(const struct printer *printer, uint32_t file, uint32_t number, uint32_t function)
{
    const struct profile *profile = printer->annotation->profile;
    fputs("/* ", printer->out);
    escape_text(printer->out, ESCAPE_TERMINAL, text_basename(profile->files.items[file].path));
    fprintf(printer->out, ":%" PRIu32, number);
    if (function != NO_ID) {
        fputs(", ", printer->out);
        escape_text(printer->out, ESCAPE_TERMINAL, profile_shown_name(profile, function));
    }
    fputs(" */", printer->out);
}

static uint32_t function_at(const struct printer *printer, uint32_t file, const struct shown_line *line)
{
    return id_map_get(&printer->sources->function_at, id_pair(file, line->number));
}

/* After lines that were left out, says at which line the text resumes. Names can be very long, so the
 * function is given only when it is not the one named last. */
static void print_gap(const struct printer *printer, uint32_t file, const struct shown_line *line,
                      const struct shown_line *last, uint32_t *named)
{
    const struct shown_line *counted = line;
    while (counted < last && !counted->self)
        counted++;
    const uint32_t function = function_at(printer, file, counted);
    print_place(printer, file, line->number, function == *named ? NO_ID : function);
    fputc('\n', printer->out);
    *named = function;
}

static void print_lines(const struct printer *printer, const struct line_group *file)
{
    const struct annotation *annotation = printer->annotation;
    shown_lines lines = sources_lines(annotation, file);
    uint32_t previous = 0, named = NO_ID;
    vector_each(line, &lines) {
        if (!line->number)
            continue;
        if (line->text && line->number != previous + 1)
            print_gap(printer, file->file, line, vector_last(&lines), &named);
        previous = line->number;
        margin_print(&annotation->margin, printer->out,
                     annotation_shown(annotation, line->self, line->total));
        if (line->text) {
            escape_bytes(printer->out, ESCAPE_SOURCE, line->text->bytes, line->text->size);
            print_function_totals(printer, file->file, line->number);
        } else {
            print_place(printer, file->file, line->number, function_at(printer, file->file, line));
        }
        fputc('\n', printer->out);
    }
    vector_free(&lines);
}

static void print_file_total(const struct printer *printer, const struct line_group *file)
{
    const struct annotation *annotation = printer->annotation;
    const struct profile_file *record = &annotation->profile->files.items[file->file];
    FILE *out = printer->out;
    fputs("/* \n * Total samples for file : \"", out);
    escape_text(out, ESCAPE_TERMINAL, record->path);
    fputs("\"\n", out);
    if (!record->source)
        fputs(" * Its text is not at hand, so its counts are listed by line number.\n", out);
    else if (record->edited)
        fputs(" * It changed after the build, so the counts may stand beside the wrong lines.\n", out);
    else if (sources_fall_short(annotation, file))
        fputs(" * It ends before its last sampled line, so it is not the text that was compiled.\n", out);
    fputs(" * \n * ", out);
    margin_print_counts(&annotation->margin, out, annotation_shown(annotation, file->self, file->total));
    fputs("\n */\n\n", out);
    const struct counted_line *zero = line_group_find(file, 0);
    if (zero && annotation_shown(annotation, zero->self, zero->total)) {
        fputs("<credited to line zero> ", out);
        margin_print(&annotation->margin, out, annotation_shown(annotation, zero->self, zero->total));
    }
    fputc('\n', out);
}

static void print_lineless(const struct printer *printer)
{
    const struct annotation *annotation = printer->annotation;
    const struct profile *profile = annotation->profile;
    FILE *out = printer->out;
    fputs("/* \n * Samples in code without line information, by function.\n */\n", out);
    margin_print_titles(&annotation->margin, out);
    vector_each(group, &printer->sources->lineless) {
        const struct profile_function *function = &profile->functions.items[(*group)->function];
        margin_print(&annotation->margin, out, annotation_shown(annotation, (*group)->self, (*group)->total));
        escape_text(out, ESCAPE_TERMINAL, profile_shown_name(profile, (*group)->function));
        fputs(" in ", out);
        escape_text(out, ESCAPE_TERMINAL, profile->images.items[function->image].name);
        fputc('\n', out);
    }
}

/* The comments come last, so that lines keep their numbers. */
static struct error *write_to_folder(const struct printer *to_stream, const struct line_group *file,
                                     struct output_folder *folder)
{
    struct annotation plain = *to_stream->annotation;
    plain.margin.colour = false;
    struct printer printer = *to_stream;
    printer.annotation = &plain;
    TRY(output_folder_begin(folder, plain.profile->files.items[file->file].path, &printer.out));
    print_lines(&printer, file);
    margin_print_titles(&plain.margin, printer.out);
    print_file_total(&printer, file);
    banner_print(&plain, printer.out);
    return output_folder_finish(folder, printer.out);
}

static struct error *print_files(const struct printer *printer)
{
    const struct annotation *annotation = printer->annotation;
    CLEANUP(output_folder_free) struct output_folder folder = {.path = annotation->settings->output_dir};
    bool has_banner = false;
    vector_each(file, &printer->sources->files) {
        if (folder.path && annotation->profile->files.items[(*file)->file].source) {
            TRY(write_to_folder(printer, *file, &folder));
            continue;
        }
        if (!has_banner)
            banner_print(annotation, printer->out);
        has_banner = true;
        print_file_total(printer, *file);
        margin_print_titles(&annotation->margin, printer->out);
        print_lines(printer, *file);
    }
    if (!has_banner && !folder.path)
        banner_print(annotation, printer->out);
    if (printer->sources->lineless.count && !folder.path)
        print_lineless(printer);
    return NULL;
}

struct error *source_text_print(const struct annotation *annotation, const struct sources *sources, FILE *out)
{
    struct printer printer = {.annotation = annotation, .sources = sources, .out = out};
    index_definitions(&printer);
    struct error *error = print_files(&printer);
    for (size_t rank = 0; rank < MOST_TOTALS_ON_A_LINE; rank++)
        id_map_free(&printer.definitions[rank]);
    return error;
}
