/* How often the intervals of estimates cover the truth, on seeded, made-up bursts. */
#include "profile/compare/statistics.h"
#include "profile/sums/interval.h"
#include "tests/unit/support/check.h"

#define TRIALS 2000

struct run {
    struct profile_event event;
    struct amount row;
};

/* A burst meets the row's phase with that chance. Either way its weight is drawn evenly from 0 to 2000, so
 * the row has that share of a total of 1000 a burst. */
static void play(struct run *run, struct spread_pool *pool, uint64_t *seed, uint32_t bursts, uint64_t percent)
{
    *run = (struct run){.event.record.method = METHOD_MODELLED};
    for (uint32_t burst = 0; burst < bursts; burst++) {
        const uint64_t weight = random_below(seed, 2001);
        run->event.coverage.group_ns[burst % BURST_GROUPS]++;
        run->event.coverage.gap_ns[BURST_GAP_NONE]++;
        run->event.coverage.bursts++;
        amount_add_estimate(&run->event.total, pool, burst % BURST_GROUPS, weight, false);
        if (random_below(seed, 100) < percent)
            amount_add_estimate(&run->row, pool, burst % BURST_GROUPS, weight, false);
    }
}

static bool covers(struct interval interval, double truth)
{
    return interval.low <= truth && truth <= interval.high;
}

TEST(intervals_cover_the_truth_19_times_in_20)
{
    static const struct {
        uint32_t bursts, percent;
    } cases[] = {{20, 50}, {45, 30}, {300, 50}, {300, 3}, {300, 95}};
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        unsigned shares = 0, counts = 0;
        for (int trial = 0; trial < TRIALS; trial++) {
            CLEANUP(spread_pool_free) struct spread_pool pool = {0};
            struct run run;
            play(&run, &pool, &seed, cases[i].bursts, cases[i].percent);
            shares += covers(interval_of_share(&run.row, &run.event.total), cases[i].percent);
            counts += covers(interval_of_estimate(&run.row, &run.event.coverage),
                             10.0 * cases[i].percent * cases[i].bursts);
        }
        print_message("%u bursts, a share of %u%%: shares covered %.1f%%, counts %.1f%%\n", cases[i].bursts,
                      cases[i].percent, 100.0 * shares / TRIALS, 100.0 * counts / TRIALS);
        assert_in_range(shares, TRIALS * 93 / 100, TRIALS * 98 / 100);
        assert_in_range(counts, TRIALS * 93 / 100, TRIALS * 98 / 100);
    }
}

static unsigned count_changes(uint64_t old_percent, uint64_t new_percent)
{
    uint64_t seed = 2;
    unsigned changes = 0;
    struct test test = statistics_prepare(NOISE_SAMPLING, 1, 1, 0.05);
    for (int trial = 0; trial < TRIALS; trial++) {
        CLEANUP(spread_pool_free) struct spread_pool pool = {0};
        struct run old, new;
        play(&old, &pool, &seed, 200, old_percent);
        play(&new, &pool, &seed, 200, new_percent);
        if (!trial)
            statistics_prepare_bursts(&test, &old.event, &new.event);
        const struct change change =
            statistics_judge(&test, &(struct measurement){old.row, 1, .modelled = &old.event},
                             &(struct measurement){new.row, 1, .modelled = &new.event});
        changes += change.verdict != VERDICT_SAME;
    }
    return changes;
}

TEST(a_comparison_raises_few_false_alarms_and_finds_a_halving)
{
    assert_in_range(count_changes(40, 40), 0, TRIALS * 6 / 100);
    assert_in_range(count_changes(1, 1), 0, TRIALS * 6 / 100);
    assert_in_range(count_changes(60, 30), TRIALS * 95 / 100, TRIALS);
}

TEST(a_copy_of_an_amount_never_gets_anothers_spread)
{
    CLEANUP(spread_pool_free) struct spread_pool pool = {0};
    struct amount original = {0}, part = {0};
    amount_add_estimate(&original, &pool, 0, 5, false);
    amount_add_estimate(&part, &pool, 1, 7, false);
    struct amount grown = original;
    const struct amount stale = original;
    amount_add(&grown, &part);
    assert_true(amount_spread(&grown)->groups[1] == 7 && amount_spread(&original)->groups[1] == 0);
    amount_add(&original, &part);
    assert_null(amount_spread(&stale));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(intervals_cover_the_truth_19_times_in_20),
        cmocka_unit_test(a_comparison_raises_few_false_alarms_and_finds_a_halving),
        cmocka_unit_test(a_copy_of_an_amount_never_gets_anothers_spread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
