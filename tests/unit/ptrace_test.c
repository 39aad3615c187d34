/* The evidence on which ptrace-clock decides that a thread may be stopped. */
#include "base/quantity.h"
#include "recorder/ptrace/standstill.h"
#include "recorder/ptrace/system_call.h"
#include "recorder/ptrace/tick.h"
#include "recorder/target/scheduler.h"
#include "tests/unit/support/check.h"

#include <errno.h>
#include <sys/syscall.h>

#define RULE "-------------------------------------------------------------------\n"

static uint64_t switch_ns(const char *text)
{
    struct scratch file = scratch_new(text, strlen(text));
    const uint64_t time_ns = standstill_read_switch_ns(file.fd);
    scratch_close(&file);
    return time_ns;
}

TEST(the_time_of_a_switch_is_read_whatever_the_thread_is_called)
{
    assert_int_equal(switch_ns("cat (7, #threads: 1)\n" RULE "se.exec_start      :     1446332.003615\n"),
                     1446332003615);
    assert_int_equal(switch_ns("\nse.exec_start  (7, #threads: 1)\n" RULE "se.exec_start : 5.000001\n"),
                     5000001);
    assert_int_equal(switch_ns("cat (7, #threads: 1)\n" RULE "se.exec_start : 5"), 0);
    assert_int_equal(standstill_read_switch_ns(-1), 0);
}

TEST(a_wake_up_is_dated_only_after_exactly_one_turn)
{
    const struct run_times before = {.waiting_ns = 500, .turns = 9};
    assert_int_equal(standstill_wake_ns(before, (struct run_times){.waiting_ns = 530, .turns = 10}, 9000),
                     8970);
    assert_int_equal(standstill_wake_ns(before, (struct run_times){.waiting_ns = 530, .turns = 11}, 9000), 0);
    assert_int_equal(standstill_wake_ns(before, before, 9000), 0);
    assert_int_equal(standstill_wake_ns(before, (struct run_times){.waiting_ns = 530, .turns = 10}, 0), 0);
}

static const struct standstill_look *next_look;

static struct standstill_look give_look(int schedstat_fd)
{
    (void)schedstat_fd;
    return *next_look++;
}

/* Confirms twice, as a stop does, and checks that the second time took just the looks that are left. */
static bool confirms(const struct standstill_look *looks, size_t count)
{
    struct standstill_watch watch = {.look = give_look, .turns = 7};
    next_look = looks;
    assert_true(standstill_confirm(&watch));
    const bool is_confirmed = standstill_confirm(&watch);
    assert_int_equal(next_look - looks, count);
    return is_confirmed;
}

TEST(a_look_that_may_have_been_preempted_is_made_again)
{
    assert_true(confirms((struct standstill_look[]){{7, 3000}, {7, 6000}}, 2));
    assert_false(confirms((struct standstill_look[]){{7, 3000}, {8, 3000}}, 2));
    assert_true(confirms((struct standstill_look[]){{7, 3000}, {7, 6001}, {7, 2000}}, 3));
    assert_false(confirms((struct standstill_look[]){{7, 3000}, {7, 4000000}, {8, 3000}}, 3));
    /* A machine that has become slower is no reason to give up, since that leaves the thread attached. */
    assert_true(confirms((struct standstill_look[]){{7, 3000}, {7, 9000}, {7, 9000}}, 3));
}

static void repeat_gap(struct standstill *standstill, uint64_t gap_ns)
{
    for (int i = 0; i < STANDSTILL_GAPS; i++)
        assert_true(standstill_accepts(standstill, gap_ns));
}

TEST(where_gaps_are_zero_no_other_is_believed)
{
    struct standstill standstill = {0};
    repeat_gap(&standstill, 0);
    assert_false(standstill_accepts(&standstill, 900));
    assert_true(standstill_accepts(&standstill, 0));
}

TEST(elsewhere_a_gap_must_be_near_the_shortest_and_below_any_refuted_one)
{
    struct standstill standstill = {0};
    assert_false(standstill_accepts(&standstill, 11000));
    repeat_gap(&standstill, 2000);
    assert_true(standstill_accepts(&standstill, 6000));
    assert_false(standstill_accepts(&standstill, 6001));
    standstill_refute(&standstill, 5000);
    standstill_refute(&standstill, 5500);
    assert_false(standstill_accepts(&standstill, 5000));
    assert_true(standstill_accepts(&standstill, 4999));
}

