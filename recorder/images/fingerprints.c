#include "recorder/images/fingerprints.h"

#include "recorder/images/image.h"
#include "symbols/elf_file.h"

#define LEAST_STEP_BYTES 4
#define USUAL_WINDOW_COUNT 8192
#define CHUNK_BYTES ((size_t)64 * FINGERPRINT_MOST_STEP_BYTES)

struct fingerprints {
    struct id_map offset_by_hash;
    size_t step;
};

/* 0 for a window that is too plain to tell anything. */
static uint64_t fingerprint_of(const uint8_t window[FINGERPRINT_BYTES])
{
    uint64_t words[FINGERPRINT_BYTES / 8], hash = 0;
    memcpy(words, window, sizeof words);
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (i && words[i] == words[i - 1])
            return 0;
        hash = (hash ^ hash >> 32 ^ words[i]) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return hash;
}

static void add_code(struct fingerprints *fingerprints, struct image *image, uint64_t start, uint64_t size)
{
    size_t step = LEAST_STEP_BYTES;
    while (step < FINGERPRINT_MOST_STEP_BYTES && size / step > USUAL_WINDOW_COUNT)
        step *= 2;
    fingerprints->step = step > fingerprints->step ? step : fingerprints->step;
    AUTO_FREE uint8_t *chunk = memory_resize(NULL, CHUNK_BYTES, 1);
    for (uint64_t done = 0; done < size && start + done + CHUNK_BYTES < NO_ID; done += CHUNK_BYTES) {
        const size_t got = image_read(image, start + done, chunk,
                                      size - done < CHUNK_BYTES ? (size_t)(size - done) : CHUNK_BYTES);
        if (!got)
            break;
        for (size_t at = 0; at + FINGERPRINT_BYTES <= got; at += step) {
            const uint64_t hash = fingerprint_of(chunk + at);
            if (hash)
                id_map_intern(&fingerprints->offset_by_hash, hash, (size_t)(start + done + at));
        }
    }
}

struct fingerprints *fingerprints_new(struct image *image)
{
    struct fingerprints *fingerprints = memory_new(1, sizeof *fingerprints);
    CLEANUP(elf_file_release) struct elf_file *file = NULL;
    if (image_fd(image) >= 0)
        error_free(elf_file_from_fd(image->fd, image->record.path, &file));
    for (uint32_t i = 0; file && i < file->identity.load_count; i++)
        if (file->executable_loads >> i & 1)
            add_code(fingerprints, image, file->identity.loads[i].offset, file->identity.loads[i].size);
    return fingerprints;
}

void fingerprints_free(struct fingerprints *fingerprints)
{
    if (fingerprints)
        id_map_free(&fingerprints->offset_by_hash);
    free(fingerprints);
}

size_t fingerprints_step(const struct fingerprints *fingerprints)
{
    return fingerprints->step;
}

bool fingerprints_find(const struct fingerprints *fingerprints, const uint8_t window[FINGERPRINT_BYTES],
                       uint64_t *offset)
{
    *offset = id_map_get(&fingerprints->offset_by_hash, fingerprint_of(window));
    return *offset != NO_ID;
}
