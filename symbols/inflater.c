#include "symbols/inflater.h"

#include <libdeflate.h>
#include <zlib.h>
#include <zstd.h>

#define INPUT_BYTES (64 * KIB)
/* A restart point takes about 40 KiB. */
#define STEPS_PER_RESTART 32

struct restart {
    z_stream *stream;
    uint64_t consumed;
};

struct inflater {
    struct packed_section packed;
    z_stream zlib;
    ZSTD_DStream *zstd;
    VECTOR(struct restart) restarts;
    size_t next_step;
    uint64_t fetched; /* how many compressed bytes were put into input so far */
    size_t input_at, input_size;
    uint8_t input[INPUT_BYTES];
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
    if (packed->is_zstd ? !(inflater->zstd = ZSTD_createDStream()) : inflateInit(&inflater->zlib) != Z_OK)
        memory_exhausted();
    return inflater;
}

void inflater_free(struct inflater *inflater)
{
    if (!inflater)
        return;
    vector_each(restart, &inflater->restarts) {
        inflateEnd(restart->stream);
        free(restart->stream);
    }
    vector_free(&inflater->restarts);
    inflateEnd(&inflater->zlib);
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
        inflater->fetched = 0;
    } else {
        inflateEnd(&inflater->zlib);
        inflateCopy(&inflater->zlib, inflater->restarts.items[index].stream);
        inflater->fetched = inflater->restarts.items[index].consumed;
    }
    inflater->input_at = inflater->input_size = 0;
    return inflater->next_step = index * STEPS_PER_RESTART;
}

static void mark_restart(struct inflater *inflater)
{
    const struct restart restart = {memory_new(1, sizeof(z_stream)),
                                    inflater->fetched - (inflater->input_size - inflater->input_at)};
    inflateCopy(restart.stream, &inflater->zlib);
    vector_push(&inflater->restarts, restart);
}

static bool fetch(struct inflater *inflater)
{
    const struct packed_section *packed = &inflater->packed;
    const uint64_t offset = packed->offset + inflater->fetched, left = packed->size - inflater->fetched;
    inflater->input_at = 0;
    inflater->input_size = (size_t)(left < INPUT_BYTES ? left : INPUT_BYTES);
    inflater->fetched += inflater->input_size;
    return elf_file_read(packed->file, inflater->input, inflater->input_size, offset);
}

/* Inflates what the input allows. False on an error. */
static bool advance(struct inflater *inflater, ZSTD_outBuffer *output)
{
    if (inflater->zstd) {
        ZSTD_inBuffer input = {inflater->input, inflater->input_size, inflater->input_at};
        const size_t result = ZSTD_decompressStream(inflater->zstd, output, &input);
        inflater->input_at = input.pos;
        return !ZSTD_isError(result);
    }
    z_stream *zlib = &inflater->zlib;
    zlib->next_in = inflater->input + inflater->input_at;
    zlib->avail_in = (uInt)(inflater->input_size - inflater->input_at);
    zlib->next_out = (uint8_t *)output->dst + output->pos;
    zlib->avail_out = (uInt)(output->size - output->pos);
    const int result = inflate(zlib, Z_NO_FLUSH);
    inflater->input_at = inflater->input_size - zlib->avail_in;
    output->pos = output->size - zlib->avail_out;
    return result == Z_OK || result == Z_STREAM_END;
}

bool inflater_step(struct inflater *inflater, uint8_t *bytes) /* NOLINT(readability-non-const-parameter) */
{
    if (!inflater->zstd && inflater->next_step == inflater->restarts.count * STEPS_PER_RESTART)
        mark_restart(inflater);
    const uint64_t left =
        inflater->packed.inflated_size - (uint64_t)inflater->next_step++ * INFLATER_STEP_BYTES;
    ZSTD_outBuffer output = {bytes, (size_t)(left < INFLATER_STEP_BYTES ? left : INFLATER_STEP_BYTES), 0};
    while (output.pos < output.size) {
        if (inflater->input_at == inflater->input_size && !fetch(inflater))
            return false;
        const size_t before = inflater->input_at + output.pos;
        if (!advance(inflater, &output) || inflater->input_at + output.pos == before)
            return false;
    }
    return true;
}
