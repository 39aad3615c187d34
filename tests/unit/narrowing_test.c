/* Selecting in memory gives what loading with the same request gives. */
#include "base/text.h"
#include "profile/load/load.h"
#include "profile/narrow/narrowing.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/script.h"

#include <inttypes.h>

#define STEP_US 1000000

static const char machine[] = "mode system\n"
                              "event cpu-clock\n"
                              "event cycles period=100\n"
                              "step 500000\n"
                              "thread 10 10 web - /system.slice/web.service\n"
                              "sample 1 vmlinux`syscall;exec\n"
                              "thread 10 10 web /srv/web /system.slice/web.service\n"
                              "sample 3 main;parse\n"
                              "sample 2 main;parse;/usr/lib/libc.so.6`memcpy\n"
                              "thread 10 11 worker /srv/web /system.slice/web.service\n"
                              "cpu 1\n"
                              "sample 4 serve;parse\n"
                              "use 1\n"
                              "sample 5 serve;reply\n"
                              "thread 20 20 db /srv/db /docker/abc\n"
                              "end 2\n"
                              "sample 8 scan;/usr/lib/libc.so.6`memcpy\n"
                              "end 0\n"
                              "use 0\n"
                              "thread 0 0 swapper idle\n"
                              "sample 9 idle\n"
                              "cpu 0\n"
                              "sample 6 idle\n"
                              "run\n"
                              "event faults period=1\n"
                              "thread 30 30 db /srv/db\n"
                              "sample 32 main;query\n"
                              "use 2\n"
                              "sample 7 main;grow\n";

#define ADD(text, ...) text_append(text, "\n", __VA_ARGS__)

static void describe_amount(char **text, const struct amount *amount)
{
    ADD(text, "  %" PRIu64 " %" PRIu64 " %.0f", amount->samples, amount->weight, amount->weight_squares);
    for (size_t group = 0; amount_spread(amount) && group < BURST_GROUPS; group++)
        ADD(text, "  %.0f of %.0f", amount->spread->groups[group], amount->spread->withheld);
}

static void describe_cell(char **text, const struct profile *profile, const struct cell *cell)
{
    const struct context *context = cell_context(profile, cell);
    ADD(text, "cell %" PRIu64 " event %u thread %u cpu %u run %u of %s", context->time_unix_us,
        context->event, context->thread, context->cpu, context->run,
        profile->applications.items[context->application].name);
    for (uint32_t id = cell->node; id != NO_ID; id = profile->nodes.items[id].parent) {
        const struct location *location = &profile->locations.items[profile->nodes.items[id].location];
        ADD(text, "  %s %s end %d", profile->images.items[location->image].name,
            profile->functions.items[location_position(profile, location)->function].name,
            profile->nodes.items[id].end);
    }
    describe_amount(text, &cell->amount);
}

/* All that a view can see of the selection. */
static char *describe(const struct profile *profile)
{
    char *text = NULL;
    ADD(&text, "%" PRIu64 "..%" PRIu64 " by %" PRIu64 ", %d %d %d, %zu applications", profile->from_unix_us,
        profile->to_unix_us, profile->time_step_us, profile->per_second, profile->has_stacks,
        profile->has_time_range, profile->applications.count);
    for (size_t end = 0; end < STACK_END_COUNT; end++)
        ADD(&text, "%" PRIu64, profile->samples_by_end[end]);
    vector_each(event, &profile->events) {
        ADD(&text, "event %s", event->record.name);
        ADD(&text, "%" PRIu64 " bursts, %d", event->coverage.bursts, event_has_number(event));
        describe_amount(&text, &event->total);
        describe_amount(&text, &event->whole);
        describe_amount(&text, &event->idle);
    }
    vector_each(run, &profile->runs)
        ADD(&text, "run %u %" PRIu64 "..%" PRIu64, run->number, run->from_unix_us, run->to_unix_us);
    vector_each(thread, &profile->threads)
        ADD(&text, "thread %u %s run %u of %s", thread->tid, thread->name, thread->run,
            profile->applications.items[thread->application].name);
    vector_each(cell, &profile->cells)
        describe_cell(&text, profile, cell);
    return text;
}

struct asking {
    struct profile_request request;
    text_vector words;
};

/* The words are specs, -x, -iNAME and -eNAME, between blanks. */
static void ask(struct asking *asking, const char *path, const char *words, unsigned keep)
{
    struct profile_request *request = &asking->request;
    *asking = (struct asking){.request = {.keep = keep, .naming = NAME_FUNCTIONS, .time_step_us = STEP_US}};
    vector_push(&request->operands, path);
    text_split(words, ' ', &asking->words);
    vector_each(word, &asking->words) {
        if (strcmp(*word, "-x") == 0)
            request->exclude_dependent = true;
        else if (text_starts_with(*word, "-i"))
            vector_push(&request->include_symbols, text_copy(*word + 2));
        else if (text_starts_with(*word, "-e"))
            vector_push(&request->exclude_symbols, text_copy(*word + 2));
        else
            vector_push(&request->operands, *word);
    }
}

static void asking_free(struct asking *asking)
{
    profile_request_free(&asking->request);
    text_vector_free(&asking->words);
}

struct browsing {
    struct scratch file;
    struct asking first;
    struct profile *profile;
    struct narrowing narrowing;
};

