/* prec's side of --simulate=fast, on made-up bursts: weighting, the governor, stacks, totals and the helper's
 * replies. */
#include "base/quantity.h"
#include "recorder/bursts/delivery.h"
#include "recorder/bursts/totals.h"
#include "recorder/replay/wire.h"
#include "tests/unit/support/check.h"

#include <sys/socket.h>
#include <unistd.h>

#define MS NS_PER_MS

static const struct stopwatch_costs costs = {.lap_ns = 20000, .hit_ns = 10000};
static const struct cpu_times times = {.user_ns = 30 * MS, .system_ns = 60 * MS};

static struct replay_reply usual_reply(void)
{
    return (struct replay_reply){.windows = {{{.steps = 2000000,
                                               .instructions = 4000000,
                                               .of = {900000, 100000, 8000, 2000, 4000, 1000}},
                                              .hits_within = 1,
                                              .is_watched = true}},
                                 .window_count = 1};
}

static struct weighing weigh(const struct replay_reply *reply, uint64_t lap_ns, uint64_t faults)
{
    return weighting_weigh(reply, (struct lap[REPLAY_MOST_WINDOWS]){{lap_ns, faults}}, costs, times);
}

static void check_gaps(struct weighing weighing, enum burst_gap accesses, enum burst_gap first,
                       enum burst_gap last)
{
    const enum burst_gap expected[REPLAY_COUNTERS] = {accesses, accesses, first, first, last, last};
    assert_memory_equal(weighing.gaps, expected, sizeof expected);
}

static void check_all_gaps(struct weighing weighing, enum burst_gap gap)
{
    check_gaps(weighing, gap, gap, gap);
}

TEST(the_scale_is_user_time_over_the_lap_less_its_breakpoints)
{
    struct replay_reply reply = usual_reply();
    assert_float_equal(weigh(&reply, MS + 20000, 0).scale, 30, 0);
    check_all_gaps(weigh(&reply, MS + 20000, 0), BURST_GAP_NONE);
    reply.windows[0].hits_within = 11;
    assert_float_equal(weigh(&reply, MS / 2 + 120000, 0).scale, 60, 0);
}

static struct weighing weigh_three(uint64_t first_end_ns, uint64_t second_end_ns, uint64_t last_ns)
{
    struct replay_reply reply = usual_reply();
    reply.windows[1] = reply.windows[2] = reply.windows[0];
    reply.window_count = 3;
    const struct lap laps[] = {
        {MS / 2 + 20000, .end_ns = first_end_ns}, {MS + 20000, .end_ns = second_end_ns}, {last_ns}};
    return weighting_weigh(&reply, laps, costs, times);
}

TEST(the_window_that_counts_is_the_one_that_runs_2_ms_after_the_pause)
{
    assert_int_equal(weigh_three(2 * MS, 3 * MS, 0).window, 0);
    assert_float_equal(weigh_three(2 * MS, 3 * MS, 0).scale, 60, 0);
    assert_float_equal(weigh_three(MS, 2 * MS, 0).scale, 30, 0);
    assert_float_equal(weigh_three(MS / 2, MS, 2 * MS + 20000).scale, 15, 0);
    check_all_gaps(weigh_three(MS / 2, MS, 0), BURST_GAP_NOT_TIMED);
}

TEST(a_pulse_gives_the_speed_if_it_is_quicker_but_not_by_too_much)
{
    struct replay_reply reply = usual_reply();
    reply.pulse_steps = 40 * reply.windows[0].counts.steps;
    const uint64_t pulses_ms[] = {20, 10, 9, 50, 0}, scales[] = {60, 120, 30, 30, 30};
    for (size_t i = 0; i < COUNT_OF(scales); i++) {
        const struct lap laps[] = {{MS + 20000}, {0}, {pulses_ms[i] * MS}};
        assert_float_equal(weighting_weigh(&reply, laps, costs, times).scale, scales[i], 0);
    }
}

TEST(system_time_counts_as_far_as_faults_and_calls_explain_it)
{
    struct replay_reply reply = usual_reply();
    assert_float_equal(weigh(&reply, MS + 20000, 50).scale, 40, 1e-6);
    assert_float_equal(weigh(&reply, MS + 20000, 500).scale, 90, 0);
    reply.windows[0].counts.system_calls = 10;
    assert_float_equal(weigh(&reply, MS + 20000, 0).scale, 60, 1e-6);
}

