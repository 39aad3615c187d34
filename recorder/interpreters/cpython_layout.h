/* Where each version of 64-bit CPython keeps what we read, as byte offsets into its structs. `make
 * test-python` checks every number against that version's own headers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* These are the same in every version. */
#define CPYTHON_OBJECT_TYPE 8
#define CPYTHON_OBJECT_SIZE 16 /* the length of a bytes object or a string */
#define CPYTHON_BYTES_DATA 32
#define CPYTHON_STRING_STATE 32 /* a byte, which the next three describe */
#define CPYTHON_STRING_IS_COMPACT 0x20
#define CPYTHON_STRING_IS_ASCII 0x40
#define CPYTHON_STRING_WIDTH_SHIFT 2
#define CPYTHON_THREAD_NEXT 8

/* From 3.13, _PyRuntime starts with a table of offsets, which stays right when a patch release moves a field
 * of its private structs. These are positions in that table. */
#define CPYTHON_TABLE_FIRST_INTERPRETER 40
#define CPYTHON_TABLE_NEXT_INTERPRETER 64
#define CPYTHON_TABLE_FIRST_THREAD 72

/* No offset below reaches past these. */
#define CPYTHON_THREAD_BYTES 192
#define CPYTHON_FRAME_BYTES 112
#define CPYTHON_CODE_BYTES 144

enum cpython_line_format {
    LINES_BY_INCREMENTS, /* co_lnotab, until 3.9 */
    LINES_BY_RANGES,     /* co_linetable of 3.10 */
    LINES_BY_LOCATIONS,  /* co_linetable from 3.11 */
};

/* An offset of 0 means that the version lacks the field, where the comment says that it may. */
struct cpython_layout {
    unsigned minor_version;
    bool has_offset_table; /* the next three are then read from it */
    uint16_t first_interpreter, next_interpreter, first_thread;

    uint16_t thread_pthread;
    uint16_t thread_tid;   /* may be lacking */
    uint16_t thread_frame; /* the innermost frame, or with has_c_frame the struct that points to it */
    bool has_c_frame;
    uint16_t c_frame_frame;

    uint16_t frame_bytes, frame_caller, frame_code;
    uint16_t frame_instruction; /* a pointer into the code's instructions if it has them, and else an index */
    uint16_t instruction_index_bytes;
    uint16_t frame_is_entry; /* may be lacking */
    uint16_t frame_owner;    /* may be lacking */

    uint16_t code_first_line, code_file, code_line_table;
    uint16_t code_name;
    bool is_name_qualified;
    bool has_code_serial;       /* co_version, which lies before the line table */
    uint16_t code_instructions; /* may be lacking */
    enum cpython_line_format line_format;

    uint16_t ascii_data, unicode_data; /* where a compact string's characters start */
};

/* A frame whose owner is this or more is a marker that the loop pushes when native code enters it. */
#define CPYTHON_OWNED_BY_LOOP 3

#define CPYTHON_OLDEST_MINOR 9
#define CPYTHON_NEWEST_MINOR 14

/* NULL for a version that we do not know. */
const struct cpython_layout *cpython_layout(unsigned minor_version);
