#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/dwarf/path.h"
#include "symbols/standard_types.h"
#include "tests/unit/support/check.h"

#include <stdio.h>

static void expect_name(const char *name, enum demangling demangling, const char *expected)
{
    AUTO_FREE char *result = demangle(name, demangling);
    assert_string_equal(result, expected);
}

TEST(demangles_each_language)
{
    static const char *const cases[][2] = {
        {"main", "main"},
        {"i", "i"},
        {"_Z", "_Z"},
        {"_DYNAMIC", "_DYNAMIC"},
        {"_ZN2ns3addIiEET_S1_", "int ns::add<int>(int)"},
        {"_ZltRK1AS1_", "operator<(A const&, A const&)"},
        {"_ZdlPv@plt", "operator delete(void*)@plt"},
        {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
        {"_ZN3app15Table$LT$u8$GT$3get17h0123456789abcdefE.llvm.4242", "app::Table<u8>::get"},
        {"_RNvNtCs1234_5crate6module4work", "crate::module::work"},
        {"_RNvCs1234_5crate4work.llvm.77", "crate::work"},
        {"_D3app4workFiZv", "app.work(int)"},
        {"_Z4worki.part.0.cold", "work(int) [clone .part.0.cold]"},
        {"_ZL4worki.__uniq.1234.llvm.5", "work(int)"},
        {"work.llvm.5", "work"},
        {"work.constprop.0", "work.constprop.0"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect_name(cases[i][0], DEMANGLE_NORMAL, cases[i][1]);
        expect_name(cases[i][0], DEMANGLE_NONE, cases[i][0]);
    }
}

TEST(knows_clones_from_names_with_dots)
{
    static const char *const cases[][2] = {
        {"f.cold", "f"},
        {"f.cold.1", "f"},
        {"f.part.0.lto_priv.12", "f"},
        {"f.isra.0.constprop.3.cold", "f"},
        {"_Z1fv.17", "_Z1fv"},
        {"main.part", "main.part"},
        {"main.init.0", "main.init.0"},
        {"main._omp_fn.0", "main._omp_fn.0"},
        {".cold", ".cold"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(name_length_without_clones(cases[i][0]), strlen(cases[i][1]));
}

TEST(gives_long_names_whole_and_refuses_explosive_ones)
{
    char identifier[3001] = {0};
    memset(identifier, 'x', sizeof identifier - 1);
    AUTO_FREE char *name = text_format("_Z3000%sv", identifier), *expected = text_format("%s()", identifier);
    expect_name(name, DEMANGLE_NORMAL, expected);

    /* Each parameter is a pair of the one before. */
    char explosive[1024] = "_Z1f1PIiiE";
    for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        snprintf(explosive + strlen(explosive), 16, "S_IS%c_S%c_E", *digit, *digit);
    expect_name(explosive, DEMANGLE_NORMAL, explosive);
    strstr(explosive, "S_IS1_")[0] = '\0';
    expect_name(explosive, DEMANGLE_NORMAL, "f(P<int, int>, P<P<int, int>, P<int, int> >)");
}

#define STRING "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"

TEST(shortens_only_defaults)
{
    static const char *const cases[][2] = {
        {"f[abi:cxx11](" STRING " const&)", "f(std::string const&)"},
        {"std::__1::basic_ostream<wchar_t, std::__1::char_traits<wchar_t> >", "std::wostream"},
        {"std::map<" STRING ", int, std::less<" STRING " >, std::allocator<std::pair<" STRING
         " const, int> > >::at",
         "std::map<std::string, int>::at"},
        {"std::set<int, std::less<void>, std::allocator<int> >", "std::set<int, std::less<void>>"},
        {"std::vector<int, Pool<int> >", "std::vector<int, Pool<int>>"},
        {"std::map<int, std::less<int> >", "std::map<int, std::less<int>>"},
        {"my::std::vector<A, std::allocator<A>>", "my::std::vector<A, std::allocator<A>>"},
        {"std::unique_ptr<A, std::default_delete<A> >::~unique_ptr()", "std::unique_ptr<A>::~unique_ptr()"},
        {"f(__gnu_cxx::__normal_iterator<A const*, std::vector<A, std::allocator<A> > >)",
         "f(std::vector<A>::const_iterator)"},
        {"std::vector<", "std::vector<"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *name = text_copy(cases[i][0]);
        standard_types_simplify(name);
        assert_string_equal(name, cases[i][1]);
    }
}

TEST(simplifies_source_paths)
{
    static const char *const cases[][2] = {
        {"/no/./such//../file.c", "/no/file.c"}, {"/../nothing.c", "/nothing.c"}, {"./a/../b.c", "b.c"},
        {"a/../../../b/c.c", "../../b/c.c"},     {"../a/../b.c", "../b.c"},       {"..a/b..", "..a/b.."},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *path = path_simplify(cases[i][0]);
        assert_string_equal(path, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(demangles_each_language),
        cmocka_unit_test(knows_clones_from_names_with_dots),
        cmocka_unit_test(gives_long_names_whole_and_refuses_explosive_ones),
        cmocka_unit_test(shortens_only_defaults),
        cmocka_unit_test(simplifies_source_paths),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