/* The first request selects little, so that every later one has to widen. */
static int browsing_start(void **state)
{
    struct browsing *browsing = *state = memory_new(1, sizeof *browsing);
    browsing->file = scratch_new(NULL, 0);
    expect_success(script_record(browsing->file.path, machine));
    ask(&browsing->first, browsing->file.path, "run:1 tid:11 event:cycles time:5s..6s -x -ireply", 0);
    expect_success(profile_load_whole(&browsing->first.request, &browsing->profile));
    narrowing_init(&browsing->narrowing, browsing->profile);
    expect_success(narrowing_apply(&browsing->narrowing, &browsing->first.request));
    assert_int_equal(browsing->profile->events.items[0].total.samples, 2);
    return 0;
}

static int browsing_end(void **state)
{
    struct browsing *browsing = *state;
    narrowing_free(&browsing->narrowing);
    profile_free(browsing->profile);
    asking_free(&browsing->first);
    scratch_close(&browsing->file);
    free(browsing);
    return 0;
}

static void expect_as_loaded(struct browsing *browsing, const struct asking *narrowed,
                             const struct asking *loaded)
{
    struct profile *profile;
    expect_success(profile_load(&loaded->request, &profile));
    expect_success(narrowing_apply(&browsing->narrowing, &narrowed->request));
    assert_true(profile->cells.count > 0);
    AUTO_FREE char *expected = describe(profile), *actual = describe(browsing->profile);
    assert_string_equal(actual, expected);
    profile_free(profile);
}

static void narrowing_equals_loading(void **state)
{
    struct browsing *browsing = *state;
    const char *const cases[] = {"tid:all",
                                 "web",
                                 "libc*",
                                 "image:web",
                                 "image:db lib-image:libc.so.6",
                                 "image-exclude:libc*",
                                 "lib-image-exclude:db",
                                 "tgid:10",
                                 "tid:11,20",
                                 "cpu:0",
                                 "cpu:1",
                                 "comm:worker",
                                 "cgroup:/docker",
                                 "run:1",
                                 "run:2",
                                 "event:faults,cpu-clock",
                                 "count:100",
                                 "run:2 event:faults",
                                 "time:..3s",
                                 "time:3s..14s",
                                 "time:1h..",
                                 "-x",
                                 "-iparse",
                                 "-ememcpy",
                                 "-x cpu:1 time:2s..9s -eparse"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (unsigned keep = 0; keep <= KEEP_ALL; keep++) {
            CLEANUP(asking_free) struct asking asking;
            ask(&asking, browsing->file.path, cases[i], keep);
            expect_as_loaded(browsing, &asking, &asking);
        }
    }
}

static void estimates_and_data_narrow_as_they_load(void **state)
{
    (void)state;
    struct browsing *browsing = memory_new(1, sizeof *browsing);
    browsing->file = scratch_new(NULL, 0);
    expect_success(script_record(browsing->file.path,
                                 "event L1 modelled\nevent LL modelled\nstacks\n"
                                 "burst 2000\nobject global a\nsample 70 main;f\nuse 1\nsample 9 main;f\n"
                                 "burst 2000\nobject global b\nsample 8 main;f\nuse 0\nsample 50 main;g\n"
                                 "burst 2000 0 1\nsample 30 main;g\nuse 1\nsample 90 main;g\n"));
    ask(&browsing->first, browsing->file.path, "tid:all", 0);
    expect_success(profile_load_whole(&browsing->first.request, &browsing->profile));
    narrowing_init(&browsing->narrowing, browsing->profile);
    const char *const cases[] = {"tid:all", "data:a", "data:b event:L1", "time:..4s", "-if", "tid:all"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (unsigned keep = 0; keep <= KEEP_ALL; keep++) {
            CLEANUP(asking_free) struct asking asking;
            ask(&asking, browsing->file.path, cases[i], keep);
            expect_as_loaded(browsing, &asking, &asking);
        }
    }
    browsing_end(&(void *){browsing});
}

static void time_is_selected_in_whole_steps(void **state)
{
    struct browsing *browsing = *state;
    CLEANUP(asking_free) struct asking uneven;
    CLEANUP(asking_free) struct asking even;
    ask(&uneven, browsing->file.path, "time:2700ms..8100ms", KEEP_TIME);
    ask(&even, browsing->file.path, "time:2s..9s", KEEP_TIME);
    uneven.request.time_step_us = 2500000;
    even.request.time_step_us = 3000000;
    expect_as_loaded(browsing, &uneven, &even);
}

static void a_refused_selection_says_why_and_changes_nothing(void **state)
{
    struct browsing *browsing = *state;
    const char *const cases[][2] = {
        {"nginx", "no image in the recording matches"},
        {"tid:99", "no samples match tid:99"},
        {"run:1 event:faults", "has: cpu-clock, cycles"},
        {"run:3", "no such run"},
        {"time:5h..", "selects nothing"},
        {"-iabsent", "no samples are left"},
    };
    AUTO_FREE char *before = describe(browsing->profile);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(asking_free) struct asking asking;
        ask(&asking, browsing->file.path, cases[i][0], 0);
        expect_failure(narrowing_apply(&browsing->narrowing, &asking.request), cases[i][1]);
        AUTO_FREE char *after = describe(browsing->profile);
        assert_string_equal(after, before);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(narrowing_equals_loading, browsing_start, browsing_end),
        cmocka_unit_test(estimates_and_data_narrow_as_they_load),
        cmocka_unit_test_setup_teardown(time_is_selected_in_whole_steps, browsing_start, browsing_end),
        cmocka_unit_test_setup_teardown(a_refused_selection_says_why_and_changes_nothing, browsing_start,
                                        browsing_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
