#include "profile/narrow/by_function.h"

#include "base/text.h"
#include "profile/model/function_names.h"
#include "profile/narrow/function_pattern.h"
#include "profile/narrow/own_code.h"
#include "profile/narrow/totals.h"

void added_frames_free(struct added_frames *added)
{
    id_map_free(&added->locations);
    id_map_free(&added->nodes);
    id_map_free(&added->flat_nodes);
    id_map_free(&added->own_nodes);
}

uint32_t added_frames_flatten(struct added_frames *added, struct profile *profile, uint32_t id)
{
    const struct stack_node node = profile->nodes.items[id];
    const uint32_t flat = id_map_intern(&added->flat_nodes, id_pair(node.end, node.location),
                                        node.parent == NO_ID ? id : profile->nodes.count);
    if (flat == profile->nodes.count)
        vector_push(&profile->nodes, (struct stack_node){node.location, NO_ID, node.end});
    return flat;
}

void by_function_widen_request(struct profile_request *request)
{
    const bool by_stack = profile_request_selects_stacks(request);
    if (request->naming == NAME_IMAGES &&
        (by_stack || request->include_symbols.count || request->exclude_symbols.count))
        request->naming = NAME_FUNCTIONS;
    /* Own code is known by its source files, which naming functions alone does not always read. */
    if (request->own_paths.count || (request->charges_own_code && request->inline_mode == INLINE_NONE))
        request->naming = NAME_LINES;
    if (by_stack && !(request->keep & KEEP_STACKS)) {
        request->keep |= KEEP_STACKS;
        request->stacks_only_select = true;
    }
}

/* A live window may not hold a function yet, and one side of a comparison may lack it. */
static bool may_match_nothing(const struct profile *profile)
{
    return profile->request->last_us || profile->request->is_one_side;
}

/* For each location, how many of its positions there are up to the last whose function is marked. */
static uint32_t *count_to_last_marked(const struct profile *profile, const bool *is_marked)
{
    uint32_t *counts = memory_new(profile->locations.count + 1, sizeof *counts);
    for (size_t id = 0; id < profile->locations.count; id++) {
        const struct location *location = &profile->locations.items[id];
        const struct position *positions = &profile->positions.items[location->first_position];
        for (counts[id] = location->position_count;
             counts[id] && !is_marked[positions[counts[id] - 1].function];)
            counts[id]--;
    }
    return counts;
}

/* For each node, the innermost node of its stack whose location has a count; NO_ID if there is none. */
static uint32_t *find_innermost(const struct profile *profile, const uint32_t *counts)
{
    uint32_t *found = memory_new(profile->nodes.count + 1, sizeof *found);
    for (uint32_t id = 0; id < profile->nodes.count; id++) {
        const struct stack_node *node = &profile->nodes.items[id];
        found[id] = counts[node->location] ? id : node->parent == NO_ID ? NO_ID : found[node->parent];
    }
    return found;
}

void by_function_keep_stacks(struct profile *profile, const bool *is_marked, bool is_wanted)
{
    AUTO_FREE uint32_t *counts = count_to_last_marked(profile, is_marked);
    AUTO_FREE uint32_t *found = find_innermost(profile, counts);
    size_t kept = 0;
    vector_each(cell, &profile->cells)
        if ((found[cell->node] != NO_ID) == is_wanted)
            profile->cells.items[kept++] = *cell;
    profile->cells.count = kept;
}

static struct error *select_stacks(struct profile *profile, const text_vector *patterns, bool is_wanted)
{
    if (!patterns->count)
        return NULL;
    AUTO_FREE bool *matches = memory_new(profile->functions.count + 1, sizeof *matches);
    vector_each(pattern, patterns)
        if (!function_pattern_mark(profile, *pattern, matches) && !may_match_nothing(profile))
            return function_pattern_refuse(profile, is_wanted ? "--focus" : "--ignore", *pattern);
    by_function_keep_stacks(profile, matches, is_wanted);
    return NULL;
}

