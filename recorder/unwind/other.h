/* Any other processor: no image counts as native, so there are no rules, and stacks are the kernel's. */
#pragma once

#define HAS_DWARF_WALKER 0
#define NATIVE_MACHINE EM_NONE
#define NATIVE_INSTRUCTIONS NULL
#define SAMPLED_REGISTER_MASK UINT64_C(0)

enum {
    REGISTER_RESULT,
    REGISTER_GOROUTINE,
    REGISTER_FP,
    REGISTER_RETURN,
    REGISTER_SP,
    REGISTER_PC,
    REGISTER_COUNT,
    CALL_BYTES = 0,
};

static const uint8_t sampled_registers[REGISTER_COUNT] = {0};
static const uint8_t preserved_registers[] = {REGISTER_FP};
static const uint8_t system_call_registers[] = {REGISTER_RESULT};

static inline uint64_t code_address(uint64_t pointer)
{
    return pointer;
}

static inline bool plt_keeps_stack(uint64_t offset)
{
    (void)offset;
    return false;
}

#define SIGNAL_RETURN_CODE ""
#define SIGNAL_REGISTERS_OFFSET 0
