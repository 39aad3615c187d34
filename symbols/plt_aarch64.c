/* Decodes aarch64 PLT stubs: [bti c] adrp x16, page; ldr x17, [x16, #offset]; and then the jump. */
#include "symbols/plt_architecture.h"

#include <elf.h>

#define BTI_C 0xd503245fU
#define ADRP_X16 0x90000010U
#define ADRP_MASK 0x9f00001fU
#define LDR_X17_X16 0xf9400211U
#define LDR_MASK 0xffc003ffU

static bool decode(struct cursor *code, uint64_t address, uint64_t *slot)
{
    uint32_t adrp = cursor_u32(code);
    if (adrp == BTI_C) {
        adrp = cursor_u32(code);
        address += 4;
    }
    const uint32_t load = cursor_u32(code);
    if ((adrp & ADRP_MASK) != ADRP_X16 || (load & LDR_MASK) != LDR_X17_X16)
        return false;
    const uint64_t sign = 1U << 20, pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
    *slot = ((address >> 12) + ((pages ^ sign) - sign)) * 4096 + (uint64_t)(load >> 10 & 0xfff) * 8;
    return true;
}

const struct plt_architecture plt_aarch64 = {
    .machine = EM_AARCH64,
    .indirect_relocation = R_AARCH64_IRELATIVE,
    .alignment = 4,
    .most_stub_bytes = 24,
    .decode = decode,
};
