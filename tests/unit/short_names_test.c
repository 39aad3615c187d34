#include "base/text.h"
#include "symbols/short/short_names.h"
#include "tests/unit/support/check.h"

#define STRING "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"

struct expectation {
    const char *name, *short_name;
    uint32_t line;
};

/* Shortens the names as one set, in the order given and in the opposite one. */
static void expect_together(const struct expectation *cases, size_t count)
{
    for (int is_reversed = 0; is_reversed < 2; is_reversed++) {
        AUTO_FREE struct name_to_shorten *names = memory_new(count, sizeof *names);
        for (size_t i = 0; i < count; i++)
            names[is_reversed ? count - 1 - i : i] =
                (struct name_to_shorten){cases[i].name, cases[i].line, NULL};
        short_names_choose(names, count);
        for (size_t i = 0; i < count; i++) {
            AUTO_FREE char *result = names[is_reversed ? count - 1 - i : i].short_name;
            assert_string_equal(result, cases[i].short_name);
        }
    }
}

#define TOGETHER(...)                                                                                        \
    expect_together((const struct expectation[]){__VA_ARGS__},                                               \
                    sizeof((const struct expectation[]){__VA_ARGS__}) / sizeof(struct expectation))

static void expect_alone(const char *const cases[][2], size_t count, uint32_t line)
{
    for (size_t i = 0; i < count; i++)
        TOGETHER({cases[i][0], cases[i][1], line});
}

TEST(keeps_the_qualified_name_of_cxx)
{
    static const char *const cases[][2] = {
        {"int ns::add<int>(int)", "ns::add"},
        {"std::vector<int> const& db::Table<A<B>, 3>::rows<C>(int (*)(char)) const", "db::Table::rows"},
        {STRING "::append(char const*)", "std::string::append"},
        {"db::name[abi:cxx11]() const &", "db::name"},
        {"(anonymous namespace)::work(int) [clone .cold]", "work"},
        {"operator delete(void*)@plt", "operator delete@plt"},
        {"operator new[](unsigned long)", "operator new[]"},
        {"bool operator< <A>(A const&, A const&)", "operator<"},
        {"std::ostream& std::operator<< <char>(std::ostream&, char)", "std::operator<<"},
        {"A<int>::operator->() const", "A::operator->"},
        {"A::operator>(A const&)", "A::operator>"},
        {"bool A::operator()<int>(int) const", "A::operator()"},
        {"A::operator unsigned long() const", "A::operator unsigned long"},
        {"A::operator std::vector<int>() const", "A::operator std::vector"},
        {"non-virtual thunk to A::f(int)", "non-virtual thunk to A::f"},
        {"std::enable_if<((1)<(2))&&((4)>(3)), void>::type f<1>(int)", "f"},
        {"decltype (({parm#1}.begin)()) std::begin<V>(V&)", "std::begin"},
        {"A::f(int) const::Local::g()", "A::f::Local::g"},
    };
    expect_alone(cases, COUNT_OF(cases), 7);
}

TEST(keeps_the_path_of_rust)
{
    static const char *const cases[][2] = {
        {"core::ptr::drop_in_place<alloc::vec::Vec<u8>>", "core::ptr::drop_in_place"},
        {"core::ptr::drop_in_place::<fn(u8) -> u8>", "core::ptr::drop_in_place"},
        {"<alloc::vec::Vec<T,A> as core::ops::Drop>::drop", "alloc::vec::Vec::drop"},
        {"<alloc::vec::Vec<u8>>::push", "alloc::vec::Vec::push"},
        {"<&T as core::fmt::Display>::fmt", "<&T as core::fmt::Display>::fmt"},
        {"<usize as core::SliceIndex<[T]>>::index", "<usize as core::SliceIndex>::index"},
        {"<[u8]>::to_vec_in::<alloc::Global>", "<[u8]>::to_vec_in"},
        {"core::slice::<impl [T]>::sort", "core::slice::sort"},
        {"app::work::h0123456789abcdef", "app::work"},
    };
    expect_alone(cases, COUNT_OF(cases), 7);
}

