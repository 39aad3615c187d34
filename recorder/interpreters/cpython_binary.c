#include "recorder/interpreters/cpython_binary.h"

#include "base/id_map.h"
#include "base/quantity.h"
#include "base/text.h"
#include "recorder/interpreters/cpython_layout.h"
#include "symbols/elf_symbols.h"
#include "symbols/frame_entries.h"

#define MOST_LOOP_BYTES MIB
/* The last byte of a jump's opcode, and its 32-bit distance. */
#define JUMP_BYTES 5
/* A tail call has one target, and bytes that only look like jumps have scattered ones. */
#define FEWEST_COLD_TARGETS 4

enum wanted {
    RUNTIME,
    LOOP,
    CODE_TYPE,
    VERSION,
    SINCE_3_9,
    SINCE_3_10,
    ONLY_FREE_THREADED,
    ONLY_TRACING_REFERENCES,
    WANTED_COUNT
};

static const char *const wanted_names[WANTED_COUNT] = {
    [RUNTIME] = "_PyRuntime",
    [LOOP] = "_PyEval_EvalFrameDefault",
    [CODE_TYPE] = "PyCode_Type",
    [VERSION] = "Py_Version",
    [SINCE_3_9] = "PyCMethod_New",
    [SINCE_3_10] = "Py_NewRef",
    [ONLY_FREE_THREADED] = "_Py_DecRefShared",
    [ONLY_TRACING_REFERENCES] = "PyModule_Create2TraceRefs",
};

static void find_symbols(struct elf_file *file, struct address_range found[WANTED_COUNT])
{
    CLEANUP(elf_symbols_close) struct elf_symbols symbols = elf_symbols_open(file, SHT_DYNSYM);
    Elf64_Sym batch[256];
    for (size_t first = 0, count; (count = elf_symbols_read(&symbols, first, batch, COUNT_OF(batch)));
         first += count) {
        for (const Elf64_Sym *symbol = batch; symbol < batch + count; symbol++) {
            const char *name = symbol->st_shndx ? section_data_text(symbols.names, symbol->st_name) : NULL;
            for (size_t i = 0; name && text_starts_with(name + (*name == '_'), "Py") && i < WANTED_COUNT; i++)
                if (!strcmp(name, wanted_names[i]))
                    found[i] = (struct address_range){symbol->st_value, symbol->st_value + symbol->st_size};
        }
    }
}

static bool read_at(struct elf_file *file, void *bytes, size_t size, uint64_t address)
{
    uint64_t offset;
    return identity_offset(&file->identity, address, &offset) && elf_file_read(file, bytes, size, offset);
}

/* 0 for a version before 3.9. Only from 3.11 does the binary state its version. */
static unsigned minor_version(struct elf_file *file, const struct address_range found[WANTED_COUNT])
{
    uint8_t version[4];
    if (found[VERSION].start && read_at(file, version, sizeof version, found[VERSION].start))
        return version[2];
    return found[SINCE_3_10].start ? 10 : found[SINCE_3_9].start ? 9 : 0;
}

struct address_range cpython_find_cold_part(const uint8_t *code, struct address_range function,
                                            const struct range_index *functions)
{
    AUTO_FREE uint32_t *target_counts = memory_new(functions->ranges.count + 1, sizeof *target_counts);
    CLEANUP(id_map_free) struct id_map targets = {0};
    struct address_range cold = {0};
    uint32_t most = FEWEST_COLD_TARGETS - 1;
    for (uint64_t at = 1; at + JUMP_BYTES <= function.end - function.start; at++) {
        const bool is_jump = code[at] == 0xe9 || (code[at - 1] == 0x0f && code[at] >> 4 == 8);
        if (!is_jump)
            continue;
        int32_t distance;
        memcpy(&distance, code + at + 1, sizeof distance);
        const uint64_t target = function.start + at + JUMP_BYTES + (uint64_t)(int64_t)distance;
        const struct range *holder = range_index_next(functions, target, NULL);
        if (!holder || address_range_holds(function, target) || id_map_get(&targets, target) != NO_ID)
            continue;
        id_map_put(&targets, target, 0);
        const uint32_t count = ++target_counts[holder - functions->ranges.items];
        if (count > most) {
            most = count;
            cold = (struct address_range){holder->start, holder->end};
        }
    }
    return cold;
}

static struct address_range find_cold_loop(struct elf_file *file, struct address_range loop)
{
    if (file->machine != EM_X86_64 || loop.end - loop.start > MOST_LOOP_BYTES)
        return (struct address_range){0};
    CLEANUP(range_index_free) struct range_index functions = {0};
    frame_entries_index_file(file, &functions);
    const size_t size = (size_t)(loop.end - loop.start);
    AUTO_FREE uint8_t *code = memory_new(size + 1, 1);
    return read_at(file, code, size, loop.start) ? cpython_find_cold_part(code, loop, &functions)
                                                 : (struct address_range){0};
}

bool cpython_recognize(struct elf_file *file, struct interpreter_build *build, char **obstacle)
{
    struct address_range found[WANTED_COUNT] = {0};
    find_symbols(file, found);
    if (!found[LOOP].start || !found[CODE_TYPE].start)
        return false;
    const unsigned minor = minor_version(file, found);
    if (!file->is_64_bit || (file->machine != EM_X86_64 && file->machine != EM_AARCH64) || sizeof(void *) < 8)
        *obstacle = text_copy("prec reads only builds for x86-64 and aarch64");
    else if (!cpython_layout(minor) || !found[RUNTIME].start)
        *obstacle =
            text_format("prec reads only versions 3.%d to 3.%d", CPYTHON_OLDEST_MINOR, CPYTHON_NEWEST_MINOR);
    else if (found[ONLY_FREE_THREADED].start || found[ONLY_TRACING_REFERENCES].start)
        *obstacle = text_format("prec does not read %s builds",
                                found[ONLY_FREE_THREADED].start ? "free-threaded" : "--with-trace-refs");
    else
        *build = (struct interpreter_build){.loop = found[LOOP],
                                            .cold_loop = find_cold_loop(file, found[LOOP]),
                                            .globals = found[RUNTIME],
                                            .code_type = found[CODE_TYPE].start,
                                            .layout = cpython_layout(minor)};
    return true;
}
