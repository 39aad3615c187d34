#include "profile/compare/matching.h"

#include "base/text.h"
#include "profile/load/source_files.h"

#include <ctype.h>

struct matching {
    struct comparison *comparison;
    uint32_t mains[SIDE_COUNT];          /* executables that match despite their names, or NO_ID */
    uint32_t *function_keys[SIDE_COUNT]; /* for each function, an id in the comparison's keys */
    id_vector charged[SIDE_COUNT];       /* with COMPARE_LINES, the positions that need a row */
    struct id_map by_offset;             /* the function keys whose lines cannot be matched by text */
    struct id_map rows;                  /* by function key and line key */
    const char *unreadable;              /* one file that is the reason for by_offset */
};

/* The executable of the application that weighs most. */
static uint32_t main_image(const struct profile *profile)
{
    vector_each(run, &profile->runs)
        if (run->record.mode == RUN_SYSTEM)
            return NO_ID;
    AUTO_FREE uint64_t *weights = memory_new(profile->applications.count + 1, sizeof *weights);
    uint32_t best = NO_ID;
    vector_each(cell, &profile->cells) {
        const uint32_t application = cell_context(profile, cell)->application;
        weights[application] += cell->amount.weight;
        if (best == NO_ID || weights[application] > weights[best])
            best = application;
    }
    return best == NO_ID ? NO_ID : profile->applications.items[best].image;
}

static bool has_application(const struct profile *profile, const char *name)
{
    vector_each(application, &profile->applications)
        if (strcmp(application->name, name) == 0)
            return true;
    return false;
}

/* The two main executables match even if their names differ. The exception is when either name occurs on
 * both sides: then both programs ran each time, and a different one merely weighed most. */
static void match_mains(struct matching *matching)
{
    struct profile *const *profiles = matching->comparison->profiles;
    bool match = true;
    for (int side = 0; side < SIDE_COUNT; side++) {
        const uint32_t image = matching->mains[side] = main_image(profiles[side]);
        match = match && image != NO_ID &&
                !has_application(profiles[!side], profiles[side]->images.items[image].name);
    }
    if (!match)
        matching->mains[SIDE_OLD] = matching->mains[SIDE_NEW] = NO_ID;
}

/* The length of the name without the version of a library. */
static size_t image_stem(const char *name)
{
    const char *version = strstr(name, ".so.");
    return version ? (size_t)(version - name) + strlen(".so") : strlen(name);
}

/* The length of the name without the suffix of a compiler's clone, which varies from build to build. */
static size_t function_stem(const char *name)
{
    static const char *const suffixes[] = {" [clone .", ".constprop.", ".isra.", ".part.", ".lto_priv."};
    size_t size = strlen(name) - (text_ends_with(name, ".cold") ? strlen(".cold") : 0);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        const char *suffix = strstr(name, suffixes[i]);
        if (suffix && (size_t)(suffix - name) < size)
            size = (size_t)(suffix - name);
    }
    return size;
}

static void key_functions(struct matching *matching, int side)
{
    const struct profile *profile = matching->comparison->profiles[side];
    matching->function_keys[side] = memory_new(profile->functions.count + 1, sizeof(uint32_t));
    for (size_t id = 0; id < profile->functions.count; id++) {
        const struct profile_function *function = &profile->functions.items[id];
        const char *image =
            function->image == matching->mains[side] ? "" : profile->images.items[function->image].name;
        AUTO_FREE char *key = text_format("%.*s/%.*s", (int)image_stem(image), image,
                                          (int)function_stem(function->name), function->name);
        matching->function_keys[side][id] = interner_add_text(&matching->comparison->keys, key);
    }
}

static uint32_t row_for(struct matching *matching, int side, struct position position, uint32_t line_key)
{
    struct comparison *comparison = matching->comparison;
    const uint32_t function_key = matching->function_keys[side][position.function];
    const uint32_t id =
        id_map_intern(&matching->rows, id_pair(function_key, line_key), comparison->rows.count);
    if (id == comparison->rows.count) {
        const struct position none = {.function = NO_ID, .file = NO_ID};
        const char *symbol = strchr(comparison->keys.entries.items[function_key].bytes, '/') + 1;
        vector_push(&comparison->rows, (struct comparison_row){.symbol = symbol, .positions = {none, none}});
    }
    struct comparison_row *row = &comparison->rows.items[id];
    if (row->positions[side].function == NO_ID) {
        const struct profile *profile = comparison->profiles[side];
        row->positions[side] = position;
        row->image = profile->images.items[profile->functions.items[position.function].image].name;
    }
    return id;
}

