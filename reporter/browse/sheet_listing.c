/* The sheets that show a function's source and its instructions. */
#include "base/text.h"
#include "listing/lines.h"
#include "profile/load/source_files.h"
#include "profile/model/function_names.h"
#include "reporter/browse/sheet.h"

#include <inttypes.h>

/* Lines are ranked by their totals where the hottest total is this many times the hottest line's own samples,
 * as in a function that mostly calls others. */
#define MOSTLY_CALLS_FACTOR 10

/* The hottest of some lines or instructions, by each of the two measures. */
struct hottest {
    uint64_t self_weight, total_weight;
    size_t by_self, by_total;
};

static void consider(struct hottest *hottest, size_t index, const struct amount *self,
                     const struct amount *total)
{
    if (self && self->weight > hottest->self_weight) {
        hottest->self_weight = self->weight;
        hottest->by_self = index;
    }
    if (total && total->weight > hottest->total_weight) {
        hottest->total_weight = total->weight;
        hottest->by_total = index;
    }
}

static bool mostly_calls(const struct hottest *hottest)
{
    return hottest->total_weight / MOSTLY_CALLS_FACTOR > hottest->self_weight || !hottest->self_weight;
}

static size_t hottest_index(const struct hottest *hottest)
{
    return mostly_calls(hottest) ? hottest->by_total : hottest->by_self;
}

static const struct line_group *find_group(const struct line_listing *listing, uint32_t file)
{
    vector_each(group, &listing->groups)
        if (group->file == file)
            return group;
    return NULL;
}

/* Counts the lines of the files that the function has code in, which takes the stacks of all functions in
 * those. */
static void count_lines(struct line_listing *lines, struct snapshot *snapshot, uint32_t function,
                        uint32_t also_file)
{
    const struct profile *profile = snapshot->profile;
    AUTO_FREE bool *is_wanted = memory_new(profile->files.count + 1, sizeof *is_wanted);
    AUTO_FREE bool *is_marked = memory_new(profile->functions.count, sizeof *is_marked);
    vector_each(position, &profile->positions)
        if (position->file != NO_ID && (position->function == function || position->file == also_file))
            is_wanted[position->file] = true;
    vector_each(position, &profile->positions)
        is_marked[position->function] |= position->file != NO_ID && is_wanted[position->file];
    snapshot_isolate(snapshot, is_marked);
    line_listing_build(lines, profile, LINES_BY_FILE);
    snapshot_restore(snapshot);
}

/* Ranks the function's lines, each by the index of one of its positions. */
static struct hottest find_hottest_line(const struct profile *profile, const struct line_listing *lines,
                                        uint32_t function)
{
    const struct line_group *group = NULL;
    struct hottest hottest = {0};
    vector_each(position, &profile->positions) {
        if (position->function != function || position->file == NO_ID || !position->line)
            continue;
        group = group && group->file == position->file ? group : find_group(lines, position->file);
        const struct counted_line *line = group ? line_group_find(group, position->line) : NULL;
        if (line)
            consider(&hottest, (size_t)(position - profile->positions.items), line->self, line->total);
    }
    return hottest;
}

static const struct amount *keep_amount(struct sheet *sheet, const struct amount *amount)
{
    return sheet_keep(sheet, memory_copy(amount, sizeof *amount));
}

/* A line is about the function that has samples on it. Where several have, the one that was opened comes
 * first. */
static void add_source_lines(struct sheet *sheet, const struct profile *profile,
                             const struct line_listing *lines, uint32_t file, uint32_t function)
{
    const struct source *source = profile->files.items[file].source;
    for (uint32_t number = 1; number <= source->lines.count; number++) {
        const struct source_line *line = source_line_at(source, number);
        vector_push(&sheet->entries, (struct entry){.text = line->bytes,
                                                    .text_size = line->size,
                                                    .label = number,
                                                    .function = NO_ID,
                                                    .file = file,
                                                    .line = number});
    }
    const struct line_group *group = find_group(lines, file);
    for (size_t i = 0; group && i < group->lines.count; i++) {
        const struct counted_line *line = &group->lines.items[i];
        if (!source_line_at(source, line->number))
            continue;
        sheet->entries.items[line->number - 1].self = keep_amount(sheet, line->self);
        sheet->entries.items[line->number - 1].total = keep_amount(sheet, line->total);
    }
    vector_each(position, &profile->positions)
        if (position->file == file && source_line_at(source, position->line) &&
            sheet->entries.items[position->line - 1].function != function)
            sheet->entries.items[position->line - 1].function = position->function;
    vector_each(entry, &sheet->entries)
        entry->function = entry->function == NO_ID ? function : entry->function;
}

static struct error *find_function(const struct profile *profile, const struct place *place,
                                   uint32_t *function)
{
    *function = place_find_function(profile, &place->function);
    return *function == NO_ID ? error_new("%s is no longer in the samples", place->function.name) : NULL;
}

