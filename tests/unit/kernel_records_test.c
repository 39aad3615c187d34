/* Reading a ring, putting records in order, taking them apart and sizing the rings, on plain memory. */
#include "recorder/host/perf_abi.h"
#include "recorder/perf/order.h"
#include "recorder/perf/record.h"
#include "recorder/perf/sizing.h"

#include <setjmp.h>
#include <stdarg.h>
#include <sys/sysmacros.h>

#include <cmocka.h>

#define RING_BYTES 16384
#define NO_LIMIT ((struct queue_room){.whole_bytes = (size_t)1 << 30})
#define STACK_TYPE (RING_SAMPLE_TYPE | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

struct bench {
    struct perf_event_mmap_page control;
    uint64_t data[RING_BYTES / 8];
    struct ring ring;
    struct queue queue;
};

static int set_up(void **state)
{
    struct bench *bench = *state = memory_new(1, sizeof *bench);
    bench->ring = (struct ring){&bench->control, (const uint8_t *)bench->data, RING_BYTES, .cpu = 3};
    return 0;
}

static int tear_down(void **state)
{
    buffer_free(&((struct bench *)*state)->queue.bytes);
    free(*state);
    return 0;
}

static void put_words(struct bench *bench, uint32_t type, uint16_t misc, const uint64_t *words, size_t count)
{
    const struct perf_event_header header = {type, misc, (uint16_t)(8 + 8 * count)};
    uint64_t first;
    memcpy(&first, &header, sizeof first);
    for (size_t i = 0; i <= count; i++, bench->control.data_head += 8)
        bench->data[bench->control.data_head % RING_BYTES / 8] = i ? words[i - 1] : first;
}

static uint64_t pair(uint32_t first, uint32_t second)
{
    uint64_t word;
    memcpy(&word, (uint32_t[]){first, second}, sizeof word);
    return word;
}

static uint64_t text_word(const char *text)
{
    uint64_t word = 0;
    memcpy(&word, text, strnlen(text, sizeof word));
    return word;
}

#define PUT(bench, type, misc, ...)                                                                          \
    put_words(bench, type, misc, (uint64_t[]){__VA_ARGS__}, COUNT_OF(((uint64_t[]){__VA_ARGS__})))
#define TRAILER(time_ns) pair(1, 1), time_ns, 99

static void put_sample(struct bench *bench, uint64_t ip, uint64_t time_ns)
{
    PUT(bench, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 7, ip, pair(10, 11), time_ns);
}

static const struct queued *queued_at(const struct bench *bench, size_t index)
{
    size_t at = 0;
    for (; index; index--)
        at += sizeof(struct queued) + ((const struct queued *)(bench->queue.bytes.items + at))->size;
    assert_true(at < bench->queue.bytes.count);
    return (const void *)(bench->queue.bytes.items + at);
}

static const struct sample_layout flat = {.sample_type = RING_SAMPLE_TYPE, .period = 1000};

static void a_record_may_straddle_the_end_at_any_word(void **state)
{
    struct bench *bench = *state;
    for (uint64_t before_end = 8; before_end <= 48; before_end += 8) {
        bench->control.data_head = bench->control.data_tail = 5 * RING_BYTES - before_end;
        bench->queue.bytes.count = 0;
        put_sample(bench, 0x1234, 50);
        assert_true(ring_drain(&bench->ring, &bench->queue, NO_LIMIT).bytes);
        assert_int_equal(bench->control.data_tail, bench->control.data_head);
        struct raw_sample sample;
        assert_int_equal(record_sample_id(queued_at(bench, 0)), 7);
        assert_int_equal(queued_at(bench, 0)->time_ns, 50);
        assert_true(record_parse_sample(queued_at(bench, 0), &flat, &sample));
        assert_true(sample.ip == 0x1234 && sample.task.pid == 10 && sample.task.tid == 11 &&
                    sample.cpu == 3 && sample.weight == 1000 && !sample.in_kernel);
    }
    assert_false(ring_drain(&bench->ring, &bench->queue, NO_LIMIT).bytes);
}

