/* Looks up addresses in a copy of this very program, which can then be spoilt. */
#include "base/file.h"
#include "base/text.h"
#include "symbols/binary/binary.h"
#include "symbols/elf_file.h"
#include "tests/unit/support/check.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#define ADDRESS_COUNT 300

static const struct binary_search search;

struct copy {
    byte_buffer bytes;
    struct scratch scratch;
    struct identity identity;
    uint64_t
        addresses[ADDRESS_COUNT]; /* the first is in expect_success, and the rest are spread over the code */
};

static int make_copy(void **state)
{
    struct copy *copy = *state = memory_new(1, sizeof *copy);
    AUTO_CLOSE int fd = open("/proc/self/exe", O_RDONLY);
    expect_success(file_read_all(fd, SIZE_MAX, &copy->bytes));
    copy->scratch = scratch_new(copy->bytes.items, copy->bytes.count);
    CLEANUP(elf_file_release) struct elf_file *file = NULL;
    expect_success(elf_file_open(copy->scratch.path, &file));
    copy->identity = file->identity;
    const struct elf_section *text = elf_file_section(file, ".text");
    copy->addresses[0] = (uintptr_t)expect_success - getauxval(AT_ENTRY) + file->entry;
    for (size_t i = 1; i < ADDRESS_COUNT; i++)
        copy->addresses[i] = text->address + text->size * i / ADDRESS_COUNT;
    return !file->identity.build_id_size;
}

static int free_copy(void **state)
{
    struct copy *copy = *state;
    scratch_close(&copy->scratch);
    buffer_free(&copy->bytes);
    free(copy);
    return 0;
}

/* The time is long past, so that the next write changes it even within a tick of the kernel's clock. */
static struct binary *open_fresh(struct copy *copy)
{
    assert_int_equal(file_write_at(copy->scratch.fd, copy->bytes.items, copy->bytes.count, 0), 0);
    assert_int_equal(futimens(copy->scratch.fd, (struct timespec[]){{1, 0}, {1, 0}}), 0);
    struct binary *binary;
    expect_success(binary_find(&search, copy->scratch.path, &copy->identity, &binary));
    return binary;
}

static char *describe_chain(struct binary *binary, uint64_t address)
{
    inline_chain chain = {0};
    binary_chain(binary, address, &chain);
    char *text = text_copy("");
    vector_each(level, &chain) {
        AUTO_FREE char *before = text;
        text = text_format("%s%s %s:%u %s:%u;", before, level->function ? level->function : "",
                           level->declared_in ? level->declared_in : "", level->declared_line,
                           level->file ? level->file : "", level->line);
    }
    vector_free(&chain);
    return text;
}

/* With may_lack, binary may give less than whole does, but nothing else. */
static void expect_same(struct binary *binary, struct binary *whole, uint64_t address, bool may_lack)
{
    struct symbol symbol, expected = {.name = ""};
    const bool has_symbol = binary_symbol(whole, address, &expected);
    if (binary_symbol(binary, address, &symbol)) {
        assert_string_equal(symbol.name, expected.name);
        assert_int_equal(symbol.start, expected.start);
        assert_int_equal(symbol.size, expected.size);
    } else {
        assert_true(may_lack || !has_symbol);
    }
    AUTO_FREE char *chain = describe_chain(binary, address), *expected_chain = describe_chain(whole, address);
    if (strcmp(chain, expected_chain) != 0) {
        assert_true(may_lack);
        assert_int_equal(strncmp(chain, expected.name, strcspn(chain, " ")), 0);
        assert_true(!*chain || strcmp(strchr(chain, ' '), " :0 :0;") == 0);
    }
    const uint8_t *code = binary_code(binary, address, 1);
    assert_true(code ? *code == *binary_code(whole, address, 1) : may_lack);
}

static struct binary *open_whole(const struct copy *copy)
{
    struct binary *whole;
    expect_success(binary_from_memory(&search, "whole", copy->bytes.items, copy->bytes.count, &whole));
    return whole;
}

TEST(names_a_function_and_where_it_is_declared)
{
    struct copy *copy = *state;
    struct binary *binary = open_fresh(copy);
    struct symbol symbol;
    assert_true(binary_symbol(binary, copy->addresses[0], &symbol));
    assert_string_equal(symbol.name, "expect_success");
    assert_null(binary_code(binary, symbol.start, UINT64_MAX));
    inline_chain chain = {0};
    binary_chain(binary, symbol.start, &chain);
    assert_string_equal(chain.items[0].function, "expect_success");
    if (binary_has_debug_info(binary))
        assert_true(text_ends_with(chain.items[0].declared_in, "tests/unit/support/check.c"));
    assert_null(binary_problem(binary, 0));
    vector_free(&chain);
    binary_close(binary);
}

