/* The heap's blocks at the time of a sample, and the kinds of memory, on made-up events and mappings. */
#include "recorder/data/heap.h"
#include "recorder/data/memory_maps.h"
#include "tests/unit/support/check.h"

#define PID 7
#define NO_BLOCK UINT64_MAX

static void add(struct heap *heap, uint32_t pid, enum heap_event_kind kind, uint64_t time_ns,
                uint64_t address, uint64_t size, uint32_t site)
{
    heap_add(heap, &(struct heap_slot){0, pid, time_ns, address,
                                       (size << HEAP_SITE_BITS | site) << HEAP_KIND_BITS | kind});
}

/* Site N has the one return address N. */
static void allocate(struct heap *heap, uint64_t time_ns, uint64_t address, uint64_t size, uint32_t site)
{
    add(heap, PID, HEAP_FRAME, 0, site, 0, site);
    add(heap, PID, HEAP_ALLOCATED, time_ns, address, size, site);
}

static void release(struct heap *heap, uint64_t time_ns, uint64_t address)
{
    add(heap, PID, HEAP_FREED, time_ns, address, 0, 0);
}

/* 0 for a block without a site. */
static uint64_t site_in(struct heap *heap, uint32_t pid, uint64_t address, uint64_t from_ns,
                        uint64_t until_ns)
{
    const struct heap_finding found = heap_find(heap, pid, address, from_ns, until_ns, false);
    return found.is_heap ? found.site.addresses[0] : NO_BLOCK;
}

static uint64_t site_at(struct heap *heap, uint64_t address, uint64_t time_ns)
{
    return site_in(heap, PID, address, time_ns, 0);
}

TEST(a_sample_gets_the_block_of_its_own_time)
{
    CLEANUP(heap_free) struct heap heap = {0};
    allocate(&heap, 10, 0x1000, 0x100, 1);
    release(&heap, 20, 0x1000);
    allocate(&heap, 30, 0x1080, 0x100000, 2);
    assert_int_equal(site_at(&heap, 0x1090, 9), NO_BLOCK);
    assert_int_equal(site_at(&heap, 0x1090, 10), 1);
    assert_int_equal(site_at(&heap, 0x1100, 10), NO_BLOCK);
    assert_int_equal(site_at(&heap, 0x1090, 25), NO_BLOCK);
    assert_int_equal(heap_find(&heap, PID, 0x10107f, 30, 0, false).offset, 0xfffff);
    assert_int_equal(site_in(&heap, PID + 1, 0x1090, 30, 0), NO_BLOCK);
    /* A sample that comes late gets no block that is younger than it. */
    assert_int_equal(site_at(&heap, 0x1090, 15), NO_BLOCK);
}

TEST(the_allocators_own_words_count_only_on_request)
{
    CLEANUP(heap_free) struct heap heap = {0};
    allocate(&heap, 1, 0x1010, 20, 1);
    assert_false(heap_find(&heap, PID, 0x1008, 1, 0, false).is_heap);
    assert_true(heap_find(&heap, PID, 0x1008, 1, 0, true).is_heap);
    assert_true(heap_find(&heap, PID, 0x1028, 1, 0, true).is_heap);
    assert_false(heap_find(&heap, PID, 0x1080, 1, 0, true).is_heap);
}

TEST(a_burst_names_an_address_only_if_one_site_had_it)
{
    CLEANUP(heap_free) struct heap heap = {0};
    allocate(&heap, 1, 0x1000, 64, 1);
    allocate(&heap, 2, 0x2000, 64, 1);
    release(&heap, 11, 0x1000);
    allocate(&heap, 12, 0x1000, 64, 2);
    release(&heap, 13, 0x2000);
    allocate(&heap, 14, 0x2000, 64, 1);
    allocate(&heap, 15, 0x3000, 64, 3);
    allocate(&heap, 21, 0x4000, 64, 4);
    assert_int_equal(site_in(&heap, PID, 0x1008, 10, 20), 0);
    assert_int_equal(site_in(&heap, PID, 0x2008, 10, 20), 1);
    assert_int_equal(site_in(&heap, PID, 0x3008, 10, 20), 3);
    assert_int_equal(site_in(&heap, PID, 0x4008, 10, 20), NO_BLOCK);
}

TEST(a_child_inherits_and_an_exec_forgets)
{
    CLEANUP(heap_free) struct heap heap = {0};
    heap_exec(&heap, PID, 1);
    add(&heap, PID, HEAP_STARTED, 2, 0, 0, 0);
    allocate(&heap, 3, 0x1000, 64, 1);
    allocate(&heap, 6, 0x2000, 64, 2);
    release(&heap, 7, 0x1000);
    heap_fork(&heap, PID, 8, 5);
    assert_int_equal(site_in(&heap, 8, 0x1000, 9, 0), 1);
    assert_int_equal(site_in(&heap, 8, 0x2000, 9, 0), NO_BLOCK);
    heap_exec(&heap, 8, 10);
    assert_int_equal(site_in(&heap, 8, 0x1000, 11, 0), NO_BLOCK);
    assert_false(heap_is_logged(&heap, 8));

    /* This exec is told only after the new program has allocated. */
    add(&heap, PID, HEAP_STARTED, 20, 0, 0, 0);
    allocate(&heap, 21, 0x3000, 64, 3);
    heap_exec(&heap, PID, 22);
    assert_int_equal(site_at(&heap, 0x2000, 23), NO_BLOCK);
    assert_int_equal(site_at(&heap, 0x3000, 23), 3);
    heap_forget(&heap, PID);
    assert_int_equal(site_at(&heap, 0x3000, 23), NO_BLOCK);
}

