/* Decodes x86-64 PLT stubs: [endbr64] [mov $index, %r11d] [bnd] jmp *slot(%rip). */
#include "symbols/plt_architecture.h"

#include <elf.h>
#include <string.h>

static bool skip(struct cursor *code, const char *bytes)
{
    const size_t size = strlen(bytes);
    return code->left >= size && memcmp(code->at, bytes, size) == 0 && cursor_bytes(code, size);
}

static bool decode(struct cursor *code, uint64_t address, uint64_t *slot)
{
    const size_t size = code->left;
    skip(code, "\xf3\x0f\x1e\xfa");
    if (skip(code, "\x41\xbb"))
        cursor_u32(code);
    skip(code, "\xf2");
    if (!skip(code, "\xff\x25"))
        return false;
    const int32_t distance = (int32_t)cursor_u32(code);
    *slot = address + (size - code->left) + (uint64_t)distance;
    return true;
}

const struct plt_architecture plt_x86_64 = {
    .machine = EM_X86_64,
    .indirect_relocation = R_X86_64_IRELATIVE,
    .alignment = 8,
    .most_stub_bytes = 16,
    .decode = decode,
};
