/* The cache model, and what the replay helper makes of made-up logs: counts, samples, stacks and the window.
 */
#include "recorder/replay/cache_model.h"
#include "tests/unit/support/check.h"

#define BASE UINT64_C(0x100000)
#define LINE UINT64_C(64)

static const struct trace_site sites[] = {
    {.ip = 0x1000, .size = 8},
    {.ip = 0x2000, .size = 8, .is_write = true},
    {.ip = 0x3000, .size = 8, .flags = SITE_UNCOUNTABLE},
};

enum {
    READS,
    WRITES,
    READS_MASKED,
    OUTER_BRANCH,
    NEIGHBOUR_BRANCH
};

static const struct trace_block blocks[] = {
    [READS] = {&sites[0], 0x1000, 0x1008, READS, .site_count = 1, .instruction_count = 3},
    [WRITES] = {&sites[1], 0x2000, 0x2008, WRITES, .site_count = 1, .instruction_count = 3},
    [READS_MASKED] = {&sites[2], 0x3000, 0x3008, READS_MASKED, .site_count = 1, .instruction_count = 3},
    [OUTER_BRANCH] = {NULL, 0x4000, 0x4000, OUTER_BRANCH, .instruction_count = 1},
    [NEIGHBOUR_BRANCH] = {NULL, 0x3010, 0x3010, NEIGHBOUR_BRANCH, .instruction_count = 1},
};

static struct cache_model *model;
static struct replay_reply reply;
static struct replay_sample samples[REPLAY_MOST_SAMPLES];

static void begin(uint32_t pid)
{
    cache_model_begin(model, &(struct replay_request){.pid = pid, .seed = 1}, blocks);
}

/* The first level has 512 lines, and the last 4,096. */
static int set_up(void **state __attribute__((unused)))
{
    model =
        cache_model_new(&(struct replay_setup){.first_level = {64, 8, LINE}, .last_level = {256, 16, LINE}});
    begin(1);
    return 0;
}

static int tear_down(void **state __attribute__((unused)))
{
    cache_model_free(model);
    return 0;
}

static void sweep(uint64_t block, uint64_t lines)
{
    for (uint64_t line = 0; line < lines; line++)
        cache_model_add(model, (const uint64_t[]){block, BASE + line * LINE}, 2);
}

static struct replay_counts finish(void)
{
    cache_model_finish(model, &reply, samples);
    return model->progress[model->piece_count - 1];
}

TEST(a_set_evicts_its_least_recently_used_line)
{
    CLEANUP(cache_free) struct cache cache;
    cache_init(&cache, (struct replay_cache){2, 2, LINE});
    static const struct {
        uint64_t line;
        enum cache_result result;
    } steps[] = {{2, CACHE_COLD_MISS}, {4, CACHE_COLD_MISS}, {3, CACHE_COLD_MISS},
                 {2, CACHE_HIT},       {6, CACHE_MISS},      {2, CACHE_HIT},
                 {4, CACHE_MISS},      {6, CACHE_MISS},      {3, CACHE_HIT}};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        assert_int_equal(cache_access(&cache, steps[i].line * LINE + 5, 1), steps[i].result);
    cache_empty(&cache);
    assert_int_equal(cache_access(&cache, 3 * LINE, 1), CACHE_COLD_MISS);
}

TEST(an_access_across_lines_brings_in_all_of_them)
{
    CLEANUP(cache_free) struct cache cache;
    cache_init(&cache, (struct replay_cache){8, 1, LINE});
    assert_int_equal(cache_access(&cache, 2 * LINE - 8, 8), CACHE_COLD_MISS);
    assert_int_equal(cache_access(&cache, 2 * LINE - 7, 8), CACHE_COLD_MISS);
    assert_int_equal(cache_access(&cache, 2 * LINE, 3 * LINE), CACHE_COLD_MISS);
    assert_int_equal(cache_access(&cache, LINE, 4 * LINE), CACHE_HIT);
}

TEST(only_what_misses_the_first_level_reaches_the_last)
{
    sweep(READS, 512);
    sweep(READS, 512);
    sweep(WRITES, 1024);
    sweep(READS, 1024);
    const struct replay_counts counts = finish();
    const uint64_t expected[REPLAY_COUNTERS] = {2048, 1024, 512 + 1024, 512, 512, 512};
    assert_memory_equal(counts.of, expected, sizeof expected);
    assert_int_equal(counts.cold_misses, 1024);
    assert_int_equal(counts.instructions, 3 * 3072);
}

TEST(the_last_level_outlasts_a_burst_and_tells_processes_apart)
{
    sweep(READS, 100);
    begin(1);
    sweep(READS, 100);
    struct replay_counts counts = finish();
    assert_int_equal(counts.of[REPLAY_L1_READ_MISSES], 100);
    assert_int_equal(counts.of[REPLAY_LL_READ_MISSES], 0);
    begin(2);
    sweep(READS, 100);
    counts = finish();
    assert_int_equal(counts.of[REPLAY_LL_READ_MISSES], 100);
}