struct error *sheet_of_source(struct sheet *sheet, const struct place *place, struct snapshot *snapshot)
{
    struct profile *profile = snapshot->profile;
    uint32_t function;
    TRY(find_function(profile, place, &function));
    uint32_t file = place_find_file(profile, place->file), line = place->line;
    CLEANUP(line_listing_free) struct line_listing lines;
    count_lines(&lines, snapshot, function, file);
    const struct hottest hottest = find_hottest_line(profile, &lines, function);
    if (file == NO_ID && hottest.total_weight) {
        file = profile->positions.items[hottest_index(&hottest)].file;
        line = profile->positions.items[hottest_index(&hottest)].line;
    }
    if (file == NO_ID)
        return error_new(
            "%s has no source lines in these samples. Build it with -g, or install its debug package",
            profile_shown_name(profile, function));
    const struct source *source = profile_source(profile, file);
    const struct profile_file *known = &profile->files.items[file];
    if (!source)
        return error_new("%s", known->missing);
    if (known->edited || line > source->lines.count)
        vector_push(
            &sheet->notices,
            text_format("%s has changed since it was compiled, so its lines may be off", source->path));
    add_source_lines(sheet, profile, &lines, file, function);
    sheet->first_cursor = line ? line - 1 : 0;
    sheet->ranks_by_total = mostly_calls(&hottest);
    sheet->subject = text_format("%s in %s", profile_shown_name(profile, function), source->path);
    sheet->command =
        choice_command(snapshot->request,
                       (const char *const[]){"pannotate", "-s", "--include-file", text_basename(known->path),
                                             sheet->ranks_by_total ? "--total" : NULL, NULL});
    return NULL;
}

static void add_source_heading(struct sheet *sheet, struct profile *profile, const struct position *position)
{
    const struct source_line *line = source_line_at(profile_source(profile, position->file), position->line);
    struct source_line text = line ? *line : (struct source_line){"", 0};
    for (; text.size && (*text.bytes == ' ' || *text.bytes == '\t'); text.size--)
        text.bytes++;
    struct entry *entry = sheet_add_words(sheet, "%s:%" PRIu32 "  %.*s",
                                          text_basename(profile->files.items[position->file].path),
                                          position->line, (int)text.size, text.bytes);
    entry->is_aside = true;
    entry->function = position->function;
    entry->file = position->file;
    entry->line = position->line;
}

static void add_instruction(struct sheet *sheet, const struct instruction *instruction, uint32_t function)
{
    struct entry *entry = sheet_add_words(sheet, "%s%s", instruction->text ?: "",
                                          instruction->foreign ? "  (counted in another function)" : "");
    entry->label = instruction->address;
    entry->self = instruction->self;
    entry->total = instruction->total;
    entry->is_aside = instruction->foreign;
    entry->function = function;
    entry->file = instruction->position.file;
    entry->line = instruction->position.line;
}

static void add_instructions(struct sheet *sheet, struct profile *profile,
                             const struct function_listing *listing)
{
    struct position last = {.file = NO_ID};
    vector_each(instruction, &listing->instructions) {
        const struct position *position = &instruction->position;
        if (instruction->after_gap)
            sheet_add_words(sheet, "...")->is_aside = true;
        if (!instruction->foreign && position->file != NO_ID &&
            (instruction->after_gap || position->file != last.file || position->line != last.line)) {
            add_source_heading(sheet, profile, position);
            last = *position;
        }
        add_instruction(sheet, instruction, listing->function);
    }
}

/* Opens on the hottest instruction of the place's line or, if that has no samples, of the whole function. */
static void choose_first_instruction(struct sheet *sheet, uint32_t file, uint32_t line)
{
    struct hottest of_all = {0}, of_line = {0};
    for (size_t i = 0; i < sheet->entries.count; i++) {
        const struct entry *entry = &sheet->entries.items[i];
        consider(&of_all, i, entry->self, entry->total);
        if (file != NO_ID && entry->file == file && entry->line == line)
            consider(&of_line, i, entry->self, entry->total);
    }
    sheet->first_cursor = hottest_index(of_line.total_weight ? &of_line : &of_all);
    sheet->ranks_by_total = mostly_calls(&of_all);
}

struct error *sheet_of_instructions(struct sheet *sheet, const struct place *place, struct snapshot *snapshot,
                                    const char *objdump)
{
    struct profile *profile = snapshot->profile;
    uint32_t function;
    TRY(find_function(profile, place, &function));
    snapshot_isolate_function(snapshot, function);
    assembly_build(&sheet->assembly, profile, &(struct objdump_options){.program = objdump}, &function, 1);
    snapshot_restore(snapshot);
    const struct function_listing *listing = sheet->assembly.functions.items;
    const char *name = profile_shown_name(profile, function);
    if (!listing->instructions.count)
        return error_new("%s has no instructions of its own in these samples", name);
    if (sheet->assembly.failure)
        vector_push(&sheet->notices, text_copy(sheet->assembly.failure->message));
    else if (listing->no_code)
        vector_push(&sheet->notices, text_format("counts by address: %s", listing->no_code));
    add_instructions(sheet, profile, listing);
    choose_first_instruction(sheet, place_find_file(profile, place->file), place->line);
    sheet->subject =
        text_format("%s in %s", name, profile->images.items[profile->functions.items[function].image].name);
    AUTO_FREE char *value = choice_escape_commas(name);
    /* -i would drop the samples beneath the function's calls, which --total is there to show. */
    const char *const by_total[] = {"pannotate", "-as", "--total", NULL}, *const by_self[] = {"pannotate",
                                                                                              "-as", "-i",
                                                                                              value, NULL};
    sheet->command = choice_command(snapshot->request, sheet->ranks_by_total ? by_total : by_self);
    return NULL;
}