TEST(a_lap_that_cannot_be_the_windows_gives_no_number)
{
    struct replay_reply reply = usual_reply();
    check_all_gaps(weigh(&reply, 0, 0), BURST_GAP_NOT_TIMED);
    check_all_gaps(weigh(&reply, 70000, 0), BURST_GAP_NOT_TIMED);
    reply.windows[0].hits_within = 60;
    check_all_gaps(weigh(&reply, MS, 0), BURST_GAP_NOT_TIMED);
    reply = usual_reply();
    reply.windows[0].counts.string_elements = 2000000;
    check_all_gaps(weigh(&reply, MS, 0), BURST_GAP_NOT_TIMED);
    reply.windows[0].is_watched = false;
    check_all_gaps(weigh(&reply, MS, 0), BURST_GAP_NONE);
}

TEST(a_burst_that_ended_early_says_why)
{
    check_all_gaps(weigh(&(struct replay_reply){.end = END_KERNEL}, 0, 0), BURST_GAP_TOO_SHORT);
    check_all_gaps(weigh(&(struct replay_reply){.end = END_UNSUPPORTED}, 0, 0), BURST_GAP_LOST);
    check_all_gaps(weigh(&(struct replay_reply){0}, 0, 0), BURST_GAP_LOST);
}

TEST(code_without_misses_needs_no_timing_for_them)
{
    const struct replay_reply reply = {.windows[0].counts = {.steps = 2000000, .of[REPLAY_READS] = 1000000},
                                       .window_count = 1};
    check_gaps(weigh(&reply, 0, 0), BURST_GAP_NOT_TIMED, BURST_GAP_NONE, BURST_GAP_FITS_CACHE);
}

TEST(last_level_misses_that_are_few_or_cold_give_no_number)
{
    struct replay_reply reply = usual_reply();
    reply.windows[0].counts.cold_misses = 2000;
    check_gaps(weigh(&reply, MS, 0), BURST_GAP_NONE, BURST_GAP_NONE, BURST_GAP_FITS_CACHE);
    check_all_gaps(weigh(&reply, MS, 30), BURST_GAP_NONE);
    reply = usual_reply();
    reply.windows[0].counts.of[REPLAY_L1_READ_MISSES] = 100000;
    check_gaps(weigh(&reply, MS, 0), BURST_GAP_NONE, BURST_GAP_NONE, BURST_GAP_FITS_CACHE);
}

/* Runs threads whose ticks come in the same order, all of which a pause holds up, and gives the slowdown. */
static double govern(uint64_t work_ns, size_t thread_count, uint64_t *bursts)
{
    struct governor governor = {.tick_ns = 4 * MS};
    uint64_t now_ns = 0, user_ns[4] = {0};
    for (uint64_t done_ns = 0; done_ns < work_ns; done_ns += governor.tick_ns) {
        now_ns += governor.tick_ns;
        for (size_t thread = 0; thread < thread_count; thread++) {
            user_ns[thread] += governor.tick_ns;
            if (governor_admits(&governor, now_ns, user_ns[thread])) {
                governor_note_pause(&governor, now_ns += 40 * MS, 40 * MS, user_ns[thread]);
                user_ns[thread] = 0;
                bursts[thread]++;
            }
        }
    }
    return (double)now_ns / (double)work_ns;
}

TEST(the_governor_bounds_the_slowdown_shares_the_bursts_and_thins_them_in_a_long_run)
{
    uint64_t bursts[4] = {0};
    assert_float_equal(govern(10 * NS_PER_S, 4, bursts), 1.95, 0.06);
    for (size_t thread = 1; thread < 4; thread++)
        assert_in_range(bursts[thread], bursts[0] * 3 / 4, bursts[0] * 4 / 3);
    assert_float_equal(govern(3600 * NS_PER_S, 1, bursts), 1.1, 0.05);
}

