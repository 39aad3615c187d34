/* The quick reader of unwind rules, against libdw on real code, and the cache that holds its answers. */
#include "base/file.h"
#include "recorder/unwind/plain_rule.h"
#include "recorder/unwind/rule_cache.h"
#include "tests/unit/support/check.h"

#include <gelf.h>
#include <inttypes.h>
#include <link.h>

/* Of each library, this much code is compared at every byte, and the rest at every so many. */
#define DENSE_BYTES 50000
#define SPARSE_STEP 61

struct tally {
    size_t plain, left_to_libdw;
};

static Elf_Data *section_named(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names;
    assert_int_equal(elf_getshdrstrndx(elf, &names), 0);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (strcmp(elf_strptr(elf, names, gelf_getshdr(section, header)->sh_name), name) == 0)
            return elf_rawdata(section, NULL);
    return NULL;
}

static bool are_equal(const struct rule *left, const struct rule *right)
{
    return left->kind == right->kind && left->cfa_register == right->cfa_register &&
           left->cfa_offset == right->cfa_offset && left->return_register == right->return_register &&
           left->return_slot == right->return_slot && left->is_signal == right->is_signal &&
           memcmp(left->slots, right->slots, sizeof left->slots) == 0;
}

static void compare_file(Elf *elf, const char *path, struct tally *tally)
{
    GElf_Shdr text, entries, index;
    Elf_Data *frames = section_named(elf, ".eh_frame", &entries);
    const Elf_Data *rows = section_named(elf, ".eh_frame_hdr", &index);
    if (!frames || !rows || !section_named(elf, ".text", &text))
        return;
    const struct frame_section section = {(const unsigned char *)elf_getident(elf, NULL), frames,
                                          entries.sh_addr, true};
    const struct frame_search_table table = {cursor_over(rows->d_buf, rows->d_size), index.sh_addr};
    Dwarf_CFI *cfi = dwarf_getcfi_elf(elf);
    for (uint64_t at = 0; at < text.sh_size + 64; at += at < DENSE_BYTES ? 1 : SPARSE_STEP) {
        const uint64_t address = text.sh_addr - 32 + at;
        struct rule plain;
        if (!plain_rule_read(&section, &table, address, &plain)) {
            tally->left_to_libdw++;
            continue;
        }
        const struct rule full = rule_read(cfi, address);
        if (!are_equal(&plain, &full))
            fail_msg("%s at %" PRIx64 ": kind %d, and %d by libdw", path, address, plain.kind, full.kind);
        tally->plain += plain.kind == RULE_OFFSETS;
    }
    dwarf_cfi_end(cfi);
}

static int compare_object(struct dl_phdr_info *object, size_t size, void *tally)
{
    (void)size;
    const char *path = *object->dlpi_name ? object->dlpi_name : "/proc/self/exe";
    AUTO_CLOSE int fd = file_open_regular(path);
    Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ, NULL);
    if (elf)
        compare_file(elf, path, tally);
    elf_end(elf);
    return 0;
}

TEST(plain_rules_are_those_of_libdw_in_every_library_that_we_use)
{
    if (!HAS_DWARF_WALKER)
        skip();
    elf_version(EV_CURRENT);
    struct tally tally = {0};
    dl_iterate_phdr(compare_object, &tally);
    assert_true(tally.plain > 2 * DENSE_BYTES);
    assert_true(tally.left_to_libdw < tally.plain / 10);
}

TEST(a_full_cache_forgets_rules_and_never_confuses_them)
{
    struct rule_cache *cache = rule_cache_new(0);
    const int32_t count = 20000;
    for (int32_t i = 0; i < count; i++) {
        assert_null(rule_cache_find(cache, (uint64_t)i));
        rule_cache_add(cache, (uint64_t)i, &(struct rule){.kind = RULE_OFFSETS, .cfa_offset = i});
    }
    size_t found_count = 0;
    for (int32_t i = 0; i < count; i++) {
        const struct rule *found = rule_cache_find(cache, (uint64_t)i);
        assert_true(!found || found->cfa_offset == i);
        found_count += found != NULL;
    }
    assert_int_equal(found_count, 512);
    rule_cache_add(cache, (UINT64_C(1) << 48) + count, &(struct rule){.kind = RULE_OFFSETS});
    assert_null(rule_cache_find(cache, (uint64_t)count));
    rule_cache_free(cache);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_rules_are_those_of_libdw_in_every_library_that_we_use),
        cmocka_unit_test(a_full_cache_forgets_rules_and_never_confuses_them),
    };
    return cmocka_run_group_tests_name("plain rules", tests, NULL, NULL);
}
