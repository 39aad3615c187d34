/* Address spaces, and the texts that name code: /proc/PID/maps, perf-PID.map and /proc/kallsyms. */
#include "base/text.h"
#include "recorder/host/mapping.h"
#include "recorder/images/jit_map.h"
#include "recorder/images/kallsyms.h"
#include "recorder/pipeline/address_space.h"

#include <setjmp.h>
#include <sys/sysmacros.h>

#include <cmocka.h>

#define ADDRESSES 200

static void a_space_agrees_with_a_table_of_every_address(void **state)
{
    (void)state;
    unsigned seed = 1;
    for (int round = 0; round < 100; round++) {
        struct address_space space = {0};
        uint64_t offsets[ADDRESSES] = {0};
        for (uint64_t step = 1; step <= 20; step++) {
            const uint64_t start = rand_r(&seed) % (ADDRESSES - 50), end = start + rand_r(&seed) % 50;
            address_space_add(&space, (struct mapping){start, end, step * 1000, NULL});
            for (uint64_t address = start; address < end; address++)
                offsets[address] = step * 1000 + address - start;
            for (uint64_t address = 0; address < ADDRESSES; address++) {
                const struct mapping *found = address_space_find(&space, address);
                assert_int_equal(found ? found->offset + address - found->start : 0, offsets[address]);
            }
        }
        address_space_free(&space);
    }
}

static void proc_maps_gives_executable_mappings(void **state)
{
    (void)state;
    char text[] = "1000-2000 r--p 00000000 fe:01 12    /bin/a\n"
                  "2000-5000 r-xp 00001000 fe:01 12    /opt/my app (deleted)\n"
                  "nonsense\n"
                  "7000-8000 rwxp 00000000 00:00 0 ";
    char *rest = text;
    struct mapping_report mapping;
    assert_true(mapping_next(&rest, &mapping));
    assert_true(mapping.start == 0x2000 && mapping.size == 0x3000 && mapping.offset == 0x1000);
    assert_true(mapping.device == makedev(0xfe, 1) && mapping.inode == 12);
    assert_string_equal(mapping.path, "/opt/my app (deleted)");
    assert_true(mapping_next(&rest, &mapping));
    assert_string_equal(mapping.path, "");
    assert_false(mapping_next(&rest, &mapping));
}

static size_t add_lines(struct jit_map *map, const char *text, uint64_t absent_ns, uint64_t present_ns)
{
    return jit_map_add(map, text, strlen(text), (struct jit_arrival){absent_ns, present_ns});
}

static const char *jit_name(const struct jit_map *map, uint64_t address, uint64_t time_ns)
{
    const struct jit_entry *entry = jit_map_entry(map, jit_map_layer(map, address, time_ns), address);
    return entry ? entry->name : "?";
}

static void jit_lines_as_runtimes_write_them(void **state)
{
    (void)state;
    CLEANUP(jit_map_free) struct jit_map map = {0};
    const char *text =
        "0x300 0x10 java.lang.String::length()\r\n100 20 JS:*f /a b.js:1\n\nzz 1 bad\n400 0 empty\n"
        "500\n10 next\nffffffffffffffff 2 wraps\n600 10 half";
    assert_int_equal(add_lines(&map, text, 0, 10), strlen(text) - strlen("600 10 half"));
    assert_string_equal(jit_name(&map, 0x30f, 5), "java.lang.String::length()");
    assert_string_equal(jit_name(&map, 0x100, 5), "JS:*f /a b.js:1");
    const uint64_t unnamed[] = {0xff, 0x120, 0x400, 0x500, 0x600, UINT64_MAX};
    for (size_t i = 0; i < COUNT_OF(unnamed); i++)
        assert_string_equal(jit_name(&map, unnamed[i], 50), "?");
}

static void a_reused_jit_address_has_the_name_of_its_time_or_none(void **state)
{
    (void)state;
    CLEANUP(jit_map_free) struct jit_map map = {0};
    add_lines(&map, "100 40 first\n", 0, 10);
    add_lines(&map, "100 40 first\n", 10, 15);
    add_lines(&map, "120 40 second\n", 20, 30);
    assert_string_equal(jit_name(&map, 0x130, 12), "first");
    assert_string_equal(jit_name(&map, 0x130, 25), "?");
    assert_string_equal(jit_name(&map, 0x130, 30), "second");
    assert_string_equal(jit_name(&map, 0x150, 12), "?");
}

static void endless_reuse_keeps_the_jit_map_small(void **state)
{
    (void)state;
    CLEANUP(jit_map_free) struct jit_map map = {0};
    add_lines(&map, "900 10 steady\n", 0, 1);
    for (unsigned step = 1; step <= 1000; step++) {
        AUTO_FREE char *line = text_format("100 40 f%u\n", step);
        add_lines(&map, line, 10 * step, 10 * step + 1);
    }
    assert_in_range(map.layers.count, 1, JIT_MOST_LAYERS);
    assert_true(map.epoch > 0);
    assert_string_equal(jit_name(&map, 0x100, 10005), "f1000");
    assert_string_equal(jit_name(&map, 0x100, 15), "?");
    assert_string_equal(jit_name(&map, 0x900, 15), "steady");
}

static const char *kernel_name(const struct kallsyms *table, uint64_t address)
{
    struct name_record name;
    return kallsyms_find(table, address, &name) ? name.text : "?";
}

static void kernel_functions_end_where_code_does(void **state)
{
    (void)state;
    char text[] = "0000000000000000 T hidden\n"
                  "81000000 T _stext\n81000000 t startup\n"
                  "81000100 t __do_sys_read\n81000100 T __read\n81000100 T read\n81000180 t $x\n"
                  "81000200 t last\n81000300 T _etext\n81400000 D data\n"
                  "c0002000 t ext4_write\t[ext4]\nc0001000 t ext4_read\t[ext4]\nbad\n1 T\n";
    CLEANUP(kallsyms_free) struct kallsyms table = {0};
    for (char *rest = text; rest;)
        kallsyms_add(&table, strsep(&rest, "\n"));
    kallsyms_sort(&table);
    assert_string_equal(kernel_name(&table, 0x10), "?");
    assert_string_equal(kernel_name(&table, 0x81000010), "startup");
    assert_string_equal(kernel_name(&table, 0x810001ff), "read");
    assert_string_equal(kernel_name(&table, 0x810002ff), "last");
    assert_string_equal(kernel_name(&table, 0x81000300), "?");
    assert_string_equal(kernel_name(&table, 0x81400010), "?");
    assert_string_equal(kernel_name(&table, 0xc0001fff), "ext4_read");
    assert_string_equal(kernel_name(&table, 0xc0002010), "ext4_write");
    assert_string_equal(kernel_name(&table, 0xd0000000), "?");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_space_agrees_with_a_table_of_every_address),
        cmocka_unit_test(proc_maps_gives_executable_mappings),
        cmocka_unit_test(jit_lines_as_runtimes_write_them),
        cmocka_unit_test(a_reused_jit_address_has_the_name_of_its_time_or_none),
        cmocka_unit_test(endless_reuse_keeps_the_jit_map_small),
        cmocka_unit_test(kernel_functions_end_where_code_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
