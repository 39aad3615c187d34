#include "annotate/assembly_text.h"

#include "annotate/banner.h"
#include "base/escape.h"
#include "base/text.h"
#include "profile/model/function_names.h"
#include "symbols/short/short_names.h"

#include <inttypes.h>

/* The state of printing one function. */
struct printer {
    const struct annotation *annotation;
    const struct functions *functions;
    const struct function_listing *listing;
    FILE *out;
    struct id_map hottest; /* a line -> the index of its hottest instruction */
};

static uint64_t line_of(const struct instruction *instruction)
{
    return id_pair(instruction->position.file, instruction->position.line);
}

static const struct amount *counts_of(const struct printer *printer, const struct instruction *instruction)
{
    return annotation_shown(printer->annotation, instruction->self, instruction->total);
}

static void find_hottest(struct printer *printer)
{
    const struct instruction *instructions = printer->listing->instructions.items;
    for (uint32_t i = 0; i < printer->listing->instructions.count; i++) {
        const struct amount *counts = counts_of(printer, &instructions[i]);
        if (!counts)
            continue;
        const uint32_t best = id_map_intern(&printer->hottest, line_of(&instructions[i]), i);
        if (amounts_order(printer->annotation->profile, counts, counts_of(printer, &instructions[best])) < 0)
            id_map_put(&printer->hottest, line_of(&instructions[i]), i);
    }
}

/* Whether this appearance of a source line is the one that has the line's hottest instruction under it. */
static bool heads_hottest(const struct printer *printer, size_t first)
{
    const struct instruction *instructions = printer->listing->instructions.items;
    const uint32_t hottest = id_map_get(&printer->hottest, line_of(&instructions[first]));
    if (hottest == NO_ID || hottest < first)
        return false;
    for (size_t i = first + 1; i <= hottest; i++)
        if (instructions[i].after_gap ||
            (!instructions[i].foreign && line_of(&instructions[i]) != line_of(&instructions[first])))
            return false;
    return true;
}

/* A compiler scatters a line's instructions, so a line can appear many times. Its counts appear once. */
static void print_source_line(const struct printer *printer, size_t index)
{
    const struct annotation *annotation = printer->annotation;
    const struct position *position = &printer->listing->instructions.items[index].position;
    const struct profile_file *file = &annotation->profile->files.items[position->file];
    const struct counted_line *line =
        heads_hottest(printer, index) ? functions_line(printer->functions, position) : NULL;
    margin_print(&annotation->margin, printer->out,
                 line ? annotation_shown(annotation, line->self, line->total) : NULL);
    const struct source_line *text = source_line_at(file->source, position->line);
    if (text)
        escape_bytes(printer->out, ESCAPE_SOURCE, text->bytes, text->size);
    fputs(text ? " /* " : "/* ", printer->out);
    escape_text(printer->out, ESCAPE_TERMINAL, text_basename(file->path));
    fprintf(printer->out, ":%" PRIu32 " */\n", position->line);
}

static void print_comment(FILE *out, const char *words, const char *text)
{
    fprintf(out, "/* %s ", words);
    escape_text(out, ESCAPE_TERMINAL, text);
    fputs(" */", out);
}

static void print_instruction(const struct printer *printer, const struct instruction *instruction)
{
    const struct profile *profile = printer->annotation->profile;
    FILE *out = printer->out;
    margin_print(&printer->annotation->margin, out, counts_of(printer, instruction));
    fprintf(out, "%8" PRIx64 ":", instruction->address);
    if (instruction->text) {
        fputc('\t', out);
        escape_text(out, ESCAPE_TERMINAL, instruction->text);
    }
    if (instruction->foreign) {
        fputc(' ', out);
        print_comment(out, "counted in", profile_shown_name(profile, instruction->position.function));
    }
    fputc('\n', out);
}

/* Marks a gap in the addresses, or a step into another symbol. */
static void print_break(const struct printer *printer, const struct instruction *instruction, bool new_host)
{
    const struct profile *profile = printer->annotation->profile;
    const char *name = profile_shown_name(profile, printer->listing->function);
    if (!instruction->after_gap && !new_host)
        return;
    margin_print(&printer->annotation->margin, printer->out, NULL);
    if (instruction->after_gap)
        fputs(new_host ? "     ... " : "     ...", printer->out);
    const bool shortens = new_host && instruction->host && profile->request->name_length == NAMES_SHORT;
    AUTO_FREE char *short_host = shortens ? short_names_qualified(instruction->host) : NULL;
    if (new_host)
        print_comment(printer->out, "in", short_host ?: instruction->host ?: name);
    fputc('\n', printer->out);
}

static void print_instructions(const struct printer *printer)
{
    const struct instruction *last_own = NULL;
    const char *host = NULL;
    for (size_t i = 0; i < printer->listing->instructions.count; i++) {
        const struct instruction *instruction = &printer->listing->instructions.items[i];
        print_break(printer, instruction, instruction->host != host);
        host = instruction->host;
        if (instruction->after_gap)
            last_own = NULL;
        if (printer->annotation->settings->source && !instruction->foreign) {
            if (instruction->position.file != NO_ID &&
                (!last_own || line_of(last_own) != line_of(instruction)))
                print_source_line(printer, i);
            last_own = instruction;
        }
        print_instruction(printer, instruction);
    }
}

static void print_function(struct printer *printer)
{
    const struct annotation *annotation = printer->annotation;
    const struct function_listing *listing = printer->listing;
    const struct profile_function *function = &annotation->profile->functions.items[listing->function];
    FILE *out = printer->out;
    fprintf(out, "%016" PRIx64 " <", function->address);
    escape_text(out, ESCAPE_TERMINAL,
                profile_shown_name(printer->annotation->profile, printer->listing->function));
    fputs(">:", out);
    annotation_print_total(annotation, out, listing->function);
    fputc('\n', out);
    margin_print_titles(&annotation->margin, out);
    if (listing->no_code) {
        margin_print(&annotation->margin, out, NULL);
        print_comment(out, "counts by address:", listing->no_code);
        fputc('\n', out);
    }
    find_hottest(printer);
    print_instructions(printer);
    id_map_free(&printer->hottest);
}

void assembly_text_print(const struct annotation *annotation, const struct functions *functions, FILE *out)
{
    const struct profile *profile = annotation->profile;
    banner_print(annotation, out);
    uint32_t image = NO_ID;
    vector_each(listing, &functions->assembly.functions) {
        margin_print(&annotation->margin, out, NULL);
        fputc('\n', out);
        if (image != profile->functions.items[listing->function].image) {
            image = profile->functions.items[listing->function].image;
            margin_print(&annotation->margin, out, NULL);
            escape_text(out, ESCAPE_TERMINAL, profile->images.items[image].record.path);
            fputs(":\n", out);
        }
        print_function(&(struct printer){annotation, functions, listing, out, {0}});
    }
}
