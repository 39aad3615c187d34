/* lookup [OPTION...] BINARY: reads hexadecimal addresses, and prints a line for each: the address, then
 * tab-separated FUNCTION FILE:LINE, innermost first, with ?? for what is unknown. Problems go to stderr.
 *     --symbols              prints NAME START SIZE instead
 *     --frozen               answers from a frozen copy
 *     --memory               reads the binary as the vdso is read
 *     --demangle=none|smart
 */
#include "base/terminal.h"
#include "symbols/binary/binary.h"
#include "symbols/elf_file.h"

#include <inttypes.h>

static bool has_option(char **arguments, const char *option)
{
    for (; *arguments; arguments++)
        if (strcmp(*arguments, option) == 0)
            return true;
    return false;
}

static void print_symbol(struct binary *binary, uint64_t address)
{
    struct symbol symbol;
    if (binary_symbol(binary, address, &symbol))
        printf("\t%s\t%" PRIx64 "\t%" PRIu64 "%s", symbol.name, symbol.start, symbol.size,
               symbol.thumb ? "\tthumb" : "");
    else
        printf("\t??");
}

static void print_chain(struct binary *binary, uint64_t address)
{
    inline_chain chain = {0};
    binary_chain(binary, address, &chain);
    if (!chain.count)
        printf("\t??\t??:0");
    for (size_t i = chain.count; i--;) {
        const struct inline_level *level = &chain.items[i];
        printf("\t%s\t%s:%" PRIu32, level->function ? level->function : "??",
               level->file ? level->file : "??", level->line);
    }
    vector_free(&chain);
}

static struct error *open_binary(const struct binary_search *search, const char *path, bool in_memory,
                                 struct binary **binary)
{
    CLEANUP(elf_file_release) struct elf_file *file = NULL;
    TRY(elf_file_open(path, &file));
    if (in_memory) {
        const struct elf_section whole = {.type = SHT_PROGBITS, .size = file->identity.size};
        AUTO_FREE void *bytes = elf_file_contents(file, &whole);
        return binary_from_memory(search, path, bytes, (size_t)whole.size, binary);
    }
    AUTO_FREE char *whole_path = realpath(path, NULL);
    return binary_find(search, whole_path, &file->identity, binary);
}

static struct error *refreeze(const struct binary_search *search, struct binary **binary,
                              const uint64_t *addresses, size_t count)
{
    CLEANUP(buffer_free) byte_buffer frozen = {0};
    binary_freeze(*binary, addresses, count, &frozen);
    binary_close(*binary);
    return binary_thaw(search, frozen.items, frozen.count, binary);
}

int main(int argc, char **argv)
{
    const struct binary_search search = {.demangling = has_option(argv, "--demangle=none") ? DEMANGLE_NONE
                                                       : has_option(argv, "--demangle=smart")
                                                           ? DEMANGLE_SMART
                                                           : DEMANGLE_NORMAL};
    struct binary *binary = NULL;
    struct error *error = open_binary(&search, argv[argc - 1], has_option(argv, "--memory"), &binary);
    if (error)
        return terminal_fail(error, 1);
    VECTOR(uint64_t) addresses = {0};
    for (char line[64]; fgets(line, sizeof line, stdin);)
        vector_push(&addresses, strtoull(line, NULL, 16));
    if (has_option(argv, "--frozen") &&
        (error = refreeze(&search, &binary, addresses.items, addresses.count)))
        return terminal_fail(error, 1);

    const bool wants_symbols = has_option(argv, "--symbols");
    if (!wants_symbols)
        binary_prepare(binary, addresses.items, addresses.count);
    vector_each(address, &addresses) {
        printf("%" PRIx64, *address);
        (wants_symbols ? print_symbol : print_chain)(binary, *address);
        putchar('\n');
    }
    for (size_t i = 0; binary_problem(binary, i); i++)
        terminal_say("%s", binary_problem(binary, i));
    vector_free(&addresses);
    binary_close(binary);
    return 0;
}
