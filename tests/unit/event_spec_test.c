/* The syntax of -e. */
#include "base/text.h"
#include "recorder/events/costs.h"
#include "recorder/events/names.h"
#include "recorder/events/spec.h"

#include <inttypes.h>
#include <setjmp.h>

#include <cmocka.h>

/* expected has "name masks period mask modes precise;" for each spec. */
static void expect(enum event_use use, const char *list, const char *expected)
{
    CLEANUP(specs_free) event_specs specs = {0};
    assert_null(specs_parse(list, use, &specs));
    AUTO_FREE char *actual = text_copy("");
    vector_each(spec, &specs) {
        AUTO_FREE char *before = actual;
        actual = text_format("%s%s [%s] %" PRIu64 " %" PRIu64 " %s%s %u;", before, spec->name, spec->masks,
                             spec->period, spec->mask, spec->user ? "u" : "", spec->kernel ? "k" : "",
                             spec->precise);
    }
    assert_string_equal(actual, expected);
}

static void expect_error(const char *list, const char *part)
{
    CLEANUP(specs_free) event_specs specs = {0};
    struct error *error = specs_parse(list, USE_SAMPLING, &specs);
    assert_non_null(error);
    if (!strstr(error->message, part))
        fail_msg("'%s' is not in: %s", part, error->message);
    error_free(error);
}

static void oprofile_fields(void **state)
{
    (void)state;
    expect(USE_SAMPLING, "A", "A [] 0 0 uk 0;");
    expect(USE_SAMPLING, "A:100,B:0x10:0x41", "A [] 100 0 uk 0;B [] 16 65 uk 0;");
    expect(USE_SAMPLING, "A:100:0:0:1", "A [] 100 0 u 0;");
    expect(USE_SAMPLING, "A:100:miss:1:0", "A [:miss] 100 0 k 0;");
}

static void counting_has_no_count(void **state)
{
    (void)state;
    expect(USE_COUNTING, "A:0x41:0:1", "A [] 0 65 u 0;");
    expect(USE_COUNTING, "A:miss:0", "A [:miss] 0 0 u 0;");
}

static void modifiers_and_masks_go_anywhere(void **state)
{
    (void)state;
    expect(USE_SAMPLING, "A:u", "A [] 0 0 u 0;");
    expect(USE_SAMPLING, "A:100:Kpp", "A [] 100 0 k 2;");
    expect(USE_SAMPLING, "A:u:k:ppppp", "A [] 0 0 uk 3;");
    expect(USE_SAMPLING, "A:X:Y:100:0", "A [:X:Y] 100 0 u 0;");
    expect(USE_SAMPLING, "A:128B_PACKED:4K:c=1", "A [:128B_PACKED:4K:c=1] 0 0 uk 0;");
}

static void pmu_prefixes_and_terms_are_part_of_the_name(void **state)
{
    (void)state;
    expect(USE_SAMPLING, "skl::A:100", "skl::A [] 100 0 uk 0;");
    expect(USE_SAMPLING, "cpu/a=1,b=2/u,cpu/c/:100,B",
           "cpu/a=1,b=2/ [] 0 0 u 0;cpu/c/ [] 100 0 uk 0;B [] 0 0 uk 0;");
}

static void mistakes_are_named(void **state)
{
    (void)state;
    expect_error("", "name is missing");
    expect_error("A,", "name is missing");
    expect_error("A:", "empty");
    expect_error("A:0", "COUNT");
    expect_error("A:0x8000000000000000", "COUNT");
    expect_error("A:99999999999999999999", "99999999999999999999");
    expect_error("A:-5", "-5");
    expect_error("A:1:0:2", "KERNEL must be 0 or 1");
    expect_error("A:1:0:0:0", "both user and kernel");
    expect_error("A:1:0:1:1:1", "too many");
    expect_error("cpu/event=1", "closing slash");
}

static void limits_hold(void **state)
{
    (void)state;
    AUTO_FREE char *long_name = text_format("%0*d", SPEC_MAX_BYTES + 1, 0);
    expect_error(long_name, "limit of 1024");
    expect_error("a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a", "at most 32");
}

static void a_portable_name_is_simulated_as_its_generic_event(void **state)
{
    (void)state;
    assert_string_equal(simulated_event_find("retired_instructions")->name, "instructions");
    for (const struct portable_event *row = portable_events; row->name; row++)
        assert_ptr_equal(simulated_event_find(row->name),
                         row->generic ? simulated_event_find(row->generic) : NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(oprofile_fields),
        cmocka_unit_test(counting_has_no_count),
        cmocka_unit_test(modifiers_and_masks_go_anywhere),
        cmocka_unit_test(pmu_prefixes_and_terms_are_part_of_the_name),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(limits_hold),
        cmocka_unit_test(a_portable_name_is_simulated_as_its_generic_event),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
