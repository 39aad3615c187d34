#include "reporter/export/flame.h"

#include "base/quantity.h"
#include "base/text.h"
#include "profile/quality/heading.h"
#include "reporter/export/frame.h"

#include <math.h>

/* A browser takes seconds over many more elements, so the narrowest go first. */
#define MOST_FRAMES 20000
#define LEAST_PART 0.0001

#define COLOUR_SAME 0xdfe2e7
#define COLOUR_UNSURE 0xf3dc8c
#define COLOUR_MORE 0xf4796b
#define COLOUR_LESS 0x62a8ee

/* A function's colour lies between the two of its kind. */
static const uint32_t kind_colours[FRAME_KIND_COUNT][2] = {
    [FRAME_PROGRAM] = {0xf89468, 0xfbd27a}, [FRAME_LIBRARY] = {0x86bdf0, 0x9fe0e0},
    [FRAME_KERNEL] = {0xb9a5f2, 0xe2b7ee},  [FRAME_JIT] = {0x86d29a, 0xc3e38c},
    [FRAME_SCRIPT] = {0xe9d75a, 0xf3e98f},  [FRAME_WAIT] = {0xf2a0b4, 0xf6bccb},
    [FRAME_UNKNOWN] = {0xc9cdd4, 0xdcdfe4},
};

struct builder {
    const struct profile *profile;
    const struct comparison *comparison;
    struct call_tree tree, old_tree;
    struct id_map old_children; /* by id_pair(parent, row of the comparison) */
    bool has_kind[FRAME_KIND_COUNT];
};

/* A frame that is yet to be placed. */
struct pending {
    uint32_t node, old_parent;
    uint64_t offset;
};

static uint32_t colour_mix(uint32_t from, uint32_t to, double part)
{
    uint32_t mixed = 0;
    for (unsigned shift = 0; shift < 24; shift += 8)
        mixed |= (uint32_t)lround((from >> shift & 0xff) * (1 - part) + (to >> shift & 0xff) * part) << shift;
    return mixed;
}

static struct quantity_text cost_text(const struct profile *profile, double weight)
{
    if (isnan(weight))
        return (struct quantity_text){"no number"};
    const uint64_t whole = (uint64_t)llround(weight);
    return profile->events.items[0].record.unit == UNIT_NANOSECONDS ? quantity_time(whole)
                                                                    : quantity_grouped(whole);
}

static char *amount_text(const struct profile *profile, const struct amount *amount)
{
    const struct event_record *event = &profile->events.items[0].record;
    const struct quantity_text cost = cost_text(profile, (double)amount->weight);
    if (!event_gives(profile->events.items, amount))
        return text_format("no number for %s", event->name);
    if (profile_is_modelled(profile))
        return text_format("about %s %s, estimated", cost.text, event->name);
    if (profile_is_exact(profile))
        return text_format("%s %s, simulated", cost.text, event->name);
    if (event->measure == MEASURE_WALL_TIME)
        return text_format("%s of elapsed time", cost.text);
    return text_format("%s sample%s, %s %s", quantity_grouped(amount->samples).text,
                       text_plural(amount->samples), cost.text,
                       event->measure == MEASURE_CPU_TIME ? "of CPU time" : event->name);
}

static char *share_text(const struct profile *profile, const struct amount *part)
{
    const struct profile_event *event = profile->events.items;
    if (!event_gives(event, part))
        return text_copy(NO_NUMBER);
    char *text = text_format("%.2f%%", amount_percent(part, &event->total));
    if (profile_is_modelled(profile) && part->weight)
        text_append(&text, " ", "%s", heading_margin(part, &event->total).text);
    return text;
}

static void describe(struct builder *builder, const struct call_node *node, struct flame_frame *frame)
{
    const struct profile *profile = builder->profile;
    const enum frame_kind kind = frame_kind_of(profile, node->function);
    builder->has_kind[kind] |= node->depth > 0;
    frame->colour = colour_mix(kind_colours[kind][0], kind_colours[kind][1],
                               (double)(interner_hash(frame->name, strlen(frame->name)) % 64) / 63);
    AUTO_FREE char *amount = amount_text(profile, node->total);
    const bool has_image = node->function < profile->functions.count;
    AUTO_FREE char *total = share_text(profile, node->total), *self = share_text(profile, node->self);
    frame->detail = text_format(
        "%s (%s), self %s%s%s%s", total, amount, self, node->inlined ? ", inlined" : "",
        has_image ? ", in " : "",
        has_image ? profile->images.items[profile->functions.items[node->function].image].name : "");
}