/* The node whose stack is this one's without the inlined functions after the first count positions. */
static uint32_t cut_node(struct added_frames *added, struct profile *profile, uint32_t id, uint32_t count)
{
    struct stack_node node = profile->nodes.items[id];
    struct location location = profile->locations.items[node.location];
    if (count == location.position_count)
        return id;
    location.position_count = count;
    node.location = id_map_intern(&added->locations, id_pair(node.location, count), profile->locations.count);
    if (node.location == profile->locations.count)
        vector_push(&profile->locations, location);
    const uint32_t cut = id_map_intern(&added->nodes, id_pair(id, count), profile->nodes.count);
    if (cut == profile->nodes.count)
        vector_push(&profile->nodes, node);
    return cut;
}

static struct error *refuse_own(const struct profile *profile)
{
    if (!profile->request->own_paths.count)
        return error_new(
            "--own found no code that looks like yours: all of it is in system folders or dependencies. "
            "Name your source folder or binary with --own=PATH");
    return error_new(
        "no sampled source file or binary lies under the path given to --own. prep --by file -f lists "
        "the source files, and prep -f the binaries");
}

/* The callers of a script's function are mostly its interpreter's C, which says nothing to the script's
 * author. So a stack that holds one of the user's scripts keeps only the user's frames. */
static void drop_interpreter_frames(struct profile *profile, struct added_frames *added, const bool *is_own)
{
    AUTO_FREE uint32_t *counts = count_to_last_marked(profile, is_own);
    AUTO_FREE uint32_t *script_counts = memory_copy(counts, profile->locations.count * sizeof *counts);
    for (size_t id = 0; id < profile->locations.count; id++)
        script_counts[id] *=
            image_traits(&profile->images.items[profile->locations.items[id].image].record)->is_script;
    AUTO_FREE uint32_t *script = find_innermost(profile, script_counts);
    CLEANUP(id_vector_free) id_vector path = {0};
    vector_each(cell, &profile->cells) {
        if (script[cell->node] == NO_ID)
            continue;
        const enum stack_end end = profile->nodes.items[cell->node].end;
        for (; cell->node != NO_ID; cell->node = profile->nodes.items[cell->node].parent)
            if (counts[profile->nodes.items[cell->node].location])
                vector_push(&path, profile->nodes.items[cell->node].location);
        while (path.count) {
            const struct stack_node node = {path.items[--path.count], cell->node, end};
            const uint32_t beyond = node.parent == NO_ID ? end : node.parent + STACK_END_COUNT;
            cell->node =
                id_map_intern(&added->own_nodes, id_pair(beyond, node.location), profile->nodes.count);
            if (cell->node == profile->nodes.count)
                vector_push(&profile->nodes, node);
        }
    }
}

/* A sample with none of the user's code on its stack stays where it is, so that the total does not change. */
static struct error *charge_own_code(struct profile *profile, struct added_frames *added)
{
    AUTO_FREE bool *is_own = own_code_find(profile);
    if (!memchr(is_own, true, profile->functions.count) && !may_match_nothing(profile))
        return refuse_own(profile);
    AUTO_FREE uint32_t *counts = count_to_last_marked(profile, is_own);
    AUTO_FREE uint32_t *found = find_innermost(profile, counts);
    vector_each(cell, &profile->cells) {
        const uint32_t node = found[cell->node];
        if (node == NO_ID)
            profile->samples_without_own_code += cell->amount.samples;
        else
            cell->node = cut_node(added, profile, node, counts[profile->nodes.items[node].location]);
    }
    if (profile->script_samples)
        drop_interpreter_frames(profile, added, is_own);
    return NULL;
}

/* Marks the functions of exactly this name or, if there is none, those that have it as their short name. */
static void mark_name(const struct profile *profile, const char *name, bool *is_marked)
{
    bool has_match = false;
    for (uint32_t id = 0; id < profile->functions.count; id++)
        if (strcmp(profile->functions.items[id].name, name) == 0)
            has_match = is_marked[id] = true;
    for (uint32_t id = 0; !has_match && id < profile->functions.count; id++)
        is_marked[id] |= strcmp(profile_short_name(profile, id), name) == 0;
}

static bool *mark_names(const struct profile *profile, const text_vector *names)
{
    bool *is_marked = memory_new(profile->functions.count + 1, sizeof *is_marked);
    vector_each(name, names)
        mark_name(profile, *name, is_marked);
    return is_marked;
}

