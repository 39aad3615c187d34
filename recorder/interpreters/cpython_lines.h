/* Decodes the tables by which CPython maps a function's instructions to lines. */
#pragma once

#include "base/cursor.h"
#include "recorder/interpreters/cpython_layout.h"

/* The line of the instruction at a byte offset. An instruction that has no line of its own, such as the jump
 * that closes a loop, gets the line of the one before it. 0 if the table leads outside all lines. */
uint32_t cpython_line(enum cpython_line_format format, struct cursor table, uint32_t first_line,
                      uint32_t offset);
