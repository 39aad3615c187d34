/* Frames worked out from instructions: exactly, on short functions for both architectures, and against the
 * unwind tables on all of the C library. */
#include "base/cursor.h"
#include "base/file.h"
#include "recorder/unwind/lookup.h"
#include "tests/unit/support/check.h"

#include <dlfcn.h>
#include <stdio.h>

enum {
    X86_FP = 6,
    X86_SP = 7,
    X86_PC = 16,
    ARM_FP = 29,
    ARM_LINK = 30,
    ARM_SP = 31,
    ARM_PC = 32
};

static size_t read_code(void *context, uint64_t address, uint8_t *bytes, size_t size)
{
    struct cursor in = *(const struct cursor *)context;
    cursor_bytes(&in, address);
    size = size < in.left ? size : in.left;
    cursor_copy(&in, bytes, size);
    return size;
}

#define CODE(set, bytes)                                                                                     \
    (&(struct code){&(set), read_code, &(struct cursor){(const uint8_t *)(bytes), sizeof(bytes) - 1, false}})

static void expect_term(struct value value, enum value_kind kind, unsigned base, int32_t offset)
{
    assert_int_equal(value.kind, kind);
    assert_int_equal(value.base, base);
    assert_int_equal(value.offset, offset);
}

TEST(an_x86_frame_is_known_at_each_stage_of_its_function)
{
    /* push %rbp; mov %rsp,%rbp; sub $32,%rsp; call; leave; ret */
    const struct code *code =
        CODE(x86_64_instructions, "\x55\x48\x89\xe5\x48\x83\xec\x20\xe8\0\0\0\0\xc9\xc3");
    static const struct {
        uint64_t address;
        unsigned base;
        int32_t offset;
    } stages[] = {{0, X86_SP, 0}, {1, X86_SP, 8}, {4, X86_FP, 8}, {13, X86_FP, 8}, {14, X86_SP, 0}};
    struct effect effect;
    for (size_t i = 0; i < COUNT_OF(stages); i++) {
        assert_int_equal(flow_to_return(code, stages[i].address, false, &effect), FLOW_CERTAIN);
        expect_term(effect.registers[X86_PC], VALUE_LOADED, stages[i].base, stages[i].offset);
    }
    assert_int_equal(flow_from_entry(code, 0, 13, &effect), FLOW_CERTAIN);
    assert_int_equal(effect.registers[X86_FP].offset - effect.registers[X86_SP].offset, 32);
    assert_int_equal(flow_call_before(code, 13).kind, CALL_DIRECT);
    assert_int_equal(flow_call_before(code, 8).kind, CALL_ABSENT);
    assert_true(flow_has_fixed_frame(code, 0, 15));
}

TEST(running_past_a_call_that_never_returns_is_only_a_guess)
{
    /* sub $8,%rsp; call abort; and then another function: ret */
    struct effect effect;
    assert_int_equal(
        flow_to_return(CODE(x86_64_instructions, "\x48\x83\xec\x08\xe8\0\0\0\0\xc3"), 9, true, &effect),
        FLOW_GUESSED);
}

TEST(a_loop_that_probes_the_stack_is_passed_and_alloca_is_refused)
{
    /* push %rbp; mov %rsp,%rbp; lea -0x8000(%rsp),%r11; 1: sub $0x1000,%rsp; cmp %r11,%rsp; jne 1b; nop */
    struct effect effect;
    assert_int_equal(
        flow_from_entry(CODE(x86_64_instructions, "\x55\x48\x89\xe5\x4c\x8d\x9c\x24\x00\x80\xff\xff"
                                                  "\x48\x81\xec\x00\x10\0\0\x4c\x39\xdc\x75\xf4\x90"),
                        0, 24, &effect),
        FLOW_CERTAIN);
    expect_term(effect.registers[X86_SP], VALUE_SUM, X86_SP, -0x8008);
    /* sub %rax,%rsp, as gcc has it, and mov %rax,%rsp, as clang has it */
    assert_false(flow_has_fixed_frame(CODE(x86_64_instructions, "\x48\x29\xc4"), 0, 3));
    assert_false(flow_has_fixed_frame(CODE(x86_64_instructions, "\x48\x89\xc4"), 0, 3));
}

