/* The tails and verdicts on known figures, and the promises of docs/comparing.md on seeded recordings. */
#include "base/text.h"
#include "profile/compare/comparison.h"
#include "profile/compare/distributions.h"
#include "profile/load/load.h"
#include "profile/sums/interval.h"
#include "profile/sums/tally.h"
#include "tests/unit/support/chance.h"
#include "tests/unit/support/script.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include <cmocka.h>

#define FUNCTIONS 40
#define TRIALS 200
#define MS 1e6

static char folder[] = "/tmp/prec-statistics-XXXXXX";

/* f0 has 30% of the samples, and the rest fall off as real profiles do. */
static double true_share(int function)
{
    double harmonic = 0;
    for (int i = 1; i < FUNCTIONS; i++)
        harmonic += 1.0 / (i + 1);
    return function ? 0.7 / (function + 1) / harmonic : 0.3;
}

struct program {
    double samples;    /* in a run */
    double growth;     /* of f0 */
    double run_spread; /* the standard deviation of a run's speed */
    int runs;
    double drift; /* each run is this much slower than the one before */
    bool paired;
    bool uneven; /* samples weigh 1 or 9, as when the kernel adjusts the period */
};

static void write_run(FILE *script, const struct program *program, int run)
{
    if (program->paired)
        fprintf(script, "pair 1 %d\n", run + 1);
    const double samples =
        program->samples * exp(program->drift * run + program->run_spread * chance_normal());
    for (int function = 0; function < FUNCTIONS; function++) {
        const double mean = samples * true_share(function) * (function ? 1 : 1 + program->growth);
        if (program->uneven)
            fprintf(script, "weight 1000\nsample %u f%d\nweight 9000\n", chance_poisson(mean * 0.9),
                    function);
        fprintf(script, "sample %u f%d\n", chance_poisson(program->uneven ? mean * 0.1 : mean), function);
    }
}

struct recording {
    char *path;
    struct profile_request request;
    struct profile *profile;
};

static void record(struct recording *recording, const char *name, const struct program *program)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *script = open_memstream(&text, &size);
    for (int run = 0; run < (program->runs ?: 1); run++) {
        fputs(run ? "run\n" : "", script);
        write_run(script, program, run);
    }
    fclose(script);
    *recording = (struct recording){.path = text_format("%s/%s.prec", folder, name),
                                    .request = {.keep = KEEP_RUNS, .naming = NAME_FUNCTIONS}};
    assert_null(script_record(recording->path, text));
    vector_push(&recording->request.operands, recording->path);
    assert_null(profile_load(&recording->request, &recording->profile));
}

static void discard(struct recording *recording)
{
    profile_free(recording->profile);
    profile_request_free(&recording->request);
    unlink(recording->path);
    free(recording->path);
}

/* In how many comparisons each thing happened. */
struct outcome {
    int any_doubt, any_alarm, caught, others_flagged, all_covered;
};

static struct outcome compare(struct program before, struct program after)
{
    struct outcome outcome = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        struct recording old, new;
        record(&old, "old", &before);
        record(&new, "new", &after);
        struct comparison comparison;
        assert_null(comparison_make(&comparison, old.profile, new.profile, COMPARE_FUNCTIONS, COST_SELF));
        enum verdict worst = comparison.totals[0].verdict;
        bool others = false, covers = true;
        vector_each(row, &comparison.rows) {
            const enum verdict verdict = row->changes[0].verdict;
            worst = verdict > worst ? verdict : worst;
            const double truth = strcmp(row->symbol, "f0") == 0 ? 1 + after.growth : 1;
            covers &= row->changes[0].low <= truth && truth <= row->changes[0].high;
            if (strcmp(row->symbol, "f0") == 0)
                outcome.caught += verdict == VERDICT_MORE;
            else
                others |= verdict != VERDICT_SAME;
        }
        outcome.any_doubt += worst != VERDICT_SAME;
        outcome.any_alarm += worst > VERDICT_UNSURE;
        outcome.others_flagged += others;
        outcome.all_covered += covers;
        comparison_free(&comparison);
        discard(&old);
        discard(&new);
    }
    print_message(
        "of %d: %d not all same, %d with an alarm, %d caught f0, %d flagged another, %d covered all rows\n",
        TRIALS, outcome.any_doubt, outcome.any_alarm, outcome.caught, outcome.others_flagged,
        outcome.all_covered);
    return outcome;
}

