/* The log that translated code writes as it runs, and the tables that explain it.
 *
 * A block is a run of instructions with one entry and one exit. For each block that has run, the log has a
 * word with its index, and then the address of each of its sites. A block that returns adds the address that
 * it returns to, and a string adds the address at which it stopped writing. */
#pragma once

#include <stdint.h>

#define TRACE_MOST_BLOCKS 80000
#define TRACE_MOST_BLOCK_WORDS 96

/* After its base address, a gather or a scatter logs its vector of indexes and then its mask. */
#define TRACE_INDEX_WORDS 8
#define TRACE_MASK_WORDS 4

enum site_flag {
    SITE_THREAD_LOCAL = 1 << 0, /* the address is from the thread's fs base */
    SITE_UNCOUNTABLE = 1 << 1,  /* a breakpoint cannot count its accesses, as with a mask or a string */
    SITE_LANES = 1 << 2,        /* a gather or a scatter */
    SITE_MASK_IS_BITS = 1 << 3, /* its mask has a bit for each lane; otherwise the top bit of each element */
};

/* One memory operand of one instruction. */
struct trace_site {
    uint64_t ip;
    uint16_t size;    /* of one element, where it has lanes */
    uint8_t is_write; /* an update in place is one write */
    uint8_t flags;
    uint8_t lanes, index_size, scale;
};

enum block_exit {
    BLOCK_OTHER,
    BLOCK_CALL, /* here and in the next, the last site is that of the return address */
    BLOCK_RETURN,
    BLOCK_SYSTEM_CALL,
    BLOCK_STRING, /* a part of one rep movs or rep stos, whose last site is the destination */
};

#define TRACE_NO_BRANCH UINT32_MAX

struct trace_block {
    const struct trace_site *sites;
    uint64_t first_ip, last_ip;
    /* Blocks that end in the same jump, call or return share this index, which is below TRACE_MOST_BLOCKS. */
    uint32_t branch;
    uint8_t site_count, instruction_count, last_length;
    uint8_t exit;
};
