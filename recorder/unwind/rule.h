/* How to get from a frame to its caller's: one row of the call frame information, boiled down. The CFA is
 * the caller's stack pointer. */
#pragma once

#include "recorder/unwind/architecture.h"

#include <elfutils/libdw.h>

enum rule_kind {
    RULE_NONE,
    RULE_OUTERMOST,
    RULE_OFFSETS,
    RULE_EXPRESSIONS,    /* left to libunwind */
    RULE_SIGNAL_CONTEXT, /* all registers lie at SIGNAL_REGISTERS_OFFSET */
    RULE_OTHER_STACK,    /* the function changes stacks, and only the frame pointer leads back */
};

/* The slot of a register whose value in the caller cannot be found. No true slot is odd. */
#define SLOT_LOST 1

struct rule {
    uint8_t kind;
    uint8_t cfa_register;
    uint8_t return_register; /* holds the return address if return_slot is 0 */
    bool is_signal : 1;      /* the "caller" was interrupted, and made no call */
    bool is_clone : 1;       /* holds for the parent; a new thread, whose result is 0, has no caller */
    bool has_record : 1;     /* Go code: the frame pointer points at this frame's record */
    bool calls_c : 1;        /* Go code: the frame below is C's */
    bool is_guess : 1;       /* inferred from instructions that leave some doubt */
    /* Inferred for a realigned frame: the CFA counts from the word at cfa_register plus pointer_offset. */
    bool is_indirect : 1;
    bool pops_record : 1; /* with is_indirect: the caller's frame pointer is what the frame pointer points at
                           */
    int32_t pointer_offset;
    int32_t cfa_offset;
    int32_t return_slot; /* slots count from the CFA; 0 is "not saved" */
    union {
        int32_t slots[PRESERVED_COUNT];
        uint32_t entry_offset; /* RULE_EXPRESSIONS: of the FDE in .eh_frame */
    };
};

/* RULE_NONE if the tables do not cover the link-time address, or say something unusable. cfi may be NULL. */
struct rule rule_read(Dwarf_CFI *cfi, uint64_t address);

/* The rule at a function's first instruction. */
struct rule rule_at_entry(void);

/* Whether the frame pointer here points at the caller's frame pointer, followed by the return address. */
bool rule_has_frame_record(const struct rule *rule);
