/* pcount's arithmetic: scaling, means and rates. */
#include "base/text.h"
#include "recorder/count/counters.h"
#include "recorder/count/rates.h"

#include <setjmp.h>

#include <cmocka.h>

static const struct event hardware = {.kind = KIND_HARDWARE};

static void a_shared_counter_is_scaled_and_marked(void **state)
{
    (void)state;
    struct reading reading = counter_reading(&hardware, &(struct counter_value){600, 1000, 250}, 1);
    assert_true(reading.known && reading.scaled && reading.share == 0.25);
    assert_int_equal(reading.count, 2400);
    reading = counter_reading(&hardware, &(struct counter_value){UINT64_MAX, 1000, 1000}, 1);
    assert_true(reading.known && !reading.scaled && reading.count == UINT64_MAX);
}

static void never_counted_differs_from_never_ran(void **state)
{
    (void)state;
    assert_false(counter_reading(&hardware, &(struct counter_value){0, 1000, 0}, 1).known);
    assert_true(counter_reading(&hardware, &(struct counter_value){0, 0, 0}, 1).known);
}

static void core_types_share_the_time_and_devices_do_not(void **state)
{
    (void)state;
    const struct counter_value cores[] = {{700, 1000, 600}, {200, 1000, 400}};
    struct reading reading = counter_reading(&hardware, cores, 2);
    assert_false(reading.scaled);
    assert_int_equal(reading.count, 900);

    reading = counter_reading(&(struct event){.kind = KIND_HARDWARE, .lacks_core_types = true}, cores, 1);
    assert_true(!reading.scaled && reading.share == 0.6);
    assert_int_equal(reading.count, 700);

    assert_int_equal(counter_reading(&(struct event){.kind = KIND_DEVICE}, cores, 2).count, 1800);
}

static void add_table(struct counts *run, const char *region, uint64_t count)
{
    vector_push(&run->tables,
                (struct count_table){region ? BREAKDOWN_REGION : BREAKDOWN_TOTAL, .name = text_copy(region),
                                     .calls = 3, .of = {{true, count, 1}, {0}}});
}

static void runs_give_a_mean_and_a_deviation(void **state)
{
    (void)state;
    CLEANUP(count_runs_free) count_runs runs = {0};
    vector_resize(&runs, 3);
    for (size_t i = 0; i < 3; i++)
        add_table(&runs.items[i], NULL, 90 + 10 * i);
    add_table(&runs.items[1], "once", 30);
    CLEANUP(counts_free) struct counts mean;
    counts_mean(&runs, 2, &mean);
    assert_int_equal(mean.tables.count, 2);
    assert_int_equal(mean.tables.items[0].of[0].count, 100);
    assert_float_equal(mean.tables.items[0].of[0].deviation, 10, 1e-6);
    assert_false(mean.tables.items[0].of[1].known);
    assert_int_equal(mean.tables.items[1].of[0].count, 10);
    assert_int_equal(mean.tables.items[1].calls, 1);
}

static void rates_pair_events_of_the_same_modes(void **state)
{
    (void)state;
    struct counted_event list[] = {
        {.event = {.kind = KIND_CLOCK}},
        {.event = {.generic = "cycles", .user = true}},
        {.event = {.generic = "instructions", .user = true}},
        {.event = {.generic = "branches", .user = true}},
        {.event = {.generic = "branch-misses", .user = true}},
        {.event = {.generic = "cache-misses", .user = true}},
        {.event = {.generic = "instructions", .kernel = true}},
    };
    const counted_events events = {list, COUNT_OF(list), 0};
    const struct count_table table = {
        .of = {{true, 1000}, {true, 3000}, {true, 6000}, {true, 400}, {true, 10}, {true, 30}, {true, 5}}};
    const struct rate expected[] = {{0.5, "CPUs"},          {3, "GHz"},
                                    {2, "per cycle"},       {400.0 / 6, "per 1000 instructions"},
                                    {2.5, "% of branches"}, {5, "per 1000 instructions"},
                                    {5e6, "per CPU second"}};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        const struct rate rate = rate_of(&events, &table, i, 2000);
        assert_string_equal(rate.unit, expected[i].unit);
        assert_float_equal(rate.value, expected[i].value, 1e-4);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shared_counter_is_scaled_and_marked),
        cmocka_unit_test(never_counted_differs_from_never_ran),
        cmocka_unit_test(core_types_share_the_time_and_devices_do_not),
        cmocka_unit_test(runs_give_a_mean_and_a_deviation),
        cmocka_unit_test(rates_pair_events_of_the_same_modes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
