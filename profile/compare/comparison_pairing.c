#include "profile/compare/comparison_pairing.h"

#include "base/text.h"
#include "profile/load/source_files.h"

#include <ctype.h>

struct pairing {
    struct comparison *comparison;
    uint32_t mains[SIDE_COUNT];          /* images that pair up despite their names, or NO_ID */
    uint32_t *function_keys[SIDE_COUNT]; /* for each function, an id in the comparison's keys */
    struct id_map by_offset;             /* the function keys whose lines cannot be paired by text */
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

/* Where either name is on both sides, those are the pair, and a different program merely came out on top. */
static void pair_mains(struct pairing *pairing)
{
    struct profile *const *profiles = pairing->comparison->profiles;
    bool pair = true;
    for (int side = 0; side < SIDE_COUNT; side++) {
        const uint32_t image = pairing->mains[side] = main_image(profiles[side]);
        pair = pair && image != NO_ID &&
               !has_application(profiles[!side], profiles[side]->images.items[image].name);
    }
    if (!pair)
        pairing->mains[SIDE_OLD] = pairing->mains[SIDE_NEW] = NO_ID;
}

/* Without the version of a library. */
static size_t image_stem(const char *name)
{
    const char *version = strstr(name, ".so.");
    return version ? (size_t)(version - name) + strlen(".so") : strlen(name);
}

/* Without the suffix of a compiler's clone, which comes and goes from build to build. */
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

static void key_functions(struct pairing *pairing, int side)
{
    const struct profile *profile = pairing->comparison->profiles[side];
    pairing->function_keys[side] = memory_new(profile->functions.count + 1, sizeof(uint32_t));
    for (size_t id = 0; id < profile->functions.count; id++) {
        const struct profile_function *function = &profile->functions.items[id];
        const char *image =
            function->image == pairing->mains[side] ? "" : profile->images.items[function->image].name;
        AUTO_FREE char *key = text_format("%.*s/%.*s", (int)image_stem(image), image,
                                          (int)function_stem(function->name), function->name);
        pairing->function_keys[side][id] = interner_add_text(&pairing->comparison->keys, key);
    }
}

static uint32_t row_for(struct pairing *pairing, int side, struct position position, uint32_t line_key)
{
    struct comparison *comparison = pairing->comparison;
    const uint32_t function_key = pairing->function_keys[side][position.function];
    const uint32_t id =
        id_map_intern(&pairing->rows, id_pair(function_key, line_key), comparison->rows.count);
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

static void pair_functions(struct pairing *pairing, int side, id_vector *cell_rows)
{
    const struct profile *profile = pairing->comparison->profiles[side];
    id_vector *rows = &pairing->comparison->function_rows[side];
    for (uint32_t id = 0; id < profile->functions.count; id++) {
        const struct profile_function *function = &profile->functions.items[id];
        const struct position position = {id, function->file, function->line, function->inlined};
        vector_push(rows, row_for(pairing, side, position, NO_ID));
    }
    vector_each(cell, &profile->cells)
        vector_push(cell_rows, rows->items[cell_position(profile, cell)->function]);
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

static void find_unreadable_lines(struct pairing *pairing, int side)
{
    struct profile *profile = pairing->comparison->profiles[side];
    vector_each(cell, &profile->cells) {
        const struct position *position = cell_position(profile, cell);
        if (!has_line(position) || compiled_line(profile, position))
            continue;
        id_map_put(&pairing->by_offset, pairing->function_keys[side][position->function], 0);
        const struct profile_file *file = &profile->files.items[position->file];
        if (!pairing->unreadable && !file->is_system)
            pairing->unreadable = file->path;
    }
}

/* Blanks are left out, so that a line survives being indented or formatted anew. */
static uint32_t text_key(struct interner *keys, const struct source_line *line)
{
    AUTO_FREE char *text = memory_new(line->size + 1, 1);
    size_t size = 0;
    for (size_t i = 0; i < line->size; i++)
        if (!isspace((unsigned char)line->bytes[i]))
            text[size++] = line->bytes[i];
    return interner_add(keys, text, size);
}

static uint32_t line_key(struct pairing *pairing, int side, const struct position *position)
{
    struct profile *profile = pairing->comparison->profiles[side];
    struct interner *keys = &pairing->comparison->keys;
    if (!has_line(position))
        return NO_ID;
    if (id_map_get(&pairing->by_offset, pairing->function_keys[side][position->function]) == NO_ID)
        return text_key(keys, compiled_line(profile, position));
    const struct profile_function *function = &profile->functions.items[position->function];
    const bool at_home = function->file == position->file;
    AUTO_FREE char *key =
        text_format("%s:%d", at_home ? "" : text_basename(profile->files.items[position->file].path),
                    (int)(position->line - (at_home ? function->line : 0)));
    return interner_add_text(keys, key);
}

static void pair_lines(struct pairing *pairing, int side, id_vector *cell_rows)
{
    const struct profile *profile = pairing->comparison->profiles[side];
    vector_each(cell, &profile->cells) {
        const struct position *position = cell_position(profile, cell);
        vector_push(cell_rows, row_for(pairing, side, *position, line_key(pairing, side, position)));
    }
}

void pairing_make_rows(struct comparison *comparison, id_vector cell_rows[SIDE_COUNT])
{
    struct pairing pairing = {.comparison = comparison};
    const bool lines = comparison->unit == COMPARE_LINES;
    pair_mains(&pairing);
    for (int side = 0; side < SIDE_COUNT; side++) {
        key_functions(&pairing, side);
        if (lines)
            find_unreadable_lines(&pairing, side);
    }
    for (int side = 0; side < SIDE_COUNT; side++) {
        (lines ? pair_lines : pair_functions)(&pairing, side, &cell_rows[side]);
        free(pairing.function_keys[side]);
    }
    if (pairing.unreadable)
        vector_push(
            &comparison->warnings,
            text_format("%s is no longer as it was compiled, so its lines are paired by their distance "
                        "from the start of their function, not by text. Before editing, keep the "
                        "baseline with its sources: prep --archive old.prec",
                        pairing.unreadable));
    id_map_free(&pairing.by_offset);
    id_map_free(&pairing.rows);
}