TEST(rests_vary_from_half_a_pause_to_one_and_a_half)
{
    struct governor governor = {.tick_ns = 4 * MS};
    uint64_t quarters[4] = {0};
    for (int burst = 0; burst < 400; burst++) {
        governor_note_pause(&governor, 0, 40 * MS, 0);
        assert_in_range(governor.rest_end_ns, 20 * MS, 60 * MS - 1);
        quarters[governor.rest_end_ns / (10 * MS) - 2]++;
    }
    for (size_t quarter = 0; quarter < 4; quarter++)
        assert_in_range(quarters[quarter], 70, 130);
}

static void check_stack(uint32_t call, const struct replay_call *calls, const uint64_t *expected,
                        enum stack_end end)
{
    static const struct unwind_frame at_stop[] = {{0x50}, {0x60, true}, {0x70, true}, {0x80, true}};
    static struct unwind_frame frames[STACK_MAX_FRAMES];
    const struct unwound_stack stack =
        delivery_join_stack(&(struct replay_sample){.ip = 0x10, .call = call}, calls,
                            &(struct unwound_stack){at_stop, 4, STACK_WHOLE}, frames);
    size_t i = 0;
    for (; expected[i]; i++) {
        assert_int_equal(frames[i].address, expected[i]);
        assert_int_equal(frames[i].is_return, i > 0);
    }
    assert_int_equal(stack.count, i);
    assert_int_equal(stack.end, end);
}

TEST(a_stack_joins_the_bursts_calls_to_what_is_left_of_the_stops)
{
    const struct replay_call calls[] = {{0x51, CALL_NONE_YET},
                                        {0x60, CALL_NONE_YET, 1},
                                        {0x61, 1},
                                        {0x70, CALL_NONE_YET, 1},
                                        {0x99, CALL_NONE_YET, 1}};
    check_stack(CALL_NONE_YET, calls, (const uint64_t[]){0x10, 0x60, 0x70, 0x80, 0}, STACK_WHOLE);
    check_stack(0, calls, (const uint64_t[]){0x10, 0x51, 0x60, 0x70, 0x80, 0}, STACK_WHOLE);
    check_stack(2, calls, (const uint64_t[]){0x10, 0x61, 0x70, 0x80, 0}, STACK_WHOLE);
    check_stack(3, calls, (const uint64_t[]){0x10, 0x80, 0}, STACK_WHOLE);
    check_stack(4, calls, (const uint64_t[]){0x10, 0}, STACK_CUT_INVALID);
    check_stack(CALL_UNKNOWN, calls, (const uint64_t[]){0x10, 0}, STACK_CUT_DEPTH);
}

TEST(totals_leave_out_what_is_withheld_and_say_so)
{
    struct burst_plan plan;
    expect_success(burst_plan_make(&plan, USE_SAMPLING, &(event_specs){0}, &(struct caches){0}));
    assert_int_equal(plan.selection.count, 4);
    static struct burst_totals totals;
    struct replay_reply reply = usual_reply();
    for (int burst = 0; burst < 4; burst++) {
        reply.windows[0].counts.cold_misses = burst < 2 ? 5000 : 0;
        const struct weighing weighing = weigh(&reply, MS + 20000, 0);
        burst_totals_add(&totals, &plan, &reply.windows[0].counts, &weighing, times.user_ns);
    }
    assert_string_equal(plan.selection.events[0]->name, "L1-dcache-misses");
    assert_float_equal(totals.events[0].known, 4 * 30 * 10000, 0);
    assert_true(event_total_has_number(&totals.events[0]));
    assert_null(event_total_gap_text(&totals.events[0]));
    assert_float_equal(totals.events[1].withheld, 2 * 30 * 5000, 0);
    assert_false(event_total_has_number(&totals.events[1]));
    AUTO_FREE char *text = event_total_gap_text(&totals.events[1]);
    assert_non_null(strstr(text, "for 50% of the CPU time, the data fits"));
}

