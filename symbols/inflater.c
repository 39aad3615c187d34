#include "symbols/inflater.h"

#include "symbols/deflate.h"

#include <endian.h>
#include <libdeflate.h>
#include <zstd.h>

#define INPUT_BYTES ((size_t)(128 * KIB))
/* A restart point takes about 55 KiB. */
#define STEPS_PER_RESTART 32
#define ZLIB_HEADER_BYTES 2
#define ZLIB_TRAILER_BYTES 4

/* All that stepping through zlib data depends on. */
struct zlib_state {
    struct deflate decoder;
    uint64_t input_bit; /* from the start of the section's compressed bytes */
    uint32_t checksum;  /* of the steps so far */
    size_t window_size; /* how much of the output is from before the next step */
    size_t output_size; /* the last match may have gone on into the next step */
    uint8_t output[DEFLATE_WINDOW_BYTES + DEFLATE_OUTPUT_SLACK_BYTES];
};

struct inflater {
    struct packed_section packed;
    size_t next_step;
    uint64_t input_offset; /* of input, in the section's compressed bytes */
    size_t input_size;
    uint8_t input[INPUT_BYTES + DEFLATE_INPUT_SLACK_BYTES];
    uint8_t output[DEFLATE_WINDOW_BYTES + INFLATER_STEP_BYTES + DEFLATE_OUTPUT_SLACK_BYTES];

    ZSTD_DStream *zstd;
    size_t zstd_input_at;

    struct zlib_state zlib;
    VECTOR(struct zlib_state *) restarts;
};

