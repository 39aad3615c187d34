#include "format/layout.h"

#include "base/cursor.h"

#include <libdeflate.h>

#define CRC_BYTES 4
#define PERF_VERDICT "it is perf's recording, for perf report. Convert it with: prec --import FILE"

static uint32_t checksum(uint32_t previous, const uint8_t *bytes, size_t size)
{
    return libdeflate_crc32(previous, bytes, size);
}

void layout_encode_header(struct ring_header *header, byte_buffer *bytes)
{
    const size_t start = bytes->count;
    buffer_bytes(bytes, RING_MAGIC, MAGIC_BYTES);
    buffer_fixed(bytes, header->major_version, 2);
    buffer_fixed(bytes, header->minor_version, 2);
    buffer_fixed(bytes, header->header_bytes, 4);
    buffer_fixed(bytes, header->segment_bytes, 4);
    buffer_fixed(bytes, header->segment_count, 4);
    buffer_fixed(bytes, header->file_id, 8);
    header->crc = checksum(0, bytes->items + start, bytes->count - start);
    buffer_fixed(bytes, header->crc, CRC_BYTES);
}

void layout_encode_seal(const struct ring_header *header, const struct ring_seal *seal, byte_buffer *bytes)
{
    const size_t start = bytes->count;
    buffer_fixed(bytes, seal->last_sequence, 8);
    buffer_fixed(bytes, seal->file_bytes, 8);
    buffer_fixed(bytes, checksum(header->crc, bytes->items + start, bytes->count - start), CRC_BYTES);
}

static struct error *refuse_foreign(const uint8_t *bytes, size_t size)
{
    static const struct {
        const char *magic, *verdict;
    } others[] = {
        {"PERFILE2", PERF_VERDICT},
        {"2ELIFREP", PERF_VERDICT},
        {"PERFFILE", PERF_VERDICT},
        {"#!",
         "it is a script, not a recording or an image. Its samples are in its interpreter: leave it out"},
        {"\177ELF", "it is a program, not a recording. Record it with: prec COMMAND"},
    };
    if (!size)
        return error_new("it is empty. Record again with: prec COMMAND");
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (size >= strlen(others[i].magic) && memcmp(bytes, others[i].magic, strlen(others[i].magic)) == 0)
            return error_new("%s", others[i].verdict);
    return error_new(
        "it is not a prec recording, or its first bytes are damaged. Make one with: prec COMMAND");
}

struct error *layout_decode_header(const uint8_t *bytes, size_t size, struct ring_header *header,
                                   struct ring_seal *seal)
{
    if (!size || memcmp(bytes, RING_MAGIC, size < MAGIC_BYTES ? size : MAGIC_BYTES) != 0)
        return refuse_foreign(bytes, size);
    if (size < RING_HEADER_BYTES)
        return error_new("it is cut off after %zu bytes, inside its header. Copy or record it again", size);
    struct cursor cursor = cursor_over(bytes + MAGIC_BYTES, size - MAGIC_BYTES);
    header->major_version = cursor_u16(&cursor);
    header->minor_version = cursor_u16(&cursor);
    if (header->major_version > RING_MAJOR_VERSION)
        return error_new(
            "it has format version %u.%u, and this prec reads up to version %u. Use a newer prec",
            header->major_version, header->minor_version, RING_MAJOR_VERSION);
    header->header_bytes = cursor_u32(&cursor);
    header->segment_bytes = cursor_u32(&cursor);
    header->segment_count = cursor_u32(&cursor);
    header->file_id = cursor_u64(&cursor);
    header->crc = cursor_u32(&cursor);
    if (header->crc != checksum(0, bytes, RING_SEAL_OFFSET - CRC_BYTES) ||
        header->header_bytes < RING_HEADER_BYTES || header->segment_bytes < BLOCK_HEADER_BYTES ||
        header->segment_count < RING_LEAST_SEGMENTS)
        return error_new("its header is damaged. Copy or record it again");
    if (header->segment_bytes > SEGMENT_MOST_BYTES || header->segment_count > RING_MOST_SEGMENTS)
        return error_new(
            "its header asks for more than the limit of %u segments of %u bytes. Record it again",
            RING_MOST_SEGMENTS, SEGMENT_MOST_BYTES);
    seal->last_sequence = cursor_u64(&cursor);
    seal->file_bytes = cursor_u64(&cursor);
    if (cursor_u32(&cursor) != checksum(header->crc, bytes + RING_SEAL_OFFSET, 16))
        *seal = (struct ring_seal){0};
    return NULL;
}

static uint32_t block_checksum(const struct block_header *header, uint32_t previous_crc, const uint8_t *block)
{
    return checksum(previous_crc, block + CRC_BYTES,
                    BLOCK_HEADER_BYTES - CRC_BYTES + (size_t)header->stored_bytes);
}

void layout_encode_block(struct block_header *header, uint32_t previous_crc, uint8_t *block)
{
    CLEANUP(buffer_free) byte_buffer bytes = {0};
    buffer_fixed(&bytes, header->stored_bytes, 4);
    buffer_fixed(&bytes, header->raw_bytes, 4);
    buffer_fixed(&bytes, header->kind, 1);
    buffer_fixed(&bytes, header->flags, 1);
    buffer_fixed(&bytes, header->segment, 4);
    buffer_fixed(&bytes, header->sequence, 8);
    memcpy(block + CRC_BYTES, bytes.items, bytes.count);
    header->crc = block_checksum(header, previous_crc, block);
    bytes.count = 0;
    buffer_fixed(&bytes, header->crc, CRC_BYTES);
    memcpy(block, bytes.items, CRC_BYTES);
}

bool layout_peek_block(const uint8_t *bytes, size_t size, struct block_header *header)
{
    struct cursor cursor = cursor_over(bytes, size);
    header->crc = cursor_u32(&cursor);
    header->stored_bytes = cursor_u32(&cursor);
    header->raw_bytes = cursor_u32(&cursor);
    header->kind = cursor_u8(&cursor);
    header->flags = cursor_u8(&cursor);
    header->segment = cursor_u32(&cursor);
    header->sequence = cursor_u64(&cursor);
    return !cursor.failed;
}

bool layout_decode_block(const uint8_t *bytes, size_t size, uint32_t previous_crc,
                         struct block_header *header)
{
    return layout_peek_block(bytes, size, header) && header->stored_bytes &&
           header->stored_bytes <= size - BLOCK_HEADER_BYTES &&
           header->crc == block_checksum(header, previous_crc, bytes);
}
