/* The ring-file's frame: its header, seal and block headers, and the limits that both sides keep. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <stdbool.h>

#define RING_MAGIC "\x89PREC\r\n\x1a"
#define MAGIC_BYTES 8
#define RING_MAJOR_VERSION 1
#define RING_MINOR_VERSION 1
#define RING_SEAL_OFFSET 36
#define RING_HEADER_BYTES 56
#define RING_LEAST_SEGMENTS 8
#define RING_MOST_SEGMENTS (1U << 20)
#define SEGMENT_MOST_BYTES (16U << 20)

#define BLOCK_HEADER_BYTES 26
#define BLOCK_MOST_RAW_BYTES (4U << 20)
#define BLOCK_MOST_ROWS 65536
#define BLOCK_MOST_NOTES 64
#define SCOPE_MOST_IMAGES 65536
/* Of threads, objects, frames or nodes. */
#define SCOPE_MOST_ENTRIES (1U << 20)
/* Of all its images, threads and objects, as encoded. */
#define SCOPE_MOST_RECORD_BYTES (16U << 20)

enum block_kind {
    BLOCK_RUN = 1,
    BLOCK_DATA = 2,
};

#define BLOCK_ESSENTIAL 1

/* A section's tag is twice its number, plus 1 if a reader that does not know it must refuse the file. */
enum section {
    SECTION_NEEDS = 0,
    SECTION_RUN = 1,
    SECTION_EVENTS = 2,
    SECTION_STATUS = 3,
    SECTION_NOTES = 4,
    SECTION_IMAGES = 5,
    SECTION_THREADS = 6,
    SECTION_NAMES = 7,
    SECTION_FRAMES = 8,
    SECTION_NODES = 9,
    SECTION_SAMPLES = 10,
    SECTION_PROCESSES = 11,
    SECTION_BURSTS = 12,
    SECTION_OBJECTS = 13,
    SECTION_COUNT
};

/* What a reader must understand to read a block rightly. Version 1.0 knows none, nor their section. */
enum need {
    NEED_WALL_TIME = 1 << 0,
    NEED_SCRIPT_FRAMES = 1 << 1,
    NEED_ESTIMATES = 1 << 2,
    NEEDS_KNOWN = (1 << 3) - 1,
};

enum frame_column {
    FRAME_IMAGE,
    FRAME_OFFSET,
    FRAME_COLUMNS
};
enum node_column {
    NODE_PARENT,
    NODE_FRAME,
    NODE_COLUMNS
};
enum sample_column {
    SAMPLE_TIME,
    SAMPLE_THREAD,
    SAMPLE_CPU,
    SAMPLE_EVENT,
    SAMPLE_COUNT,
    SAMPLE_WEIGHT,
    SAMPLE_NODE,
    /* The rest are left out of a block in which they are all 0. */
    SAMPLE_BURST,
    SAMPLE_OBJECT,
    SAMPLE_OFFSET,
    SAMPLE_LATENCY,
    SAMPLE_LEVEL,
    SAMPLE_COLUMNS,
    SAMPLE_USUAL_COLUMNS = SAMPLE_BURST
};

struct ring_header {
    uint16_t major_version, minor_version;
    uint32_t header_bytes, segment_bytes, segment_count;
    uint64_t file_id;
    uint32_t crc; /* of the fields above; starts each segment's chain of block CRCs */
};

/* Where a finished file ends. All zero while it is being written, or if the seal is damaged. */
struct ring_seal {
    uint64_t last_sequence, file_bytes;
};

struct block_header {
    uint32_t crc, stored_bytes, raw_bytes;
    uint8_t kind, flags;
    uint32_t segment;
    uint64_t sequence;
};

/* Where the next block goes, with the sequence number and the CRC that it must continue. */
struct ring_position {
    uint32_t segment, offset;
    uint32_t crc;
    uint64_t sequence; /* of the block before */
};

/* Sets header->crc. */
void layout_encode_header(struct ring_header *header, byte_buffer *bytes);
void layout_encode_seal(const struct ring_header *header, const struct ring_seal *seal, byte_buffer *bytes);
/* The error says what the bytes are instead. */
MUST_CHECK struct error *layout_decode_header(const uint8_t *bytes, size_t size, struct ring_header *header,
                                              struct ring_seal *seal);

/* Fills the first BLOCK_HEADER_BYTES of a block whose stored bytes follow them, and sets header->crc. */
void layout_encode_block(struct block_header *header, uint32_t previous_crc, uint8_t *block);
/* Reads the header without checking anything. False if there are too few bytes. */
bool layout_peek_block(const uint8_t *bytes, size_t size, struct block_header *header);
/* True if a whole block that carries on from previous_crc starts at bytes. */
bool layout_decode_block(const uint8_t *bytes, size_t size, uint32_t previous_crc,
                         struct block_header *header);

static inline uint64_t layout_segment_offset(const struct ring_header *header, uint32_t segment)
{
    return header->header_bytes + (uint64_t)(segment % header->segment_count) * header->segment_bytes;
}
