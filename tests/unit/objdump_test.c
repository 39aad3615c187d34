/* Reading objdump's output, and running the real ones on code whose meaning is known. */
#include "base/text.h"
#include "listing/halves.h"

#include <elf.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static const struct code_piece two_pieces[] = {{.address = 0x1000, .size = 0x20},
                                               {.address = 0x1000, .size = 0x10}};
static decoded_piece results[2];

static int free_results(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(results); i++)
        decoded_piece_free(&results[i]);
    return 0;
}

static size_t read_output(const char *output)
{
    AUTO_FREE char *copy = text_copy(output);
    return decoding_read(copy, two_pieces, 2, results);
}

/* target is 0 where there should be none. */
static void expect(size_t piece, size_t index, uint64_t address, const char *text, uint64_t target)
{
    assert_true(index < results[piece].count);
    const struct decoded *decoded = &results[piece].items[index];
    assert_int_equal(decoded->address, address);
    assert_string_equal(decoded->text, text);
    assert_int_equal(decoded->target, target);
    assert_int_equal(decoded->target_at != NO_TARGET, target != 0);
}

static void reads_the_gnu_layout_in_any_language(void **state)
{
    (void)state;
    assert_int_equal(read_output("\nfile:     file format elf64-x86-64\n\n"
                                 "Disassembly of section .piece.0:\n\n"
                                 "0000000000001000 <.piece.0>:\n"
                                 "    1000:\tmov    $0x1030,%eax\n"
                                 "    1005:\tcall   1030 <0+0x1030>\n"
                                 "    100a:\tlea    0x2(%rip),%rdi        # 4010 <0+0x4010>\n"
                                 "D\xc3\xa9sassemblage de la section .piece.1\xc2\xa0:\n"
                                 "    1000:\tldr\tr3, [pc, #20]\t@ (1044 <0+0x1044>)\n"
                                 "    1002:\tret    "),
                     5);
    expect(0, 0, 0x1000, "mov    $0x1030,%eax", 0);
    expect(0, 1, 0x1005, "call   1030", 0x1030);
    expect(0, 2, 0x100a, "lea    0x2(%rip),%rdi        # 4010", 0x4010);
    expect(1, 0, 0x1000, "ldr     r3, [pc, #20] @ (1044)", 0x1044);
    assert_string_equal(results[1].items[0].text + results[1].items[0].target_at, ")");
    expect(1, 1, 0x1002, "ret", 0);
}

static void reads_the_llvm_layout(void **state)
{
    (void)state;
    read_output("Disassembly of section .piece.0:\n"
                "    1000:      \tcallq\t0x1030 <0+0x1030>\n"
                "    1005:      \tpshufb\t%xmm1, %xmm0   # xmm0 = <u,u>\n");
    expect(0, 0, 0x1000, "callq   0x1030", 0x1030);
    expect(0, 1, 0x1005, "pshufb  %xmm1, %xmm0   # xmm0 = <u,u>", 0);
}

static void passes_over_lines_that_make_no_sense(void **state)
{
    (void)state;
    assert_int_equal(
        read_output("1000:\tbefore any section\n"
                    ".piece.2:\n1000:\tin no piece\n"
                    ".piece.1:\nfff:\tbelow\n1010:\tabove\n1004:\tnop\n1004:\tagain\n1002:\tback\n"
                    "10000000000001008:\ttoo long\n"),
        1);
    expect(1, 0, 0x1004, "nop", 0);
}

/* Skips the test where no objdump for the architecture is installed. */
static void decode(const struct objdump_options *options, uint16_t machine, const struct code_piece *pieces,
                   size_t count, decoded_piece *into)
{
    struct error *error = objdump_decode(options, machine, pieces, count, into);
    if (error && strstr(error->message, "Install")) {
        print_message("skipped: %s\n", error->message);
        error_free(error);
        skip();
    }
    assert_string_equal(error ? error->message : "", "");
}

#define PIECE(start, code, ...)                                                                              \
    {                                                                                                        \
        .address = (start), .bytes = (const uint8_t *)(code), .size = sizeof(code) - 1, __VA_ARGS__          \
    }

static const struct objdump_options defaults;

static void decodes_x86_64_with_avx_512(void **state)
{
    (void)state;
    const struct code_piece pieces[] = {
        PIECE(0x7000000000, "\x62\xf1\xfe\x48\x6f\x06\xe8\x05\x00\x00\x00"),
        PIECE(0x7000000000, "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"),
    };
    decode(&defaults, EM_X86_64, pieces, 2, results);
    expect(0, 0, 0x7000000000, "vmovdqu64 (%rsi),%zmm0", 0);
    assert_int_equal(results[0].items[1].target, 0x7000000010);
    assert_int_equal(results[1].count, 8);
}

static void decodes_32_bit_x86_in_intel_syntax(void **state)
{
    (void)state;
    char *parameters[] = {"-M", "intel"};
    const struct code_piece piece = PIECE(0x8049000, "\x40\xeb\xfd");
    decode(&(struct objdump_options){.parameters = {parameters, 2, 2}}, EM_386, &piece, 1, results);
    expect(0, 0, 0x8049000, "inc    eax", 0);
    expect(0, 1, 0x8049001, "jmp    8049000", 0x8049000);
}

static void decodes_aarch64(void **state)
{
    (void)state;
    const struct code_piece piece = PIECE(0x800, "\x20\x08\x42\x1f\x04\x00\x00\x94");
    decode(&defaults, EM_AARCH64, &piece, 1, results);
    expect(0, 0, 0x800, "fmadd   d0, d1, d2, d2", 0);
    expect(0, 1, 0x804, "bl      814", 0x814);
}