bool inflate_whole(const struct packed_section *packed, uint8_t *bytes)
{
    const size_t size = (size_t)packed->size, inflated_size = (size_t)packed->inflated_size;
    AUTO_FREE uint8_t *input = memory_resize(NULL, size + 1, 1);
    if (!elf_file_read(packed->file, input, size, packed->offset))
        return false;
    if (packed->is_zstd)
        return ZSTD_decompress(bytes, inflated_size, input, size) == inflated_size;
    struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
    const bool inflated = state && libdeflate_zlib_decompress(state, input, size, bytes, inflated_size,
                                                              NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(state);
    return inflated;
}

struct inflater *inflater_new(const struct packed_section *packed)
{
    struct inflater *inflater = memory_new(1, sizeof *inflater);
    inflater->packed = *packed;
    inflater->zlib.checksum = 1;
    if (packed->is_zstd && !(inflater->zstd = ZSTD_createDStream()))
        memory_exhausted();
    return inflater;
}

void inflater_free(struct inflater *inflater)
{
    if (!inflater)
        return;
    vector_each(restart, &inflater->restarts)
        free(*restart);
    vector_free(&inflater->restarts);
    ZSTD_freeDStream(inflater->zstd);
    free(inflater);
}

size_t inflater_seek(struct inflater *inflater, size_t step)
{
    size_t index = step / STEPS_PER_RESTART;
    if (index >= inflater->restarts.count)
        index = inflater->restarts.count ? inflater->restarts.count - 1 : 0;
    if (inflater->next_step <= step && inflater->next_step >= index * STEPS_PER_RESTART)
        return inflater->next_step;
    if (inflater->zstd)
        ZSTD_DCtx_reset(inflater->zstd, ZSTD_reset_session_only);
    else
        inflater->zlib = *inflater->restarts.items[index];
    inflater->input_offset = inflater->input_size = inflater->zstd_input_at = 0;
    return inflater->next_step = index * STEPS_PER_RESTART;
}

/* Fills the input from that offset on, and its slack too, with zeros after the end. */
static bool fetch(struct inflater *inflater, uint64_t offset)
{
    const struct packed_section *packed = &inflater->packed;
    if (offset >= packed->size)
        return false;
    const uint64_t left = packed->size - offset;
    const size_t size = left < sizeof inflater->input ? (size_t)left : sizeof inflater->input;
    memset(inflater->input + size, 0, sizeof inflater->input - size);
    inflater->input_offset = offset;
    inflater->input_size = size < INPUT_BYTES ? size : INPUT_BYTES;
    return elf_file_read(packed->file, inflater->input, size, packed->offset + offset);
}

static const uint8_t *step_zstd(struct inflater *inflater, size_t size)
{
    ZSTD_outBuffer output = {inflater->output, size, 0};
    while (output.pos < output.size) {
        const uint64_t offset = inflater->input_offset + inflater->input_size;
        if (inflater->zstd_input_at == inflater->input_size && offset < inflater->packed.size) {
            inflater->zstd_input_at = 0;
            if (!fetch(inflater, offset))
                return NULL;
        }
        ZSTD_inBuffer input = {inflater->input, inflater->input_size, inflater->zstd_input_at};
        const size_t before = input.pos + output.pos;
        if (ZSTD_isError(ZSTD_decompressStream(inflater->zstd, &output, &input)) ||
            input.pos + output.pos == before)
            return NULL;
        inflater->zstd_input_at = input.pos;
    }
    return inflater->output;
}

/* RFC 1950: the method is deflate, there is no preset dictionary, and the check bits hold. */
static bool skip_zlib_header(struct inflater *inflater)
{
    const uint8_t *header = inflater->input;
    inflater->zlib.input_bit = UINT64_C(8) * ZLIB_HEADER_BYTES;
    return fetch(inflater, 0) && (header[0] & 15) == 8 && !(header[1] & 32) &&
           (header[0] << 8 | header[1]) % 31 == 0;
}

/* Goes on until the output has that size, or the stream ends. */
static bool decode_zlib(struct inflater *inflater, size_t output_size)
{
    struct zlib_state *zlib = &inflater->zlib;
    while (zlib->output_size < output_size && zlib->decoder.state != DEFLATE_AT_END) {
        if (zlib->input_bit / 8 - inflater->input_offset >= inflater->input_size &&
            !fetch(inflater, zlib->input_bit / 8))
            return false;
        struct deflate_buffers buffers = {
            inflater->input,      (size_t)(zlib->input_bit - 8 * inflater->input_offset),
            inflater->input_size, inflater->output,
            zlib->output_size,    output_size};
        if (!deflate_decode(&zlib->decoder, &buffers))
            return false;
        zlib->input_bit = 8 * inflater->input_offset + buffers.input_bit;
        zlib->output_size = buffers.output_at;
    }
    return zlib->input_bit <= 8 * inflater->packed.size;
}

/* The stream must end with the output at that size, and be followed by its checksum. */
static bool check_zlib_end(struct inflater *inflater, size_t output_size)
{
    const struct zlib_state *zlib = &inflater->zlib;
    uint32_t checksum;
    if (!decode_zlib(inflater, output_size + 1) || zlib->output_size != output_size ||
        !fetch(inflater, (zlib->input_bit + 7) / 8) || inflater->input_size < ZLIB_TRAILER_BYTES)
        return false;
    memcpy(&checksum, inflater->input, sizeof checksum);
    return be32toh(checksum) == zlib->checksum;
}

static const uint8_t *step_zlib(struct inflater *inflater, size_t step, size_t size, bool is_last)
{
    struct zlib_state *zlib = &inflater->zlib;
    if (step == inflater->restarts.count * STEPS_PER_RESTART)
        vector_push(&inflater->restarts, memory_copy(zlib, sizeof *zlib));
    memcpy(inflater->output, zlib->output, zlib->output_size);
    const uint8_t *bytes = inflater->output + zlib->window_size;
    const size_t end = zlib->window_size + size;
    if ((!step && !skip_zlib_header(inflater)) || !decode_zlib(inflater, end) || zlib->output_size < end)
        return NULL;
    zlib->checksum = libdeflate_adler32(zlib->checksum, bytes, size);
    if (is_last)
        return check_zlib_end(inflater, end) ? bytes : NULL;
    zlib->window_size = DEFLATE_WINDOW_BYTES;
    zlib->output_size -= end - DEFLATE_WINDOW_BYTES;
    memcpy(zlib->output, inflater->output + end - DEFLATE_WINDOW_BYTES, zlib->output_size);
    return bytes;
}

const uint8_t *inflater_step(struct inflater *inflater)
{
    const size_t step = inflater->next_step++;
    const uint64_t left = inflater->packed.inflated_size - (uint64_t)step * INFLATER_STEP_BYTES;
    const size_t size = (size_t)(left < INFLATER_STEP_BYTES ? left : INFLATER_STEP_BYTES);
    return inflater->zstd ? step_zstd(inflater, size) : step_zlib(inflater, step, size, size == left);
}