TEST(a_short_burst_has_no_window)
{
    sweep(READS, 1000);
    finish();
    assert_int_equal(reply.window_count, 0);
    assert_int_equal(reply.sample_count, 0);
}

TEST(windows_run_between_first_accesses_and_each_has_its_own_samples)
{
    sweep(READS, 250000);
    finish();
    assert_int_equal(reply.window_count, 3);
    const struct replay_marker *markers = reply.markers;
    const uint64_t lines[] = {15000, 50000, 125000, 250000};
    for (size_t i = 0; i < 4; i++) {
        assert_true(markers[i].hits == 1 && !markers[i].is_code);
        assert_in_range((markers[i].address - BASE) / LINE, lines[i] - MODEL_PIECE_STEPS,
                        lines[i] + MODEL_PIECE_STEPS);
    }
    for (size_t i = 0; i < 3; i++) {
        const struct replay_counts *counts = &reply.windows[i].counts;
        assert_int_equal(counts->of[REPLAY_READS], (markers[i + 1].address - markers[i].address) / LINE);
        assert_int_equal(counts->of[REPLAY_LL_READ_MISSES], counts->of[REPLAY_READS]);
        assert_int_equal(counts->cold_misses, 0);
        assert_true(reply.windows[i].is_watched);
    }
    assert_in_range(reply.sample_count, 1000, REPLAY_MOST_SAMPLES);
    for (const struct replay_sample *sample = samples; sample < samples + reply.sample_count; sample++)
        assert_in_range(sample->address, markers[sample->window].address + 1,
                        markers[sample->window + 1].address);
}

/* Each access is 2 steps, and 42 of effort where its line is new. So the two parts take the same effort. */
TEST(a_window_has_fewer_steps_where_they_are_slow)
{
    sweep(READS, 100000);
    for (uint64_t access = 0; access < 2000000; access++)
        cache_model_add(model, (const uint64_t[]){READS, BASE + (100000 + access / 400) * LINE}, 2);
    finish();
    assert_in_range(reply.windows[1].counts.steps, 110000, 130000);
    assert_in_range(reply.windows[2].counts.steps, 3980000, 4010000);
}

TEST(samples_do_not_fall_in_step_with_a_loop)
{
    for (uint64_t line = 0; line < 200000; line++)
        cache_model_add(model, (const uint64_t[]){line % 4 ? READS : READS_MASKED, BASE + line * LINE}, 2);
    finish();
    size_t masked = 0;
    for (size_t i = 0; i < reply.sample_count; i++)
        masked += samples[i].ip == sites[READS_MASKED].ip;
    assert_in_range(100 * masked / reply.sample_count, 21, 28);
}

TEST(a_repeated_sweep_is_marked_by_counting_accesses_to_one_byte)
{
    for (int turn = 0; turn < 20; turn++)
        sweep(READS, 50000);
    finish();
    assert_int_equal(reply.window_count, 1);
    assert_int_equal(reply.markers[0].address, reply.markers[1].address);
    assert_int_equal(reply.markers[1].hits, 20);
    assert_int_equal(reply.windows[0].hits_within, 20 - reply.markers[0].hits);
    assert_int_equal(reply.windows[0].counts.of[REPLAY_READS], 50000 * reply.windows[0].hits_within);
}

TEST(code_that_repeats_gets_a_longer_warming_and_a_longer_burst)
{
    for (uint64_t turn = 0; turn < 200; turn++)
        sweep(READS, 50000 + turn);
    assert_in_range(finish().steps, 10000000, 10010000);
    assert_in_range(reply.windows[0].counts.steps, 3300000, 3500000);
    assert_int_equal(reply.markers[1].hits, 1);
}

static void sweep_again_and_again(uint64_t lines, uint64_t growth)
{
    begin(1);
    for (uint64_t turn = 0; turn < 60; turn++)
        sweep(READS, lines + turn * growth);
    finish();
}

TEST(a_steady_sweep_of_large_data_has_a_pulse)
{
    sweep_again_and_again(125000, 0);
    assert_int_equal(reply.markers[2].address, BASE + 4095 * LINE);
    assert_int_equal(reply.markers[3].address, reply.markers[2].address);
    assert_int_equal(reply.markers[2].hits, 4 * 7000000 / 250000);
    assert_int_equal(reply.markers[3].hits, 2 * reply.markers[2].hits);
    assert_int_equal(reply.pulse_steps, 4 * 7000000);
    sweep_again_and_again(125000, 100);
    assert_int_equal(reply.pulse_steps, 0);
    sweep_again_and_again(90000, 0);
    assert_int_equal(reply.pulse_steps, 0);
}

static void sweep_masked_between(uint64_t branch)
{
    begin(1);
    for (int turn = 0; turn < 20; turn++) {
        sweep(READS_MASKED, 50000);
        cache_model_add(model, &branch, 1);
    }
    finish();
}

