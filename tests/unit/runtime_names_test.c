/* Names as JITs, OCaml and Go write them, and the tables that some come in. */
#include "recorder/images/jit_slices.h"
#include "symbols/demangle.h"
#include "symbols/go/table.h"
#include "symbols/runtime/jit_name.h"
#include "tests/unit/support/check.h"

#define MS UINT64_C(1000000)

TEST(generated_code_is_called_as_its_language_writes_it)
{
    static const struct {
        const char *text, *function, *file;
        uint32_t line;
    } cases[] = {
        {"JS:*tally /srv/shop.js:10:15", "tally", "/srv/shop.js", 10},
        {"LazyCompile:~get size /srv/my shop/a.js:7", "get size", "/srv/my shop/a.js", 7},
        {"JS:^ file:///srv/shop.mjs:3:9", "(anonymous shop.mjs:3:9)", "/srv/shop.mjs", 3},
        {"Script:~ node:fs:1:1", "(top level node:fs)", "node:fs", 1},
        {"Builtin:ArrayMap", "Builtin:ArrayMap", "", 0},
        {"long Shop.tally(java.util.List, int[])", "Shop.tally(java.util.List, int[])", "", 0},
        {"int Shop$$Lambda$7/0x00007f4c.compare()", "Shop$$Lambda$7.compare()", "", 0},
        {"Lshop/Till;::total", "shop.Till.total", "", 0},
        {"Lshop/Till;total(I[[Ljava/lang/String;)J", "shop.Till.total(int, java.lang.String[][])", "", 0},
        {"instance int64 [shop] Shop.Till::Total(int32)[OptimizedTier1]", "Shop.Till.Total(int32)", "", 0},
        {"py::Till.total:/srv/shop.py", "Till.total", "/srv/shop.py", 0},
        {"StubRoutines (2)", "StubRoutines (2)", "", 0},
        {"void ns::f(int)", "void ns::f(int)", "", 0},
        {"Loop;", "Loop;", "", 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(jit_name_free) struct jit_name name = jit_name_parse(cases[i].text);
        assert_string_equal(name.function, cases[i].function);
        assert_string_equal(name.file ? name.file : "", cases[i].file);
        assert_int_equal(name.line, cases[i].line);
    }
}

TEST(ocaml_and_go_names_are_demangled)
{
    static const char *const cases[][2] = {
        {"camlShop__tally_81", "Shop.tally"},
        {"camlStdlib__List.map_123", "Stdlib.List.map"},
        {"camlShop$add_item_7", "Shop.add_item"},
        {"camlShop__$2b$2b_90", "Shop.++"},
        {"camlShop___hidden_5", "Shop._hidden"},
        {"camlShop__fun_212", "Shop.fun_212"},
        {"camlShop__entry", "Shop.entry"},
        {"caml_alloc", "caml_alloc"},
        {"camlCase", "camlCase"},
        {"gopkg.in/yaml%2ev3.Unmarshal", "gopkg.in/yaml.v3.Unmarshal"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *name = demangle(cases[i][0], DEMANGLE_NORMAL);
        assert_string_equal(name, cases[i][1]);
    }
}

TEST(a_go_table_gives_a_function_its_frame_and_what_is_inlined_in_it)
{
    CLEANUP(elf_file_release) struct elf_file *file = NULL;
    expect_success(elf_file_open("tests/fuzz/seeds/go_table/one_function", &file));
    struct go_table *table = go_table_read(file);
    struct go_function function;
    assert_false(go_table_find(table, 4096 + 16, &function));
    assert_true(go_table_find(table, 4096 + 8, &function));
    assert_int_equal(go_table_frame_size(table, &function, 4096 + 8), 0);
    inline_chain chain = {0};
    go_table_chain(table, &function, 4096 + 8, &chain);
    assert_int_equal(chain.count, 2);
    assert_string_equal(chain.items[0].function, "main.f");
    assert_string_equal(chain.items[1].function, "main.g");
    assert_string_equal(chain.items[1].file, "a.go");
    assert_int_equal(chain.items[1].declared_line, 9);
    vector_free(&chain);
    go_table_free(table);
}

TEST(a_slice_has_a_name_only_if_one_function_was_there_throughout)
{
    CLEANUP(jit_map_free) struct jit_map map = {0};
    struct jit_slices slices = {0};
    static const uint64_t times_ms[] = {10, 100, 200, 290, 400};
    for (size_t i = 0; i < COUNT_OF(times_ms); i++)
        assert_int_equal(jit_slices_add(&slices, times_ms[i] * MS), i / 2);
    jit_map_insert(&map, (struct jit_entry){100, 200, {5 * MS, 5 * MS}, .name = strdup("old")});
    jit_map_insert(&map, (struct jit_entry){150, 250, {250 * MS, 250 * MS}, .name = strdup("new")});
    assert_string_equal(jit_slices_find(&slices, 0, &map, 160)->name, "old");
    assert_null(jit_slices_find(&slices, 1, &map, 160));
    assert_string_equal(jit_slices_find(&slices, 1, &map, 220)->name, "new");
    assert_string_equal(jit_slices_find(&slices, 2, &map, 160)->name, "new");
    assert_true(jit_slices_is_settled(&slices, 0, 250 * MS));
    assert_false(jit_slices_is_settled(&slices, 1, 250 * MS));
    vector_free(&slices.all);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(generated_code_is_called_as_its_language_writes_it),
        cmocka_unit_test(ocaml_and_go_names_are_demangled),
        cmocka_unit_test(a_go_table_gives_a_function_its_frame_and_what_is_inlined_in_it),
        cmocka_unit_test(a_slice_has_a_name_only_if_one_function_was_there_throughout),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
