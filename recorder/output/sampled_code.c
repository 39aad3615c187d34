#include "recorder/output/sampled_code.h"

#include "base/clock.h"
#include "base/text.h"
#include "symbols/binary/binary.h"
#include "symbols/binary/kept_source.h"

/* This bounds the memory of a recording that runs for months. Code that is first seen so late is cold. */
#define MOST_OFFSETS 65536

struct sampled_code *sampled_code_new(const char *path, const struct identity *identity)
{
    struct sampled_code *code = memory_new(1, sizeof *code);
    *code = (struct sampled_code){.path = text_copy(path), .identity = *identity};
    return code;
}

void sampled_code_free(struct sampled_code *code)
{
    if (!code)
        return;
    free(code->path);
    id_map_free(&code->known);
    vector_free(&code->offsets);
    free(code);
}

void sampled_code_add(struct sampled_code *code, uint64_t offset)
{
    const size_t count = code->offsets.count;
    if (count < MOST_OFFSETS && id_map_intern(&code->known, offset, count) == count)
        vector_push(&code->offsets, offset);
}

static void add_path(struct interner *paths, const char *path)
{
    if (path && kept_source_is_wanted(path))
        interner_add_text(paths, path);
}

void sampled_code_find_sources(const struct sampled_code *code, const char *kept_folder, uint64_t deadline_ns,
                               struct interner *paths)
{
    const struct binary_search search = {.kept_folder = kept_folder, .demangling = DEMANGLE_NONE};
    struct binary *binary = NULL;
    if (code->offsets.count && clock_ns(CLOCK_PROCESS_CPUTIME_ID) < deadline_ns)
        error_free(binary_find(&search, code->path, &code->identity, &binary));
    inline_chain chain = {0};
    const size_t count = binary && binary_has_debug_info(binary) ? code->offsets.count : 0;
    for (size_t i = 0; i < count && clock_ns(CLOCK_PROCESS_CPUTIME_ID) < deadline_ns; i++) {
        uint64_t address;
        if (!identity_address(binary_identity(binary), code->offsets.items[i], &address))
            continue;
        binary_chain(binary, address, &chain);
        vector_each(level, &chain) {
            add_path(paths, level->file);
            add_path(paths, level->declared_in);
        }
    }
    vector_free(&chain);
    binary_close(binary);
}
