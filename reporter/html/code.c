#include "reporter/html/code.h"

#include "base/quantity.h"
#include "listing/assembly.h"
#include "listing/lines.h"
#include "profile/load/source_files.h"
#include "reporter/html/data.h"

#include <inttypes.h>

/* Machine code takes about ten times its size in the page, so only this much goes in, hottest first. */
#define MOST_CODE_BYTES MIB
#define GUESSED_CODE_BYTES 512
#define CONTEXT_LINES 30
#define MOST_LINE_BYTES 400

/* The lines whose text goes into the page, as id_pair(file, line). */
typedef VECTOR(uint64_t) line_vector;

static void write_counts(struct json *json, const struct profile *profile, uint64_t place,
                         const struct amount *self, const struct amount *total)
{
    json_object_begin(json, NULL);
    json_unsigned(json, "at", place);
    data_write_amounts(json, profile, "self", "selfSamples", self);
    data_write_amounts(json, profile, "total", "totalSamples", total);
    json_object_end(json);
}

static int64_t id_or_none(uint32_t id)
{
    return id == NO_ID ? -1 : (int64_t)id;
}

static void want_around(line_vector *wanted, uint32_t file, uint32_t line)
{
    if (file == NO_ID || !line)
        return;
    const uint64_t last =
        id_pair(file, line < UINT32_MAX - CONTEXT_LINES ? line + CONTEXT_LINES : UINT32_MAX - 1);
    uint64_t near = id_pair(file, line > CONTEXT_LINES ? line - CONTEXT_LINES : 1);
    /* Lines mostly come in order and close together, so most of this context is that of the one before. */
    if (wanted->count && *vector_last(wanted) >= near && *vector_last(wanted) <= last)
        near = *vector_last(wanted) + 1;
    for (; near <= last; near++)
        vector_push(wanted, near);
}

static void write_line_groups(struct json *json, const struct profile *profile, const struct page_tree *kept,
                              line_vector *wanted)
{
    CLEANUP(line_listing_free) struct line_listing listing = {0};
    line_listing_build(&listing, profile, LINES_BY_FUNCTION);
    json_array_begin(json, "lineGroups");
    vector_each(group, &listing.groups) {
        if (!page_tree_keeps(kept, group->function))
            continue;
        const struct profile_function *function = &profile->functions.items[group->function];
        const uint32_t declared = function->file == group->file ? function->line : 0;
        want_around(wanted, group->file, declared);
        json_object_begin(json, NULL);
        json_unsigned(json, "function", group->function);
        json_signed(json, "file", id_or_none(group->file));
        json_unsigned(json, "declared", declared);
        json_array_begin(json, "counts");
        vector_each(line, &group->lines) {
            write_counts(json, profile, line->number, line->self, line->total);
            want_around(wanted, group->file, line->number);
        }
        json_array_end(json);
        json_object_end(json);
    }
    json_array_end(json);
}

