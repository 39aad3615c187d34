/* A compressed section, from any bytes, inflated in steps and compared with what zlib makes of them. */
#include "symbols/inflater.h"

#include <zlib.h>

#define MOST_BYTES (5 * INFLATER_STEP_BYTES)

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static uint8_t expected[MOST_BYTES];
    uLongf expected_size = sizeof expected;
    const bool is_valid = uncompress(expected, &expected_size, bytes, size) == Z_OK && expected_size;
    struct elf_file file = {.bytes = (uint8_t *)bytes, .identity.size = size};
    const struct packed_section packed = {&file, 0, size, is_valid ? expected_size : MOST_BYTES, false};
    struct inflater *inflater = inflater_new(&packed);
    for (size_t at = 0; at < packed.inflated_size; at += INFLATER_STEP_BYTES) {
        const uint8_t *step = inflater_step(inflater);
        /* zlib gives what comes before an error too. */
        const size_t left = at < expected_size ? expected_size - at : 0;
        if (step ? memcmp(step, expected + at, left < INFLATER_STEP_BYTES ? left : INFLATER_STEP_BYTES) != 0
                 : is_valid)
            abort();
        if (!step)
            break;
    }
    inflater_free(inflater);
    return 0;
}
