/* Made-up recordings as profiles: selection, time, sums, trees, quality and archives. */
#include "base/file.h"
#include "base/text.h"
#include "profile/load/archiving.h"
#include "profile/load/load.h"
#include "profile/model/time_range.h"
#include "profile/quality/quality.h"
#include "profile/sums/call_tree.h"
#include "profile/sums/derived.h"
#include "profile/sums/tally.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/script.h"

static const char machine[] = "mode system\n"
                              "step 1000000\n"
                              "thread 10 10 web /srv/web /system.slice/web.service\n"
                              "sample 1 main\n"
                              "sample 2 /usr/lib/libc.so.6`memcpy\n"
                              "thread 10 11 [a\\x20b] /srv/web /system.slice/web.service\n"
                              "cpu 1\n"
                              "sample 4 serve\n"
                              "thread 20 20 db /srv/db /docker/abc/inner\n"
                              "sample 8 /usr/lib/libc.so.6`memcpy\n"
                              "thread 2 2 kworker/0:1 -\n"
                              "sample 16 flush\n"
                              "thread 0 0 swapper idle\n"
                              "sample 100 idle\n"
                              "run\n"
                              "thread 30 30 db /srv/db\n"
                              "sample 32 query\n";

struct loaded {
    struct scratch file;
    struct profile_request request;
    text_vector specs;
    struct profile *profile;
};

static void loaded_free(struct loaded *loaded)
{
    profile_free(loaded->profile);
    profile_request_free(&loaded->request);
    text_vector_free(&loaded->specs);
    scratch_close(&loaded->file);
}

#define LOADED(name, ...)                                                                                    \
    CLEANUP(loaded_free) struct loaded name = {.request = {.naming = NAME_FUNCTIONS, __VA_ARGS__}}

/* specs are separated by |. */
static struct error *load(struct loaded *loaded, const char *script, const char *specs)
{
    loaded->file = scratch_new(NULL, 0);
    expect_success(script_record(loaded->file.path, script));
    vector_push(&loaded->request.operands, loaded->file.path);
    if (specs)
        text_split(specs, '|', &loaded->specs);
    vector_each(spec, &loaded->specs)
        vector_push(&loaded->request.operands, *spec);
    return profile_load(&loaded->request, &loaded->profile);
}

TEST(each_spec_selects_exactly_its_samples)
{
    const struct {
        const char *specs;
        uint64_t samples;
    } cases[] = {
        {NULL, 63},
        {"web", 5},
        {"./srv/web", 5},
        {"libc*", 10},
        {"web|db", 37},
        {"image:web", 7},
        {"image:*/db,web", 47},
        {"image:kworker*", 16},
        {"image:db|lib-image:libc.so.6", 8},
        {"image-exclude:libc*", 53},
        {"image-exclude:db", 23},
        {"lib-image-exclude:db", 31},
        {"tgid:10", 7},
        {"tid:11,20", 12},
        {"tid:all", 63},
        {"cpu:0", 3},
        {"comm:[a b]", 4},
        {"comm:web", 7},
        {"cgroup:/docker", 8},
        {"cgroup:ab*", 8},
        {"cgroup:*.service", 7},
        {"run:2", 32},
        {"event:CPU-CLOCK", 63},
        {"time:..3s", 3},
        {"time:3s..7s", 4},
        {"time:-10s..", 10},
        {"time:01:00", 32},
        {"time:00:00:07..00:01", 24},
        {"time:2020-01-01T00:00:01..2020-01-01T01:00:02", 32},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        LOADED(loaded);
        expect_success(load(&loaded, machine, cases[i].specs));
        const struct profile_event *event = &loaded.profile->events.items[0];
        if (event->total.samples != cases[i].samples || event->whole.samples != 63)
            fail_msg("%s: %d of %d", cases[i].specs, (int)event->total.samples, (int)event->whole.samples);
    }
}

