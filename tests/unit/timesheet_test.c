/* How a thread's life is divided into spans, on made-up switches and readings. Times are microseconds. */
#include "base/quantity.h"
#include "base/text.h"
#include "recorder/wall/switch_rings.h"
#include "recorder/wall/timesheet.h"
#include "tests/unit/support/check.h"

#include <inttypes.h>

#define PERIOD_US 1000

static const struct task_id task = {10, 11};

struct bench {
    struct timesheet sheet;
    char *log; /* for each span: its place, its frame's name, its start and its length */
    uint64_t total_ns;
};

static void log_span(void *context, const struct span *span)
{
    struct bench *bench = context;
    bench->total_ns += span->length_ns;
    text_append(&bench->log, "; ", "%c%s%s %" PRIu64 "+%" PRIu64,
                span->stack ? (int)span->stack->frames->address : '-',
                span->wait ? wait_frame_name(span->wait) : "",
                span->wait && span->wait->flags & WAIT_CONTINUES ? "..." : "", span->start_ns / NS_PER_US,
                span->length_ns / NS_PER_US);
}

static void bench_init(struct bench *bench, bool is_polled, enum sample_weighing weighing)
{
    *bench = (struct bench){.sheet = {log_span, bench, is_polled, weighing, PERIOD_US * NS_PER_US}};
    timesheet_set_counting(&bench->sheet, 0, true);
}

static void bench_free(struct bench *bench)
{
    timesheet_free(&bench->sheet);
    free(bench->log);
}

static void change(struct bench *bench, uint64_t time_us, enum change_kind kind)
{
    timesheet_change(&bench->sheet, &(struct change){time_us * NS_PER_US, task, kind, {0}});
}

/* A thread that is born at time 0, and runs at once. */
static void start(struct bench *bench, enum sample_weighing weighing)
{
    bench_init(bench, false, weighing);
    timesheet_fork(&bench->sheet, 0, task);
    change(bench, 0, CHANGE_RUNS);
}

static void totals(struct bench *bench, uint64_t time_us, uint64_t cpu_us, uint64_t delay_us, uint64_t turns)
{
    timesheet_change(&bench->sheet,
                     &(struct change){time_us * NS_PER_US, task, CHANGE_TOTALS,
                                      .totals = {cpu_us * NS_PER_US, delay_us * NS_PER_US, turns}});
}

static bool read_at(struct bench *bench, uint64_t began_us, char place)
{
    if (!timesheet_accepts_reading(&bench->sheet, task, began_us * NS_PER_US))
        return false;
    timesheet_describe_wait(&bench->sheet, task, &(struct wait_record){.state = STATE_LOCK, .object = "a"},
                            &(struct unwound_stack){&(struct unwind_frame){.address = place}, .count = 1});
    return true;
}

static void sample(struct bench *bench, uint64_t time_us, char place)
{
    timesheet_sample(
        &bench->sheet,
        &(struct raw_sample){.time_ns = time_us * NS_PER_US, task, .weight = PERIOD_US * NS_PER_US},
        &(struct unwound_stack){&(struct unwind_frame){.address = place}, .count = 1});
}

static void expect_log(struct bench *bench, const char *expected)
{
    assert_string_equal(bench->log ? bench->log : "", expected);
    memory_release(&bench->log);
}

static void finish(struct bench *bench, uint64_t time_us, const char *expected)
{
    timesheet_finish(&bench->sheet, time_us * NS_PER_US);
    expect_log(bench, expected);
    bench_free(bench);
}

TEST(a_wait_that_was_read_gets_its_whole_length_and_the_delay_after_waking_is_told_apart)
{
    struct bench bench;
    start(&bench, WEIGH_SINCE_LAST);
    change(&bench, 100, CHANGE_BLOCKS);
    assert_true(read_at(&bench, 900, 'A'));
    change(&bench, 20100, CHANGE_RUNS);
    totals(&bench, 20200, 200, 3000, 2);
    expect_log(&bench, "A[lock] 100+17000; A[waiting for CPU] 17100+3000");
    finish(&bench, 20300, "-[running, not sampled] 0+300");
}

