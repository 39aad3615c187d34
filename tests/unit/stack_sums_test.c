/* On random stacks, the quick sums and the folded trees agree with counting each stack frame by frame. */
#include "base/text.h"
#include "profile/load/load.h"
#include "profile/sums/amounts.h"
#include "profile/sums/call_tree.h"
#include "profile/sums/tally.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/script.h"

enum {
    EVENTS = 2,
    STACKS = 400
};

struct loaded {
    struct scratch file;
    struct profile_request request;
    struct profile *profile;
};

/* Few functions and deep stacks give much recursion. Two applications share one library, and so its stacks.
 * Each run defines its stacks anew.
 */
static int load_random_stacks(void **state)
{
    unsigned short seed[3] = {1, 6, 2};
    AUTO_FREE char *script = text_copy("mode system\nevent a\nevent b\nstacks");
    for (int i = 0; i < STACKS; i++) {
        if (i && i % (STACKS / 4) == 0)
            text_append(&script, "\n", "run");
        const long application = nrand48(seed) % 2, event = nrand48(seed) % EVENTS,
                   count = 1 + nrand48(seed) % 5;
        text_append(&script, "\n", "thread %ld %ld t app%ld\nuse %ld\nend %d\nsample %ld lib`f0",
                    application + 1, application + 1, application, event, i % 7 ? 0 : 2, count);
        for (long depth = nrand48(seed) % 12; depth > 0; depth--) {
            const long function = nrand48(seed) % (i % 3 ? 3 : 9);
            text_append(&script, ";", "f%ld+%ld", function, nrand48(seed) % 2);
        }
    }
    struct loaded *loaded = *state = memory_new(1, sizeof *loaded);
    loaded->file = scratch_new(NULL, 0);
    expect_success(script_record(loaded->file.path, script));
    loaded->request = (struct profile_request){.keep = KEEP_STACKS, .naming = NAME_FUNCTIONS};
    vector_push(&loaded->request.operands, loaded->file.path);
    expect_success(profile_load(&loaded->request, &loaded->profile));
    return 0;
}

static int unload(void **state)
{
    struct loaded *loaded = *state;
    profile_free(loaded->profile);
    profile_request_free(&loaded->request);
    scratch_close(&loaded->file);
    free(loaded);
    return 0;
}

static void a_stack_is_one_node_in_all_runs(void **state)
{
    const struct profile *profile = ((struct loaded *)*state)->profile;
    assert_int_equal(profile->runs.count, 4);
    CLEANUP(interner_free) struct interner nodes = {0};
    CLEANUP(interner_free) struct interner cells = {0};
    vector_each(node, &profile->nodes)
        interner_add(&nodes, (uint32_t[]){node->location, node->parent, node->end}, 3 * sizeof(uint32_t));
    vector_each(cell, &profile->cells)
        interner_add(&cells, (uint32_t[]){cell->context, cell->node}, 2 * sizeof(uint32_t));
    assert_int_equal(nodes.entries.count, profile->nodes.count);
    assert_int_equal(cells.entries.count, profile->cells.count);
}

static bool stack_holds(const struct profile *profile, const struct cell *cell, uint32_t function)
{
    CLEANUP(id_vector_free) id_vector stack = {0};
    profile_stack(profile, cell->node, &stack);
    vector_each(position, &stack)
        if (profile->positions.items[*position].function == function)
            return true;
    return false;
}

static uint64_t by_application_and_function(const struct profile *profile, const struct cell *cell,
                                            const struct location *location, const struct position *position,
                                            void *context)
{
    (void)location, (void)context;
    return id_pair(cell_context(profile, cell)->application, position->function);
}

static void totals_count_each_sample_once(void **state)
{
    const struct profile *profile = ((struct loaded *)*state)->profile;
    CLEANUP(tally_free) struct tally tally;
    tally_stacks(&tally, profile, by_application_and_function, NULL);
    assert_int_equal(tally.rows.count, 2 * 9);
    vector_each(row, &tally.rows) {
        uint64_t self[EVENTS] = {0}, total[EVENTS] = {0};
        vector_each(cell, &profile->cells) {
            const struct context *context = cell_context(profile, cell);
            if (context->application != row->key >> 32)
                continue;
            self[context->event] +=
                cell_position(profile, cell)->function == (uint32_t)row->key ? cell->amount.samples : 0;
            total[context->event] +=
                stack_holds(profile, cell, (uint32_t)row->key) ? cell->amount.samples : 0;
        }
        for (size_t event = 0; event < EVENTS; event++) {
            assert_int_equal(row->self[event].samples, self[event]);
            assert_int_equal(row->total[event].samples, total[event]);
        }
    }
}

static bool path_holds(const struct call_tree *tree, uint32_t node, uint32_t function)
{
    while (node && tree->nodes.items[node].function != function)
        node = tree->nodes.items[node].parent;
    return node;
}

static void folding_takes_no_function_off_a_stack(void **state)
{
    const struct profile *profile = ((struct loaded *)*state)->profile;
    CLEANUP(call_tree_free) struct call_tree whole;
    CLEANUP(call_tree_free) struct call_tree folded;
    call_tree_build(&whole, profile, CALLS_DOWN);
    call_tree_build_folded(&folded, profile, CALLS_DOWN);
    assert_true(folded.nodes.count < whole.nodes.count);
    for (size_t id = 0; id < profile->cells.count; id++) {
        const struct cell *cell = &profile->cells.items[id];
        const uint32_t end = folded.cell_nodes.items[id];
        assert_int_equal(folded.nodes.items[end].function, cell_position(profile, cell)->function);
        for (uint32_t function = 0; function < profile->functions.count; function++)
            assert_int_equal(path_holds(&folded, end, function), stack_holds(profile, cell, function));
    }
}

/* The nodes that reach the share for some event, in reading order. */
static char *describe_hot(const struct profile *profile, const struct call_tree *tree, double percent)
{
    char *text = NULL;
    for (uint32_t id = 0; id != NO_ID;) {
        const struct call_node *node = &tree->nodes.items[id];
        const bool is_hot = amounts_reach(profile, node->total, percent);
        if (is_hot)
            text_append(&text, "\n", "%u %s %d %d", node->depth, call_node_name(profile, node),
                        (int)node->total[0].samples, (int)node->total[1].samples);
        id = call_tree_next(tree, id, is_hot);
    }
    return text;
}

static void a_hot_tree_is_the_hot_part_of_the_whole(void **state)
{
    const struct profile *profile = ((struct loaded *)*state)->profile;
    for (unsigned kind = 0; kind < 4; kind++) {
        const enum call_direction direction = kind & 1 ? CALLS_UP : CALLS_DOWN;
        const bool folds = kind & 2;
        CLEANUP(call_tree_free) struct call_tree whole;
        CLEANUP(call_tree_free) struct call_tree hot;
        (folds ? call_tree_build_folded : call_tree_build)(&whole, profile, direction);
        call_tree_build_hot(&hot, profile, direction, folds, 2);
        assert_true(hot.nodes.count < whole.nodes.count);
        AUTO_FREE char *expected = describe_hot(profile, &whole, 2), *actual = describe_hot(profile, &hot, 2);
        assert_non_null(strstr(expected, "\n3 f"));
        assert_string_equal(actual, expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stack_is_one_node_in_all_runs),
        cmocka_unit_test(totals_count_each_sample_once),
        cmocka_unit_test(folding_takes_no_function_off_a_stack),
        cmocka_unit_test(a_hot_tree_is_the_hot_part_of_the_whole),
    };
    return cmocka_run_group_tests(tests, load_random_stacks, unload);
}