TEST(an_overflow_loses_names_and_gives_no_wrong_one)
{
    CLEANUP(heap_free) struct heap heap = {0};
    allocate(&heap, 1, 0x1000, 64, 1);
    allocate(&heap, 2, 0x2000, 64, 1);
    release(&heap, 4, 0x2000);
    allocate(&heap, 5, 0x2000, 64, 2);
    for (uint64_t i = 0; i < 1 << 20; i++)
        release(&heap, 6, 0x9000);
    assert_int_equal(site_at(&heap, 0x1000, 3), 1);
    assert_int_equal(site_at(&heap, 0x2000, 3), NO_BLOCK);
}

TEST(blocks_of_any_size_are_found_as_a_list_would)
{
    CLEANUP(blocks_free) struct blocks blocks = {0};
    block_vector list = {0};
    uint64_t random = 1;
    for (uint64_t start = 0x1000; list.count < 3000;) {
        const struct block block = {start,
                                    1 + random_below(&random, UINT64_C(1) << random_below(&random, 32)),
                                    .site = (uint32_t)list.count};
        vector_push(&list, block);
        start += block.size + 1;
    }
    for (size_t i = 0; i < list.count; i++)
        blocks_add(&blocks, list.items[i * 7 % list.count]);
    for (size_t i = 0; i < list.count; i += 3)
        blocks_remove(&blocks, list.items[i].start);
    vector_each(block, &list) {
        const struct block *first = blocks_find(&blocks, block->start),
                           *last = blocks_find(&blocks, block->start + block->size - 1);
        assert_ptr_equal(first, last);
        assert_int_equal(first ? first->site : NO_ID, block->site % 3 ? block->site : NO_ID);
        assert_null(blocks_find(&blocks, block->start + block->size));
    }
    vector_free(&list);
}

static void map(struct memory_maps *maps, uint64_t start, uint64_t size, uint64_t offset, const char *path)
{
    memory_maps_add(maps, PID, &(struct mapping_report){start, size, offset, path});
}

static void assert_area(struct memory_area area, enum object_kind kind, const char *name, uint64_t offset)
{
    assert_int_equal(area.kind, kind);
    assert_string_equal(area.name, name);
    assert_int_equal(area.offset, offset);
}

TEST(mappings_tell_files_stacks_and_plain_memory)
{
    CLEANUP(memory_maps_free) struct memory_maps maps = {0};
    map(&maps, 0x10000, 0x4000, 0x8000, "/srv/a.db (deleted)");
    map(&maps, 0x11000, 0x1000, 0x11000, "//anon");
    map(&maps, 0x100000, 0x81000, 0, "//anon");
    map(&maps, 0x101000, 0x80000, 0, "//anon");
    map(&maps, 0x200000, 0x80000, 0, "");
    map(&maps, 0x7000000, 0x1000, 0, "[stack]");
    assert_area(memory_maps_find(&maps, PID, 0x13008, 0), OBJECT_FILE, "/srv/a.db", 0xb008);
    assert_area(memory_maps_find(&maps, PID, 0x11008, 0), OBJECT_ANONYMOUS, "", 8);
    assert_area(memory_maps_find(&maps, PID, 0x14000, 0), OBJECT_UNKNOWN, "", 0x14000);
    assert_area(memory_maps_find(&maps, PID, 0x180f00, 0x180000), OBJECT_STACK, "", 0x100);
    assert_area(memory_maps_find(&maps, PID, 0x180f00, 0x7000800), OBJECT_ANONYMOUS, "", 0x7ff00);
    assert_area(memory_maps_find(&maps, PID, 0x200100, 0x200100), OBJECT_ANONYMOUS, "", 0x100);
    assert_area(memory_maps_find(&maps, PID, 0x6fff000, 0), OBJECT_STACK, "", 0x2000);
    assert_area(memory_maps_find(&maps, PID, 0x6c00000, 0x6c00000), OBJECT_STACK, "", 0x401000);
    assert_area(memory_maps_find(&maps, PID, 0x6c00000, 0x180000), OBJECT_UNKNOWN, "", 0x6c00000);
    memory_maps_fork(&maps, PID, 8);
    memory_maps_exec(&maps, PID);
    assert_int_equal(memory_maps_find(&maps, PID, 0x13008, 0).kind, OBJECT_UNKNOWN);
    assert_int_equal(memory_maps_find(&maps, 8, 0x13008, 0).kind, OBJECT_FILE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sample_gets_the_block_of_its_own_time),
        cmocka_unit_test(the_allocators_own_words_count_only_on_request),
        cmocka_unit_test(a_burst_names_an_address_only_if_one_site_had_it),
        cmocka_unit_test(a_child_inherits_and_an_exec_forgets),
        cmocka_unit_test(an_overflow_loses_names_and_gives_no_wrong_one),
        cmocka_unit_test(blocks_of_any_size_are_found_as_a_list_would),
        cmocka_unit_test(mappings_tell_files_stacks_and_plain_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
