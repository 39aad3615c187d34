#include "annotate/diff_listing.h"

#include "annotate/alignment.h"
#include "profile/compare/evidence.h"
#include "profile/compare/matching.h"
#include "profile/load/source_files.h"

struct builder {
    struct diff_listing *listing;
    const struct comparison *comparison;
    const struct annotate_settings *settings;
    id_vector counted[SIDE_COUNT];       /* the positions that have counts */
    struct id_map file_of[SIDE_COUNT];   /* from a profile's file id to an index in the listing's files */
    struct id_map line_rows[SIDE_COUNT]; /* by id_pair(a profile's file id, line) */
    uint32_t row_count;
};

static void add_file(struct builder *builder, uint32_t old, uint32_t new)
{
    struct diff_file file = {.ids = {old, new}, .row = builder->row_count++};
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        if (file.ids[side] == NO_ID)
            continue;
        file.paths[side] = builder->comparison->profiles[side]->files.items[file.ids[side]].path;
        id_map_put(&builder->file_of[side], file.ids[side], (uint32_t)builder->listing->files.count);
    }
    vector_push(&builder->listing->files, file);
}

static bool is_unmatched(const struct builder *builder, size_t side, uint32_t file)
{
    return file != NO_ID && id_map_get(&builder->file_of[side], file) == NO_ID;
}

/* Files match by path. Where the two builds were made in different folders or from files of different names,
 * they match by a function that both define. */
static void match_files(struct builder *builder)
{
    struct profile *const *profiles = builder->comparison->profiles;
    CLEANUP(interner_free) struct interner old_paths = {0};
    vector_each(file, &profiles[SIDE_OLD]->files)
        interner_add_text(&old_paths, file->path);
    for (uint32_t new = 0; new < profiles[SIDE_NEW]->files.count; new ++) {
        const char *path = profiles[SIDE_NEW]->files.items[new].path;
        const uint32_t old = interner_find(&old_paths, path, strlen(path));
        if (old != NO_ID)
            add_file(builder, old, new);
    }
    vector_each(row, &builder->comparison->rows) {
        const uint32_t old = row->positions[SIDE_OLD].file, new = row->positions[SIDE_NEW].file;
        if (is_unmatched(builder, SIDE_OLD, old) && is_unmatched(builder, SIDE_NEW, new))
            add_file(builder, old, new);
    }
    for (size_t side = 0; side < SIDE_COUNT; side++)
        for (uint32_t id = 0; id < profiles[side]->files.count; id++)
            if (is_unmatched(builder, side, id))
                add_file(builder, side == SIDE_OLD ? id : NO_ID, side == SIDE_NEW ? id : NO_ID);
}

/* Leaves NULL for a side whose compiled text is not at hand. */
static void find_sources(const struct builder *builder, const struct diff_file *file,
                         const struct source *sources[SIDE_COUNT])
{
    struct profile *const *profiles = builder->comparison->profiles;
    for (size_t side = 0; side < SIDE_COUNT; side++)
        sources[side] = file->ids[side] == NO_ID ? NULL : profile_source(profiles[side], file->ids[side]);
    /* With no kept copy, the old side finds the text from which the new side was built. */
    if (sources[SIDE_OLD] && sources[SIDE_NEW] &&
        profiles[SIDE_OLD]->files.items[file->ids[SIDE_OLD]].edited &&
        !profiles[SIDE_NEW]->files.items[file->ids[SIDE_NEW]].edited &&
        sources[SIDE_OLD]->modified_ns == sources[SIDE_NEW]->modified_ns)
        sources[SIDE_OLD] = NULL;
}

static void align(alignment *lines, const struct source *const sources[SIDE_COUNT])
{
    CLEANUP(interner_free) struct interner texts = {0};
    id_vector ids[SIDE_COUNT] = {0};
    for (size_t side = 0; side < SIDE_COUNT; side++)
        for (size_t i = 0; sources[side] && i < sources[side]->lines.count; i++)
            vector_push(&ids[side], matching_line_key(&texts, &sources[side]->lines.items[i]));
    alignment_find(lines, &ids[SIDE_OLD], &ids[SIDE_NEW]);
    for (size_t side = 0; side < SIDE_COUNT; side++)
        vector_free(&ids[side]);
}

