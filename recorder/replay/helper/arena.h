/* The one mapping that holds translated code and all that it works with, so that it can reach each part by a
 * 32-bit distance; and the routines by which control enters and leaves that code. */
#pragma once

#include "recorder/replay/helper/emitter.h"
#include "recorder/replay/protocol.h"
#include "recorder/replay/trace.h"

#define PAGE_BYTES 4096
#define ARENA_LOG_WORDS 8192
#define ARENA_CODE_BYTES (32 << 20)
#define ARENA_TARGETS 65536
/* The value of exit after an indirect jump to an address that has no entry yet. */
#define ARENA_INDIRECT_EXIT 0

struct arena {
    /* The program's registers, while control is outside translated code. */
    _Alignas(64) uint8_t vector_state[REPLAY_VECTOR_STATE_BYTES];
    uint64_t registers[REPLAY_REGISTERS], flags;

    uint64_t own_stack_pointer;
    uint64_t spilled[3];
    uint64_t *log_end;   /* after the last block that has run to its end */
    uint64_t target;     /* of the last indirect jump, as an address of the program's */
    const uint8_t *next; /* where in translated code to go on */
    uint64_t exit;       /* by which it was left */
    uint64_t heap_end;   /* as the burst last set it with brk; or 0 */

    void (*enter)(void);     /* loads the registers and jumps to next */
    const uint8_t *leave;    /* stores them and returns from enter */
    const uint8_t *abandon;  /* only returns from enter */
    const uint8_t *no_entry; /* sets ARENA_INDIRECT_EXIT and leaves */
    uint8_t *first_block;    /* the code from here on is the translator's */

    /* By the low bits of an indirect jump's target: a chain of entries that ends in no_entry. */
    const uint8_t *entries[ARENA_TARGETS];

    _Alignas(PAGE_BYTES) uint64_t log[ARENA_LOG_WORDS];
    uint8_t guard[PAGE_BYTES]; /* a fault here says that the log is full */
    uint8_t code[ARENA_CODE_BYTES];
};

/* NULL with errno. */
struct arena *arena_new(void);
void arena_free(struct arena *arena);

void arena_set_registers(struct arena *arena, const struct replay_thread *thread);