static void decodes_arm_and_thumb_together(void **state)
{
    (void)state;
    const struct code_piece pieces[] = {PIECE(0x500, "\x01\x00\x80\xe2\xfd\xff\xff\xea"),
                                        PIECE(0x500, "\x01\x30\xfd\xe7", .thumb = true)};
    decode(&defaults, EM_ARM, pieces, 2, results);
    expect(0, 0, 0x500, "add     r0, r0, #1", 0);
    expect(0, 1, 0x504, "b       500", 0x500);
    expect(1, 0, 0x500, "adds    r0, #1", 0);
    expect(1, 1, 0x502, "b.n     500", 0x500);
}

static void decodes_more_pieces_than_one_file_holds(void **state)
{
    (void)state;
    const size_t count = CODE_FILE_MAX_PIECES + 2;
    struct code_piece *pieces = memory_new(count, sizeof *pieces);
    decoded_piece *many = memory_new(count, sizeof *many);
    for (size_t i = 0; i < count; i++)
        pieces[i] = (struct code_piece)PIECE(0x1000 + 8 * i, "\x90");
    struct error *error = objdump_decode(&defaults, EM_X86_64, pieces, count, many);
    size_t right = 0;
    for (size_t i = 0; i < count; i++) {
        right += many[i].count == 1 && many[i].items[0].address == pieces[i].address;
        decoded_piece_free(&many[i]);
    }
    error_free(error);
    if (right != count)
        decode(&defaults, EM_X86_64, pieces, 1, results);
    free(pieces);
    free(many);
    assert_int_equal(right, count);
}

static void check_halves(uint16_t machine, const struct code_piece *pieces, size_t count)
{
    decoded_piece whole[3] = {0}, halved[3] = {0};
    decode(&defaults, machine, pieces, count, whole);
    assert_null(halves_decode(&defaults, machine, pieces, count, halved));
    for (size_t piece = 0; piece < count; piece++) {
        assert_int_equal(halved[piece].count, whole[piece].count);
        for (size_t i = 0; i < whole[piece].count; i++) {
            assert_int_equal(halved[piece].items[i].address, whole[piece].items[i].address);
            assert_string_equal(halved[piece].items[i].text, whole[piece].items[i].text);
        }
        decoded_piece_free(&whole[piece]);
        decoded_piece_free(&halved[piece]);
    }
}

static void two_halves_give_what_one_run_does(void **state)
{
    (void)state;
    static uint8_t bytes[20000];
    unsigned seed = 1;
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)rand_r(&seed);
    const struct code_piece uneven[] = {{0x1000, bytes, 3000}, {0x1000, bytes, 20000}, {0x9000, bytes, 100}},
                            even[] = {{0x1000, bytes, 10100}, {0x8000, bytes, 10000}};
    check_halves(EM_X86_64, uneven, 3);
    check_halves(EM_X86_64, even, 2);
    /* Instructions of two bytes that start at odd addresses never fall into step with a half. */
    memset(bytes, 0, sizeof bytes);
    bytes[0] = 0x90;
    check_halves(EM_X86_64, &uneven[1], 1);
}

static void halves_are_joined_at_their_first_common_instruction(void **state)
{
    (void)state;
    read_output(
        ".piece.0\n1000: a\n1003: b\n1006: c\n1009: cut\n.piece.1\n1004: astray\n1006: c\n1009: d\n100f: e");
    assert_false(halves_join(&results[0], 0x1006 + LONGEST_INSTRUCTION - 1, &results[1]));
    assert_true(halves_join(&results[0], 0x1006 + LONGEST_INSTRUCTION, &results[1]));
    assert_int_equal(results[0].count, 5);
    expect(0, 1, 0x1003, "b", 0);
    expect(0, 2, 0x1006, "c", 0);
    expect(0, 3, 0x1009, "d", 0);
    assert_int_equal(results[1].count, 0);
}

static void names_the_cause_when_objdump_fails(void **state)
{
    (void)state;
    const struct code_piece piece = PIECE(0x1000, "\x90");
    const char *const cases[][2] = {
        {"/no/such/objdump", "cannot run /no/such/objdump: No such file or directory. Check --objdump"},
        {"false", "false failed"},
        {"true", "true printed no instructions"},
        {"cat", "cat said \"cat: "},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error *error =
            objdump_decode(&(struct objdump_options){.program = cases[i][0]}, EM_X86_64, &piece, 1, results);
        assert_non_null(error);
        assert_non_null(strstr(error->message, cases[i][1]));
        assert_int_equal(results[0].count, 0);
        error_free(error);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(reads_the_gnu_layout_in_any_language, free_results),
        cmocka_unit_test_teardown(reads_the_llvm_layout, free_results),
        cmocka_unit_test_teardown(passes_over_lines_that_make_no_sense, free_results),
        cmocka_unit_test_teardown(decodes_x86_64_with_avx_512, free_results),
        cmocka_unit_test_teardown(decodes_32_bit_x86_in_intel_syntax, free_results),
        cmocka_unit_test_teardown(decodes_aarch64, free_results),
        cmocka_unit_test_teardown(decodes_arm_and_thumb_together, free_results),
        cmocka_unit_test_teardown(decodes_more_pieces_than_one_file_holds, free_results),
        cmocka_unit_test(two_halves_give_what_one_run_does),
        cmocka_unit_test_teardown(halves_are_joined_at_their_first_common_instruction, free_results),
        cmocka_unit_test_teardown(names_the_cause_when_objdump_fails, free_results),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
