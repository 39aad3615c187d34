#include "symbols/plt.h"

#include "base/text.h"
#include "symbols/plt_architecture.h"

#define RELOCATION_BATCH 2048

struct naming {
    struct elf_file *image;
    const struct plt_architecture *architecture;
    struct function_namer namer;
    const struct elf_symbols *dynamic;
    symbol_vector stubs;
    VECTOR(uint64_t) slots;       /* by stub */
    struct id_map target_by_slot; /* indexes targets */
    VECTOR(const char *) targets; /* NULL until a relocation names it */
};

static const struct plt_architecture *find_architecture(const struct elf_file *file)
{
    static const struct plt_architecture *const known[] = {&plt_x86_64, &plt_aarch64};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i]->machine == file->machine && file->is_64_bit)
            return known[i];
    return NULL;
}

bool plt_is_section(const struct elf_file *file, const struct elf_section *section)
{
    return find_architecture(file) &&
           (text_starts_with(section->name, ".plt") || strcmp(section->name, ".iplt") == 0);
}

static void decode_section(struct naming *naming, const struct elf_section *section)
{
    const struct plt_architecture *architecture = naming->architecture;
    AUTO_FREE uint8_t *bytes = elf_file_contents(naming->image, section);
    const size_t size = bytes ? (size_t)section->size : 0, first = naming->stubs.count;
    for (size_t at = 0; at < size; at += architecture->alignment) {
        struct cursor code = cursor_over(bytes + at, size - at);
        const uint64_t address = section->address + at;
        uint64_t slot;
        if (!architecture->decode(&code, address, &slot) || code.failed)
            continue;
        struct symbol *previous = naming->stubs.count > first ? vector_last(&naming->stubs) : NULL;
        if (previous && previous->size > address - previous->start)
            previous->size = address - previous->start;
        const size_t most = architecture->most_stub_bytes;
        vector_push(&naming->stubs,
                    (struct symbol){.start = address, .size = size - at < most ? size - at : most});
        vector_push(&naming->slots, slot);
        id_map_intern(&naming->target_by_slot, slot, naming->target_by_slot.count);
        at += (size - at - code.left - 1) / architecture->alignment * architecture->alignment;
    }
}

static const char *relocation_target(const struct naming *naming, const uint8_t *relocation)
{
    const uint64_t info = elf_file_number(naming->image, relocation + offsetof(Elf64_Rela, r_info), 8);
    if (ELF64_R_TYPE(info) == naming->architecture->indirect_relocation) {
        /* The addend is the resolver, at which the function's own symbol points. */
        const uint64_t resolver =
            elf_file_number(naming->image, relocation + offsetof(Elf64_Rela, r_addend), 8);
        return naming->namer.name_at(naming->namer.context, resolver);
    }
    Elf64_Sym symbol;
    if (!ELF64_R_SYM(info) || !elf_symbols_read(naming->dynamic, (size_t)ELF64_R_SYM(info), &symbol, 1))
        return NULL;
    return section_data_text(naming->dynamic->names, symbol.st_name);
}

static void read_relocations(struct naming *naming, const struct elf_section *section)
{
    AUTO_FREE uint8_t *batch = memory_resize(NULL, RELOCATION_BATCH, sizeof(Elf64_Rela));
    for (uint64_t done = 0, total = section->size / sizeof(Elf64_Rela); done < total;
         done += RELOCATION_BATCH) {
        const size_t count = total - done < RELOCATION_BATCH ? (size_t)(total - done) : RELOCATION_BATCH;
        if (!elf_file_read(naming->image, batch, count * sizeof(Elf64_Rela),
                           section->offset + done * sizeof(Elf64_Rela)))
            return;
        for (size_t i = 0; i < count; i++) {
            const uint8_t *relocation = batch + i * sizeof(Elf64_Rela);
            const uint32_t id =
                id_map_get(&naming->target_by_slot, elf_file_number(naming->image, relocation, 8));
            if (id != NO_ID)
                naming->targets.items[id] = relocation_target(naming, relocation);
        }
    }
}

void plt_name_stubs(struct elf_file *image, struct function_namer namer, const struct elf_symbols *dynamic,
                    struct interner *texts, symbol_vector *stubs)
{
    struct naming naming = {
        .image = image, .architecture = find_architecture(image), .namer = namer, .dynamic = dynamic};
    vector_each(section, &image->sections)
        if (naming.architecture && plt_is_section(image, section))
            decode_section(&naming, section);
    vector_resize(&naming.targets, naming.target_by_slot.count);
    vector_each(section, &image->sections)
        if (naming.stubs.count && section->type == SHT_RELA && section->flags & SHF_ALLOC)
            read_relocations(&naming, section);
    for (size_t i = 0; i < naming.stubs.count; i++) {
        const char *target = naming.targets.items[id_map_get(&naming.target_by_slot, naming.slots.items[i])];
        if (!target || !*target)
            continue;
        AUTO_FREE char *name = text_format("%s@plt", target);
        naming.stubs.items[i].name = interner_keep(texts, name);
        vector_push(stubs, naming.stubs.items[i]);
    }
    vector_free(&naming.stubs);
    vector_free(&naming.slots);
    vector_free(&naming.targets);
    id_map_free(&naming.target_by_slot);
}
