/* Translates any bytes as code, from each of their offsets. Nothing is run. */
#include <stddef.h>
#include <stdint.h>

#ifdef HAS_REPLAY

#include "recorder/replay/helper/translator.h"

#include <string.h>
#include <sys/param.h>

#define CODE_ADDRESS 0x400000
#define MOST_BYTES 512

static const uint8_t *code;
static size_t code_size;

static size_t read_code(void *context, uint64_t ip, uint8_t *bytes, size_t size)
{
    (void)context;
    size = MIN(size, code_size - (ip - CODE_ADDRESS));
    memcpy(bytes, code + (ip - CODE_ADDRESS), size);
    return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct translator *translator;
    if (!translator)
        translator = translator_new(arena_new(), read_code, NULL);
    translator_forget(translator);
    code = data;
    code_size = MIN(size, MOST_BYTES);
    for (size_t offset = 0; offset < code_size; offset++)
        translator_find(translator, CODE_ADDRESS + offset, &(enum replay_end){0});
    return 0;
}

#else

/* The translator is built only for x86-64, with Zydis 4. */
int LLVMFuzzerTestOneInput(const uint8_t *data __attribute__((unused)), size_t size __attribute__((unused)))
{
    return 0;
}

#endif
