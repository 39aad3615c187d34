/* The Callgrind format, version 1, for KCachegrind and callgrind_annotate. Costs are weights. */
#include "base/escape.h"
#include "reporter/export/export.h"
#include "reporter/export/frame.h"
#include "reporter/export/notes.h"

#include <ctype.h>
#include <inttypes.h>

/* A place with a cost of its own, or one from which a function is called. It has no padding. */
struct site {
    uint64_t address;
    uint32_t function, file, line;
    uint32_t callee; /* NO_ID for its own cost */
};
typedef VECTOR(struct site) site_vector;

struct site_table {
    struct interner sites;
    VECTOR(uint64_t) sums; /* for each site: its samples, then a cost for each event */
    size_t width;
};

struct printer {
    const struct profile *profile;
    FILE *out;
    struct id_map images, files, functions; /* the short ids that were given out */
    uint32_t function, file;                /* the current ones */
};

void callgrind_prepare(struct profile_request *request)
{
    request->keep |= KEEP_STACKS;
    request->naming = NAME_LINES;
}

/* Lists the sites of a cell's stack, innermost first, and returns its outermost function. */
static uint32_t stack_sites(const struct profile *profile, const struct cell *cell, site_vector *stack)
{
    stack->count = 0;
    uint32_t callee = NO_ID;
    for (uint32_t node = cell->node; node != NO_ID; node = profile->nodes.items[node].parent) {
        const struct location *location = &profile->locations.items[profile->nodes.items[node].location];
        for (uint32_t level = location->position_count; level--;) {
            const struct position *at = &profile->positions.items[location->first_position + level];
            vector_push(stack, (struct site){location->address, at->function, at->file, at->line, callee});
            callee = at->function;
        }
    }
    if (!stack_is_cut(profile->nodes.items[cell->node].end))
        return callee;
    vector_push(stack, (struct site){.function = CUT_FUNCTION, .file = NO_ID, .callee = callee});
    return CUT_FUNCTION;
}

/* Readers take a function's inclusive cost from the calls to it. So that recursion counts once, only the
 * outermost call of a function on a stack is charged, and none of the function at its root. */
static void sum_sites(const struct profile *profile, struct site_table *table)
{
    site_vector stack = {0};
    AUTO_FREE const struct cell **entered_in = memory_new(profile->functions.count, sizeof *entered_in);
    vector_each(cell, &profile->cells) {
        const uint32_t root = stack_sites(profile, cell, &stack);
        while (stack.count) {
            const struct site *site = &stack.items[--stack.count];
            if (site->callee == root)
                continue;
            const size_t first = interner_add(&table->sites, site, sizeof *site) * table->width;
            vector_resize(&table->sums, table->sites.entries.count * table->width);
            table->sums.items[first] += cell->amount.samples;
            if (site->callee == NO_ID || entered_in[site->callee] != cell)
                table->sums.items[first + 1 + cell_context(profile, cell)->event] += cell->amount.weight;
            if (site->callee != NO_ID)
                entered_in[site->callee] = cell;
        }
    }
    vector_free(&stack);
}

static const struct site *site_at(const struct site_table *table, uint32_t id)
{
    return (const void *)table->sites.entries.items[id].bytes;
}

static int compare_sites(const void *left_id, const void *right_id, void *table)
{
    const struct site *left = site_at(table, *(const uint32_t *)left_id);
    const struct site *right = site_at(table, *(const uint32_t *)right_id);
    return ORDER(left->function, right->function) ?: ORDER(left->address, right->address) ?:
           ORDER(left->callee, right->callee);
}

/* A name is spelt out the first time, and has only its number after that. */
static void print_name(struct printer *printer, const char *key, struct id_map *ids, uint32_t id,
                       const char *name)
{
    const size_t next = ids->count + 1;
    const uint32_t number = id_map_intern(ids, id, next);
    fprintf(printer->out, "%s=(%" PRIu32 ")", key, number);
    if (number == next) {
        fputc(' ', printer->out);
        escape_text(printer->out, ESCAPE_TERMINAL, name);
    }
    fputc('\n', printer->out);
}

static void print_file(struct printer *printer, const char *key, uint32_t file)
{
    print_name(printer, key, &printer->files, file,
               file == NO_ID ? "???" : printer->profile->files.items[file].path);
}

