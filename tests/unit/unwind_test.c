/* The unwinder on made-up chains and frame records, and on this program's own tables with garbage. */
#include "base/file.h"
#include "recorder/unwind/lookup.h"
#include "recorder/unwind/tables.h"
#include "recorder/unwind/unwinder.h"
#include "symbols/elf_file.h"
#include "tests/unit/support/check.h"

#include <linux/perf_event.h>
#include <unistd.h>

#define CODE UINT64_C(0x400000)
#define STACK UINT64_C(0x70000000)
#define KERNEL UINT64_C(0xffffffff81000000)
#define STACK_WORDS 512

static struct unwinder *by_tables, *by_chain;
static byte_buffer program;
static struct elf_section text, eh_frame;

static bool find_mapping(void *tables, uint64_t address, struct unwind_mapping *mapping)
{
    *mapping = (struct unwind_mapping){CODE, CODE + program.count, 0, .tables = tables};
    return address >= mapping->start && address < mapping->end;
}

static int set_up(void **state)
{
    (void)state;
    by_tables = unwinder_new(STACKS_DWARF);
    by_chain = unwinder_new(STACKS_FRAME_POINTERS);
    CLEANUP(elf_file_release) struct elf_file *file = NULL;
    expect_success(elf_file_open("/proc/self/exe", &file));
    expect_success(file_read_all(file->fd, SIZE_MAX / 2, &program));
    text = *elf_file_section(file, ".text");
    eh_frame = *elf_file_section(file, ".eh_frame");
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    unwinder_free(by_tables);
    unwinder_free(by_chain);
    buffer_free(&program);
    return 0;
}

struct thread {
    uint64_t registers[REGISTER_COUNT], stack[STACK_WORDS];
};

static void set_register(struct thread *thread, unsigned number, uint64_t value)
{
    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        if (sampled_registers[i] == number)
            thread->registers[i] = value;
}

static struct unwound_stack walk(struct thread *thread, uint64_t ip, size_t size,
                                 struct unwind_tables *tables)
{
    set_register(thread, REGISTER_PC, ip);
    const struct raw_sample sample = {.ip = ip,
                                      .register_abi = PERF_SAMPLE_REGS_ABI_64,
                                      .registers = thread->registers,
                                      .stack = (const uint8_t *)thread->stack,
                                      .stack_size = size,
                                      .stack_requested = sizeof thread->stack};
    return unwinder_walk(by_tables, &sample,
                         &(struct unwind_process){find_mapping, tables, .is_kernel = false});
}

TEST(a_chain_gives_kernel_frames_then_user_frames_up_to_the_first_that_is_not_code)
{
    const uint64_t chain[] = {
        PERF_CONTEXT_KERNEL, KERNEL, KERNEL + 1, PERF_CONTEXT_USER, CODE + 2, CODE + 3, 7, CODE + 4};
    struct raw_sample sample = {.ip = KERNEL, .in_kernel = true, .chain = chain, .chain_count = 8};
    const struct unwound_stack stack =
        unwinder_walk(by_chain, &sample, &(struct unwind_process){find_mapping, NULL, .is_kernel = false});
    const struct unwind_frame expected[] = {{KERNEL, false, .in_kernel = true},
                                            {KERNEL + 1, true, .in_kernel = true},
                                            {CODE + 2, false, .in_kernel = false},
                                            {CODE + 3, true, .in_kernel = false}};
    assert_int_equal(stack.count, COUNT_OF(expected));
    for (size_t i = 0; i < stack.count; i++) {
        assert_int_equal(stack.frames[i].address, expected[i].address);
        assert_int_equal(stack.frames[i].is_return, expected[i].is_return);
        assert_int_equal(stack.frames[i].in_kernel, expected[i].in_kernel);
    }
    assert_int_equal(stack.end, STACK_CUT_CHAIN);

    sample.chain_count = 6;
    sample.chain_limit = 4;
    assert_int_equal(
        unwinder_walk(by_chain, &sample, &(struct unwind_process){find_mapping, NULL, .is_kernel = false})
            .end,
        STACK_CUT_DEPTH);
    sample.chain_count = 3;
    assert_int_equal(
        unwinder_walk(by_tables, &sample, &(struct unwind_process){find_mapping, NULL, .is_kernel = false})
            .end,
        STACK_CUT_NO_USER);
    const struct unwind_process kernel_thread = {find_mapping, NULL, .is_kernel = true};
    assert_int_equal(unwinder_walk(by_tables, &sample, &kernel_thread).end, STACK_WHOLE);
}

TEST(an_address_in_no_mapping_is_a_cut_stack_of_one_frame)
{
    const struct unwound_stack stack = walk(&(struct thread){0}, 12, 0, NULL);
    assert_int_equal(stack.count, 1);
    assert_int_equal(stack.frames[0].address, 12);
    assert_int_equal(stack.end, STACK_CUT_NO_RULE);
}

TEST(frame_records_that_lead_nowhere_or_in_a_circle_give_no_frame)
{
    if (!HAS_DWARF_WALKER)
        skip();
    for (int is_circle = 0; is_circle < 2; is_circle++) {
        struct thread thread = {.stack = {STACK + 16, CODE + 10, is_circle ? STACK : 0, CODE + 20}};
        set_register(&thread, REGISTER_SP, STACK);
        set_register(&thread, REGISTER_FP, STACK);
        const struct unwound_stack stack = walk(&thread, CODE + 1, sizeof thread.stack, NULL);
        assert_int_equal(stack.count, 1);
        assert_int_equal(stack.end, STACK_CUT_NO_RULE);
    }
}

