/* The check of a command's samples against its CPU time. */
#include "base/quantity.h"
#include "recorder/pipeline/shortfall.h"
#include "tests/unit/support/check.h"

static const struct event_record clock_event = {.name = "cpu-clock",
                                                .frequency_hz = 1000,
                                                .flags = EVENT_USER | EVENT_KERNEL,
                                                .measure = MEASURE_CPU_TIME};
static const struct run_status four_seconds = {
    .flags = RUN_CPU_TIMES, .user_ns = 3 * NS_PER_S, .system_ns = NS_PER_S};

/* The run had 3,000 exits of cc and 1,000 of sh, if it had any. */
static void expect_note(struct event_record event, struct run_status status, uint64_t samples,
                        uint64_t weight, bool has_exits, const char *expected)
{
    struct shortfall shortfall = {0};
    shortfall_count_sample(&shortfall, &(struct sample){.event = 1, .count = samples, .weight = weight});
    for (int i = 0; has_exits && i < 4000; i++)
        shortfall_count_exit(&shortfall, i % 4 ? "cc" : "sh");
    const struct run_record run = {
        .cpu_mhz = 2000, .event_count = 2, .events = {{.name = "page-faults", .flags = EVENT_USER}, event}};
    AUTO_FREE char *note = shortfall_explain(&shortfall, &run, &status);
    shortfall_free(&shortfall);
    assert_string_equal(note ? note : "", expected);
}

#define REMEDY " To catch it, sample whole CPUs: sudo prec -s COMMAND."

TEST(missing_time_is_divided_by_the_number_of_exits)
{
    expect_note(
        clock_event, four_seconds, 2000, 2 * NS_PER_S, true,
        "2.0 s of the command's 4.0 s of CPU time (50%) is in no sample. It was lost as tasks started "
        "and ended, so short-lived programs are understated. By their numbers, it is about: cc 1.5 s, "
        "sh 500 ms." REMEDY);
}

TEST(no_cause_is_claimed_that_the_exits_cannot_explain)
{
    expect_note(clock_event, four_seconds, 2000, 2 * NS_PER_S, false,
                "2.0 s of the command's 4.0 s of CPU time (50%) is in no sample." REMEDY);
}

TEST(nothing_is_said_of_a_small_gap_or_one_with_a_warning_of_its_own)
{
    expect_note(clock_event, four_seconds, 3700, 3700 * NS_PER_MS, true, "");
    struct run_status status = four_seconds;
    status.lost_samples = 2000;
    expect_note(clock_event, status, 2000, 2 * NS_PER_S, true, "");
    status = four_seconds;
    status.flags |= RUN_PARTIAL;
    expect_note(clock_event, status, 2000, 2 * NS_PER_S, true, "");
}

TEST(an_event_without_kernel_mode_is_held_to_the_user_time)
{
    struct event_record event = clock_event;
    event.flags = EVENT_USER;
    expect_note(event, four_seconds, 3000, 3 * NS_PER_S, true, "");
    expect_note(event, four_seconds, 2000, 2 * NS_PER_S, false,
                "1.0 s of the command's 3.0 s of user time (33%) is in no sample." REMEDY);
}

TEST(cycles_are_checked_only_as_far_as_the_speed_is_known)
{
    struct event_record cycles = {
        .name = "cycles", .generic = "cycles", .period = 1000000, .flags = EVENT_USER | EVENT_KERNEL};
    expect_note(cycles, four_seconds, 4000, 4000000000, false, "");
    expect_note(cycles, four_seconds, 2000, 2000000000, false,
                "3.0 s of the command's 4.0 s of CPU time (75%) is in no sample." REMEDY);
    cycles.period = 0;
    cycles.frequency_hz = 1000;
    expect_note(cycles, four_seconds, 2000, 2000000000, false, "");
    expect_note(cycles, four_seconds, 1000, 1000000000, false,
                "3.0 s of the command's 4.0 s of CPU time (75%) is in no sample." REMEDY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(missing_time_is_divided_by_the_number_of_exits),
        cmocka_unit_test(no_cause_is_claimed_that_the_exits_cannot_explain),
        cmocka_unit_test(nothing_is_said_of_a_small_gap_or_one_with_a_warning_of_its_own),
        cmocka_unit_test(an_event_without_kernel_mode_is_held_to_the_user_time),
        cmocka_unit_test(cycles_are_checked_only_as_far_as_the_speed_is_known),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
