/* Turns CPython's code objects into names, files and lines, and remembers them. Code is freed and its address
 * reused, so it is known by the contents of its header and never by its address. */
#pragma once

#include "base/interner.h"
#include "recorder/interpreters/cpython_outline.h"
#include "recorder/interpreters/language.h"

struct cpython_code;

/* All zero is empty. */
struct cpython_codes {
    VECTOR(struct cpython_code) all;
    struct id_map by_header, line_by_instruction;
    size_t bytes;
    struct interner outlined_files;
    VECTOR(cpython_outline) outlines; /* one for each of those files */
};

/* Sets *line to the script line of the instruction at a byte offset, or to NO_ID for the interpreter's own
 * helper code, which no traceback shows. header holds the object's first CPYTHON_CODE_BYTES. False if it is
 * no code object. */
bool cpython_codes_line(struct cpython_codes *codes, const struct interpreter *interpreter,
                        const struct remote *remote, const uint8_t *header, uint32_t offset, uint32_t *line);
void cpython_codes_free(struct cpython_codes *codes);

static inline uint64_t cpython_word(const uint8_t *bytes, size_t offset)
{
    uint64_t word;
    memcpy(&word, bytes + offset, sizeof word);
    return word;
}

static inline int32_t cpython_int(const uint8_t *bytes, size_t offset)
{
    int32_t number;
    memcpy(&number, bytes + offset, sizeof number);
    return number;
}