TEST(a_file_that_changes_while_open_gives_no_wrong_answer)
{
    struct copy *copy = *state;
    struct binary *whole = open_whole(copy);
    const size_t lookups_before[] = {0, 1, 5};
    for (size_t round = 0; round < 2 * COUNT_OF(lookups_before); round++) {
        struct binary *binary = open_fresh(copy);
        for (size_t i = 0; i < lookups_before[round / 2]; i++)
            expect_same(binary, whole, copy->addresses[i], false);
        if (round % 2)
            assert_int_equal(ftruncate(copy->scratch.fd, 4096), 0);
        else
            assert_int_equal(
                file_write_at(copy->scratch.fd, copy->bytes.items + 24, copy->bytes.count - 24, 0), 0);
        binary_prepare(binary, copy->addresses, ADDRESS_COUNT);
        for (size_t i = 0; i < ADDRESS_COUNT; i++)
            expect_same(binary, whole, copy->addresses[i], true);
        assert_non_null(strstr(binary_problem(binary, 0), "changed while it was being read"));
        assert_null(binary_problem(binary, 1));
        binary_close(binary);
    }
    binary_close(whole);
}

TEST(preparing_and_freezing_change_no_answer)
{
    struct copy *copy = *state;
    struct binary *whole = open_whole(copy), *prepared = open_fresh(copy), *thawed;
    binary_prepare(prepared, copy->addresses, ADDRESS_COUNT);
    CLEANUP(buffer_free) byte_buffer frozen = {0};
    binary_freeze(prepared, copy->addresses, ADDRESS_COUNT, &frozen);
    expect_success(binary_thaw(&search, frozen.items, frozen.count, &thawed));
    for (size_t i = ADDRESS_COUNT; i--;) {
        expect_same(prepared, whole, copy->addresses[i], false);
        expect_same(thawed, whole, copy->addresses[i], false);
    }
    assert_true(identity_matches(binary_identity(thawed), &copy->identity));
    assert_int_equal(binary_machine(thawed), binary_machine(whole));

    CLEANUP(buffer_free) byte_buffer again = {0};
    binary_freeze(thawed, copy->addresses, ADDRESS_COUNT, &again);
    assert_int_equal(again.count, frozen.count);
    assert_memory_equal(again.items, frozen.items, frozen.count);
    binary_close(thawed);
    binary_close(prepared);
    binary_close(whole);
}

/* Written from docs/format.md. */
static const uint8_t version_1[] = {
    1, 62, 1,   1,    0xab, 0,   0,   0,                        /* the head, with no load segments */
    3, 5,  '_', 'Z',  '1',  'f', 'v', 1, 'g', 3, 'a', '.', 'c', /* texts */
    1, 16, 8,   1,    0,                                        /* f at 16 to 24 */
    2, 0,  1,   3,    10,   3,   11,  1, 2,   3, 20,  3,   21,  /* f at a.c:11, and in it g at a.c:21 */
    1, 18, 2,   2,                                              /* g at 18 to 20 */
    1, 16, 2,   0x90, 0xc3,                                     /* code */
    0,                                                          /* problems */
};

TEST(thaws_version_1_and_refuses_every_cut_of_it)
{
    struct binary *binary;
    expect_success(binary_thaw(&search, version_1, sizeof version_1, &binary));
    AUTO_FREE char *inlined = describe_chain(binary, 19), *plain = describe_chain(binary, 20);
    assert_string_equal(inlined, "f() a.c:10 a.c:11;g a.c:20 a.c:21;");
    assert_string_equal(plain, "f() :0 :0;");
    assert_int_equal(*binary_code(binary, 17, 1), 0xc3);
    assert_null(binary_code(binary, 17, 2));
    binary_close(binary);

    for (size_t size = 0; size < sizeof version_1; size++)
        expect_failure(binary_thaw(&search, version_1, size, &binary), "damaged");
    expect_failure(binary_thaw(&search, "\2", 1, &binary), "version 2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_a_function_and_where_it_is_declared),
        cmocka_unit_test(a_file_that_changes_while_open_gives_no_wrong_answer),
        cmocka_unit_test(preparing_and_freezing_change_no_answer),
        cmocka_unit_test(thaws_version_1_and_refuses_every_cut_of_it),
    };
    return cmocka_run_group_tests(tests, make_copy, free_copy);
}