TEST(waits_that_were_not_read_are_never_added_to_one_that_was)
{
    struct bench bench;
    start(&bench, WEIGH_SINCE_LAST);
    change(&bench, 0, CHANGE_BLOCKS);
    change(&bench, 100, CHANGE_RUNS);
    change(&bench, 100, CHANGE_BLOCKS);
    read_at(&bench, 200, 'A');
    change(&bench, 5100, CHANGE_RUNS);
    change(&bench, 5100, CHANGE_BLOCKS);
    change(&bench, 5300, CHANGE_RUNS);
    change(&bench, 5300, CHANGE_BLOCKS);
    change(&bench, 25300, CHANGE_RUNS);
    finish(&bench, 25300, "A[lock] 100+5000; -[short waits] 0+300; -[unread waits] 0+20000");
}

TEST(a_reading_is_dropped_if_the_thread_ran_meanwhile)
{
    struct bench bench;
    start(&bench, WEIGH_SINCE_LAST);
    change(&bench, 100, CHANGE_BLOCKS);
    change(&bench, 210, CHANGE_RUNS);
    assert_false(read_at(&bench, 200, 'A'));
    change(&bench, 220, CHANGE_BLOCKS);
    assert_false(read_at(&bench, 200, 'A'));
    assert_true(read_at(&bench, 230, 'B'));
    assert_false(read_at(&bench, 240, 'C'));
    bench_free(&bench);
}

TEST(a_wait_in_progress_is_written_at_each_flush)
{
    struct bench bench;
    bench_init(&bench, false, WEIGH_SINCE_LAST);
    timesheet_adopt(&bench.sheet, 0, task);
    read_at(&bench, 500, 'A');
    timesheet_flush(&bench.sheet, NS_PER_S);
    expect_log(&bench, "A[lock] 0+1000000");
    timesheet_flush(&bench.sheet, 2 * NS_PER_S);
    expect_log(&bench, "A[lock]... 1000000+1000000");
    finish(&bench, 2500000, "A[lock]... 2000000+500000");
}

TEST(a_hang_that_was_never_read_shows_too)
{
    struct bench bench;
    start(&bench, WEIGH_SINCE_LAST);
    change(&bench, 0, CHANGE_BLOCKS);
    timesheet_flush(&bench.sheet, NS_PER_S / 2);
    expect_log(&bench, "");
    timesheet_flush(&bench.sheet, 2 * NS_PER_S);
    expect_log(&bench, "-[unread waits] 0+2000000");
    bench_free(&bench);
}

TEST(a_sample_takes_the_running_and_preempted_time_since_the_last)
{
    struct bench bench;
    start(&bench, WEIGH_SINCE_LAST);
    change(&bench, 400, CHANGE_PREEMPTED);
    change(&bench, 4400, CHANGE_RUNS);
    sample(&bench, 5200, 'A');
    finish(&bench, 5200, "A[waiting for CPU] 0+4000; A 4000+1200");
}

TEST(kernel_time_that_may_not_be_sampled_is_not_given_to_user_code)
{
    struct bench bench;
    start(&bench, WEIGH_PERIOD);
    sample(&bench, 5000, 'A');
    finish(&bench, 5000, "A 4000+1000; -[running, not sampled] 0+4000");
}

TEST(paused_time_is_cut_out_of_a_wait)
{
    struct bench bench;
    start(&bench, WEIGH_SINCE_LAST);
    change(&bench, 0, CHANGE_BLOCKS);
    read_at(&bench, 500, 'A');
    timesheet_set_counting(&bench.sheet, NS_PER_MS, false);
    timesheet_set_counting(&bench.sheet, 7 * NS_PER_MS, true);
    finish(&bench, 9000, "A[lock] 0+1000; A[lock]... 7000+2000");
}