static int compare_lines(const void *left, const void *right)
{
    return ORDER(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Takes the file's lines from the front of the sorted rest, and returns what follows them. */
static size_t write_file(struct json *json, struct profile *profile, uint32_t id, const line_vector *wanted,
                         size_t next)
{
    const bool is_wanted = next < wanted->count && wanted->items[next] >> 32 == id;
    const struct source *source = is_wanted ? profile_source(profile, id) : NULL;
    const struct profile_file *file = &profile->files.items[id];
    json_object_begin(json, NULL);
    json_text(json, "path", file->path);
    json_text(json, "missing", file->missing);
    json_bool(json, "edited", file->edited);
    json_object_begin(json, "lines");
    for (; next < wanted->count && wanted->items[next] >> 32 == id; next++) {
        const struct source_line *line = source_line_at(source, (uint32_t)wanted->items[next]);
        if (!line || (next && wanted->items[next - 1] == wanted->items[next]))
            continue;
        char key[16];
        snprintf(key, sizeof key, "%" PRIu32, (uint32_t)wanted->items[next]);
        json_bytes(json, key, line->bytes, line->size < MOST_LINE_BYTES ? line->size : MOST_LINE_BYTES);
    }
    json_object_end(json);
    json_object_end(json);
    return next;
}

static uint64_t code_bytes(const struct profile *profile, uint32_t id)
{
    const struct profile_function *function = &profile->functions.items[id];
    struct binary *binary = profile->images.items[function->image].binary;
    struct symbol symbol;
    if (function->inlined || !binary || !binary_symbol(binary, function->address, &symbol))
        return GUESSED_CODE_BYTES;
    return symbol.size;
}

static void choose_functions(const struct profile *profile, const struct page_tree *kept,
                             id_vector *functions)
{
    CLEANUP(tally_free) struct tally tally = {0};
    tally_stacks(&tally, profile, tally_by_function, NULL);
    uint64_t spent = 0;
    vector_each(row, &tally.rows) {
        const uint64_t bytes = code_bytes(profile, (uint32_t)row->key);
        if (!page_tree_keeps(kept, (uint32_t)row->key) ||
            (functions->count && spent + bytes > MOST_CODE_BYTES))
            continue;
        spent += bytes;
        vector_push(functions, (uint32_t)row->key);
    }
}

/* An address can exceed what a script's numbers hold, and as text it is also what the reader sees. */
static void write_instruction(struct json *json, const struct instruction *instruction)
{
    char address[24];
    snprintf(address, sizeof address, "%" PRIx64, instruction->address);
    json_array_begin(json, NULL);
    json_text(json, NULL, address);
    json_text(json, NULL, instruction->text);
    json_signed(json, NULL, id_or_none(instruction->position.file));
    json_unsigned(json, NULL, instruction->position.line);
    if (instruction->foreign || instruction->after_gap)
        json_unsigned(json, NULL, instruction->foreign + 2U * instruction->after_gap);
    if (instruction->after_gap && instruction->host)
        json_text(json, NULL, instruction->host);
    json_array_end(json);
}

static void write_listing(struct json *json, const struct profile *profile,
                          const struct function_listing *listing)
{
    json_object_begin(json, NULL);
    json_unsigned(json, "function", listing->function);
    json_text(json, "problem", listing->no_code);
    json_array_begin(json, "instructions");
    vector_each(instruction, &listing->instructions)
        write_instruction(json, instruction);
    json_array_end(json);
    json_array_begin(json, "counts");
    vector_each(instruction, &listing->instructions)
        if (instruction->total)
            write_counts(json, profile, (uint64_t)(instruction - listing->instructions.items),
                         instruction->self, instruction->total);
    json_array_end(json);
    json_object_end(json);
}

static void write_assembly(struct json *json, struct profile *profile, const struct page_tree *kept,
                           const char *objdump)
{
    CLEANUP(id_vector_free) id_vector functions = {0};
    CLEANUP(assembly_free) struct assembly assembly = {0};
    choose_functions(profile, kept, &functions);
    assembly_build(&assembly, profile, &(struct objdump_options){.program = objdump}, functions.items,
                   functions.count);
    json_text(json, "assemblyProblem", assembly.failure ? assembly.failure->message : NULL);
    json_array_begin(json, "listings");
    vector_each(listing, &assembly.functions)
        write_listing(json, profile, listing);
    json_array_end(json);
}

void code_write(struct json *json, struct profile *profile, const struct page_tree *kept, const char *objdump)
{
    line_vector wanted = {0};
    write_assembly(json, profile, kept, objdump);
    write_line_groups(json, profile, kept, &wanted);
    vector_sort(&wanted, compare_lines);
    json_array_begin(json, "files");
    size_t next = 0;
    for (uint32_t id = 0; id < profile->files.count; id++)
        next = write_file(json, profile, id, &wanted, next);
    json_array_end(json);
    vector_free(&wanted);
}
