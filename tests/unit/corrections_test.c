/* The corrections that samples from a PMU need, each on made-up numbers. */
#include "base/quantity.h"
#include "recorder/events/precision.h"
#include "recorder/host/perf_abi.h"
#include "recorder/perf/multiplexing.h"
#include "recorder/perf/periods.h"
#include "recorder/perf/skid.h"
#include "recorder/perf/tails.h"
#include "recorder/perf/twins.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

static void only_old_x86_and_powerpc_kernels_report_the_next_period(void **state)
{
    assert_true(periods_are_next("x86_64", "6.15.11-200.fc42.x86_64"));
    assert_true(periods_are_next("i686", "3.4.0"));
    assert_true(periods_are_next("ppc64le", "5.14.0"));
    assert_false(periods_are_next("x86_64", "6.16.0"));
    assert_false(periods_are_next("x86_64", "7.0"));
    assert_false(periods_are_next("aarch64", "6.1.0"));
    assert_false(periods_are_next("", ""));
}

static void each_counter_has_its_own_previous_period_and_memory_is_bounded(void **state)
{
    struct periods periods = {0};
    assert_int_equal(periods_weigh(&periods, 1, 1), 1);
    assert_int_equal(periods_weigh(&periods, 1, 40), 1);
    assert_int_equal(periods_weigh(&periods, 2, 7), 7);
    assert_int_equal(periods_weigh(&periods, 1, 900), 40);
    for (uint64_t counter = 3; counter < 300000; counter++) {
        periods_weigh(&periods, counter, 5);
        if (counter % 50000 == 0)
            assert_int_equal(periods_weigh(&periods, 1, 900 + counter),
                             counter == 50000 ? 900 : counter - 49100);
    }
    assert_in_range(periods.recent.count + periods.older.count, 1, 1 << 17);
    periods_free(&periods);
}

static void a_stray_sample_leaves_the_mode_that_was_not_counted(void **state)
{
    const uint64_t chain[] = {PERF_CONTEXT_KERNEL, 0xf00, PERF_CONTEXT_USER, 0x400, 0x500};
    const struct raw_sample in_kernel = {.ip = 0xf00, .in_kernel = true, .chain = chain, .chain_count = 5};
    struct raw_sample sample = in_kernel;
    skid_correct(&sample, true, true);
    assert_true(sample.in_kernel && sample.ip == 0xf00);
    skid_correct(&sample, true, false);
    assert_true(!sample.in_kernel && sample.ip == 0x400);
    skid_correct(&sample, false, true);
    assert_true(sample.ip == IP_SKIDDED);
    sample = in_kernel;
    sample.chain_count = 3;
    skid_correct(&sample, true, false);
    assert_true(!sample.in_kernel && sample.ip == IP_SKIDDED);
}

static void intel_events_are_precise_only_at_retirement(void **state)
{
    assert_true(
        precision_is_real_on_intel(PERF_TYPE_HARDWARE, UINT64_C(4) << 32 | PERF_COUNT_HW_BRANCH_MISSES));
    assert_true(precision_is_real_on_intel(PERF_TYPE_RAW, 0x20d1));        /* MEM_LOAD_RETIRED:L3_MISS */
    assert_true(precision_is_real_on_intel(PERF_TYPE_HW_CACHE, 0));        /* L1-dcache-loads */
    assert_false(precision_is_real_on_intel(PERF_TYPE_RAW, 0x412e));       /* LONGEST_LAT_CACHE:MISS */
    assert_false(precision_is_real_on_intel(PERF_TYPE_HW_CACHE, 1 << 16)); /* L1-dcache-load-misses */
    assert_false(precision_is_real_on_intel(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES));
}

static void the_scale_follows_a_change_in_the_competition(void **state)
{
    struct multiplexing multiplexing = MULTIPLEXING_START;
    for (int ms = 100; ms <= 1000; ms += 100)
        multiplexing_update(&multiplexing, (struct turns){ms * 1e6, ms * 1e6});
    assert_true(multiplexing.scale == 1);
    for (int ms = 100; ms <= 1000; ms += 100)
        multiplexing_update(&multiplexing, (struct turns){1e9 + ms * 1e6, 1e9 + ms * 0.25e6});
    assert_true(multiplexing.scale == 4 && turns_share(multiplexing.latest) == 0.625);
}

static void time_elsewhere_or_before_the_event_was_on_is_not_missing(void **state)
{
    const struct counter_times zero = {0};
    struct turns turns = {0};
    /* Sampling was delayed, and then the task spent half of its time on this CPU. */
    turns_add(&turns, &(struct counter_times){0, 0, 3 * NS_PER_S, 0},
              &(struct counter_times){2 * NS_PER_S, NS_PER_S, 5 * NS_PER_S, NS_PER_S});
    /* An attach opened these two a while apart: on a CPU where the task ran, and on one where it did not. */
    turns_add(&turns, &zero, &(struct counter_times){NS_PER_S, NS_PER_S, 2 * NS_PER_S, 2 * NS_PER_S});
    turns_add(&turns, &zero, &(struct counter_times){NS_PER_S, 0, NS_PER_S, 0});
    assert_true(turns.wanted_ns == 2e9 && turns_share(turns) == 1);
}

