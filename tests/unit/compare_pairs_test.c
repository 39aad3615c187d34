/* The power, false alarms and coverage that docs/comparing.md states, on seeded runs of made-up machines. */
#include "base/quantity.h"
#include "profile/compare/statistics.h"
#include "recorder/command/compare_plan.h"
#include "tests/unit/support/chance.h"
#include "tests/unit/support/check.h"

#include <math.h>

#define TRIALS 1000
#define MOST_RUNS 100
#define FALSE_ALARMS 0.02
#define SAMPLE_NS 250000.0

/* Each figure is a standard deviation of the logarithm of a run's time, or a chance. */
struct machine {
    const char *name;
    double jitter; /* of each run by itself */
    double drift;  /* of the step in speed from one run to the next */
    double bursts; /* the chance that a run is slowed, by 25% on average */
};

static const struct machine machines[] = {
    {"even noise of 2%", .jitter = 0.02},
    {"speed drifts by 2% a run", .jitter = 0.01, .drift = 0.02},
    {"1 run in 20 is disturbed", .jitter = 0.01, .bursts = 0.05},
    {"all of these", .jitter = 0.01, .drift = 0.01, .bursts = 0.05},
};

struct experiment {
    const struct machine *machine;
    double ratio, samples; /* the truth: of new to old, and in an old run */
    double level;
    uint32_t runs[SIDE_COUNT];
    double costs[SIDE_COUNT][MOST_RUNS];
};

/* Returns the run's time. A timer samples a whole run steadily, and a small function at random. */
static uint64_t run(struct experiment *experiment, size_t side)
{
    const struct machine *machine = experiment->machine;
    experiment->level += machine->drift * chance_normal();
    const double burst = chance_uniform() < machine->bursts ? -0.25 * log(chance_uniform()) : 0;
    const double samples = experiment->samples * (side == SIDE_NEW ? experiment->ratio : 1) *
                           exp(experiment->level + machine->jitter * chance_normal()) * (1 + burst);
    experiment->costs[side][experiment->runs[side]++] =
        SAMPLE_NS * (experiment->samples < 100 ? chance_poisson(samples) : floor(samples));
    return (uint64_t)(samples * SAMPLE_NS);
}

static struct change judge(const struct experiment *experiment, enum noise_kind noise)
{
    struct measurement sides[SIDE_COUNT];
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        sides[side] = (struct measurement){.exposure = experiment->runs[side],
                                           .usual_weight = SAMPLE_NS,
                                           .run_costs = experiment->costs[side]};
        for (const double *cost = experiment->costs[side];
             cost < experiment->costs[side] + experiment->runs[side]; cost++)
            amount_add(&sides[side].amount,
                       &(struct amount){(uint64_t)(*cost / SAMPLE_NS), (uint64_t)*cost, *cost * SAMPLE_NS});
    }
    const struct test test =
        statistics_prepare(noise, experiment->runs[SIDE_OLD], experiment->runs[SIDE_NEW], FALSE_ALARMS);
    return statistics_judge(&test, &sides[SIDE_OLD], &sides[SIDE_NEW]);
}

/* With 0 pairs, the plan chooses their number. */
static void run_pairs(struct experiment *experiment, uint32_t pairs)
{
    struct compare_plan plan = {0};
    while (pairs ? plan.pairs < pairs : !compare_plan_is_done(&plan, 0)) {
        const size_t first = compare_plan_starts_with_new(&plan) ? SIDE_NEW : SIDE_OLD;
        const uint64_t first_ns = run(experiment, first);
        compare_plan_add_pair(&plan, first_ns, run(experiment, !first));
    }
}

/* Of TRIALS. */
struct outcome {
    int changed, more, covered, pairs;
};

static struct outcome repeat(struct experiment blank, enum noise_kind noise, uint32_t runs)
{
    struct outcome outcome = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        struct experiment experiment = blank;
        if (noise == NOISE_PAIRS)
            run_pairs(&experiment, runs);
        for (uint32_t i = 0; noise != NOISE_PAIRS && i < 2 * runs; i++)
            run(&experiment, i < runs ? SIDE_OLD : SIDE_NEW);
        const struct change change = judge(&experiment, noise);
        const double estimate = change.costs[SIDE_NEW] / change.costs[SIDE_OLD];
        assert_true(isnan(estimate) || (change.low <= estimate && estimate <= change.high));
        outcome.changed += verdict_is_change(change.verdict);
        outcome.more += change.verdict == VERDICT_MORE;
        outcome.covered += change.low <= blank.ratio && blank.ratio <= change.high;
        outcome.pairs += (int)experiment.runs[SIDE_NEW];
    }
    return outcome;
}

TEST(ten_pairs_find_five_percent_and_rarely_what_is_not_there)
{
    for (const struct machine *machine = machines; machine < machines + COUNT_OF(machines); machine++) {
        const struct outcome none = repeat((struct experiment){machine, 1, 1000}, NOISE_PAIRS, 10);
        const struct outcome five = repeat((struct experiment){machine, 1.05, 1000}, NOISE_PAIRS, 10);
        print_message("%s: %d false alarms, %d found, %d covered\n", machine->name, none.changed, five.more,
                      five.covered);
        assert_in_range(none.changed, 0, TRIALS * 0.03);
        assert_in_range(five.more, TRIALS * 0.9, TRIALS);
        assert_in_range(five.covered, TRIALS * 0.97, TRIALS);
    }
}

