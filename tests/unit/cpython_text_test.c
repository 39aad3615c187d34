/* CPython's line tables, the outline of a script, and the cold part of the interpreter's loop. */
#include "base/text.h"
#include "recorder/interpreters/cpython_binary.h"
#include "recorder/interpreters/cpython_lines.h"
#include "recorder/interpreters/cpython_outline.h"

#include <setjmp.h>

#include <cmocka.h>

/* The lines of the instructions at offsets 0, 2, 4 and so on, in a function that starts on line 100. */
static void assert_lines(enum cpython_line_format format, const uint8_t *table, size_t size, uint32_t count,
                         const char *expected)
{
    AUTO_FREE char *lines = NULL;
    for (uint32_t i = 0; i < count; i++)
        text_append(&lines, " ", "%u", cpython_line(format, cursor_over(table, size), 100, 2 * i));
    assert_string_equal(lines, expected);
}

static void increments_may_go_back_and_span_several_pairs(void **state)
{
    (void)state;
    const uint8_t table[] = {0, 1, 4, 127, 0, 73, 2, (uint8_t)-5};
    assert_lines(LINES_BY_INCREMENTS, table, sizeof table, 5, "101 101 301 296 296");
}

static void a_range_without_a_line_keeps_the_one_before(void **state)
{
    (void)state;
    const uint8_t table[] = {4, 1, 0, 127, 2, 73, 2, 0x80, 2, (uint8_t)-5};
    assert_lines(LINES_BY_RANGES, table, sizeof table, 6, "101 101 301 301 296 296");
}

static void every_kind_of_location_moves_the_line_as_it_should(void **state)
{
    (void)state;
    /* Short, one line on, two lines on, 200 on without columns, none, and 5 back in the long form. */
    const uint8_t table[] = {0x81, 0x11, 0xd8, 4, 9, 0xe0, 4, 9, 0xe8, 0x50, 6, 0xf8, 0xf0, 11, 0, 5, 9};
    assert_lines(LINES_BY_LOCATIONS, table, sizeof table, 8, "100 100 101 103 303 303 298 298");
}

static void a_table_that_is_empty_or_leads_before_the_file_is_harmless(void **state)
{
    (void)state;
    const uint8_t back[] = {0, (uint8_t)-120};
    assert_lines(LINES_BY_INCREMENTS, back, sizeof back, 1, "0");
    for (enum cpython_line_format format = LINES_BY_INCREMENTS; format <= LINES_BY_LOCATIONS; format++)
        assert_lines(format, back, 0, 2, "100 100");
}

static void assert_qualified(const char *script, const char *name, uint32_t first_line, const char *expected)
{
    CLEANUP(cpython_outline_free) cpython_outline outline = {0};
    cpython_outline_read(&outline, script);
    AUTO_FREE char *qualified = cpython_outline_qualify(&outline, name, first_line);
    assert_string_equal(qualified, expected);
}

static void names_are_qualified_as_python_does(void **state)
{
    (void)state;
    const char script[] = "class A(B):\n"
                          "    '''\n"
                          "def not_code():\n"
                          "'''\n"
                          "    @decorated(1,\n"
                          "2)\n"
                          "    @twice\n"
                          "    async def run(self):\n"
                          "# a comment (\n"
                          "        def inner(): return \\\n"
                          "'('\n"
                          "        return [x for x in y]\n"
                          "    class C:\n"
                          "        def deep(self): pass\n"
                          "default = lambda: 1\n"
                          "def top(): pass";
    assert_qualified(script, "<module>", 1, "<module>");
    assert_qualified(script, "A", 1, "A");
    assert_qualified(script, "run", 5, "A.run");
    assert_qualified(script, "inner", 10, "A.run.<locals>.inner");
    assert_qualified(script, "<listcomp>", 12, "A.run.<locals>.<listcomp>");
    assert_qualified(script, "deep", 14, "A.C.deep");
    assert_qualified(script, "<lambda>", 15, "<lambda>");
    assert_qualified(script, "top", 16, "top");
}

static void a_script_that_has_changed_or_gone_leaves_the_bare_name(void **state)
{
    (void)state;
    assert_qualified("class A:\n\n  def run(s): pass\n", "run", 2, "run");
    assert_qualified("class A:\n  def walk(s): pass\n", "run", 2, "run");
    assert_qualified("", "run", 2, "run");
}

static void every_line_ending_counts_once(void **state)
{
    (void)state;
    assert_qualified("\xef\xbb\xbf"
                     "class A:\r\n\tx = 1 + \\\r\n2\r\tdef run(s): pass\r\n",
                     "run", 4, "A.run");
}

static void put_jump(uint8_t *code, uint64_t start, size_t at, uint64_t target)
{
    const int32_t distance = (int32_t)(target - (start + at + 6));
    code[at] = 0x0f;
    code[at + 1] = 0x84;
    memcpy(code + at + 2, &distance, sizeof distance);
}

static void the_cold_part_is_what_the_loop_jumps_into_at_the_most_places(void **state)
{
    (void)state;
    uint8_t code[200] = {0};
    const struct address_range function = {0x5000, 0x5000 + sizeof code};
    CLEANUP(range_index_free) struct range_index functions = {0};
    range_index_add(&functions, 0x1000, 0x2000, 0);
    range_index_add(&functions, 0x2000, 0x2100, 1);
    range_index_add(&functions, function.start, function.end, 2);
    range_index_sort(&functions);
    for (size_t i = 0; i < 8; i++) {
        put_jump(code, function.start, 18 * i, 0x2000);
        put_jump(code, function.start, 18 * i + 6, function.start + i);
        put_jump(code, function.start, 18 * i + 12, 0x3000 + i);
    }
    assert_int_equal(cpython_find_cold_part(code, function, &functions).end, 0);
    for (size_t i = 0; i < 5; i++)
        put_jump(code, function.start, 150 + 6 * i, 0x1100 + 100 * i);
    const struct address_range cold = cpython_find_cold_part(code, function, &functions);
    assert_int_equal(cold.start, 0x1000);
    assert_int_equal(cold.end, 0x2000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(increments_may_go_back_and_span_several_pairs),
        cmocka_unit_test(a_range_without_a_line_keeps_the_one_before),
        cmocka_unit_test(every_kind_of_location_moves_the_line_as_it_should),
        cmocka_unit_test(a_table_that_is_empty_or_leads_before_the_file_is_harmless),
        cmocka_unit_test(names_are_qualified_as_python_does),
        cmocka_unit_test(a_script_that_has_changed_or_gone_leaves_the_bare_name),
        cmocka_unit_test(every_line_ending_counts_once),
        cmocka_unit_test(the_cold_part_is_what_the_loop_jumps_into_at_the_most_places),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
