/* How the PLT stubs of one architecture are decoded. */
#pragma once

#include "base/cursor.h"

struct plt_architecture {
    uint16_t machine;
    uint32_t indirect_relocation; /* R_*_IRELATIVE */
    size_t alignment, most_stub_bytes;
    /* If a stub starts at code, gives its slot and moves past the instructions that tell. */
    bool (*decode)(struct cursor *code, uint64_t address, uint64_t *slot);
};

extern const struct plt_architecture plt_x86_64, plt_aarch64;
