/* The translator, on code that is assembled into this program. Each routine is run for real and then
 * translated, and must give the same result and log exactly the accesses that it makes. */
#include "tests/unit/support/check.h"

#ifndef HAS_REPLAY

int main(void)
{
    print_message("skipped: the translator is built only for x86-64, with Zydis 4\n");
    return 0;
}

#else

#include "recorder/replay/cache_model.h"
#include "recorder/replay/helper/machine.h"

#include <asm/prctl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ROUTINE(name, text)                                                                                  \
    uint64_t name(void *memory);                                                                             \
    __asm__(".pushsection .text\n.intel_syntax noprefix\n" #name ":\n" text "\n.att_syntax\n.popsection")

#define MXCSR_OFFSET 24
#define DEFAULT_MXCSR 0x1f80

/* An access to the memory that a routine is given. */
struct expected {
    enum replay_counter counter;
    uint64_t offset;
};
#define READ(offset)                                                                                         \
    {                                                                                                        \
        REPLAY_READS, offset                                                                                 \
    }
#define WRITE(offset)                                                                                        \
    {                                                                                                        \
        REPLAY_WRITES, offset                                                                                \
    }
#define EXPECT(...) ((const struct expected[]){__VA_ARGS__, {REPLAY_COUNTERS}})

static struct machine machine;
static struct cache_model *model;
static _Alignas(PAGE_BYTES) uint8_t memory[256 << 10];
static uint8_t real_memory[sizeof memory];
static uint64_t stack[512];
static unsigned fetch_count;
static struct file_read last_read;

ROUTINE(at_return, "int3");

static size_t read_code(void *context __attribute__((unused)), uint64_t ip, uint8_t *bytes, size_t size)
{
    memcpy(bytes, (const void *)ip, size); /* NOLINT(performance-no-int-to-ptr) */
    return size;
}

static int64_t read_file(void *context __attribute__((unused)), const struct file_read *read)
{
    last_read = *read;
    return read->descriptor == 5 ? 33 : -1;
}

static bool fetch(void *context __attribute__((unused)), uint64_t address, enum replay_end *end)
{
    *end = END_KERNEL;
    fetch_count++;
    return address - (uintptr_t)memory < PAGE_BYTES &&
           mprotect(memory, PAGE_BYTES, PROT_READ | PROT_WRITE) == 0;
}

static bool take_log(void *context __attribute__((unused)), const uint64_t *words, size_t count)
{
    return cache_model_add(model, words, count);
}

static void fill_memory(void)
{
    for (size_t i = 0; i < sizeof memory; i++)
        memory[i] = (uint8_t)(i % 251);
}

/* cmocka sets its own signal handlers around each test, so each opens the machine itself. */
static enum replay_end translate(uint64_t (*routine)(void *), uint64_t *result)
{
    struct replay_request request = {.thread.ip = (uintptr_t)routine};
    struct replay_thread *thread = &request.thread;
    stack[COUNT_OF(stack) - 1] = (uintptr_t)at_return;
    thread->registers[REGISTER_SP_NUMBER] = (uintptr_t)&stack[COUNT_OF(stack) - 1];
    thread->registers[REGISTER_DI_NUMBER] = (uintptr_t)memory;
    memcpy(thread->vector_state + MXCSR_OFFSET, &(uint32_t){DEFAULT_MXCSR}, sizeof(uint32_t));
    assert_int_equal(syscall(SYS_arch_prctl, ARCH_GET_FS, &thread->fs_base), 0);
    assert_true(machine_open(&machine, &(struct machine_client){read_code, read_file, fetch, take_log}));
    cache_model_begin(model, &request, translator_blocks(machine.translator));
    const enum replay_end end = machine_run(&machine, thread);
    *result = machine.arena->registers[REGISTER_AX_NUMBER];
    machine_close(&machine);
    return end;
}

static uint64_t count_of(enum replay_counter counter)
{
    return model->counters[counter].due - model->counters[counter].countdown;
}

/* With so few accesses, every one is a sample. */
static void check_accesses(enum replay_counter counter, const struct expected *expected)
{
    for (uint32_t i = 0; i < model->counters[counter].sample_count; i++) {
        const uint64_t offset = model->counters[counter].drawn[i].sample.address - (uintptr_t)memory;
        if (offset >= sizeof memory)
            continue;
        while (expected->counter == !counter)
            expected++;
        assert_int_equal(expected->counter, counter);
        assert_int_equal(offset, expected++->offset);
    }
    while (expected->counter == !counter)
        expected++;
    assert_int_equal(expected->counter, REPLAY_COUNTERS);
}

/* expected may be NULL. */
static void check(uint64_t (*routine)(void *), const struct expected *expected)
{
    fill_memory();
    const uint64_t real_result = routine(memory);
    memcpy(real_memory, memory, sizeof memory);
    fill_memory();
    uint64_t result;
    assert_int_equal(translate(routine, &result), END_KERNEL);
    assert_int_equal(result, real_result);
    assert_memory_equal(memory, real_memory, sizeof memory);
    if (expected) {
        check_accesses(REPLAY_READS, expected);
        check_accesses(REPLAY_WRITES, expected);
    }
}

ROUTINE(addressing, "mov ecx, 3; mov r9, rdi; mov r10d, 5\n"
                    "mov rax, [rdi]; add rax, [rdi + rcx * 8 + 1000]; add ah, [rdi + 1]\n"
                    "add [r9 + r10 * 2 + 7], rax; mov [r9 + 200000], eax\n"
                    "lea rdx, [rdi + 64]; prefetcht0 [rdi + 128]; nop dword ptr [rdi + 192]; ret");

TEST(each_form_of_address_is_logged_and_hints_are_not)
{
    check(addressing, EXPECT(READ(0), READ(1024), READ(1), WRITE(17), WRITE(200000)));
    assert_int_equal(model->instructions, 12);
}

ROUTINE(flags, "xor eax, eax; mov ecx, 100; stc\n"
               "1: adc rax, [rdi + rcx * 8]; jmp 2f; 2: lea rdx, [rip + 3f]; jmp rdx; 3: loop 1b\n"
               "setc cl; add rax, rcx; xor ecx, ecx; jrcxz 4f; ud2; 4: ret");

TEST(flags_survive_every_kind_of_jump)
{
    check(flags, NULL);
    assert_int_equal(count_of(REPLAY_READS), 100 + 1);
}

ROUTINE(all_registers, "push rbx; push rbp; push r12; push r13; push r14; push r15\n"
                       "mov eax, 1; mov ebx, 2; mov ecx, 3; mov edx, 4; mov esi, 5; mov ebp, 6; mov r8d, 7\n"
                       "mov r9d, 8; mov r10d, 9; mov r11d, 10; mov r12d, 11; mov r13d, 12; mov r14d, 13\n"
                       "mov r15d, 14; mov [rdi + r12], r13b; mov [rdi + r13], r15b\n"
                       ".irp r, rbx, rcx, rdx, rsi, rbp, r8, r9, r10, r11, r12, r13, r14, r15\n"
                       "imul rax, rax, 17; add rax, \\r\n.endr\n"
                       "pop r15; pop r14; pop r13; pop r12; pop rbp; pop rbx; ret");

TEST(code_that_uses_every_register_keeps_them_all)
{
    check(all_registers, EXPECT(WRITE(11), WRITE(12)));
    assert_int_equal(count_of(REPLAY_WRITES), 6 + 2);
    assert_int_equal(count_of(REPLAY_READS), 6 + 1);
}

/* The second load has a REX.B bit, which means nothing beside rip. */
ROUTINE(near_data, "mov rax, [rip + 1f]; .byte 0x49, 0x03, 0x05; .long 1f - . - 4\n"
                   "imul rdx, [rip + 1f], 3; add rax, rdx; lea rcx, [rip + 1f]; add rax, rcx\n"
                   "movq xmm9, qword ptr [rip + 1f]; movq rcx, xmm9; add rax, rcx; ret; 1: .quad 1234567");

TEST(addresses_relative_to_the_instruction_stay_the_programs)
{
    check(near_data, NULL);
    assert_int_equal(count_of(REPLAY_READS), 4 + 1);
    for (size_t i = 1; i < 4; i++)
        assert_int_equal(model->counters[REPLAY_READS].drawn[i].sample.address,
                         model->counters[REPLAY_READS].drawn[0].sample.address);
}

ROUTINE(thread_local_data, "mov rax, fs:[0]; sub rdi, rax; add rax, fs:[rdi + 40]; mov fs:[rdi], rax\n"
                           "lea rdx, [rip + 1f]; mov fs:[rdi + 8], rdx; jmp fs:[rdi + 8]; 1: ret");

TEST(thread_local_addresses_are_from_the_threads_base)
{
    check(thread_local_data, EXPECT(READ(40), READ(8), WRITE(0), WRITE(8)));
}

ROUTINE(calls, "call 1f; lea rdx, [rip + 2f]; push 7; call rdx; mov [rdi], rdx; push 9; call [rdi]; ret\n"
               "1: mov rax, [rsp]; ret\n"
               "2: push rbp; mov rbp, rsp; add rax, [rbp + 16]; add rax, [rbp + 8]; leave; ret 8");

TEST(calls_push_the_programs_own_return_addresses)
{
    check(calls, EXPECT(WRITE(0), READ(0)));
    assert_int_equal(model->counters[REPLAY_WRITES].drawn[0].sample.address,
                     (uintptr_t)&stack[COUNT_OF(stack) - 2]);
    assert_int_equal(model->counters[REPLAY_READS].drawn[1].sample.address,
                     (uintptr_t)&stack[COUNT_OF(stack) - 2]);
    assert_int_equal(model->stack.depth, 0);
    assert_int_equal(model->stack.returns, 1);
}

ROUTINE(far_apart,
        "xor eax, eax; mov ecx, 3; 1: lea rdx, [rip + 2f]; call rdx; lea rdx, [rip + 3f]; call rdx\n"
        "dec ecx; jnz 1b; ret; 2: add eax, 1; ret; .skip 65536 - (. - 2b); 3: add eax, 100; ret");

TEST(indirect_targets_that_share_their_low_bits_are_told_apart)
{
    check(far_apart, NULL);
}

ROUTINE(short_strings, "mov rsi, rdi; add rdi, 1024; mov ecx, 130; rep movsb; xor ecx, ecx; rep stosb\n"
                       "std; lea rdi, [rsi + 2046]; mov ecx, 16; mov eax, 5; rep stosq; cld\n"
                       "mov rdi, rsi; mov al, 132; mov ecx, 99; repne scasb; lea rax, [rcx + rdi]; ret");
ROUTINE(long_string, "mov ecx, 131075; mov al, 1; rep stosb; lea rax, [rdi + rcx]; ret");

TEST(a_string_is_one_access_for_each_line)
{
    check(short_strings, EXPECT(READ(0), READ(64), READ(128), WRITE(1024), WRITE(1088), WRITE(1152),
                                WRITE(2056), WRITE(2120), READ(130), READ(131), READ(132)));
    check(long_string, NULL);
    assert_int_equal(model->string_elements, 131075);
    assert_int_equal(count_of(REPLAY_WRITES), 2048 + 1);
}

ROUTINE(avx2,
        "vmovdqu ymm9, [rip + 1f]; vmovdqu ymm2, [rip + 2f]; vpxor xmm0, xmm0, xmm0; lea r8, [rdi + 400]\n"
        "vpgatherdd ymm0, [r8 + ymm9 * 4], ymm2; vmovdqu [rdi], ymm0\n"
        "vmovdqu ymm1, [rip + 3f]; vpcmpeqd xmm2, xmm2, xmm2; vpgatherqd xmm0, [r8 + ymm1], xmm2\n"
        "vmovq rax, xmm0; vzeroupper; ret\n"
        "1: .long 1, -2, 3, 4, 5, 6, 7, 800; 2: .long -1, -1, 0, 0, 1, 0, 0, -1; 3: .quad 9, -9, 90, 900");

TEST(an_avx2_gather_is_an_access_for_each_lane_that_is_on)
{
    if (!__builtin_cpu_supports("avx2"))
        skip();
    check(avx2,
          EXPECT(READ(404), READ(392), READ(3600), WRITE(0), READ(409), READ(391), READ(490), READ(1300)));
}

ROUTINE(avx512, "vmovdqu64 zmm30, [rdi + 128]; vmovdqu64 zmm25, [rip + 1f]; mov eax, 0x8005; kmovw k3, eax\n"
                "jmp 2f; 2: vpaddd zmm30, zmm30, dword ptr [rdi + 8]{1to16}; kmovw k1, k3\n"
                "vpscatterdd [rdi + zmm25 * 8 + 64]{k1}, zmm30; vmovdqu32 [rdi + 4096]{k3}, zmm30\n"
                "kmovw k2, k3; vpgatherdq zmm30{k2}, [rdi + ymm25]; vmovq rax, xmm30; vzeroupper; ret\n"
                "1: .long 10, 1, 20, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 30");

TEST(avx512_keeps_its_registers_and_logs_scatters)
{
    if (!__builtin_cpu_supports("avx512f"))
        skip();
    check(avx512,
          EXPECT(READ(128), READ(8), WRITE(144), WRITE(224), WRITE(304), WRITE(4096), READ(10), READ(20)));
}

ROUTINE(long_loop, "xor eax, eax; mov ecx, 30000; 1: add rax, [rdi + rcx * 8]; dec ecx; jnz 1b; ret");
ROUTINE(endless, "1: jmp 1b");

TEST(the_log_is_emptied_as_it_fills_and_that_ends_an_endless_loop)
{
    check(long_loop, NULL);
    assert_int_equal(count_of(REPLAY_READS), 30000 + 1);
    assert_int_equal(model->instructions, 2 + 3 * 30000 + 1);
    assert_int_equal(translate(endless, &(uint64_t){0}), END_LENGTH);
}

ROUTINE(first_byte, "movzx eax, byte ptr [rdi + 7]; ret");
ROUTINE(null_pointer, "xor eax, eax; mov rax, [rax]; ret");

TEST(absent_memory_is_fetched_or_ends_the_burst)
{
    fill_memory();
    fetch_count = 0;
    assert_int_equal(mprotect(memory, PAGE_BYTES, PROT_NONE), 0);
    uint64_t result;
    translate(first_byte, &result);
    assert_int_equal(result, 7);
    assert_int_equal(fetch_count, 1);
    assert_int_equal(translate(null_pointer, &result), END_KERNEL);
    assert_int_equal(model->instructions, 0);
}

/* The write is to a descriptor that is not open, so it would fail if it were made. */
ROUTINE(writes, "mov eax, 1; mov edi, -1; mov edx, 77; syscall; ret");
ROUTINE(exits, "mov eax, 231; mov edi, 9; syscall; ud2");

TEST(no_system_call_is_made)
{
    uint64_t result;
    assert_int_equal(translate(writes, &result), END_KERNEL);
    assert_int_equal(result, 77);
    assert_int_equal(model->system_calls, 1);
    assert_int_equal(translate(exits, &result), END_KERNEL);
    assert_int_equal(result, 231);
}

ROUTINE(reads, "xor eax, eax; mov edi, 5; mov esi, 600; mov edx, 70; syscall; inc eax; ret");
ROUTINE(reads_elsewhere, "mov eax, 17; mov edi, 6; mov r10d, 8000; syscall; ud2");

TEST(a_read_goes_on_only_if_its_bytes_can_be_had)
{
    uint64_t result;
    translate(reads, &result);
    assert_int_equal(result, 34);
    assert_true(last_read.address == 600 && last_read.size == 70 && !last_read.has_offset);
    assert_int_equal(translate(reads_elsewhere, &result), END_KERNEL);
    assert_true(last_read.descriptor == 6 && last_read.has_offset && last_read.offset == 8000);
}

ROUTINE(undefined, "ud2");
ROUTINE(divides_by_zero, "xor ecx, ecx; div ecx");
ROUTINE(sets_flags, "push 0x100; popfq");
ROUTINE(sets_segment, "mov fs, eax");
ROUTINE(uses_gs, "mov rax, gs:[0]");
ROUTINE(returns_far, "retfq");

TEST(what_would_harm_the_helper_ends_the_burst)
{
    uint64_t (*const routines[])(void *) = {undefined,    divides_by_zero, sets_flags,
                                            sets_segment, uses_gs,         returns_far};
    for (size_t i = 0; i < COUNT_OF(routines); i++)
        assert_int_equal(translate(routines[i], &(uint64_t){0}), END_UNSUPPORTED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_form_of_address_is_logged_and_hints_are_not),
        cmocka_unit_test(flags_survive_every_kind_of_jump),
        cmocka_unit_test(code_that_uses_every_register_keeps_them_all),
        cmocka_unit_test(addresses_relative_to_the_instruction_stay_the_programs),
        cmocka_unit_test(thread_local_addresses_are_from_the_threads_base),
        cmocka_unit_test(calls_push_the_programs_own_return_addresses),
        cmocka_unit_test(indirect_targets_that_share_their_low_bits_are_told_apart),
        cmocka_unit_test(a_string_is_one_access_for_each_line),
        cmocka_unit_test(an_avx2_gather_is_an_access_for_each_lane_that_is_on),
        cmocka_unit_test(avx512_keeps_its_registers_and_logs_scatters),
        cmocka_unit_test(the_log_is_emptied_as_it_fills_and_that_ends_an_endless_loop),
        cmocka_unit_test(absent_memory_is_fetched_or_ends_the_burst),
        cmocka_unit_test(no_system_call_is_made),
        cmocka_unit_test(a_read_goes_on_only_if_its_bytes_can_be_had),
        cmocka_unit_test(what_would_harm_the_helper_ends_the_burst),
    };
    model = cache_model_new(
        &(struct replay_setup){.wants_calls = true, .first_level = {64, 8, 64}, .last_level = {64, 8, 64}});
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    cache_model_free(model);
    return failures;
}

#endif
