/* Reads a jit-PID.dump file, in which a JIT logs each function that it compiles or moves, with the time, the
 * machine code, and often the source lines. The format is that of Linux's jitdump-specification.txt. Only the
 * names are kept in memory; code and lines are read again for the functions that were sampled. */
#pragma once

#include "base/buffer.h"
#include "recorder/images/jit_map.h"

/* A longer function has no instructions in the recording. */
#define JITDUMP_MOST_CODE_BYTES 65536

/* Start with (struct jitdump){.fd = ...}. The dump owns the descriptor. */
struct jitdump {
    int fd;
    uint64_t read_bytes; /* 0 until the header has been read */
    uint64_t latest_ns;  /* the time of the last record */
    bool is_damaged;     /* reading has stopped for good */
    bool is_of_v8, has_own_clock;
    uint64_t lines_offset, lines_address; /* of the record of lines that awaits its code */
    byte_buffer record, lines;
    char *script; /* for V8: the file of the function that was last described, as V8 spells it; or NULL */
};

/* Whether a mapped file is a dump. A JIT maps its dump as executable to tell profilers of it. */
bool jitdump_is_named(const char *path);

/* Adds the whole records that are new, up to file_size. arrival says when they appeared, for a dump whose
 * times are not those of our clock. */
void jitdump_read(struct jitdump *dump, struct jit_map *map, uint64_t file_size, struct jit_arrival arrival);

/* Narrows an entry's name to the source line at an address, and adds the code. What that points to is valid
 * until the next call. */
void jitdump_describe(struct jitdump *dump, const struct jit_entry *entry, uint64_t address,
                      struct name_record *name);

/* Copies an entry's code from an address on, and returns how many bytes there were. entry may be NULL. */
size_t jitdump_read_code(const struct jitdump *dump, const struct jit_entry *entry, uint64_t address,
                         uint8_t *bytes, size_t size);

void jitdump_close(struct jitdump *dump);