static struct profile_function function_at(const struct profile *profile, uint32_t function)
{
    return function == CUT_FUNCTION ? (struct profile_function){.image = NO_ID, .file = NO_ID}
                                    : profile->functions.items[function];
}

static void print_image(struct printer *printer, const char *key, uint32_t image)
{
    print_name(printer, key, &printer->images, image,
               image == NO_ID ? "???" : printer->profile->images.items[image].record.path);
}

static void print_function(struct printer *printer, const char *key, uint32_t function)
{
    AUTO_FREE char *name = frame_label(printer->profile, function);
    print_name(printer, key, &printer->functions, function, name);
}

static void print_site(struct printer *printer, const struct site *site, const uint64_t *sums)
{
    const struct profile *profile = printer->profile;
    const struct profile_function function = function_at(profile, site->function);
    if (site->function != printer->function) {
        fputc('\n', printer->out);
        print_image(printer, "ob", function.image);
        print_file(printer, "fl", printer->file = function.file);
        print_function(printer, "fn", printer->function = site->function);
    }
    const uint32_t file = site->file == NO_ID ? function.file : site->file;
    if (file != printer->file)
        print_file(printer, file == function.file ? "fe" : "fi", printer->file = file);
    if (site->callee != NO_ID) {
        const struct profile_function callee = function_at(profile, site->callee);
        if (callee.image != function.image)
            print_image(printer, "cob", callee.image);
        if (callee.file != file)
            print_file(printer, "cfi", callee.file);
        print_function(printer, "cfn", site->callee);
        /* After no calls, readers would take the cost for the caller's own. */
        fprintf(printer->out, "calls=%" PRIu64 " 0x%" PRIx64 " %" PRIu32 "\n", sums[0] ?: 1, callee.address,
                callee.line);
    }
    fprintf(printer->out, "0x%" PRIx64 " %" PRIu32, site->address, site->line);
    for (size_t event = 0; event < profile->events.count; event++)
        fprintf(printer->out, " %" PRIu64, sums[1 + event]);
    fputc('\n', printer->out);
}

/* An event's name in this format must be one word, and cannot carry a unit. */
static void print_event(const struct event_record *event, FILE *out)
{
    fputc(' ', out);
    for (const char *at = event->name; *at; at++)
        fputc(isalnum((unsigned char)*at) ? *at : '_', out);
    if (event->unit == UNIT_NANOSECONDS)
        fputs("_ns", out);
}

static void print_totals(const struct profile *profile, const char *key, FILE *out)
{
    fprintf(out, "\n%s:", key);
    vector_each(event, &profile->events)
        fprintf(out, " %" PRIu64, event->total.weight);
    fputc('\n', out);
}

static void print_header(const struct profile *profile, FILE *out)
{
    fputs("# callgrind format\nversion: 1\ncreator: prep " PREC_VERSION "\ncmd: ", out);
    escape_text(out, ESCAPE_TERMINAL, notes_subject(profile));
    CLEANUP(text_vector_free) text_vector notes = {0};
    notes_collect(profile, &notes);
    vector_each(note, &notes)
        fprintf(out, "\ndesc: Note: %s", *note);
    vector_each(event, &profile->events) {
        fputs("\nevent:", out);
        print_event(&event->record, out);
        fputs(" : ", out);
        escape_text(out, ESCAPE_TERMINAL, event->record.name);
    }
    fputs("\npositions: instr line\nevents:", out);
    vector_each(event, &profile->events)
        print_event(&event->record, out);
    print_totals(profile, "summary", out);
}

void callgrind_write(const struct profile *profile, FILE *out)
{
    struct site_table table = {.width = 1 + profile->events.count};
    sum_sites(profile, &table);
    CLEANUP(id_vector_free) id_vector order = {0};
    for (uint32_t id = 0; id < table.sites.entries.count; id++)
        vector_push(&order, id);
    vector_sort_with(&order, compare_sites, &table);

    struct printer printer = {.profile = profile, .out = out, .function = NO_ID};
    print_header(profile, out);
    vector_each(id, &order)
        print_site(&printer, site_at(&table, *id), &table.sums.items[*id * table.width]);
    print_totals(profile, "totals", out);

    id_map_free(&printer.images);
    id_map_free(&printer.files);
    id_map_free(&printer.functions);
    interner_free(&table.sites);
    vector_free(&table.sums);
}