static void identical_programs_rarely_raise_any_doubt(void **state)
{
    (void)state;
    const struct program program = {.samples = 4000};
    assert_in_range(compare(program, program).any_doubt, 0, TRIALS / 20);
}

static void nor_do_they_with_uneven_weights(void **state)
{
    (void)state;
    const struct program program = {.samples = 2000, .uneven = true};
    assert_in_range(compare(program, program).any_doubt, 0, TRIALS / 20);
}

static void single_runs_that_drift_are_unsure_at_most(void **state)
{
    (void)state;
    const struct program program = {.samples = 4000, .run_spread = 0.06};
    const struct outcome outcome = compare(program, program);
    assert_in_range(outcome.any_doubt, TRIALS / 4, TRIALS);
    assert_in_range(outcome.any_alarm, 0, TRIALS / 20);
}

static void repeated_runs_that_drift_rarely_raise_an_alarm(void **state)
{
    (void)state;
    const struct program program = {.samples = 1000, .run_spread = 0.15, .runs = 3};
    assert_in_range(compare(program, program).any_alarm, 0, TRIALS / 20);
}

static void growth_of_40_percent_is_caught_and_blamed_on_no_other(void **state)
{
    (void)state;
    const struct outcome outcome =
        compare((struct program){.samples = 4000}, (struct program){.samples = 4000, .growth = 0.4});
    assert_in_range(outcome.caught, TRIALS * 95 / 100, TRIALS);
    assert_in_range(outcome.others_flagged, 0, TRIALS / 20);
}

static void pairs_find_a_change_in_one_function_and_cover_all_rows_at_once(void **state)
{
    (void)state;
    const struct program before = {
        .samples = 400, .run_spread = 0.02, .drift = 0.08, .runs = 10, .paired = true};
    struct program after = before;
    after.growth = 0.4;
    assert_in_range(compare(before, before).any_alarm, 0, TRIALS / 20);
    const struct outcome outcome = compare(before, after);
    assert_in_range(outcome.caught, TRIALS * 90 / 100, TRIALS);
    assert_in_range(outcome.all_covered, TRIALS * 95 / 100, TRIALS);
}

static double coverage(const struct program *program)
{
    int covered = 0, intervals = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        struct recording recording;
        record(&recording, "one", program);
        const struct profile *profile = recording.profile;
        struct tally tally = {0};
        tally_stacks(&tally, profile, tally_by_function, NULL);
        vector_each(row, &tally.rows) {
            const double truth =
                100 * true_share((int)strtol(profile->functions.items[row->key].name + 1, NULL, 10));
            const struct interval interval = interval_of_share(row->self, &profile->events.items[0].total);
            covered += interval.low <= truth && truth <= interval.high;
            intervals++;
        }
        tally_free(&tally);
        discard(&recording);
    }
    print_message("%d of %d intervals cover the truth\n", covered, intervals);
    return 100.0 * covered / intervals;
}

static void intervals_cover_the_truth_95_times_in_100(void **state)
{
    (void)state;
    assert_float_equal(coverage(&(struct program){.samples = 2000}), 95, 1);
    assert_float_equal(coverage(&(struct program){.samples = 2000, .uneven = true}), 95, 1.5);
}