/* Gives the line a row if either side has counts on it. */
static void add_line(struct builder *builder, struct diff_file *file, uint32_t old, uint32_t new,
                     const struct source_line *text)
{
    struct diff_line line = {.numbers = {old, new}, .text = text, .row = NO_ID};
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        const uint64_t place = id_pair(file->ids[side], line.numbers[side]);
        if (id_map_get(&builder->line_rows[side], place) == NO_ID)
            continue;
        line.row = line.row == NO_ID ? builder->row_count++ : line.row;
        id_map_put(&builder->line_rows[side], place, line.row);
    }
    if (text || line.row != NO_ID)
        vector_push(&file->lines, line);
}

/* counted has each side's line numbers with counts, ascending. */
static void add_lines(struct builder *builder, struct diff_file *file, const id_vector counted[SIDE_COUNT])
{
    const struct source *sources[SIDE_COUNT];
    find_sources(builder, file, sources);
    file->is_aligned =
        (sources[SIDE_OLD] || !counted[SIDE_OLD].count) && (sources[SIDE_NEW] || !counted[SIDE_NEW].count);
    alignment lines = {0};
    align(&lines, sources);
    add_line(builder, file, 0, 0, NULL);
    vector_each(line, &lines)
        add_line(builder, file, line->old ?: NO_ID, line->new ?: NO_ID,
                 source_line_at(sources[SIDE_NEW], line->new)
                     ?: source_line_at(sources[SIDE_OLD], line->old));
    vector_free(&lines);
    for (size_t side = 0; side < SIDE_COUNT; side++)
        vector_each(number, &counted[side])
            if (*number && !source_line_at(sources[side], *number))
                add_line(builder, file, side == SIDE_OLD ? *number : NO_ID,
                         side == SIDE_NEW ? *number : NO_ID, NULL);
}

static int by_number(const void *left, const void *right)
{
    return ORDER(*(const uint32_t *)left, *(const uint32_t *)right);
}

/* Only files that have counts are read. */
static void add_all_lines(struct builder *builder)
{
    const size_t file_count = builder->listing->files.count;
    AUTO_FREE id_vector *counted = memory_new(file_count * SIDE_COUNT + 1, sizeof *counted);
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        vector_each(id, &builder->counted[side]) {
            const struct position *at = &builder->comparison->profiles[side]->positions.items[*id];
            if (at->file == NO_ID ||
                id_map_get(&builder->line_rows[side], id_pair(at->file, at->line)) != NO_ID)
                continue;
            id_map_put(&builder->line_rows[side], id_pair(at->file, at->line), 0);
            vector_push(&counted[(size_t)id_map_get(&builder->file_of[side], at->file) * SIDE_COUNT + side],
                        at->line);
        }
    }
    for (size_t file = 0; file < file_count; file++) {
        id_vector *numbers = &counted[file * SIDE_COUNT];
        for (size_t side = 0; side < SIDE_COUNT; side++)
            vector_sort(&numbers[side], by_number);
        if (numbers[SIDE_OLD].count || numbers[SIDE_NEW].count)
            add_lines(builder, &builder->listing->files.items[file], numbers);
        for (size_t side = 0; side < SIDE_COUNT; side++)
            vector_free(&numbers[side]);
    }
}

static uint32_t function_row(struct builder *builder, struct id_map *rows, size_t side, uint32_t function)
{
    const uint32_t compared = builder->comparison->function_rows[side].items[function];
    const uint32_t row = id_map_intern(rows, compared, builder->row_count);
    if (row == builder->row_count)
        vector_push(&builder->listing->functions,
                    (struct diff_function){&builder->comparison->rows.items[compared], builder->row_count++});
    return row;
}

static void judge(struct builder *builder)
{
    const struct comparison *comparison = builder->comparison;
    CLEANUP(evidence_free) struct evidence evidence = {.comparison = comparison};
    CLEANUP(id_map_free) struct id_map function_rows = {0};
    CLEANUP(id_vector_free) id_vector charged = {0};
    for (enum comparison_side side = 0; side < SIDE_COUNT; side++) {
        const struct profile *profile = comparison->profiles[side];
        vector_each(cell, &profile->cells) {
            comparison_charged_positions(comparison, profile, cell, &charged);
            vector_each(id, &charged) {
                const struct position *at = &profile->positions.items[*id];
                if (at->file == NO_ID) {
                    evidence_add(&evidence, side, function_row(builder, &function_rows, side, at->function),
                                 cell);
                    continue;
                }
                const uint32_t file = id_map_get(&builder->file_of[side], at->file);
                evidence_add(&evidence, side, builder->listing->files.items[file].row, cell);
                evidence_add(&evidence, side,
                             id_map_get(&builder->line_rows[side], id_pair(at->file, at->line)), cell);
            }
        }
    }
    builder->listing->changes =
        evidence_judge(&evidence, builder->row_count, comparison_row_false_alarms(comparison));
}

