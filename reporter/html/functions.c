#include "reporter/html/functions.h"

#include "profile/narrow/own_code.h"
#include "profile/sums/tally.h"
#include "reporter/export/frame.h"
#include "reporter/html/data.h"

#define MOST_OWN_LINES 2000

static void begin_function(struct json *json, const char *name, const char *image, enum frame_kind kind)
{
    json_object_begin(json, NULL);
    json_text(json, "name", name);
    json_text(json, "image", image);
    json_text(json, "kind", frame_kind_name(kind));
}

/* For each function, the state of the threads whose stacks end in it. For the caller to free. */
static enum thread_state *find_states(const struct profile *profile)
{
    enum thread_state *states = memory_new(profile->functions.count + 1, sizeof *states);
    vector_each(cell, &profile->cells) {
        const struct wait_record wait = profile_wait(profile, cell);
        /* Unread waits of all kinds share one frame. */
        states[cell_position(profile, cell)->function] = wait.gap == GAP_UNREAD ? STATE_OTHER : wait.state;
    }
    return states;
}

static void write_each(struct json *json, const struct profile *profile, const struct page_tree *kept,
                       const bool *is_own)
{
    AUTO_FREE enum thread_state *states = find_states(profile);
    /* A thinned tree no longer gives the totals, so they are stated. */
    CLEANUP(tally_free) struct tally totals = {0};
    if (kept->is_thinned)
        tally_stacks(&totals, profile, tally_by_function, NULL);
    for (uint32_t id = 0; id < kept->function_count; id++) {
        if (!page_tree_keeps(kept, id)) {
            json_text(json, NULL, NULL);
            continue;
        }
        const struct profile_function *function = &profile->functions.items[id];
        AUTO_FREE char *name = frame_label(profile, id);
        begin_function(json, name, profile->images.items[function->image].name, frame_kind_of(profile, id));
        if (!function->unknown && strcmp(name, function->name) != 0)
            json_text(json, "fullName", function->name);
        if (function->inlined)
            json_bool(json, "inlined", true);
        if (is_own[id])
            json_bool(json, "own", true);
        if (states[id] != STATE_RUNNING)
            json_text(json, "state", thread_state_names[states[id]]);
        if (kept->is_thinned)
            data_write_amounts(json, profile, "totals", NULL, tally_find(&totals, id)->total);
        json_object_end(json);
    }
}

struct own_lines {
    const bool *is_own;
    id_vector stack;
    struct interner places;
};

struct place {
    uint32_t function, file, line;
};

static uint64_t by_own_line(const struct profile *profile, const struct cell *cell, void *context)
{
    struct own_lines *lines = context;
    profile_stack(profile, cell->node, &lines->stack);
    const struct position *charged = cell_position(profile, cell);
    vector_each(id, &lines->stack)
        if (lines->is_own[profile->positions.items[*id].function])
            charged = &profile->positions.items[*id];
    const struct place place = {charged->function, charged->file, charged->line};
    return charged->line ? interner_add(&lines->places, &place, sizeof place) : TALLY_SKIP;
}

static void write_own_lines(struct json *json, const struct profile *profile, const struct page_tree *kept,
                            const bool *is_own)
{
    struct own_lines lines = {.is_own = is_own};
    CLEANUP(tally_free) struct tally tally = {0};
    tally_cells(&tally, profile, by_own_line, &lines);
    json_array_begin(json, "ownLines");
    for (size_t row = 0; row < tally.rows.count && row < MOST_OWN_LINES; row++) {
        const struct place *place = (const void *)lines.places.entries.items[tally.rows.items[row].key].bytes;
        if (!page_tree_keeps(kept, place->function))
            continue;
        json_object_begin(json, NULL);
        json_unsigned(json, "function", place->function);
        json_unsigned(json, "file", place->file);
        json_unsigned(json, "at", place->line);
        data_write_amounts(json, profile, "self", "selfSamples", tally.rows.items[row].self);
        json_object_end(json);
    }
    json_array_end(json);
    vector_free(&lines.stack);
    interner_free(&lines.places);
}

void functions_write(struct json *json, const struct profile *profile, const struct page_tree *kept)
{
    static const char *const stand_ins[PAGE_FUNCTION_COUNT] = {[PAGE_CUT] = CUT_NAME,
                                                               [PAGE_REMAINDER] = "[too thin to show]",
                                                               [PAGE_OTHER_FUNCTIONS] = "[other functions]",
                                                               [PAGE_ROOT] = "all"};
    AUTO_FREE bool *is_own = own_code_find(profile);
    json_array_begin(json, "functions");
    write_each(json, profile, kept, is_own);
    for (enum page_function which = 0; which < PAGE_FUNCTION_COUNT; which++) {
        /* What has an image gets a row in the table. */
        begin_function(json, stand_ins[which], which == PAGE_OTHER_FUNCTIONS ? "several" : "", FRAME_UNKNOWN);
        json_object_end(json);
    }
    json_array_end(json);
    write_own_lines(json, profile, kept, is_own);
}