static void the_head_may_wrap_at_32_bits_or_step_back(void **state)
{
    struct bench *bench = *state;
    bench->control.data_head = bench->control.data_tail = (UINT64_C(1) << 32) - 16;
    put_sample(bench, 1, 50);
    bench->control.data_head &= UINT32_MAX;
    assert_true(ring_drain(&bench->ring, &bench->queue, NO_LIMIT).bytes);
    assert_int_equal(queued_at(bench, 0)->time_ns, 50);
    bench->control.data_head -= 8;
    assert_false(ring_drain(&bench->ring, &bench->queue, NO_LIMIT).bytes);
}

static void only_the_filled_part_of_a_stack_is_queued(void **state)
{
    struct bench *bench = *state;
    bench->ring.stack_size = 1024;
    uint64_t words[11 + 128 + 1] = {
        7,    0x99, pair(1, 2), 50,   2,   PERF_CONTEXT_USER, 0x99, PERF_SAMPLE_REGS_ABI_64, 0xaa,
        0xbb, 1024, 0x51,       0x52, 0x53};
    words[COUNT_OF(words) - 1] = 20;
    put_words(bench, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, words, COUNT_OF(words));
    /* A kernel thread has neither registers nor a stack. */
    PUT(bench, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, 7, 0x99, pair(1, 2), 60, 0, 0, 0);
    ring_drain(&bench->ring, &bench->queue, NO_LIMIT);
    assert_int_equal(queued_at(bench, 0)->size, 8 + 11 * 8 + 24 + 8);

    const struct sample_layout layout = {.sample_type = STACK_TYPE, .register_count = 2};
    struct raw_sample sample;
    assert_true(record_parse_sample(queued_at(bench, 0), &layout, &sample));
    assert_true(sample.in_kernel && sample.chain_count == 2 && sample.chain[1] == 0x99 &&
                sample.registers[1] == 0xbb);
    assert_int_equal(sample.stack_size, 20);
    assert_int_equal(sample.stack_requested, 1024);
    assert_memory_equal(sample.stack, words + 11, 20);
    assert_true(record_parse_sample(queued_at(bench, 1), &layout, &sample));
    assert_true(!sample.registers && !sample.stack_size);
}

static void a_full_queue_counts_what_it_drops(void **state)
{
    struct bench *bench = *state;
    for (int i = 0; i < 10; i++)
        put_sample(bench, 1, 50);
    ring_drain(&bench->ring, &bench->queue,
               (struct queue_room){.whole_bytes = 1000, .elsewhere_bytes = 2000});
    assert_int_equal(bench->queue.dropped_samples, 10);
    assert_int_equal(bench->queue.bytes.count, 0);
    assert_int_equal(bench->control.data_tail, bench->control.data_head);
}

static void a_side_band_ring_that_may_have_overflowed_is_doubted(void **state)
{
    struct bench *bench = *state;
    bench->ring.is_side_band = true;
    bench->queue.horizon_ns = 900;
    const size_t count = RING_BYTES / 48 - 1;
    for (size_t i = 0; i < count; i++)
        PUT(bench, PERF_RECORD_COMM, 0, pair(1, 1), text_word("a"), TRAILER(i));
    ring_drain(&bench->ring, &bench->queue, NO_LIMIT);
    struct side_band parsed;
    assert_true(record_parse_side_band(queued_at(bench, count), false, &parsed));
    assert_true(parsed.type == PERF_RECORD_LOST && parsed.lost == 0);
    assert_int_equal(queued_at(bench, count)->time_ns, count - 1);
    assert_int_equal(queued_at(bench, count + 1)->time_ns, 900);
}