TEST(a_slow_processor_is_allowed_longer_gaps)
{
    struct standstill standstill = {0};
    for (int i = 0; i < 8; i++) {
        assert_false(standstill_accepts(&standstill, 25000));
        standstill_note_reading(&standstill, 100000);
    }
    assert_true(standstill_accepts(&standstill, 25000));
    standstill_note_reading(&standstill, 4000);
    assert_false(standstill_accepts(&standstill, 25000));
}

TEST(only_a_charge_of_user_time_alone_is_proof)
{
    const struct tick_charges before = {8, 4};
    assert_true(tick_charged_only_user(before, (struct tick_charges){12, 4}));
    assert_false(tick_charged_only_user(before, before));
    assert_false(tick_charged_only_user(before, (struct tick_charges){12, 8}));
    assert_false(tick_charged_only_user(before, (struct tick_charges){0, 0}));
}

TEST(the_next_tick_is_strictly_later)
{
    const struct tick tick = {.period_ns = 4000, .phase_ns = 300};
    assert_int_equal(tick_after(&tick, 0), 300);
    assert_int_equal(tick_after(&tick, 8299), 8300);
    assert_int_equal(tick_after(&tick, 8300), 12300);
}

/* It is skipped where the CPU has no ticks, as with nohz_full. */
TEST(a_wrong_phase_is_not_accepted)
{
    struct tick tick = {.period_ns = scheduler_tick_ns()};
    while (!tick.is_found && tick.attempts < 100)
        tick_find(&tick);
    if (!tick.is_found)
        skip();
    const uint64_t wrong_ns = (tick.phase_ns + tick.period_ns / 2) % tick.period_ns;
    int acceptances = 0;
    for (int i = 0; i < 10; i++) {
        struct tick wrong = {.period_ns = tick.period_ns, .phase_ns = wrong_ns};
        tick_find(&wrong);
        acceptances += wrong.is_found;
    }
    /* A virtual CPU that is held up for half a period gets both interrupts as one. */
    assert_in_range(acceptances, 0, 4);
}

static bool may_be_cut(int presence, long number, long result)
{
    return system_call_may_be_cut(&(struct system_call){presence, number, result, {3, 0x1000, 100}});
}

TEST(a_call_is_named_only_if_it_may_have_ended_early)
{
    assert_true(may_be_cut(CALL_CERTAIN, SYS_write, 99));
    assert_true(may_be_cut(CALL_CERTAIN, SYS_writev, 100));
    assert_true(may_be_cut(CALL_CERTAIN, SYS_epoll_pwait, -EINTR));
    assert_true(may_be_cut(CALL_POSSIBLE, SYS_write, 99));
    assert_false(may_be_cut(CALL_POSSIBLE, SYS_read, 99));
    assert_false(may_be_cut(CALL_CERTAIN, SYS_write, 100));
    assert_false(may_be_cut(CALL_CERTAIN, SYS_read, -EAGAIN));
    assert_false(may_be_cut(CALL_CERTAIN, SYS_getppid, 1));
    assert_false(may_be_cut(CALL_NONE, SYS_write, 99));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_time_of_a_switch_is_read_whatever_the_thread_is_called),
        cmocka_unit_test(a_wake_up_is_dated_only_after_exactly_one_turn),
        cmocka_unit_test(a_look_that_may_have_been_preempted_is_made_again),
        cmocka_unit_test(where_gaps_are_zero_no_other_is_believed),
        cmocka_unit_test(elsewhere_a_gap_must_be_near_the_shortest_and_below_any_refuted_one),
        cmocka_unit_test(a_slow_processor_is_allowed_longer_gaps),
        cmocka_unit_test(only_a_charge_of_user_time_alone_is_proof),
        cmocka_unit_test(the_next_tick_is_strictly_later),
        cmocka_unit_test(a_wrong_phase_is_not_accepted),
        cmocka_unit_test(a_call_is_named_only_if_it_may_have_ended_early),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