static void thinning_keeps_one_sample_a_period_and_favours_no_moment(void **state)
{
    struct twins twins = {.periods = {[PACE_USUAL] = 803, [PACE_DENSE] = 100}};
    unsigned kept = 0, by_moment[8] = {0};
    for (unsigned i = 0; i < 80300; i++) {
        const bool keeps = twins_keep(&twins, PACE_DENSE);
        kept += keeps;
        by_moment[i % 8] += keeps;
    }
    assert_in_range(kept, 9900, 10001);
    for (unsigned moment = 0; moment < 8; moment++)
        assert_in_range(by_moment[moment], 1100, 1400);
}

static void the_dense_twin_is_wanted_only_while_tasks_end_often(void **state)
{
    struct twins twins = {.periods = {[PACE_USUAL] = 1000, [PACE_DENSE] = 125}};
    for (int sample = 0; sample < 10000; sample++) {
        if (sample % 20 == 0)
            twins_note_exit(&twins);
        assert_true(twins_keep(&twins, PACE_USUAL));
        assert_int_equal(twins_best_pace(&twins, true), PACE_USUAL);
    }
    for (int exits = 0; exits < 1000; exits++)
        twins_note_exit(&twins);
    assert_int_equal(twins_best_pace(&twins, false), PACE_DENSE);
    for (int sample = 0; sample < 120; sample++)
        twins_keep(&twins, PACE_USUAL);
    assert_int_equal(twins_best_pace(&twins, false), PACE_USUAL);
}

/* The pace that costly samples settle at, if a task ends once in this many of the event's periods. */
static enum pace pace_among_exits(uint64_t periods_apart)
{
    struct twins twins = {.periods = {[PACE_USUAL] = 1000, [PACE_DENSE] = 125, [PACE_SPARSE] = 4000}};
    enum pace pace = twins_best_pace(&twins, true);
    for (uint64_t now = 0, next_exit = 0; now < 10000000; now += twins.periods[pace]) {
        for (; next_exit <= now; next_exit += 1000 * periods_apart)
            twins_note_exit(&twins);
        twins_keep(&twins, pace);
        const enum pace before = pace;
        pace = twins_best_pace(&twins, true);
        assert_true(now < 5000000 || pace == before);
    }
    assert_int_not_equal(twins_best_pace(&twins, false), PACE_SPARSE);
    return pace;
}

static void costly_samples_are_sparse_unless_that_would_miss_short_tasks(void **state)
{
    assert_int_equal(pace_among_exits(60), PACE_SPARSE);
    assert_int_equal(pace_among_exits(30), PACE_USUAL);
    assert_int_equal(pace_among_exits(5), PACE_DENSE);
}
/* NOLINTEND(misc-unused-parameters) */

static void a_lost_tail_goes_to_the_next_sample_of_its_process(void **state)
{
    (void)state;
    CLEANUP(tails_free) struct tails tails = {0};
    const struct task_id first = {.pid = 7, .tid = 7}, stranger = {.pid = 20, .tid = 20};
    for (uint32_t tid = 8; tid <= 12; tid++)
        assert_int_equal(tails_note_sample(&tails, (struct task_id){.pid = 7, .tid = tid}, 1000), 0);
    for (uint32_t tid = 8; tid <= 11; tid++)
        tails_note_exit(&tails, (struct task_id){.pid = 7, .tid = tid}, tid != 11);
    tails_note_exit(&tails, (struct task_id){.pid = 7, .tid = 13}, true); /* it never had a sample */
    assert_int_equal(tails_note_sample(&tails, stranger, 1000), 0);
    assert_int_equal(tails_note_sample(&tails, first, 1000), 1500);
    assert_int_equal(tails_note_sample(&tails, first, 1000), 0);

    tails_note_exit(&tails, (struct task_id){.pid = 7, .tid = 12}, true);
    tails_note_exit(&tails, first, true);
    assert_int_equal(tails_note_sample(&tails, first, 1000), 0); /* another process has the id */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_old_x86_and_powerpc_kernels_report_the_next_period),
        cmocka_unit_test(each_counter_has_its_own_previous_period_and_memory_is_bounded),
        cmocka_unit_test(a_stray_sample_leaves_the_mode_that_was_not_counted),
        cmocka_unit_test(intel_events_are_precise_only_at_retirement),
        cmocka_unit_test(the_scale_follows_a_change_in_the_competition),
        cmocka_unit_test(time_elsewhere_or_before_the_event_was_on_is_not_missing),
        cmocka_unit_test(thinning_keeps_one_sample_a_period_and_favours_no_moment),
        cmocka_unit_test(a_lost_tail_goes_to_the_next_sample_of_its_process),
        cmocka_unit_test(the_dense_twin_is_wanted_only_while_tasks_end_often),
        cmocka_unit_test(costly_samples_are_sparse_unless_that_would_miss_short_tasks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