static void side_band_records(void **state)
{
    struct bench *bench = *state;
    PUT(bench, PERF_RECORD_MMAP2, PERF_RECORD_MISC_MMAP_BUILD_ID, pair(5, 6), 0x1000, 0x2000, 0x300,
        pair(8, 1), 77, 0, 0, text_word("/bin/a"), TRAILER(41));
    PUT(bench, PERF_RECORD_MMAP2, PERF_RECORD_MISC_MMAP_BUILD_ID, pair(5, 6), 0, 1, 0, text_word("\4xxxabcd"),
        0, 0, 0, text_word("/b"), TRAILER(42));
    PUT(bench, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, pair(5, 5), text_word("name"), TRAILER(43));
    PUT(bench, PERF_RECORD_FORK, 0, pair(20, 10), pair(21, 11), 44, TRAILER(44));
    PUT(bench, PERF_RECORD_LOST, 0, 7, 123, TRAILER(45));
    PUT(bench, 200, 0, TRAILER(46));
    ring_drain(&bench->ring, &bench->queue, NO_LIMIT);

    struct side_band parsed;
    /* The flag is another tool's: we did not ask for build-ids. */
    assert_true(record_parse_side_band(queued_at(bench, 0), false, &parsed));
    const struct mapping_report *mapping = &parsed.mapping;
    assert_true(mapping->start == 0x1000 && mapping->size == 0x2000 && mapping->offset == 0x300 &&
                mapping->time_ns == 41);
    assert_true(mapping->device == makedev(8, 1) && mapping->inode == 77 && !mapping->build_id_size);
    assert_string_equal(mapping->path, "/bin/a");
    assert_true(record_parse_side_band(queued_at(bench, 1), true, &parsed));
    assert_int_equal(mapping->build_id_size, 4);
    assert_memory_equal(mapping->build_id, "abcd", 4);
    assert_true(record_parse_side_band(queued_at(bench, 2), true, &parsed) && parsed.is_exec);
    assert_string_equal(parsed.name, "name");
    assert_true(record_parse_side_band(queued_at(bench, 3), true, &parsed));
    assert_true(parsed.task.pid == 20 && parsed.task.tid == 21 && parsed.parent.pid == 10 &&
                parsed.parent.tid == 11);
    assert_true(record_parse_side_band(queued_at(bench, 4), true, &parsed) && parsed.lost == 123);
    assert_true(record_parse_side_band(queued_at(bench, 5), true, &parsed) && parsed.type == 200);
}

static void malformed_records_are_refused(void **state)
{
    struct bench *bench = *state;
    PUT(bench, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 7, 1, pair(1, 2), 50, UINT64_C(1) << 61, 0, 0);
    PUT(bench, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 7, 1, pair(1, 2), 50, 0, 0, 16, 1, 2, 17);
    PUT(bench, PERF_RECORD_COMM, 0, UINT64_MAX, UINT64_MAX, UINT64_MAX);
    bench->control.data_head += 8; /* a header of size 0 */
    ring_drain(&bench->ring, &bench->queue, NO_LIMIT);
    const struct sample_layout layout = {.sample_type = STACK_TYPE};
    assert_false(record_parse_sample(queued_at(bench, 0), &layout, &(struct raw_sample){0}));
    assert_false(record_parse_sample(queued_at(bench, 1), &layout, &(struct raw_sample){0}));
    assert_false(record_parse_side_band(queued_at(bench, 2), true, &(struct side_band){0}));
    assert_int_equal(bench->queue.dropped_samples, 1);
}