/* Whether a side has that share of some event. */
static bool reaches_threshold(const struct builder *builder, uint32_t row)
{
    const struct change *changes = diff_listing_changes(builder->listing, row);
    for (size_t event = 0; event < comparison_event_count(builder->comparison); event++)
        for (size_t side = 0; side < SIDE_COUNT; side++)
            if (amount_percent(&changes[event].amounts[side],
                               &builder->comparison->totals[event].amounts[side]) >=
                builder->settings->threshold)
                return true;
    return false;
}

/* Without its text, a row with too few samples to judge says nothing, and there are often hundreds. */
static bool is_stray(const struct builder *builder, uint32_t row)
{
    const bool is_stray =
        !builder->settings->json && diff_listing_changes(builder->listing, row)->lacks_samples;
    builder->listing->strays += is_stray;
    return is_stray;
}

static bool has_text(const struct diff_file *file)
{
    vector_each(line, &file->lines)
        if (line->text)
            return true;
    return false;
}

static void keep_context(struct diff_file *file, uint64_t context)
{
    struct diff_line *lines = file->lines.items;
    size_t kept = 0, next = 0;
    uint64_t reach = 0;
    for (size_t i = 0; i < file->lines.count; i++) {
        while (next < file->lines.count && (next < i || lines[next].row == NO_ID))
            next++;
        if (next == i)
            reach = i + context + 1;
        if (i < reach || (next < file->lines.count && next - i <= context))
            lines[kept++] = lines[i];
    }
    file->lines.count = kept;
}

static int by_file_change(const void *left_file, const void *right_file, void *listing)
{
    const struct diff_file *left = left_file, *right = right_file;
    return comparison_order(diff_listing_changes(listing, left->row),
                            diff_listing_changes(listing, right->row))
               ?: ORDER(left->row, right->row);
}

static int by_function_change(const void *left_function, const void *right_function, void *listing)
{
    const struct diff_function *left = left_function, *right = right_function;
    return comparison_order(diff_listing_changes(listing, left->row),
                            diff_listing_changes(listing, right->row))
               ?: ORDER(left->row, right->row);
}

static void choose(struct builder *builder)
{
    struct diff_listing *listing = builder->listing;
    const struct annotate_settings *settings = builder->settings;
    size_t kept = 0;
    vector_each(file, &listing->files) {
        if (file->lines.count && reaches_threshold(builder, file->row) &&
            annotation_chooses_path(settings, file->paths[SIDE_NEW] ?: file->paths[SIDE_OLD]) &&
            (has_text(file) || !is_stray(builder, file->row))) {
            keep_context(file, settings->context);
            listing->files.items[kept++] = *file;
        } else {
            vector_free(&file->lines);
        }
    }
    listing->files.count = kept;
    kept = 0;
    vector_each(function, &listing->functions)
        if (annotation_chooses_path(settings, NULL) && reaches_threshold(builder, function->row) &&
            !is_stray(builder, function->row))
            listing->functions.items[kept++] = *function;
    listing->functions.count = kept;
    vector_sort_with(&listing->files, by_file_change, listing);
    vector_sort_with(&listing->functions, by_function_change, listing);
}

void diff_listing_build(struct diff_listing *listing, const struct comparison *comparison,
                        const struct annotate_settings *settings)
{
    *listing = (struct diff_listing){.comparison = comparison};
    struct builder builder = {.listing = listing, .comparison = comparison, .settings = settings};
    for (size_t side = 0; side < SIDE_COUNT; side++)
        matching_list_charged(comparison, side, &builder.counted[side]);
    match_files(&builder);
    add_all_lines(&builder);
    judge(&builder);
    choose(&builder);
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        vector_free(&builder.counted[side]);
        id_map_free(&builder.file_of[side]);
        id_map_free(&builder.line_rows[side]);
    }
}

void diff_listing_free(struct diff_listing *listing)
{
    vector_each(file, &listing->files)
        vector_free(&file->lines);
    vector_free(&listing->files);
    vector_free(&listing->functions);
    memory_release(&listing->changes);
}
