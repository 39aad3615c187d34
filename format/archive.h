/* The archive container: named members in one file that can be written to a pipe. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "format/ring_index.h"

#include <stdio.h>

#define ARCHIVE_MAGIC "\x89PRAR\r\n\x1a"
#define ARCHIVE_MOST_MEMBER_BYTES (UINT64_C(1) << 30)

enum member_kind {
    MEMBER_END = 0,
    MEMBER_RECORDING = 1, /* a ring-file, as it is */
    MEMBER_BINARY = 2,    /* a frozen binary, named by its identity */
    MEMBER_SOURCE = 3,    /* a source file, named by its image's identity, a colon and its path */
};

struct archive_member {
    enum member_kind kind;
    char *name;
    uint64_t modified_ns, raw_bytes;
    struct file_range stored;
};

struct archive {
    VECTOR(struct archive_member) members;
};

struct archive_writer {
    FILE *stream;
    size_t members;
};

/* A failed write shows in the stream's error flag. */
struct archive_writer archive_write_start(FILE *stream);
MUST_CHECK struct error *archive_write_recording(struct archive_writer *out, const char *name,
                                                 const struct file_range *recording);
/* Copies a recording that is being written, up to the place where a reader ended. Segments that the recorder
 * has overwritten since the index was built are left out. */
MUST_CHECK struct error *archive_write_live_recording(struct archive_writer *out, const char *name,
                                                      const struct ring_index *index,
                                                      struct ring_position end);
MUST_CHECK struct error *archive_write_member(struct archive_writer *out, enum member_kind kind,
                                              const char *name, uint64_t modified_ns,
                                              const byte_buffer *contents);
void archive_write_end(const struct archive_writer *out);

/* Lists the members, and refuses an archive that is cut or whose list is damaged. Messages do not name the
 * file. Free the archive whatever the result; the descriptor stays the caller's. */
MUST_CHECK struct error *archive_open(struct archive *archive, const struct file_range *file);
void archive_free(struct archive *archive);

/* NULL if there is none. */
const struct archive_member *archive_find(const struct archive *archive, enum member_kind kind,
                                          const char *name);

/* The contents of a binary or source. */
MUST_CHECK struct error *archive_read(const struct archive_member *member, byte_buffer *contents);