TEST(a_marker_on_code_is_never_in_a_hot_line)
{
    sweep_masked_between(OUTER_BRANCH);
    assert_true(reply.markers[1].is_code && reply.markers[1].address == 0x4000 &&
                reply.markers[1].hits == 20);
    assert_int_equal(reply.windows[0].counts.of[REPLAY_READS], 50000 * (20 - reply.markers[0].hits));
    sweep_masked_between(NEIGHBOUR_BRANCH);
    assert_int_equal(reply.markers[1].hits, 0);
    assert_in_range(reply.windows[0].counts.steps, 990000, 1010000);
}

TEST(a_window_with_strings_ends_at_code)
{
    struct window_end ends[] = {{{0x10, 1}, {.steps = 500000}},
                                {{0x20, 3, .is_code = true}, {.steps = 900000}},
                                {{0x30, 1}, {.steps = 1000000}}};
    burst_window_choose(ends, COUNT_OF(ends), &ends[2].counts, 1, &reply);
    assert_int_equal(reply.markers[1].address, 0x30);
    ends[2].counts.string_elements = 1000000;
    assert_int_equal(burst_window_choose(ends, COUNT_OF(ends), &ends[2].counts, 1, &reply), 500000);
    assert_int_equal(reply.markers[1].address, 0x20);
    assert_int_equal(reply.windows[0].counts.steps, 400000);
    assert_false(reply.windows[0].is_watched);
}

TEST(a_window_bears_the_hits_of_every_later_marker)
{
    const struct window_end ends[] = {{{0x10, 1}, {.steps = 2000000}},
                                      {{0x20, 1, .is_code = true}, {.steps = 5000000}},
                                      {{0x30, 11}, {.steps = 10000000}}};
    burst_window_choose(ends, COUNT_OF(ends), &ends[2].counts, 1, &reply);
    assert_int_equal(reply.window_count, 2);
    assert_int_equal(reply.windows[0].hits_within, 1 + 3);
    assert_int_equal(reply.windows[1].hits_within, 6);
    assert_true(reply.windows[0].is_watched);
}

static void check_call(uint32_t index, uint64_t return_address, uint32_t caller, uint32_t returns)
{
    assert_memory_equal(&model->stack.calls[index], (&(struct replay_call){return_address, caller, returns}),
                        sizeof(struct replay_call));
}

TEST(calls_are_followed_through_returns_and_longjmp)
{
    struct call_stack *stack = &model->stack;
    assert_int_equal(call_stack_current(stack), CALL_NONE_YET);
    call_stack_call(stack, 900, 0xa);
    call_stack_call(stack, 800, 0xb);
    assert_int_equal(call_stack_current(stack), 1);
    check_call(0, 0xa, CALL_NONE_YET, 0);
    check_call(1, 0xb, 0, 0);
    call_stack_return(stack, 800, 0xb);
    assert_int_equal(call_stack_current(stack), 0);
    call_stack_call(stack, 800, 0xb);
    assert_int_equal(call_stack_current(stack), 1);
    /* Both frames have been skipped. */
    call_stack_call(stack, 900, 0xc);
    check_call(call_stack_current(stack), 0xc, CALL_NONE_YET, 0);
    call_stack_return(stack, 1000, 0xd);
    call_stack_return(stack, 1100, 0xe);
    check_call(call_stack_current(stack), 0xe, CALL_NONE_YET, 2);
}

TEST(a_stack_that_is_too_deep_is_unknown_until_it_has_room)
{
    struct call_stack *stack = &model->stack;
    uint64_t slot = BASE;
    for (int depth = 0; depth <= CALL_STACK_MOST_FRAMES; depth++)
        call_stack_call(stack, slot -= 8, 0xa);
    assert_int_equal(call_stack_current(stack), CALL_UNKNOWN);
    call_stack_return(stack, slot, 0xa);
    assert_int_equal(call_stack_current(stack), CALL_STACK_MOST_FRAMES - 1);
}

#define WITH_MODEL(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_MODEL(a_set_evicts_its_least_recently_used_line),
        WITH_MODEL(an_access_across_lines_brings_in_all_of_them),
        WITH_MODEL(only_what_misses_the_first_level_reaches_the_last),
        WITH_MODEL(the_last_level_outlasts_a_burst_and_tells_processes_apart),
        WITH_MODEL(a_short_burst_has_no_window),
        WITH_MODEL(windows_run_between_first_accesses_and_each_has_its_own_samples),
        WITH_MODEL(a_window_has_fewer_steps_where_they_are_slow),
        WITH_MODEL(samples_do_not_fall_in_step_with_a_loop),
        WITH_MODEL(a_repeated_sweep_is_marked_by_counting_accesses_to_one_byte),
        WITH_MODEL(code_that_repeats_gets_a_longer_warming_and_a_longer_burst),
        WITH_MODEL(a_marker_on_code_is_never_in_a_hot_line),
        WITH_MODEL(a_steady_sweep_of_large_data_has_a_pulse),
        WITH_MODEL(a_window_with_strings_ends_at_code),
        WITH_MODEL(a_window_bears_the_hits_of_every_later_marker),
        WITH_MODEL(calls_are_followed_through_returns_and_longjmp),
        WITH_MODEL(a_stack_that_is_too_deep_is_unknown_until_it_has_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