static void beta_gives_known_tails(void **state)
{
    (void)state;
    /* 8 or more heads in 10 tosses; the two-sided 5% points of Student's t with 1, 4 and 30 degrees. */
    assert_float_equal(distribution_beta(8, 3, 0.5), 56.0 / 1024, 1e-7);
    assert_float_equal(distribution_beta(0.5, 0.5, 1 / (1 + 12.706 * 12.706)), 0.05, 1e-5);
    assert_float_equal(distribution_beta(2, 0.5, 4 / (4 + 2.7764 * 2.7764)), 0.05, 1e-5);
    assert_float_equal(distribution_beta(15, 0.5, 30 / (30 + 2.0423 * 2.0423)), 0.05, 1e-5);
    /* A billion tosses, 1.96 standard deviations out. */
    assert_float_equal(distribution_beta(5e8 + 30990, 5e8 - 30990 + 1, 0.5), 0.025, 1e-4);
    assert_true(distribution_beta(3, 4, 0) == 0 && distribution_beta(3, 4, 1) == 1);
}

struct batch {
    struct measurement measurement;
    double costs[3];
    uint32_t runs;
};

static struct batch measured(double weight, const double *counts, size_t runs)
{
    struct batch side = {.measurement = {.usual_weight = weight, .exposure = (double)runs}};
    for (; side.runs < runs; counts++) {
        const double cost = side.costs[side.runs++] = *counts * weight;
        amount_add(&side.measurement.amount,
                   &(struct amount){(uint64_t)*counts, (uint64_t)cost, cost * weight});
    }
    return side;
}

#define RUNS(...) measured(MS, (const double[]){__VA_ARGS__}, COUNT_OF(((const double[]){__VA_ARGS__})))

static struct change judge(enum noise_kind noise, struct batch old, struct batch new)
{
    const struct test test = statistics_prepare(noise, old.runs, new.runs, 0.01);
    old.measurement.run_costs = old.costs;
    new.measurement.run_costs = new.costs;
    return statistics_judge(&test, &old.measurement, &new.measurement);
}

static const char *verdict(enum noise_kind noise, struct batch old, struct batch new)
{
    return statistics_verdict_name(judge(noise, old, new).verdict);
}

static void critical_values_are_those_of_the_tables(void **state)
{
    (void)state;
    assert_float_equal(distribution_student(1, 0.05), 12.706, 1e-3);
    assert_float_equal(distribution_student(9, 0.01), 3.250, 1e-3);
    assert_float_equal(distribution_student(1000, 0.001), 3.300, 1e-3);
    /* The tables give the highest statistic that is significant, which is one less than the count. */
    assert_int_equal(distribution_signed_rank(5, 0.05), 0);
    assert_int_equal(distribution_signed_rank(6, 0.05), 0 + 1);
    assert_int_equal(distribution_signed_rank(10, 0.05), 8 + 1);
    assert_int_equal(distribution_signed_rank(10, 0.01), 3 + 1);
    assert_int_equal(distribution_signed_rank(30, 0.05), 137 + 1);
    assert_int_equal(distribution_signed_rank(50, 0.05), 434 + 1);
}

static void the_sampling_interval_is_clopper_and_pearsons(void **state)
{
    (void)state;
    /* With none of 20 samples on the new side, its share is at most the x for which (1 - x)^20 is 0.005. */
    const double share = 1 - pow(0.005, 1.0 / 20);
    const struct change change = judge(NOISE_SAMPLING, RUNS(20), RUNS(0));
    assert_true(change.low == 0);
    assert_float_equal(change.high, 1.1 * share / (1 - share), 1e-5);
}

static void few_samples_are_not_taken_for_no_change(void **state)
{
    (void)state;
    const struct change few = judge(NOISE_SAMPLING, RUNS(12), RUNS(5));
    assert_true(few.verdict == VERDICT_SAME && few.lacks_samples);
    assert_true(judge(NOISE_SAMPLING, RUNS(2), RUNS(2)).lacks_samples);
    assert_false(judge(NOISE_SAMPLING, RUNS(100), RUNS(100)).lacks_samples);
    assert_false(judge(NOISE_SAMPLING, RUNS(0), RUNS(30)).lacks_samples);
}