/* The comparison's row for a function. CUT_FUNCTION has no row, and stays itself on both sides. */
static uint32_t row_of(const struct comparison *comparison, enum comparison_side side, uint32_t function)
{
    const id_vector *rows = &comparison->function_rows[side];
    return function < rows->count ? rows->items[function] : function;
}

static double relative_change(double old, double new)
{
    return old == new ? 0 : (new - old) / fmax(old, new);
}

/* A verdict is about a function's own cost over all its callers. It shows in full where this stack's part
 * of that moved as much, and fades where it did not. */
static uint32_t verdict_colour(const struct change *change, double old_self, double new_self)
{
    if (change->verdict < VERDICT_UNSURE)
        return COLOUR_SAME;
    const double overall = relative_change(change->costs[SIDE_OLD], change->costs[SIDE_NEW]);
    const uint32_t full = change->verdict == VERDICT_UNSURE ? COLOUR_UNSURE
                          : overall > 0                     ? COLOUR_MORE
                                                            : COLOUR_LESS;
    return colour_mix(COLOUR_SAME, full, fmin(1, fmax(0, relative_change(old_self, new_self) / overall)));
}

static char *change_text(const struct builder *builder, double old, double new)
{
    return text_format("%s \u2192 %s per %s", cost_text(builder->profile, old).text,
                       cost_text(builder->profile, new).text,
                       builder->comparison->per_second ? "second" : "run");
}

static double cost_on(const struct comparison *comparison, enum comparison_side side,
                      const struct amount *amounts)
{
    const uint32_t event = comparison->events[side][0];
    if (!event_gives(&comparison->profiles[side]->events.items[event],
                     amounts ? &amounts[event] : &(struct amount){0}))
        return NAN;
    const uint64_t weight = amounts ? amounts[event].weight : 0;
    return weight ? (double)weight / comparison->exposures[side][0] : 0;
}

/* Returns the node of the same stack in the old tree, or NO_ID. */
static uint32_t describe_change(const struct builder *builder, const struct pending *at,
                                struct flame_frame *frame)
{
    const struct comparison *comparison = builder->comparison;
    const struct call_node *node = &builder->tree.nodes.items[at->node];
    const uint32_t row = row_of(comparison, SIDE_NEW, node->function);
    const uint32_t old_id = at->node ? id_map_get(&builder->old_children, id_pair(at->old_parent, row)) : 0;
    const struct call_node old =
        old_id == NO_ID ? (struct call_node){0} : builder->old_tree.nodes.items[old_id];
    AUTO_FREE char *total = change_text(builder, cost_on(comparison, SIDE_OLD, old.total),
                                        cost_on(comparison, SIDE_NEW, node->total));
    if (row >= comparison->rows.count) {
        frame->colour = COLOUR_SAME;
        frame->detail = text_copy(total);
        return old_id;
    }
    const struct change *change = comparison->rows.items[row].changes;
    AUTO_FREE char *own = change_text(builder, change_cost(change, SIDE_OLD), change_cost(change, SIDE_NEW));
    frame->colour = verdict_colour(change, cost_on(comparison, SIDE_OLD, old.self),
                                   cost_on(comparison, SIDE_NEW, node->self));
    frame->detail = text_format("here, with callees: %s; its own cost everywhere: %s (%s)", total, own,
                                statistics_verdict_name(change->verdict));
    return old_id;
}

static double part_of_whole(const struct builder *builder, uint64_t weight)
{
    return (double)weight / (double)builder->tree.nodes.items[0].total->weight;
}

static double least_part(const struct builder *builder)
{
    double least = LEAST_PART;
    for (;;) {
        size_t shown = 0;
        vector_each(node, &builder->tree.nodes)
            shown += part_of_whole(builder, node->total->weight) >= least;
        if (shown <= MOST_FRAMES || least > 0.25)
            return least;
        least *= 2;
    }
}