/* Every field that a sample can have before the cgroup's id, each with a value of its own. */
static void a_sample_may_have_every_field(void **state)
{
    struct bench *bench = *state;
    const struct sample_layout layout = {.sample_type = ((UINT64_C(1) << 25) - 1) & ~PERF_SAMPLE_WEIGHT,
                                         .register_count = 1,
                                         .interrupt_register_count = 2,
                                         .read_format = 31,
                                         .branch_sample_type = 1 << 17 | 1 << 19};
    /* clang-format off */
    PUT(bench, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 7, 0x99, pair(1, 2), 50, 0xda7a, 7, 8, pair(5, 0), 1000,
        2, 900, 450, 111, 7, 0, 222, 9, 0,  /* a group of two counters */
        1, 0xc4a1,                          /* the chain */
        pair(12, 0), 0,                     /* a raw payload */
        1, 0, 0xf, 0x70, 0, 0,              /* a branch, with index and counter */
        PERF_SAMPLE_REGS_ABI_64, 0xaa, 16, 0x51, 0x52, 8,
        pair(225, 3), 0x142, 0, PERF_SAMPLE_REGS_ABI_64, 0, 0, 0xfff, 77, 4096, 4096, 0);
    /* clang-format on */
    ring_drain(&bench->ring, &bench->queue, NO_LIMIT);
    struct raw_sample sample;
    struct sample_details details;
    assert_true(record_parse_detailed_sample(queued_at(bench, 0), &layout, &sample, &details));
    assert_true(sample.ip == 0x99 && sample.time_ns == 50 && sample.cpu == 5 && sample.weight == 1000);
    assert_true(sample.chain_count == 1 && sample.chain[0] == 0xc4a1 && sample.registers[0] == 0xaa);
    assert_true(sample.stack_size == 8 && sample.stack_requested == 16 && sample.stack[0] == 0x51);
    assert_true(details.id == 7 && details.stream_id == 8 && details.data_address == 0xda7a);
    assert_true(details.latency == 225 && details.data_source == 0x142 && details.cgroup_id == 77);
    assert_true(details.counter_count == 2 && details.enabled_ns == 900 && details.running_ns == 450);
    const struct counter_reading second = record_counter(&details, &layout, 1);
    assert_true(second.value == 222 && second.id == 9);
}

static void a_lone_counter_has_its_times_before_its_id(void **state)
{
    struct bench *bench = *state;
    const struct sample_layout layout = {.sample_type = RING_SAMPLE_TYPE | PERF_SAMPLE_READ,
                                         .read_format = 7};
    PUT(bench, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 7, 0x99, pair(1, 2), 50, 111, 900, 450, 7);
    ring_drain(&bench->ring, &bench->queue, NO_LIMIT);
    struct sample_details details;
    assert_true(
        record_parse_detailed_sample(queued_at(bench, 0), &layout, &(struct raw_sample){0}, &details));
    const struct counter_reading only = record_counter(&details, &layout, 0);
    assert_true(details.counter_count == 1 && only.value == 111 && only.id == 7 && details.running_ns == 450);
}

static void id_and_time_are_found_without_an_identifier(void **state)
{
    struct bench *bench = *state;
    const uint64_t type = PERF_SAMPLE_IP | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_CPU;
    PUT(bench, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 0x99, 50, 7, 3);
    PUT(bench, PERF_RECORD_KSYMBOL, 0, 0xb9f, pair(64, 1 | 1 << 16), text_word("bpf_a"), 60, 8, 3);
    ring_drain(&bench->ring, &bench->queue, NO_LIMIT);
    for (size_t i = 0; i < 2; i++) {
        const struct cursor bytes = cursor_over(queued_at(bench, i) + 1, queued_at(bench, i)->size);
        assert_int_equal(record_id(bytes, type), 7 + i);
        assert_int_equal(record_time_ns(bytes, type), 50 + 10 * i);
        assert_int_equal(record_id(bytes, PERF_SAMPLE_IP) + record_time_ns(bytes, PERF_SAMPLE_IP), 0);
    }
    struct side_band parsed;
    assert_true(record_parse_side_band(queued_at(bench, 1), false, &parsed));
    assert_true(parsed.symbol.address == 0xb9f && parsed.symbol.size == 64 && parsed.symbol.is_removed);
    assert_string_equal(parsed.symbol.name, "bpf_a");
}

