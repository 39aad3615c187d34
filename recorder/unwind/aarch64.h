/* aarch64 for the unwinder. */
#pragma once

#define HAS_DWARF_WALKER 1
#define NATIVE_MACHINE EM_AARCH64
#define NATIVE_INSTRUCTIONS (&aarch64_instructions)
#define SAMPLED_REGISTER_MASK ((UINT64_C(1) << 33) - 1)

enum {
    REGISTER_RESULT = 0,
    REGISTER_GOROUTINE = 28,
    REGISTER_FP = 29,
    REGISTER_RETURN = 30,
    REGISTER_SP = 31,
    REGISTER_PC = 32,
    REGISTER_COUNT = 33,
    /* A call pushes nothing: a leaf's return address is in the link register. */
    CALL_BYTES = 0,
};

static const uint8_t sampled_registers[REGISTER_COUNT] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                                          11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                                          22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32};
/* What a function gives back as it got it, the frame pointer first. */
static const uint8_t preserved_registers[] = {REGISTER_FP, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28};
/* The arguments of a system call. */
static const uint8_t system_call_registers[] = {0, 1, 2, 3, 4, 5};

/* Removes a pointer authentication code. Where it lies depends on how the kernel was built, so the
 * processor is asked: this is XPACLRI, which does nothing on one that lacks the feature. */
static inline uint64_t code_address(uint64_t pointer)
{
    register uint64_t link __asm__("x30") = pointer;
    __asm__("hint #7" : "+r"(link));
    return link;
}

/* Whether nothing has been pushed since the call, at this offset in .plt. Only the header pushes. */
static inline bool plt_keeps_stack(uint64_t offset)
{
    return offset >= 32;
}

/* Signal handlers return to "mov x8, #__NR_rt_sigreturn; svc #0" in the vdso, which has no tables. The
 * stack then holds a siginfo and a ucontext, whose registers follow the fault address. */
#define SIGNAL_RETURN_CODE "\x68\x11\x80\xd2\x01\x00\x00\xd4"
#define SIGNAL_REGISTERS_OFFSET (128 + 176 + 8)