TEST(drift_misleads_batches_and_not_pairs)
{
    const struct experiment drifting = {&machines[1], 1, 100000};
    const int in_batches = repeat(drifting, NOISE_RUNS, 10).changed;
    const int in_pairs = repeat(drifting, NOISE_PAIRS, 10).changed;
    print_message("false alarms: %d in batches, %d in pairs\n", in_batches, in_pairs);
    assert_in_range(in_batches, TRIALS / 5, TRIALS);
    assert_in_range(in_pairs, 0, TRIALS * 0.03);
}

TEST(intervals_cover_the_truth_for_any_runs_and_size_of_change)
{
    static const struct {
        enum noise_kind noise;
        uint32_t runs;
        double ratio, samples;
    } cases[] = {
        {NOISE_PAIRS, 2, 1.05, 1000}, {NOISE_PAIRS, 5, 0.5, 1000},  {NOISE_PAIRS, 7, 1, 1000},
        {NOISE_PAIRS, 20, 3, 1000},   {NOISE_PAIRS, 60, 1.01, 1e5}, {NOISE_PAIRS, 10, 1, 1},
        {NOISE_PAIRS, 10, 2, 8},      {NOISE_PAIRS, 10, 1, 16},     {NOISE_PAIRS, 10, 0.5, 40},
        {NOISE_RUNS, 3, 1.13, 1e5},   {NOISE_RUNS, 5, 4, 1e5},      {NOISE_RUNS, 5, 0.3, 10},
        {NOISE_SAMPLING, 1, 1.5, 30}, {NOISE_SAMPLING, 1, 1, 1000},
    };
    static const struct machine machine = {.jitter = 0.03};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct experiment experiment = {&machine, cases[i].ratio, cases[i].samples};
        const int covered = repeat(experiment, cases[i].noise, cases[i].runs).covered;
        print_message("%s, %u runs of %g samples, ratio %g: %d covered\n",
                      statistics_noise_name(cases[i].noise), cases[i].runs, cases[i].samples, cases[i].ratio,
                      covered);
        assert_in_range(covered, TRIALS * 0.97, TRIALS);
    }
}

TEST(letting_the_plan_choose_the_pairs_keeps_the_test_valid)
{
    const struct outcome none = repeat((struct experiment){&machines[3], 1, 1e5}, NOISE_PAIRS, 0);
    const struct outcome small = repeat((struct experiment){&machines[3], 1.02, 1e5}, NOISE_PAIRS, 0);
    print_message("%d pairs on average: %d false alarms; of 2%%, %d found and %d covered\n",
                  none.pairs / TRIALS, none.changed, small.more, small.covered);
    assert_in_range(none.changed, 0, TRIALS * 0.03);
    assert_in_range(small.covered, TRIALS * 0.97, TRIALS);
    assert_in_range(small.more, TRIALS * 0.8, TRIALS);
}

static struct change judge_ratios(const double ratios[10])
{
    struct experiment experiment = {.runs = {10, 10}};
    for (size_t pair = 0; pair < 10; pair++) {
        experiment.costs[SIDE_OLD][pair] = SAMPLE_NS * (double)(4000 + 500 * pair);
        experiment.costs[SIDE_NEW][pair] = experiment.costs[SIDE_OLD][pair] * ratios[pair];
    }
    return judge(&experiment, NOISE_PAIRS);
}

TEST(winning_every_pair_is_a_change_however_uneven_the_wins)
{
    const double wins[] = {0.99, 0.99, 0.99, 0.98, 0.98, 0.97, 0.92, 0.9, 0.8, 0.5};
    assert_int_equal(judge_ratios(wins).verdict, VERDICT_LESS);
}

TEST(two_wild_pairs_move_neither_the_verdict_nor_the_figure)
{
    const struct change change =
        judge_ratios((const double[]){1.05, 0.6, 1.05, 1.05, 1.05, 1.05, 0.7, 1.05, 1.05, 1.05});
    assert_int_equal(change.verdict, VERDICT_MORE);
    assert_float_equal(change.costs[SIDE_NEW] / change.costs[SIDE_OLD], 1.05, 1e-6);
}

static uint32_t planned_pairs(double noise, double ratio, uint64_t ns_a_pair)
{
    struct compare_plan plan = {0};
    while (!compare_plan_is_done(&plan, plan.pairs * ns_a_pair)) {
        const double time_ns = 1e8 * (plan.pairs % 2 ? 1 + noise : 1);
        compare_plan_add_pair(&plan, (uint64_t)time_ns, (uint64_t)(time_ns * ratio));
    }
    return plan.pairs;
}

TEST(the_number_of_pairs_follows_noise_and_time_and_not_the_result)
{
    assert_int_equal(planned_pairs(0, 1, NS_PER_MS), 10);
    assert_int_equal(planned_pairs(0.02, 1, NS_PER_MS), 36);
    assert_int_equal(planned_pairs(0.02, 3, NS_PER_MS), 36);
    assert_int_equal(planned_pairs(0.5, 1, NS_PER_MS), 100);
    assert_int_equal(planned_pairs(0.5, 1, NS_PER_S), 20);
    assert_int_equal(planned_pairs(0.5, 1, 60 * NS_PER_S), 6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(winning_every_pair_is_a_change_however_uneven_the_wins),
        cmocka_unit_test(two_wild_pairs_move_neither_the_verdict_nor_the_figure),
        cmocka_unit_test(the_number_of_pairs_follows_noise_and_time_and_not_the_result),
        cmocka_unit_test_setup(ten_pairs_find_five_percent_and_rarely_what_is_not_there, chance_reseed),
        cmocka_unit_test_setup(drift_misleads_batches_and_not_pairs, chance_reseed),
        cmocka_unit_test_setup(intervals_cover_the_truth_for_any_runs_and_size_of_change, chance_reseed),
        cmocka_unit_test_setup(letting_the_plan_choose_the_pairs_keeps_the_test_valid, chance_reseed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