static void single_runs_are_judged_with_care(void **state)
{
    (void)state;
    assert_string_equal(verdict(NOISE_SAMPLING, RUNS(4000), RUNS(4100)), "same");
    assert_string_equal(verdict(NOISE_SAMPLING, RUNS(4000), RUNS(4360)), "unsure");
    assert_string_equal(verdict(NOISE_SAMPLING, RUNS(1e6), RUNS(1.2e6)), "unsure");
    assert_string_equal(verdict(NOISE_SAMPLING, RUNS(4000), RUNS(5200)), "more");
    assert_string_equal(verdict(NOISE_SAMPLING, RUNS(5200), RUNS(4000)), "less");
    assert_string_equal(verdict(NOISE_SAMPLING, RUNS(0), RUNS(3)), "same");
    assert_string_equal(verdict(NOISE_SAMPLING, RUNS(0), RUNS(30)), "new");
    assert_string_equal(verdict(NOISE_SAMPLING, RUNS(30), RUNS(0)), "gone");
}

static void rates_need_not_be_equal(void **state)
{
    (void)state;
    assert_string_equal(verdict(NOISE_SAMPLING, RUNS(1000), measured(MS / 4, (const double[]){4050}, 1)),
                        "same");
    /* 30 ms could well have been missed by a sample every 100 ms. */
    assert_string_equal(verdict(NOISE_SAMPLING, measured(100 * MS, (const double[]){0}, 1), RUNS(30)),
                        "same");
}

static void repeated_runs_measure_their_own_noise(void **state)
{
    (void)state;
    assert_string_equal(verdict(NOISE_RUNS, RUNS(4000, 4010, 3990), RUNS(4400, 4390, 4410)), "more");
    assert_string_equal(verdict(NOISE_RUNS, RUNS(4000, 4500, 3500), RUNS(4400, 4900, 3900)), "same");
    assert_string_equal(verdict(NOISE_RUNS, RUNS(4000, 6000), RUNS(7000, 12000)), "unsure");
    /* Runs that happen to agree exactly are no surer than their samples. */
    assert_string_equal(verdict(NOISE_RUNS, RUNS(10, 10, 10), RUNS(12, 12, 12)), "same");
    assert_string_equal(verdict(NOISE_RUNS, RUNS(1000, 1000), RUNS(2000, 2000)), "more");
}

static void simulated_counts_are_exact(void **state)
{
    (void)state;
    assert_string_equal(verdict(NOISE_NONE, RUNS(1e6), RUNS(1e6 + 1)), "more");
    assert_string_equal(verdict(NOISE_NONE, RUNS(7), RUNS(7, 7, 7)), "same");
    assert_string_equal(verdict(NOISE_NONE, RUNS(1), RUNS(0)), "gone");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(beta_gives_known_tails),
        cmocka_unit_test(critical_values_are_those_of_the_tables),
        cmocka_unit_test(the_sampling_interval_is_clopper_and_pearsons),
        cmocka_unit_test(few_samples_are_not_taken_for_no_change),
        cmocka_unit_test(single_runs_are_judged_with_care),
        cmocka_unit_test(rates_need_not_be_equal),
        cmocka_unit_test(repeated_runs_measure_their_own_noise),
        cmocka_unit_test(simulated_counts_are_exact),
        cmocka_unit_test_setup(intervals_cover_the_truth_95_times_in_100, chance_reseed),
        cmocka_unit_test_setup(identical_programs_rarely_raise_any_doubt, chance_reseed),
        cmocka_unit_test_setup(nor_do_they_with_uneven_weights, chance_reseed),
        cmocka_unit_test_setup(single_runs_that_drift_are_unsure_at_most, chance_reseed),
        cmocka_unit_test_setup(repeated_runs_that_drift_rarely_raise_an_alarm, chance_reseed),
        cmocka_unit_test_setup(growth_of_40_percent_is_caught_and_blamed_on_no_other, chance_reseed),
        cmocka_unit_test_setup(pairs_find_a_change_in_one_function_and_cover_all_rows_at_once, chance_reseed),
    };
    if (!mkdtemp(folder))
        return 1;
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    rmdir(folder);
    return failed;
}