TEST(leaves_other_languages_alone)
{
    static const char *const names[] = {
        "main",       "work.part.0", "[unknown]", "<module>",        "f.<locals>.g", "main.(*T).Get",
        "Foo.<init>", "</script>",   "a(b",       "JS:*f /a.js:1:2", "operator<",    "",
        "<>",         "()"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        TOGETHER({names[i], names[i], 7});
}

TEST(spells_every_lambda_alike)
{
    static const char *const cases[][2] = {
        {"f(int)::{lambda(int, int)#2}::operator()(int, int) const", "f::{lambda:42}"},
        {"auto f()::{lambda(auto:1)#1}::operator()<int>(int) const", "f::{lambda:42}"},
        {"f::{lambda#1}::operator()", "f::{lambda:42}"},
        {"f()::<lambda(int)>::operator()", "f::{lambda:42}"},
        {"f(int)::$_0::operator()(int) const", "f::{lambda:42}"},
        {"f()::'lambda0'(int)::operator()(int) const", "f::{lambda:42}"},
        {"f::{{closure}}", "f::{lambda:42}"},
        {"f::{closure#3}", "f::{lambda:42}"},
        {"f::{{closure}}::{{closure}}", "f::{lambda}::{lambda:42}"},
        {"f()::{lambda()#1}::_FUN()", "f::{lambda}::_FUN"},
    };
    expect_alone(cases, COUNT_OF(cases), 42);
    TOGETHER({"f::{closure#0}", "f::{lambda:3}", 3}, {"f::{closure#1}", "f::{lambda:5}", 5});
    TOGETHER({"f::{closure#0}", "f::{lambda#0:3}", 3}, {"f::{closure#1}", "f::{lambda#1:3}", 3});
    TOGETHER({"void run<f()::{lambda()#1}>(int)", "run<f::{lambda()#1}>", 0},
             {"void run<f()::$_1>(int)", "run<f::$_1>", 0});
    TOGETHER({"f::{closure#0}", "f::{lambda#0}", 0}, {"f::{closure#1}", "f::{lambda#1}", 0});
}

TEST(puts_back_only_what_differs)
{
    TOGETHER({"f(int)", "f(int)", 0}, {"f(double)", "f(double)", 0}, {"f()", "f()", 0}, {"g(int)", "g", 0});
    TOGETHER({"f(Context&, long)", "f(..., long)", 0}, {"f(Context&, " STRING ")", "f(..., std::string)", 0});
    TOGETHER({"A::at(long)", "A::at", 0}, {"A::at(long) const", "A::at const", 0});
    TOGETHER({"Map<Key<long>, Value, Hash>::find(Key<long>)", "Map::find(Key<long>)", 0},
             {"Map<Key<char>, Value, Hash>::find(Key<char>)", "Map::find(Key<char>)", 0});
    TOGETHER({"void sort<Iter, By<f()::{lambda(int)#1}> >(Iter)", "sort<..., By<f::{lambda#1}>>", 0},
             {"void sort<Iter, By<f()::{lambda(int)#2}> >(Iter)", "sort<..., By<f::{lambda#2}>>", 0});
    TOGETHER({"<a::B as fmt::Debug>::fmt", "<a::B as fmt::Debug>::fmt", 0},
             {"<a::B as fmt::Display>::fmt", "<a::B as fmt::Display>::fmt", 0},
             {"<a::C as fmt::Debug>::fmt", "a::C::fmt", 0});
    TOGETHER({"f(int)", "f", 0}, {"f(int) [clone .cold]", "f [clone .cold]", 0});
    TOGETHER({"name(long)", "name", 0}, {"name[abi:cxx11](long)", "name [abi:cxx11]", 0});
    TOGETHER({"f", "f", 0}, {"f(int)", "f(int)", 0});
    TOGETHER({"f(int)", "f", 0}, {"f(int)", "f", 0});
}

static char *random_type(unsigned short seed[3], int depth)
{
    static const char *const leaves[] = {"int", "a::B", "char const*", "f()::{lambda()#1}", "f()::$_1"};
    if (!depth || nrand48(seed) % 3 == 0)
        return text_copy(leaves[nrand48(seed) % COUNT_OF(leaves)]);
    AUTO_FREE char *left = random_type(seed, depth - 1), *right = random_type(seed, depth - 1);
    return nrand48(seed) % 2 ? text_format("Pair<%s, %s>", left, right) : text_format("Box<%s>", left);
}

TEST(different_names_never_share_a_short_name)
{
    enum {
        COUNT = 500
    };
    unsigned short seed[3] = {1, 6, 0};
    struct name_to_shorten names[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        AUTO_FREE char *owner = random_type(seed, 4), *parameter = random_type(seed, 3);
        names[i] = (struct name_to_shorten){
            .name = text_format("T<%s>::f(%s)%s", owner, parameter, i % 2 ? " const" : "")};
    }
    short_names_choose(names, COUNT);
    size_t bytes = 0, short_bytes = 0;
    for (size_t i = 0; i < COUNT; i++) {
        for (size_t j = 0; j < i; j++)
            assert_int_equal(!strcmp(names[i].name, names[j].name),
                             !strcmp(names[i].short_name, names[j].short_name));
        bytes += strlen(names[i].name);
        short_bytes += strlen(names[i].short_name);
    }
    assert_true(short_bytes < bytes * 2 / 3);
    for (size_t i = 0; i < COUNT; i++) {
        free((char *)names[i].name);
        free(names[i].short_name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_the_qualified_name_of_cxx),
        cmocka_unit_test(keeps_the_path_of_rust),
        cmocka_unit_test(leaves_other_languages_alone),
        cmocka_unit_test(spells_every_lambda_alike),
        cmocka_unit_test(puts_back_only_what_differs),
        cmocka_unit_test(different_names_never_share_a_short_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