static void match_functions(struct matching *matching, int side, id_vector *position_rows)
{
    const struct profile *profile = matching->comparison->profiles[side];
    id_vector *rows = &matching->comparison->function_rows[side];
    for (uint32_t id = 0; id < profile->functions.count; id++) {
        const struct profile_function *function = &profile->functions.items[id];
        const struct position position = {id, function->file, function->line, function->inlined};
        vector_push(rows, row_for(matching, side, position, NO_ID));
    }
    vector_each(position, &profile->positions)
        vector_push(position_rows, rows->items[position->function]);
}

static bool has_line(const struct position *position)
{
    return position->file != NO_ID && position->line;
}

/* NULL unless the file at hand is the one that was compiled. */
static const struct source_line *compiled_line(struct profile *profile, const struct position *position)
{
    const struct source *source = profile_source(profile, position->file);
    return profile->files.items[position->file].edited ? NULL : source_line_at(source, position->line);
}

void matching_list_charged(const struct comparison *comparison, size_t side, id_vector *positions)
{
    const struct profile *profile = comparison->profiles[side];
    AUTO_FREE bool *is_listed = memory_new(profile->positions.count + 1, sizeof *is_listed);
    CLEANUP(id_vector_free) id_vector stack = {0};
    vector_each(cell, &profile->cells) {
        comparison_charged_positions(comparison, profile, cell, &stack);
        vector_each(id, &stack) {
            if (!is_listed[*id])
                vector_push(positions, *id);
            is_listed[*id] = true;
        }
    }
}

static void find_unreadable_lines(struct matching *matching, int side)
{
    struct profile *profile = matching->comparison->profiles[side];
    matching_list_charged(matching->comparison, (size_t)side, &matching->charged[side]);
    vector_each(id, &matching->charged[side]) {
        const struct position *position = &profile->positions.items[*id];
        if (!has_line(position) || compiled_line(profile, position))
            continue;
        id_map_put(&matching->by_offset, matching->function_keys[side][position->function], 0);
        const struct profile_file *file = &profile->files.items[position->file];
        if (!matching->unreadable && !file->is_system)
            matching->unreadable = file->path;
    }
}

uint32_t matching_line_key(struct interner *keys, const struct source_line *line)
{
    AUTO_FREE char *text = memory_new(line->size + 1, 1);
    size_t size = 0;
    for (size_t i = 0; i < line->size; i++)
        if (!isspace((unsigned char)line->bytes[i]))
            text[size++] = line->bytes[i];
    return interner_add(keys, text, size);
}

static uint32_t line_key(struct matching *matching, int side, const struct position *position)
{
    struct profile *profile = matching->comparison->profiles[side];
    struct interner *keys = &matching->comparison->keys;
    if (!has_line(position))
        return NO_ID;
    if (id_map_get(&matching->by_offset, matching->function_keys[side][position->function]) == NO_ID)
        return matching_line_key(keys, compiled_line(profile, position));
    const struct profile_function *function = &profile->functions.items[position->function];
    const bool at_home = function->file == position->file;
    AUTO_FREE char *key =
        text_format("%s:%d", at_home ? "" : text_basename(profile->files.items[position->file].path),
                    (int)(position->line - (at_home ? function->line : 0)));
    return interner_add_text(keys, key);
}

static void match_lines(struct matching *matching, int side, id_vector *position_rows)
{
    const struct profile *profile = matching->comparison->profiles[side];
    while (position_rows->count < profile->positions.count)
        vector_push(position_rows, NO_ID);
    vector_each(id, &matching->charged[side]) {
        const struct position *position = &profile->positions.items[*id];
        position_rows->items[*id] = row_for(matching, side, *position, line_key(matching, side, position));
    }
}

void matching_make_rows(struct comparison *comparison, id_vector position_rows[SIDE_COUNT])
{
    struct matching matching = {.comparison = comparison};
    const bool lines = comparison->unit == COMPARE_LINES;
    match_mains(&matching);
    for (int side = 0; side < SIDE_COUNT; side++) {
        key_functions(&matching, side);
        if (lines)
            find_unreadable_lines(&matching, side);
    }
    for (int side = 0; side < SIDE_COUNT; side++) {
        (lines ? match_lines : match_functions)(&matching, side, &position_rows[side]);
        free(matching.function_keys[side]);
        vector_free(&matching.charged[side]);
    }
    if (matching.unreadable)
        vector_push(
            &comparison->warnings,
            text_format("%s is no longer as it was compiled, so its lines are paired by their distance "
                        "from the start of their function, not by text. prec kept no copy of the compiled "
                        "text: name its folder with --base-dirs and --search-dirs",
                        matching.unreadable));
    id_map_free(&matching.by_offset);
    id_map_free(&matching.rows);
}
