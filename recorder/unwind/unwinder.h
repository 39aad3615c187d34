/* Turns what was captured of a thread into the addresses of its call stack. A frame is given only where
 * unwind tables, the code's instructions or a frame pointer lead to it; otherwise the stack is cut. */
#pragma once

#include "format/records.h"
#include "recorder/host/raw_sample.h"
#include "recorder/unwind/tables.h"

struct inference;

/* For sample_regs_user. 0 on an architecture whose stacks only the kernel can walk: ask there for the
 * chain alone. */
uint64_t unwinder_register_mask(void);

/* How much of the stack to copy beside a frame-pointer chain. It gives the callers of a sampled function that
 * keeps no frame pointer, or has not set it up yet, which the chain leaves out. */
#define UNWINDER_STACK_TOP_BYTES 256

struct blocked_registers {
    uint64_t values[33];
};

/* Sets a sample's address and registers to what /proc shows of a blocked thread. arguments are the six of
 * its system call, or NULL. storage must outlive the sample. The caller adds the copy of the stack. */
void unwinder_describe_blocked(struct raw_sample *sample, struct blocked_registers *storage, uint64_t sp,
                               uint64_t pc, const uint64_t *arguments);

/* An executable mapping: the address start holds the byte at offset in its image. */
struct unwind_mapping {
    uint64_t start, end, offset;
    struct unwind_tables *tables; /* NULL for JIT code and for a file that cannot be opened */
    struct inference *inference;  /* reads the instructions, by offset; NULL if they are out of reach */
    bool is_generated;            /* no file backs it */
};

/* Finds the executable mapping of the sampled process that holds an address; false if there is none. This
 * is the place to make an image's tables, when they are first needed. */
typedef bool mapping_finder(void *context, uint64_t address, struct unwind_mapping *mapping);

/* What a walk needs to know of the sampled process. */
struct unwind_process {
    mapping_finder *find_mapping;
    void *context;
    bool is_kernel; /* a kernel thread, which has no user stack */
    /* Reads its memory as it is now, and returns how many bytes there were. May be NULL. */
    size_t (*read_memory)(void *context, uint64_t address, uint8_t *bytes, size_t size);
};

/* The address of a frame that stands for one or more callers which are known to be missing. */
#define UNKNOWN_CALLER 0

struct unwind_frame {
    uint64_t address;
    bool is_return, in_kernel;
    bool is_script; /* set only after the walk, for an interpreter's frame: the address is an id in
                       script_lines */
};

struct unwound_stack {
    const struct unwind_frame *frames; /* the leaf first; valid until the next walk */
    size_t count;                      /* 1 to STACK_MAX_FRAMES */
    enum stack_end end;
    bool is_32_bit; /* STACKS_DWARF was asked of a 32-bit program, which got the kernel's chain */
};

/* For one thread at a time. */
struct unwinder;

/* STACKS_DWARF wants registers, stack and chain. STACKS_FRAME_POINTERS wants the chain, and uses the rest if
 * it is there. Call it on the main thread. */
struct unwinder *unwinder_new(enum stack_mode mode);
/* For another thread, whose walks are to give the same results. */
struct unwinder *unwinder_new_like(const struct unwinder *model);
/* NULL is allowed. */
void unwinder_free(struct unwinder *unwinder);

struct unwound_stack unwinder_walk(struct unwinder *unwinder, const struct raw_sample *sample,
                                   const struct unwind_process *process);