TEST(the_time_of_a_loss_goes_to_no_stack_and_the_thread_is_read_anew)
{
    struct bench bench;
    start(&bench, WEIGH_SINCE_LAST);
    change(&bench, 0, CHANGE_BLOCKS);
    read_at(&bench, 500, 'A');
    change(&bench, 2000, CHANGE_LOSS_BEGINS);
    change(&bench, 5000, CHANGE_LOSS_ENDS);
    assert_true(read_at(&bench, 5100, 'B'));
    finish(&bench, 9000, "A[lock] 0+2000; B[lock] 5000+4000; -[unread waits] 0+3000");
}

TEST(switches_after_an_exit_are_ignored_until_the_id_is_used_again)
{
    struct bench bench;
    start(&bench, WEIGH_SINCE_LAST);
    timesheet_exit(&bench.sheet, 100 * NS_PER_US, task);
    change(&bench, 150, CHANGE_BLOCKS);
    assert_false(read_at(&bench, 200, 'A'));
    timesheet_fork(&bench.sheet, 5 * NS_PER_MS, task);
    finish(&bench, 5020, "-[running, not sampled] 0+100; -[waiting for CPU] 5000+20");
}

TEST(an_exec_ends_the_other_threads)
{
    struct bench bench;
    start(&bench, WEIGH_SINCE_LAST);
    change(&bench, 0, CHANGE_BLOCKS);
    read_at(&bench, 500, 'A');
    timesheet_exec(&bench.sheet, 2 * NS_PER_MS, task.pid);
    finish(&bench, 2100, "A[lock] 0+2000; -[running, not sampled] 2000+100");
}

TEST(polled_time_between_two_waits_is_divided_by_the_schedulers_totals)
{
    struct bench bench;
    bench_init(&bench, true, WEIGH_AS_GIVEN);
    timesheet_adopt(&bench.sheet, 0, task);
    totals(&bench, 0, 7000, 9000, 5);
    read_at(&bench, 0, 'A');
    change(&bench, 10000, CHANGE_RUNS);
    totals(&bench, 10500, 7500, 9000, 6);
    change(&bench, 15000, CHANGE_BLOCKS);
    totals(&bench, 15500, 10000, 9400, 9);
    read_at(&bench, 15500, 'B');
    finish(&bench, 20000,
           "A[lock] 0+10000; B[lock] 15000+5000; -[running, not sampled] 0+3000; -[waiting for CPU] 0+400; "
           "-[short waits] 0+1600");
}

TEST(whatever_happens_the_spans_add_up_to_the_lifetime)
{
    for (uint64_t seed = 1; seed <= 200; seed++) {
        uint64_t random = seed, time_us = 0, delay_us = 0;
        struct bench bench;
        start(&bench, seed % 2 ? WEIGH_SINCE_LAST : WEIGH_PERIOD);
        for (int step = 0; step < 300; step++) {
            time_us += random_below(&random, random_below(&random, 10) ? 2000 : 700000);
            const uint64_t what = random_below(&random, 8);
            if (what <= CHANGE_BLOCKS)
                change(&bench, time_us, (enum change_kind)what);
            else if (what == 3)
                totals(&bench, time_us, 0, delay_us += random_below(&random, 3000), 0);
            else if (what == 4)
                read_at(&bench, time_us, 'A');
            else if (what == 5)
                sample(&bench, time_us, 'B');
            else if (what == 6)
                timesheet_flush(&bench.sheet, time_us * NS_PER_US);
            else
                change(&bench, time_us,
                       random_below(&random, 5) ? CHANGE_SEEN_RUNNABLE : CHANGE_LOSS_BEGINS + step % 2);
            memory_release(&bench.log);
        }
        timesheet_finish(&bench.sheet, time_us * NS_PER_US);
        assert_int_equal(bench.total_ns, time_us * NS_PER_US);
        bench_free(&bench);
    }
}