TEST(an_aarch64_frame_is_known_at_each_stage_of_its_function)
{
    /* stp x29,x30,[sp,#-32]!; mov x29,sp; str x19,[sp,#16]; bl; ldr x19,[sp,#16]; ldp x29,x30,[sp],#32; ret
     */
    const struct code *code =
        CODE(aarch64_instructions, "\xfd\x7b\xbe\xa9\xfd\x03\x00\x91\xf3\x0b\x00\xf9\0\0\0\x94"
                                   "\xf3\x0b\x40\xf9\xfd\x7b\xc2\xa8\xc0\x03\x5f\xd6");
    struct effect effect;
    assert_int_equal(flow_to_return(code, 0, false, &effect), FLOW_CERTAIN);
    expect_term(effect.registers[ARM_PC], VALUE_SUM, ARM_LINK, 0);
    expect_term(effect.registers[19], VALUE_SUM, 19, 0);
    assert_int_equal(flow_to_return(code, 16, true, &effect), FLOW_CERTAIN);
    expect_term(effect.registers[ARM_PC], VALUE_LOADED, ARM_SP, 8);
    expect_term(effect.registers[ARM_FP], VALUE_LOADED, ARM_SP, 0);
    expect_term(effect.registers[19], VALUE_LOADED, ARM_SP, 16);
    expect_term(effect.registers[ARM_SP], VALUE_SUM, ARM_SP, 32);
    assert_int_equal(flow_call_before(code, 16).distance, -4);
}

struct agreement {
    unsigned compared, certain, different;
};

static void compare_at(struct unwind_tables *tables, struct inference *inference, uint64_t offset,
                       struct agreement *agreement)
{
    const struct rule truth = tables_rule(tables, offset),
                      inferred = inference_rule(inference, offset, false);
    if (truth.kind != RULE_OFFSETS)
        return;
    agreement->compared++;
    if (inferred.kind != RULE_OFFSETS || inferred.is_guess)
        return;
    agreement->certain++;
    agreement->different += !inferred.is_indirect && truth.cfa_register == inferred.cfa_register &&
                            truth.cfa_offset != inferred.cfa_offset;
}

/* The few differences follow calls that never return. A walk then finds no call before the return address. */
TEST(the_instructions_of_the_c_library_give_the_frames_that_its_tables_do)
{
    Dl_info library;
    if (!HAS_DWARF_WALKER || !dladdr(dlsym(RTLD_NEXT, "gnu_get_libc_version"), &library))
        skip();
    CLEANUP(elf_file_release) struct elf_file *file = NULL;
    CLEANUP(buffer_free) byte_buffer bytes = {0};
    expect_success(elf_file_open(library.dli_fname, &file));
    expect_success(file_read_all(file->fd, SIZE_MAX / 2, &bytes));
    struct cursor all = cursor_over(bytes.items, bytes.count);
    struct unwind_tables *tables = unwind_tables_from_file(file->fd);
    struct inference *inference = inference_new(read_code, &all);
    const struct instruction_set *set = NATIVE_INSTRUCTIONS;
    const struct elf_section *text = elf_file_section(file, ".text");

    struct agreement agreement = {0};
    unsigned count = 0;
    for (uint64_t at = text->offset; at < text->offset + text->size;) {
        struct function_bounds function;
        if (!tables_function(tables, at, &function) || function.start != at) {
            at++;
            continue;
        }
        /* A wrong length would lose step with the instructions, and miss the function's end. */
        for (struct instruction instruction; at < function.end; at += instruction.length) {
            assert_true(set->decode(bytes.items + at, bytes.count - at, &instruction));
            if (++count % 16 == 0)
                compare_at(tables, inference, at, &agreement);
        }
        assert_true(at == function.end || tables_rule(tables, function.start).is_signal);
    }
    printf("%u compared, %u certain, %u different\n", agreement.compared, agreement.certain,
           agreement.different);
    assert_true(agreement.compared > 5000);
    assert_true(agreement.certain > agreement.compared * 0.9);
    assert_true(agreement.different < agreement.certain * 0.02);
    inference_free(inference);
    unwind_tables_free(tables);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_x86_frame_is_known_at_each_stage_of_its_function),
        cmocka_unit_test(running_past_a_call_that_never_returns_is_only_a_guess),
        cmocka_unit_test(a_loop_that_probes_the_stack_is_passed_and_alloca_is_refused),
        cmocka_unit_test(an_aarch64_frame_is_known_at_each_stage_of_its_function),
        cmocka_unit_test(the_instructions_of_the_c_library_give_the_frames_that_its_tables_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
