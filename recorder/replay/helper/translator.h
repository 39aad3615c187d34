/* Translates the program's code, a block at a time, into code that does the same and logs each address that
 * it touches (trace.h). The program's memory is at its own addresses, so most instructions are copied as they
 * are.
 *
 * A block borrows two registers that its instructions do not use: one points into the log, and one holds
 * addresses. It leaves the flags and the stack alone. Its jumps lead out of the arena until their targets
 * have been translated, and are then patched to go there directly. */
#pragma once

#include "base/id_map.h"
#include "recorder/replay/helper/arena.h"

/* Copies up to size bytes of the program's code, and returns how many there were. */
typedef size_t code_reader(void *context, uint64_t ip, uint8_t *bytes, size_t size);

struct translator;

struct translator *translator_new(struct arena *arena, code_reader *read_code, void *context);
void translator_free(struct translator *translator);

const struct trace_block *translator_blocks(const struct translator *translator);

/* Discards all translations. */
void translator_forget(struct translator *translator);
/* Whether so much of its room is used that a burst might run out. */
bool translator_is_crowded(const struct translator *translator);

/* Whether translated code was last left to call the kernel. */
bool translator_exit_is_system_call(const struct translator *translator);

/* Both give the translated code at which to go on, or NULL with the reason in *end. The second is for when
 * that code has been left, and sees to it that it need not leave there again. */
const uint8_t *translator_find(struct translator *translator, uint64_t ip, enum replay_end *end);
const uint8_t *translator_follow_exit(struct translator *translator, enum replay_end *end);
