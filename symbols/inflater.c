#include "symbols/inflater.h"

#include <isa-l/igzip_lib.h>
#include <libdeflate.h>
#include <zstd.h>

#define INPUT_BYTES ((size_t)(128 * KIB))
/* A restart point takes about 85 KiB. */
#define STEPS_PER_RESTART 32

/* All that stepping through zlib data depends on. */
struct restart {
    struct inflate_state zlib;
    uint64_t input_offset;
};

struct inflater {
    struct packed_section packed;
    size_t next_step;
    uint64_t input_offset; /* of input, in the section's compressed bytes */
    size_t input_size, input_at;
    uint8_t input[INPUT_BYTES];
    uint8_t output[INFLATER_STEP_BYTES];

    ZSTD_DStream *zstd;
    struct inflate_state zlib;
    VECTOR(struct restart *) restarts;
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
    isal_inflate_init(&inflater->zlib);
    inflater->zlib.crc_flag = ISAL_ZLIB;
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
    if (inflater->zstd) {
        ZSTD_DCtx_reset(inflater->zstd, ZSTD_reset_session_only);
        inflater->input_offset = 0;
    } else {
        inflater->zlib = inflater->restarts.items[index]->zlib;
        inflater->input_offset = inflater->restarts.items[index]->input_offset;
    }
    inflater->input_size = inflater->input_at = 0;
    return inflater->next_step = index * STEPS_PER_RESTART;
}

/* Reads more input once all of it is used. At the section's end it stays empty. */
static bool refill(struct inflater *inflater)
{
    const struct packed_section *packed = &inflater->packed;
    if (inflater->input_at < inflater->input_size)
        return true;
    inflater->input_offset += inflater->input_size;
    const uint64_t left = packed->size - inflater->input_offset;
    inflater->input_size = left < INPUT_BYTES ? (size_t)left : INPUT_BYTES;
    inflater->input_at = 0;
    return !left || elf_file_read(packed->file, inflater->input, inflater->input_size,
                                  packed->offset + inflater->input_offset);
}

static bool step_zstd(struct inflater *inflater, size_t size)
{
    ZSTD_outBuffer output = {inflater->output, size, 0};
    while (output.pos < output.size) {
        if (!refill(inflater))
            return false;
        ZSTD_inBuffer input = {inflater->input, inflater->input_size, inflater->input_at};
        const size_t before = input.pos + output.pos;
        if (ZSTD_isError(ZSTD_decompressStream(inflater->zstd, &output, &input)) ||
            input.pos + output.pos == before)
            return false;
        inflater->input_at = input.pos;
    }
    return true;
}

/* False if the data is damaged, or if the decoder can get no further. */
static bool advance_zlib(struct inflater *inflater)
{
    struct inflate_state *zlib = &inflater->zlib;
    if (zlib->block_state == ISAL_BLOCK_FINISH || !refill(inflater))
        return false;
    zlib->next_in = inflater->input + inflater->input_at;
    zlib->avail_in = (uint32_t)(inflater->input_size - inflater->input_at);
    const uint32_t room_before = zlib->avail_in + zlib->avail_out;
    const int result = isal_inflate(zlib);
    inflater->input_at = inflater->input_size - zlib->avail_in;
    return result == ISAL_DECOMP_OK &&
           (zlib->avail_in + zlib->avail_out < room_before || zlib->block_state == ISAL_BLOCK_FINISH);
}

static bool step_zlib(struct inflater *inflater, size_t step, size_t size, bool is_last)
{
    struct inflate_state *zlib = &inflater->zlib;
    if (step == inflater->restarts.count * STEPS_PER_RESTART) {
        struct restart *restart = memory_new(1, sizeof *restart);
        restart->zlib = *zlib;
        restart->input_offset = inflater->input_offset + inflater->input_at;
        vector_push(&inflater->restarts, restart);
    }
    zlib->next_out = inflater->output;
    zlib->avail_out = (uint32_t)size;
    /* After the last step the stream must end, which is when its checksum is verified. */
    while (zlib->avail_out || (is_last && zlib->block_state != ISAL_BLOCK_FINISH))
        if (!advance_zlib(inflater))
            return false;
    return true;
}

const uint8_t *inflater_step(struct inflater *inflater)
{
    const size_t step = inflater->next_step++;
    const uint64_t left = inflater->packed.inflated_size - (uint64_t)step * INFLATER_STEP_BYTES;
    const size_t size = (size_t)(left < INFLATER_STEP_BYTES ? left : INFLATER_STEP_BYTES);
    const bool is_inflated =
        inflater->zstd ? step_zstd(inflater, size) : step_zlib(inflater, step, size, size == left);
    return is_inflated ? inflater->output : NULL;
}
