/* x86-64 for the unwinder. */
#pragma once

#define HAS_DWARF_WALKER 1
#define NATIVE_MACHINE EM_X86_64
#define NATIVE_INSTRUCTIONS (&x86_64_instructions)
/* Without the flags and the segment registers. */
#define SAMPLED_REGISTER_MASK UINT64_C(0xff01ff)

enum {
    REGISTER_RESULT = 0,
    REGISTER_FP = 6,
    REGISTER_SP = 7,
    REGISTER_GOROUTINE = 14,
    REGISTER_PC = 16,
    REGISTER_RETURN = 16,
    REGISTER_COUNT = 17,
    /* What a call pushes. */
    CALL_BYTES = 8,
};

/* In the order of the mask: ax, bx, cx, dx, si, di, bp, sp, ip, r8 to r15. */
static const uint8_t sampled_registers[REGISTER_COUNT] = {0, 3, 2,  1,  4,  5,  6,  7, 16,
                                                          8, 9, 10, 11, 12, 13, 14, 15};
/* What a function gives back as it got it, the frame pointer first. */
static const uint8_t preserved_registers[] = {REGISTER_FP, 3, 12, 13, 14, 15};
/* The arguments of a system call: di, si, dx, r10, r8, r9. */
static const uint8_t system_call_registers[] = {5, 4, 1, 10, 8, 9};

static inline uint64_t code_address(uint64_t pointer)
{
    return pointer;
}

/* Whether nothing has been pushed since the call, at this offset in .plt. The header, and the tail of
 * each stub, push arguments for the dynamic loader. */
static inline bool plt_keeps_stack(uint64_t offset)
{
    return offset >= 16 && offset % 16 < 9;
}

/* Signal handlers return into the C library, whose tables describe the signal frame. */
#define SIGNAL_RETURN_CODE ""
#define SIGNAL_REGISTERS_OFFSET 0