TEST(only_plain_readable_memory_is_offered_to_the_helper)
{
    char maps[] = "1000-2000 r-xp 00000000 08:01 7 /bin/a\n"
                  "2000-3000 ---p 00000000 00:00 0 \n"
                  "3000-4000 rwxp 00000000 00:00 0 \n"
                  "4000-5000 rw-s 00000000 00:05 9 /dev/dri/card0\n"
                  "5000-6000 rw-s 00000000 00:0e 3 anon_inode:[io_uring]\n"
                  "6000-7000 rw-s 00000000 00:19 4 /dev/shm/queue\n"
                  "7000-8000 r--p 00000000 00:00 0 [vvar]\n"
                  "8000-9000 rw-p 00000000 00:00 0 [stack]";
    static struct snapshot snapshot;
    snapshot_parse_maps(&snapshot, maps);
    const struct replay_region expected[] = {{0x1000, 0x2000, REGION_EXECUTABLE | REGION_CONSTANT},
                                             {0x3000, 0x4000, REGION_EXECUTABLE},
                                             {0x6000, 0x7000, REGION_SHARED},
                                             {0x8000, 0x9000, 0}};
    assert_int_equal(snapshot.regions.count, COUNT_OF(expected));
    assert_memory_equal(snapshot.regions.items, expected, sizeof expected);
    const uint64_t version = snapshot.request.code_version;
    snapshot_parse_maps(&snapshot, (char[]){"1000-2000 r-xp 00000000 08:01 8 /bin/a"});
    assert_int_not_equal(snapshot.request.code_version, version);
    vector_free(&snapshot.regions);
}

static bool is_accepted(struct replay_reply reply, struct replay_sample sample, struct replay_call call)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    assert_true(wire_send(ends[0], &reply, sizeof reply, WIRE_NO_DESCRIPTOR) &&
                wire_send(ends[0], &sample, sizeof sample, WIRE_NO_DESCRIPTOR) &&
                wire_send(ends[0], &call, sizeof call, WIRE_NO_DESCRIPTOR));
    close(ends[0]);
    CLEANUP(replayed_free) struct replayed replayed;
    AUTO_CLOSE int ours = ends[1];
    return replayed_receive(&replayed, ours);
}

TEST(a_reply_that_does_not_hold_together_is_refused)
{
    const struct replay_reply reply = {.sample_count = 1, .call_count = 1};
    const struct replay_call call = {.caller = CALL_NONE_YET};
    assert_true(is_accepted(reply, (struct replay_sample){0}, call));
    assert_false(is_accepted(reply, (struct replay_sample){.call = 1}, call));
    assert_false(is_accepted(reply, (struct replay_sample){.counter = REPLAY_COUNTERS}, call));
    assert_false(is_accepted(reply, (struct replay_sample){0}, (struct replay_call){.caller = 0}));
    assert_false(is_accepted((struct replay_reply){.sample_count = 2, .call_count = 1},
                             (struct replay_sample){0}, call));
    assert_false(is_accepted((struct replay_reply){.window_count = REPLAY_MOST_WINDOWS + 1},
                             (struct replay_sample){0}, call));
    assert_false(
        is_accepted((struct replay_reply){.sample_count = UINT32_MAX}, (struct replay_sample){0}, call));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_scale_is_user_time_over_the_lap_less_its_breakpoints),
        cmocka_unit_test(the_window_that_counts_is_the_one_that_runs_2_ms_after_the_pause),
        cmocka_unit_test(a_pulse_gives_the_speed_if_it_is_quicker_but_not_by_too_much),
        cmocka_unit_test(system_time_counts_as_far_as_faults_and_calls_explain_it),
        cmocka_unit_test(a_lap_that_cannot_be_the_windows_gives_no_number),
        cmocka_unit_test(a_burst_that_ended_early_says_why),
        cmocka_unit_test(code_without_misses_needs_no_timing_for_them),
        cmocka_unit_test(last_level_misses_that_are_few_or_cold_give_no_number),
        cmocka_unit_test(the_governor_bounds_the_slowdown_shares_the_bursts_and_thins_them_in_a_long_run),
        cmocka_unit_test(rests_vary_from_half_a_pause_to_one_and_a_half),
        cmocka_unit_test(a_stack_joins_the_bursts_calls_to_what_is_left_of_the_stops),
        cmocka_unit_test(totals_leave_out_what_is_withheld_and_say_so),
        cmocka_unit_test(only_plain_readable_memory_is_offered_to_the_helper),
        cmocka_unit_test(a_reply_that_does_not_hold_together_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