static uint64_t outer_function_offset(struct unwind_tables *tables)
{
    uint64_t offset = text.offset;
    for (struct rule rule; rule = tables_rule(tables, offset), rule.kind != RULE_OFFSETS ||
                                                                   rule.cfa_register != REGISTER_SP ||
                                                                   !rule.return_slot;)
        assert_true(++offset < text.offset + text.size);
    return offset;
}

TEST(tables_outlive_their_file_and_a_missing_copy_has_its_cause)
{
    if (!HAS_DWARF_WALKER)
        skip();
    struct scratch file = scratch_new(program.items, program.count);
    struct unwind_tables *tables = unwind_tables_from_file(file.fd);
    assert_int_equal(ftruncate(file.fd, 0), 0);
    scratch_close(&file);
    const uint64_t ip = CODE + outer_function_offset(tables);

    struct thread thread = {0};
    set_register(&thread, REGISTER_SP, STACK);
    assert_int_equal(walk(&thread, ip, 0, tables).end, STACK_CUT_COPY_SHORT);
    assert_int_equal(walk(&thread, ip, sizeof thread.stack, tables).end, STACK_CUT_INVALID);
    for (size_t i = 0; i < STACK_WORDS; i++)
        thread.stack[i] = ip + 1;
    assert_int_equal(walk(&thread, ip, sizeof thread.stack, tables).end, STACK_CUT_COPY_FULL);
    unwind_tables_free(tables);
}

static uint64_t plausible_word(uint64_t *seed)
{
    switch (random_below(seed, 4)) {
    case 0:
        return STACK + 8 * random_below(seed, STACK_WORDS);
    case 1:
        return random_below(seed, UINT64_MAX);
    default:
        return CODE + text.offset + random_below(seed, text.size);
    }
}

static void walk_garbage(uint64_t *seed, struct unwind_tables *tables, int rounds)
{
    while (rounds--) {
        struct thread thread;
        for (size_t i = 0; i < REGISTER_COUNT; i++)
            thread.registers[i] = plausible_word(seed);
        for (size_t i = 0; i < STACK_WORDS; i++)
            thread.stack[i] = plausible_word(seed);
        if (rounds % 8)
            set_register(&thread, REGISTER_SP, STACK);
        const struct unwound_stack stack = walk(&thread, CODE + text.offset + random_below(seed, text.size),
                                                random_below(seed, sizeof thread.stack + 1), tables);
        /* Each frame but a leaf uses up at least a word of the stack, or the limit is reached. */
        assert_true(stack.count <= STACK_WORDS + 2 || stack.end == STACK_CUT_DEPTH);
        assert_in_range(stack.end, STACK_WHOLE, STACK_CUT_CHAIN);
        for (size_t i = 0; i < stack.count; i++)
            assert_in_range(stack.frames[i].address, CODE, CODE + program.count);
    }
}

TEST(garbage_registers_stacks_and_tables_end_the_walk)
{
    uint64_t seed = 1;
    for (int damage = 0; damage < 200; damage++) {
        AUTO_FREE uint8_t *bytes = memory_copy(program.items, program.count);
        for (int i = 0; i < damage % 20; i++)
            bytes[eh_frame.offset + random_below(&seed, eh_frame.size)] = (uint8_t)random_below(&seed, 256);
        struct unwind_tables *tables = unwind_tables_from_memory(
            bytes, damage % 50 == 49 ? random_below(&seed, program.count) : program.count);
        walk_garbage(&seed, tables, 100);
        unwind_tables_free(tables);
    }
}

TEST(tables_that_name_a_huge_register_are_refused)
{
    /* A CIE whose only instruction is DW_CFA_undefined, for register 16 and then for 2^27 - 1. */
    uint8_t cie[] = {16, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0x78, 16, 0x07, 16, 0, 0, 0, 0, 0};
    Elf_Data data = {.d_buf = cie, .d_size = sizeof cie};
    const struct frame_section section = {program.items, &data, 0, true};
    assert_true(frame_entries_are_modest(&section));
    memcpy(cie + 14, (uint8_t[]){0xff, 0xff, 0xff, 0x3f}, 4);
    assert_false(frame_entries_are_modest(&section));
}

TEST(so_are_such_tables_behind_the_program_headers)
{
    AUTO_CLOSE int fd = file_open_regular("tests/fuzz/seeds/unwind/huge_register_without_sections");
    assert_true(fd >= 0);
    struct unwind_tables *tables = unwind_tables_from_file(fd);
    for (uint64_t offset = 0; offset < 512; offset++)
        assert_int_not_equal(tables_rule(tables, offset).kind, RULE_OFFSETS);
    unwind_tables_free(tables);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chain_gives_kernel_frames_then_user_frames_up_to_the_first_that_is_not_code),
        cmocka_unit_test(an_address_in_no_mapping_is_a_cut_stack_of_one_frame),
        cmocka_unit_test(frame_records_that_lead_nowhere_or_in_a_circle_give_no_frame),
        cmocka_unit_test(tables_outlive_their_file_and_a_missing_copy_has_its_cause),
        cmocka_unit_test(garbage_registers_stacks_and_tables_end_the_walk),
        cmocka_unit_test(tables_that_name_a_huge_register_are_refused),
        cmocka_unit_test(so_are_such_tables_behind_the_program_headers),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