TEST(a_selection_of_nothing_says_why)
{
    const char *const cases[][2] = {
        {"nginx", "It has: web, libc.so.6"},
        {"image:libc.so.6", "no application"},
        {"tid:99", "no samples match tid:99"},
        {"event:cycles", "has: cpu-clock"},
        {"run:3", "no such run"},
        {"time:5h..", "from 2020-01-01T00:00:00"},
        {"time:soon..", "not a time"},
        {"time:5s", "a range"},
        {"cpu:x", "not a list"},
        {"tgdi:1", "Did you mean tgid:"},
        {"comm:", "needs a value"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        LOADED(loaded);
        expect_failure(load(&loaded, machine, cases[i][0]), cases[i][1]);
    }
}

TEST(idle_time_and_dependents_are_kept_apart)
{
    LOADED(loaded, .exclude_dependent = true);
    expect_success(load(&loaded, machine, NULL));
    assert_int_equal(loaded.profile->events.items[0].total.samples, 37);
    assert_int_equal(loaded.profile->events.items[0].idle.samples, 100);
}

TEST(samples_from_before_the_executable_was_known_go_with_it)
{
    LOADED(loaded);
    expect_success(load(
        &loaded,
        "thread 5 5 a_rather_long_n -\nsample 1 exec\nthread 5 5 x /bin/a_rather_long_name\nsample 9 f\n",
        NULL));
    const struct profile *profile = loaded.profile;
    assert_int_equal(profile->cells.count, 2);
    vector_each(cell, &profile->cells)
        assert_string_equal(profile->applications.items[cell_context(profile, cell)->application].name,
                            "a_rather_long_name");
}

TEST(a_simulated_event_is_selected_by_any_of_its_names)
{
    LOADED(loaded);
    expect_success(load(&loaded,
                        "event instructions simulated\nevent L1-dcache-misses simulated\nuse 1\nsample 7 f\n",
                        "event:papi_l1_dcm"));
    assert_true(loaded.profile->events.count == 1 && loaded.profile->events.items[0].total.samples == 7);
}

TEST(last_night_is_found_across_midnight)
{
    const uint64_t hour = 3600 * US_PER_S, midnight = SCRIPT_START_UNIX_US;
    const struct time_span recorded = {midnight - 30 * hour, midnight + 9 * hour};
    const struct {
        const char *text;
        uint64_t from, to;
    } cases[] = {
        {"03:00..04:00", midnight + 3 * hour, midnight + 4 * hour},
        {"23:00..01:00", midnight - hour, midnight + hour},
        {"08:00..10:00", midnight + 8 * hour, midnight + 10 * hour},
        {"2019-12-31", midnight - 24 * hour, midnight},
        {"..-1h", 0, midnight + 8 * hour},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct time_range range;
        expect_success(time_range_parse(&range, cases[i].text));
        assert_int_equal(time_range_resolve(&range, recorded).from_unix_us, cases[i].from);
        assert_int_equal(time_range_resolve(&range, recorded).to_unix_us, cases[i].to);
    }
}

TEST(cells_follow_what_is_kept_and_not_the_samples)
{
    const char *script = "sample 5000 main;a;f\ncpu 1\nsample 5000 main;b;f\n";
    const struct {
        unsigned keep;
        size_t cells;
    } cases[] = {{0, 1}, {KEEP_STACKS, 2}, {KEEP_CPUS, 2}, {KEEP_TIME, 5}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        LOADED(loaded, .keep = cases[i].keep, .time_steps = 8);
        expect_success(load(&loaded, script, NULL));
        assert_int_equal(loaded.profile->cells.count, cases[i].cells);
    }
}

TEST(recursion_counts_once_in_totals)
{
    LOADED(loaded, .keep = KEEP_STACKS);
    expect_success(load(
        &loaded, "sample 3 main;fib;fib;fib\nsample 2 main;fib;fib;add\nend 2\nsample 1 fib;fib\n", NULL));
    CLEANUP(tally_free) struct tally tally;
    tally_stacks(&tally, loaded.profile, tally_by_function, NULL);
    const uint64_t expected[][2] = {{4, 6}, {2, 2}, {0, 5}};
    assert_int_equal(tally.rows.count, 3);
    for (size_t i = 0; i < 3; i++)
        assert_true(tally.rows.items[i].self->samples == expected[i][0] &&
                    tally.rows.items[i].total->samples == expected[i][1]);

    CLEANUP(call_tree_free) struct call_tree tree;
    call_tree_build(&tree, loaded.profile, CALLS_DOWN);
    const struct call_node *nodes = tree.nodes.items, *hottest = &nodes[nodes->first_child];
    assert_true(nodes->total->samples == 6 && hottest->total->samples == 5);
    assert_string_equal(call_node_name(loaded.profile, hottest), "main");
    assert_string_equal(call_node_name(loaded.profile, &nodes[hottest->next_sibling]), CUT_NAME);
}

TEST(events_are_ordered_as_asked_and_give_ratios_by_weight)
{
    LOADED(loaded);
    expect_success(load(
        &loaded,
        "event cycles period=100\nevent INST period=50 generic=instructions\nsample 2 f\nuse 1\nsample 6 f\n",
        "event:instructions,cycles"));
    const struct profile_event *events = loaded.profile->events.items;
    assert_string_equal(events[0].record.name, "INST");
    derived_columns columns = {0};
    derived_find(loaded.profile, &columns);
    assert_int_equal(columns.count, 1);
    assert_true(derived_value(columns.items, (struct amount[]){events[0].total, events[1].total}) == 1.5);
    vector_free(&columns);
}

TEST(each_limit_on_trust_is_said_and_a_sound_recording_has_none)
{
    const char *const cases[][2] = {
        {"user 900\nsystem 9\nevent cpu-clock denied\nsample 900 f", NULL},
        {"user 900\nsystem 2700\nevent cpu-clock denied\nsample 900 f", "75% of the CPU time"},
        {"sample 900 f\nlost 100", "100 samples were lost (10.00%)"},
        {"sample 900 f\nthrottles 2", "throttled sampling 2 times"},
        {"sample 900 f\nunfinished", "incomplete"},
        {"sample 900 f\nnote mind this", "mind this"},
        {"sample 25 f", "only 25 samples of cpu-clock, so a share may be off by 18 points"},
        {"sample 900 f\nsample 100 ?", "10.0% of the samples, in app, have no names"},
        {"sample 900 a;f\nend 2\nsample 100 f", "(10.00%) are cut deeper than the 32.0 KiB"},
        {"wall 1000\nuser 1", "no samples: the command used only 1.0 ms"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        LOADED(loaded, .keep = KEEP_STACKS);
        expect_success(load(&loaded, cases[i][0], NULL));
        CLEANUP(quality_free) struct quality quality;
        quality_assess(&quality, loaded.profile);
        assert_int_equal(quality.warnings.count, cases[i][1] != NULL);
        if (cases[i][1] && !strstr(quality.warnings.items[0], cases[i][1]))
            fail_msg("%s", quality.warnings.items[0]);
    }
}

static void expect_flagged(const byte_buffer *bytes, size_t size)
{
    LOADED(damaged);
    damaged.file = scratch_new(bytes->items, size);
    vector_push(&damaged.request.operands, damaged.file.path);
    struct error *error = profile_load(&damaged.request, &damaged.profile);
    if (!error && damaged.profile->recordings.items[0].finished &&
        !damaged.profile->recordings.items[0].damaged_bytes)
        assert_int_equal(damaged.profile->events.items[0].total.samples, 63);
    assert_true(error || size == bytes->count);
    error_free(error);
}

TEST(an_archive_is_whole_or_flagged_after_any_cut_or_flip)
{
    LOADED(loaded);
    expect_success(load(&loaded, machine, NULL));
    profile_free(loaded.profile);
    byte_buffer bytes = {0};
    FILE *out = open_memstream((char **)&bytes.items, &bytes.count);
    expect_success(archiving_write(&loaded.request, out, &loaded.profile));
    fclose(out);
    for (size_t at = 0; at < bytes.count; at++) {
        expect_flagged(&bytes, at);
        bytes.items[at] ^= 1 << at % 8;
        expect_flagged(&bytes, bytes.count);
        bytes.items[at] ^= 1 << at % 8;
    }
    buffer_free(&bytes);
}

int main(void)
{
    setenv("TZ", "UTC", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_spec_selects_exactly_its_samples),
        cmocka_unit_test(a_selection_of_nothing_says_why),
        cmocka_unit_test(idle_time_and_dependents_are_kept_apart),
        cmocka_unit_test(samples_from_before_the_executable_was_known_go_with_it),
        cmocka_unit_test(a_simulated_event_is_selected_by_any_of_its_names),
        cmocka_unit_test(last_night_is_found_across_midnight),
        cmocka_unit_test(cells_follow_what_is_kept_and_not_the_samples),
        cmocka_unit_test(recursion_counts_once_in_totals),
        cmocka_unit_test(events_are_ordered_as_asked_and_give_ratios_by_weight),
        cmocka_unit_test(each_limit_on_trust_is_said_and_a_sound_recording_has_none),
        cmocka_unit_test(an_archive_is_whole_or_flagged_after_any_cut_or_flip),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