/* Without stacks in the profile, a function that only calls others cannot be told from a misspelt one. */
static struct error *refuse_leaves(const struct profile *profile, const bool *is_included,
                                   const bool *is_excluded)
{
    for (uint32_t id = 0; id < profile->functions.count; id++) {
        if (!is_included[id] || is_excluded[id])
            continue;
        const char *name = profile_qualified_name(profile, id);
        AUTO_FREE char *word = text_shell_words(&name, 1);
        return error_new("%s has no samples of its own here, and -i keeps only those. For what runs beneath "
                         "it, use --focus %s",
                         name, word);
    }
    if (profile->has_stacks && profile->request->include_symbols.count &&
        !(profile->request->keep & KEEP_STACKS))
        return error_new(
            "no samples are left by -i and -e, which take the exact names of functions that have samples of "
            "their own. prep -l lists them. For what runs beneath a function, use --focus");
    return error_new("no samples are left by -i and -e, which take exact names. prep -l lists them");
}

static struct error *select_leaves(struct profile *profile)
{
    const struct profile_request *request = profile->request;
    if (!profile->cells.count || (!request->include_symbols.count && !request->exclude_symbols.count))
        return NULL;
    AUTO_FREE bool *is_included = mark_names(profile, &request->include_symbols);
    AUTO_FREE bool *is_excluded = mark_names(profile, &request->exclude_symbols);
    size_t kept = 0;
    vector_each(cell, &profile->cells) {
        const uint32_t function = cell_position(profile, cell)->function;
        if ((!request->include_symbols.count || is_included[function]) && !is_excluded[function])
            profile->cells.items[kept++] = *cell;
    }
    profile->cells.count = kept;
    return kept || request->last_us ? NULL : refuse_leaves(profile, is_included, is_excluded);
}

/* Shortened stacks can be equal, and a profile has one cell for each stack and context. */
static void merge_cells(struct profile *profile, struct added_frames *added, bool flattens)
{
    CLEANUP(id_map_free) struct id_map ids = {0};
    size_t kept = 0;
    vector_each(cell, &profile->cells) {
        if (flattens)
            cell->node = added_frames_flatten(added, profile, cell->node);
        const uint32_t id = id_map_intern(&ids, id_pair(cell->context, cell->node), kept);
        if (id == kept)
            profile->cells.items[kept++] = *cell;
        else
            amount_add(&profile->cells.items[id].amount, &cell->amount);
    }
    profile->cells.count = kept;
}

static struct error *select_by_names(struct profile *profile, struct added_frames *added)
{
    const struct profile_request *request = profile->request;
    const bool by_stack = profile_request_selects_stacks(request);
    profile->samples_without_own_code = 0;
    if (!profile->cells.count ||
        (!by_stack && !request->include_symbols.count && !request->exclude_symbols.count))
        return NULL;
    TRY(select_stacks(profile, &request->focus, true));
    TRY(select_stacks(profile, &request->ignore, false));
    /* The views by state and by wait need the wait that a stack ends in, and show no functions. */
    if (request->charges_own_code && !(request->keep & KEEP_WAITS))
        TRY(charge_own_code(profile, added));
    TRY(select_leaves(profile));
    const bool flattens = by_stack && (request->stacks_only_select || !(request->keep & KEEP_STACKS));
    if (flattens || request->charges_own_code)
        merge_cells(profile, added, flattens);
    totals_sum(profile);
    return NULL;
}

struct error *by_function_select(struct profile *profile, struct added_frames *added)
{
    TRY(select_by_names(profile, added));
    totals_withhold(profile);
    return NULL;
}

static bool has_match(const struct profile *profile, const char *pattern)
{
    AUTO_FREE bool *matches = memory_new(profile->functions.count + 1, sizeof *matches);
    return function_pattern_mark(profile, pattern, matches);
}

static bool has_own_code(const struct profile *profile)
{
    AUTO_FREE bool *is_own = own_code_find(profile);
    return memchr(is_own, true, profile->functions.count);
}

struct error *by_function_check_sides(const struct profile *old, const struct profile *new)
{
    const struct profile_request *request = new->request;
    vector_each(pattern, &request->focus)
        if (!has_match(old, *pattern) && !has_match(new, *pattern))
            return function_pattern_refuse(new, "--focus", *pattern);
    vector_each(pattern, &request->ignore)
        if (!has_match(old, *pattern) && !has_match(new, *pattern))
            return function_pattern_refuse(new, "--ignore", *pattern);
    return request->charges_own_code && !has_own_code(old) && !has_own_code(new) ? refuse_own(new) : NULL;
}
