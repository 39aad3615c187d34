/* What a binary has answered about addresses, in this run and in earlier ones. Names are kept mangled, so no
 * option changes them. Earlier answers are searched where they were loaded, so that loading costs next to
 * nothing. Their bytes are for this build of prec on this machine only, and are no released format. */
#pragma once

#include "base/buffer.h"
#include "symbols/symbol.h"

enum question {
    QUESTION_SYMBOL,
    QUESTION_UNNAMED_FUNCTION,
    QUESTION_CHAIN,
    QUESTION_COUNT,
};

struct answers;

/* Takes over what answers_save once made, and leaves the buffer empty. If it is empty or malformed, there are
 * no earlier answers. */
struct answers *answers_new(byte_buffer *saved);
/* NULL is allowed. Strings that the calls below gave live until then. */
void answers_free(struct answers *answers);

/* Whether an earlier run asked for any chain. */
bool answers_had_chains(const struct answers *answers);

bool answers_have(const struct answers *answers, enum question question, uint64_t address);

/* Each is false if the question is new. A symbol of size 0 is the answer that there is none. */
bool answers_symbol(const struct answers *answers, enum question question, uint64_t address,
                    struct symbol *symbol);
bool answers_chain(const struct answers *answers, uint64_t address, inline_chain *chain);

/* Each adds the answer to a new question. The strings must stay put and unchanged until the answers are saved
 * or freed. */
void answers_add_symbol(struct answers *answers, enum question question, uint64_t address,
                        const struct symbol *symbol);
void answers_add_chain(struct answers *answers, uint64_t address, const inline_chain *chain);

/* Appends all answers, the earlier ones too. False, and appends nothing, if none was added. */
bool answers_save(const struct answers *answers, byte_buffer *saved);
