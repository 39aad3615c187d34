/* Which build of a binary this is, and how it is laid out. Recordings store it and symbols/ checks files
 * against it, so it lives below both. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BUILD_ID_MAX_BYTES 64
#define IDENTITY_MAX_LOADS 16

/* A PT_LOAD entry. */
struct load_segment {
    uint64_t offset, address, size;
};

struct identity {
    uint8_t build_id[BUILD_ID_MAX_BYTES];
    uint32_t build_id_size; /* 0: the file is known by its size and modification time */
    uint64_t size, modified_ns;
    struct load_segment loads[IDENTITY_MAX_LOADS];
    uint32_t load_count; /* 0 if the recorder could not read the file */
};

/* False if the recorder learnt nothing about the binary. Such an identity matches no file. */
bool identity_is_known(const struct identity *identity);
bool identity_matches(const struct identity *left, const struct identity *right);

/* The link-time address of a file offset, and the reverse. False outside every load segment. */
bool identity_address(const struct identity *identity, uint64_t offset, uint64_t *address);
bool identity_offset(const struct identity *identity, uint64_t address, uint64_t *offset);

struct identity_text {
    char text[2 * BUILD_ID_MAX_BYTES + 1];
};

/* The build-id in hexadecimal, or else SIZE-MODIFIED. In RECORDING.images/ a kept binary has this name,
 * and its separate debug file has this name followed by .debug. */
struct identity_text identity_text(const struct identity *identity);
