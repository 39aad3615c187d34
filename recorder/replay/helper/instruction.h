/* Decodes one x86-64 instruction with Zydis, into what the translator needs: where control goes, which memory
 * and registers it uses, and bytes that do the same at any other address. */
#pragma once

#include "recorder/replay/helper/emitter.h"
#include "recorder/replay/trace.h"

#define INSTRUCTION_MOST_BYTES 15
#define INSTRUCTION_MOST_ACCESSES 2

enum flow {
    FLOW_NEXT,
    FLOW_STRING, /* rep movs or rep stos */
    FLOW_REPEAT, /* another instruction with a rep prefix; its bytes do one turn of it */
    FLOW_JUMP,
    FLOW_BRANCH,
    FLOW_LOOP, /* loop and jrcxz, which have only a short form */
    FLOW_CALL,
    FLOW_RETURN,
    FLOW_SYSTEM_CALL,
    FLOW_KERNEL,      /* what it does depends on the kernel or on another thread */
    FLOW_UNSUPPORTED, /* it is invalid, or would change the helper itself */
};

#define CONDITION_ALWAYS (-1)

struct access {
    struct address address; /* without the vector of indexes */
    struct trace_site site;
    uint8_t index_vector, mask; /* the registers' numbers, where the site has lanes */
};

struct instruction {
    uint64_t ip;
    uint64_t target; /* of a direct jump, branch, loop or call */
    struct access accesses[INSTRUCTION_MOST_ACCESSES];
    enum flow flow;
    int condition; /* as in a jcc's opcode: when a branch is taken, or a repeat goes on */
    /* An indirect jump or call takes its target from this register, or if that is REGISTER_NONE from its
     * first access. */
    int target_register;
    int ip_register;         /* the bytes need the next instruction's address in this one; or REGISTER_NONE */
    uint16_t used_registers; /* a bit for each general one */
    uint16_t popped_bytes;   /* by a return, beyond its address */
    bool is_indirect;
    uint8_t access_count;
    uint8_t length;
    uint8_t bytes[INSTRUCTION_MOST_BYTES]; /* as many as length; the fs segment has become gs */
};

void instruction_decode(struct instruction *instruction, uint64_t ip, const uint8_t *bytes, size_t size);