static void an_exact_address_decides_the_mode(void **state)
{
    struct bench *bench = *state;
    const uint64_t in_kernel = UINT64_C(0xffffffff818009a7), in_library = UINT64_C(0x7f1671bcf6c1);
    const uint16_t exact = PERF_RECORD_MISC_EXACT_IP;
    PUT(bench, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER | exact, 7, in_kernel, pair(1, 2), 50);
    PUT(bench, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL | exact, 7, in_library, pair(1, 2), 50);
    PUT(bench, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL | exact, 7, 0xc1000000, pair(1, 2), 50);
    PUT(bench, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 7, in_kernel, pair(1, 2), 50);
    ring_drain(&bench->ring, &bench->queue, NO_LIMIT);
    for (size_t i = 0; i < 4; i++) {
        struct raw_sample sample;
        assert_true(record_parse_sample(queued_at(bench, i), &flat, &sample));
        assert_int_equal(sample.in_kernel, i % 2 == 0);
    }
}

static void spell_ip(void *context, const struct queued *record)
{
    struct raw_sample sample;
    assert_true(record_parse_sample(record, &flat, &sample));
    char *spelled = context;
    spelled[strlen(spelled)] = (char)sample.ip;
}

static void expect_release(struct bench *bench, struct order *order, uint64_t horizon_ns,
                           const char *expected)
{
    char spelled[16] = "";
    bench->queue.horizon_ns = horizon_ns;
    ring_drain(&bench->ring, &bench->queue, NO_LIMIT);
    order_release(order, &bench->queue, spell_ip, spelled);
    assert_string_equal(spelled, expected);
}

static void records_are_released_in_order_up_to_the_horizon(void **state)
{
    struct bench *bench = *state;
    CLEANUP(order_free) struct order order = {0};
    put_sample(bench, 'e', 120);
    put_sample(bench, 'b', 20);
    put_sample(bench, 'c', 20);
    put_sample(bench, 'a', 10);
    expect_release(bench, &order, 100, "abc");
    put_sample(bench, 'f', 120);
    put_sample(bench, 'd', 110);
    put_sample(bench, 's', 15); /* a straggler */
    put_sample(bench, 'g', 250);
    expect_release(bench, &order, 200, "sdef");
    expect_release(bench, &order, UINT64_MAX, "g");
}

static void rings_hold_15_ms_or_the_stack_copy_shrinks(void **state)
{
    (void)state;
    const struct sample_flow plain = {3989, 0, 48}, stacks = {997, 32768, 512}, fast = {3989, 32768, 512};
    assert_int_equal(sizing_wanted_bytes(plain, 2), 512 << 10);
    assert_int_equal(sizing_wanted_bytes(stacks, 2), 8 << 20);
    assert_int_equal(sizing_wanted_bytes(stacks, 256), 1 << 20);
    assert_int_equal(sizing_wanted_bytes(fast, 256), 2 << 20);
    assert_false(sizing_is_tight(stacks, 1 << 20));
    assert_false(sizing_is_tight(plain, 256 << 10));
    assert_true(sizing_is_tight(stacks, 256 << 10));
    assert_int_equal(sizing_stack_size(stacks, 1 << 20, false), 32 << 10);
    assert_int_equal(sizing_stack_size(stacks, 256 << 10, false), 16 << 10);
    assert_int_equal(sizing_stack_size(stacks, 256 << 10, true), 32 << 10);
    assert_int_equal(sizing_stack_size(stacks, 16 << 10, true), 4 << 10);
}

#define ON_BENCH(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_BENCH(a_record_may_straddle_the_end_at_any_word),
        ON_BENCH(the_head_may_wrap_at_32_bits_or_step_back),
        ON_BENCH(only_the_filled_part_of_a_stack_is_queued),
        ON_BENCH(a_full_queue_counts_what_it_drops),
        ON_BENCH(a_side_band_ring_that_may_have_overflowed_is_doubted),
        ON_BENCH(side_band_records),
        ON_BENCH(malformed_records_are_refused),
        ON_BENCH(a_sample_may_have_every_field),
        ON_BENCH(a_lone_counter_has_its_times_before_its_id),
        ON_BENCH(id_and_time_are_found_without_an_identifier),
        ON_BENCH(an_exact_address_decides_the_mode),
        ON_BENCH(records_are_released_in_order_up_to_the_horizon),
        cmocka_unit_test(rings_hold_15_ms_or_the_stack_copy_shrinks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