struct made_up_ring {
    struct perf_event_mmap_page control;
    uint64_t words[32];
};

static void add_switch(struct made_up_ring *ring, uint64_t time_ns, uint32_t tid, uint16_t misc)
{
    const struct {
        struct perf_event_header header;
        struct task_id task;
        uint64_t time_ns;
    } record = {{PERF_RECORD_SWITCH, misc, sizeof record}, {1, tid}, time_ns};
    for (size_t at = 0; at < sizeof record; at += 8, ring->control.data_head += 8)
        memcpy(&ring->words[ring->control.data_head / 8 % COUNT_OF(ring->words)], (const char *)&record + at,
               8);
}

static void log_switch(void *context, uint64_t time_ns, struct task_id switched, enum change_kind kind)
{
    text_append(&((struct bench *)context)->log, " ", "%" PRIu64 "%c%" PRIu32, time_ns, "rpb"[kind],
                switched.tid);
}

TEST(rings_are_merged_in_time_order_up_to_the_horizon_and_a_full_one_is_noticed)
{
    struct made_up_ring made_up[3] = {[1].control = {.data_head = 248, .data_tail = 248}};
    struct switch_rings rings = {0};
    for (struct made_up_ring *ring = made_up; ring < made_up + 3; ring++)
        vector_push(&rings.rings,
                    (struct ring){&ring->control, (void *)ring->words, .size = sizeof ring->words});
    add_switch(&made_up[0], 30, 7, 0);
    add_switch(&made_up[0], 60, 7, PERF_RECORD_MISC_SWITCH_OUT);
    add_switch(&made_up[1], 20, 7, PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
    add_switch(&made_up[1], 40, 8, 0);
    add_switch(&made_up[2], 10, 8, PERF_RECORD_MISC_SWITCH_OUT);
    struct bench bench = {0};
    assert_true(switch_rings_read(&rings, 50, log_switch, &bench));
    expect_log(&bench, "10b8 20p7 30r7 40r8");
    assert_true(switch_rings_read(&rings, 70, log_switch, &bench));
    expect_log(&bench, "60b7");
    for (uint64_t i = 0; i < 10; i++)
        add_switch(&made_up[2], 100 + i, 9, 0);
    assert_false(switch_rings_read(&rings, 102, log_switch, &bench));
    expect_log(&bench, "100r9 101r9");
    vector_free(&rings.rings);
    vector_free(&rings.heap);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_that_was_read_gets_its_whole_length_and_the_delay_after_waking_is_told_apart),
        cmocka_unit_test(waits_that_were_not_read_are_never_added_to_one_that_was),
        cmocka_unit_test(a_reading_is_dropped_if_the_thread_ran_meanwhile),
        cmocka_unit_test(a_wait_in_progress_is_written_at_each_flush),
        cmocka_unit_test(a_hang_that_was_never_read_shows_too),
        cmocka_unit_test(a_sample_takes_the_running_and_preempted_time_since_the_last),
        cmocka_unit_test(kernel_time_that_may_not_be_sampled_is_not_given_to_user_code),
        cmocka_unit_test(paused_time_is_cut_out_of_a_wait),
        cmocka_unit_test(the_time_of_a_loss_goes_to_no_stack_and_the_thread_is_read_anew),
        cmocka_unit_test(switches_after_an_exit_are_ignored_until_the_id_is_used_again),
        cmocka_unit_test(an_exec_ends_the_other_threads),
        cmocka_unit_test(polled_time_between_two_waits_is_divided_by_the_schedulers_totals),
        cmocka_unit_test(whatever_happens_the_spans_add_up_to_the_lifetime),
        cmocka_unit_test(rings_are_merged_in_time_order_up_to_the_horizon_and_a_full_one_is_noticed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