static void place_frames(struct flame *flame, struct builder *builder)
{
    const double least = least_part(builder);
    VECTOR(struct pending) stack = {0};
    vector_push(&stack, (struct pending){0});
    while (stack.count) {
        const struct pending at = stack.items[--stack.count];
        const struct call_node *node = &builder->tree.nodes.items[at.node];
        struct flame_frame frame = {.depth = node->depth,
                                    .inlined = node->inlined,
                                    .left = part_of_whole(builder, at.offset),
                                    .width = part_of_whole(builder, node->total->weight)};
        if (frame.width < least) {
            flame->least_part = frame.width > 0 ? least : flame->least_part;
            continue;
        }
        frame.name = at.node ? frame_label(builder->profile, node->function) : text_copy("all");
        uint32_t old = NO_ID;
        if (builder->comparison)
            old = describe_change(builder, &at, &frame);
        else
            describe(builder, node, &frame);
        vector_push(&flame->frames, frame);
        flame->depth = node->depth >= flame->depth ? node->depth + 1 : flame->depth;

        if (node->next_sibling != NO_ID)
            vector_push(&stack,
                        (struct pending){node->next_sibling, at.old_parent, at.offset + node->total->weight});
        if (node->first_child != NO_ID)
            vector_push(&stack, (struct pending){node->first_child, old, at.offset});
    }
    vector_free(&stack);
}

static void index_old_tree(struct builder *builder)
{
    call_tree_build(&builder->old_tree, builder->comparison->profiles[SIDE_OLD], CALLS_DOWN);
    for (uint32_t id = 1; id < builder->old_tree.nodes.count; id++) {
        const struct call_node *node = &builder->old_tree.nodes.items[id];
        const uint32_t row = row_of(builder->comparison, SIDE_OLD, node->function);
        id_map_put(&builder->old_children, id_pair(node->parent, row), id);
    }
}

static void summarize_comparison(struct flame *flame, const struct builder *builder)
{
    const struct change *total = builder->comparison->totals;
    AUTO_FREE char *change = change_text(builder, change_cost(total, SIDE_OLD), change_cost(total, SIDE_NEW));
    flame->summary = text_format("%s%s: %s (%s). Widths are the new recording's.",
                                 builder->profile->events.items[0].record.name,
                                 profile_is_sampled(builder->profile) ? ""
                                 : profile_is_exact(builder->profile) ? ", simulated"
                                                                      : ", estimated",
                                 change, statistics_verdict_name(total->verdict));
    vector_push(&flame->legend, (struct flame_swatch){"more", COLOUR_MORE});
    vector_push(&flame->legend, (struct flame_swatch){"less", COLOUR_LESS});
    vector_push(&flame->legend, (struct flame_swatch){"unsure", COLOUR_UNSURE});
    vector_push(&flame->legend, (struct flame_swatch){"same", COLOUR_SAME});
}

static void summarize(struct flame *flame, const struct builder *builder)
{
    const struct profile *profile = builder->profile;
    AUTO_FREE char *amount = amount_text(profile, &profile->events.items[0].total);
    flame->summary = text_format("%s.%s", amount,
                                 profile->has_stacks || profile_is_exact(profile)
                                     ? ""
                                     : " No call stacks were recorded: prec -g records them.");
    for (enum frame_kind kind = 0; kind < FRAME_KIND_COUNT; kind++)
        if (builder->has_kind[kind])
            vector_push(&flame->legend,
                        (struct flame_swatch){frame_kind_name(kind),
                                              colour_mix(kind_colours[kind][0], kind_colours[kind][1], 0.5)});
}

void flame_build(struct flame *flame, const struct profile *profile, const struct comparison *comparison)
{
    *flame = (struct flame){0};
    struct builder builder = {.profile = profile, .comparison = comparison};
    call_tree_build(&builder.tree, profile, CALLS_DOWN);
    if (comparison)
        index_old_tree(&builder);
    if (profile->events.items[0].total.weight)
        place_frames(flame, &builder);
    (comparison ? summarize_comparison : summarize)(flame, &builder);
    call_tree_free(&builder.tree);
    call_tree_free(&builder.old_tree);
    id_map_free(&builder.old_children);
}

void flame_free(struct flame *flame)
{
    vector_each(frame, &flame->frames) {
        free(frame->name);
        free(frame->detail);
    }
    vector_free(&flame->frames);
    vector_free(&flame->legend);
    free(flame->summary);
}
