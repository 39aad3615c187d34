#include "listing/code_file.h"

#include "base/buffer.h"
#include "base/text.h"

#include <errno.h>
#include <gelf.h>
#include <sys/mman.h>

static const struct architecture architectures[] = {
    {EM_X86_64, true, false, "x86-64", "x86_64-linux-gnu"},
    {EM_386, false, false, "32-bit x86", "x86_64-linux-gnu"},
    {EM_AARCH64, true, false, "aarch64", "aarch64-linux-gnu"},
    {EM_ARM, false, false, "32-bit ARM", "arm-linux-gnueabihf"},
    {EM_RISCV, true, false, "RISC-V", "riscv64-linux-gnu"},
    {EM_PPC64, true, false, "POWER", "powerpc64le-linux-gnu"},
    {EM_S390, true, true, "s390x", "s390x-linux-gnu"},
};

uint16_t architecture_machine(const char *kernel_name)
{
    const size_t length = strlen(kernel_name);
    for (size_t i = 0; length && i < COUNT_OF(architectures); i++)
        if (strncmp(architectures[i].triplet, kernel_name, length) == 0)
            return architectures[i].machine;
    return EM_NONE;
}

struct architecture architecture_of(uint16_t machine)
{
    for (size_t i = 0; i < COUNT_OF(architectures); i++)
        if (architectures[i].machine == machine)
            return architectures[i];
    return (struct architecture){machine, sizeof(void *) == 8, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__,
                                 "this architecture", NULL};
}

/* libelf reads the names and symbols only when it writes the file. */
struct builder {
    Elf *elf;
    byte_buffer names;
    void *symbols;
};

static void builder_free(struct builder *builder)
{
    elf_end(builder->elf);
    buffer_free(&builder->names);
    free(builder->symbols);
}

static uint32_t add_name(struct builder *builder, const char *name)
{
    const uint32_t offset = (uint32_t)builder->names.count;
    buffer_bytes(&builder->names, name, strlen(name) + 1);
    return offset;
}

/* NULL on failure. */
static Elf_Data *add_section(struct builder *builder, GElf_Shdr header, const void *bytes, size_t size)
{
    Elf_Scn *section = elf_newscn(builder->elf);
    Elf_Data *data = section ? elf_newdata(section) : NULL;
    if (!data || !gelf_update_shdr(section, &header))
        return NULL;
    data->d_buf = (void *)bytes;
    data->d_size = size;
    data->d_type = header.sh_type == SHT_SYMTAB ? ELF_T_SYM : ELF_T_BYTE;
    data->d_align = header.sh_type == SHT_SYMTAB ? sizeof(uint64_t) : 1;
    return data;
}

static bool add_code(struct builder *builder, const struct code_piece *pieces, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *name = text_format(PIECE_SECTION_PREFIX "%zu", i);
        const GElf_Shdr header = {.sh_name = add_name(builder, name),
                                  .sh_type = SHT_PROGBITS,
                                  .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                                  .sh_addr = pieces[i].address};
        if (!add_section(builder, header, pieces[i].bytes, pieces[i].size))
            return false;
    }
    return true;
}

/* Given any symbol at all, objdump follows each operand that is an address with <symbol+offset>, which tells
 * addresses from other numbers on every architecture. ARM's mapping symbols choose the instruction set. */
static bool add_symbols(struct builder *builder, const struct code_piece *arm_pieces, size_t arm_count,
                        uint32_t names_section)
{
    const size_t count = arm_count + 2, size = gelf_fsize(builder->elf, ELF_T_SYM, count, EV_CURRENT);
    builder->symbols = memory_new(count, sizeof(GElf_Sym));
    const GElf_Shdr header = {.sh_name = add_name(builder, ".symtab"),
                              .sh_type = SHT_SYMTAB,
                              .sh_link = names_section,
                              .sh_info = (uint32_t)count};
    Elf_Data *data = add_section(builder, header, builder->symbols, size);
    bool ok = gelf_update_sym(data, 1, &(GElf_Sym){.st_name = add_name(builder, "0"), .st_shndx = SHN_ABS});
    for (size_t i = 0; ok && i < arm_count; i++)
        ok = gelf_update_sym(data, (int)i + 2,
                             &(GElf_Sym){.st_name = add_name(builder, arm_pieces[i].thumb ? "$t" : "$a"),
                                         .st_value = arm_pieces[i].address,
                                         .st_shndx = (uint16_t)(i + 1)});
    return ok;
}

static bool add_names(struct builder *builder)
{
    const GElf_Shdr header = {.sh_name = add_name(builder, ".strtab"), .sh_type = SHT_STRTAB};
    return add_section(builder, header, builder->names.items, builder->names.count) != NULL;
}

static bool add_header(struct builder *builder, const struct architecture *architecture,
                       uint16_t names_section)
{
    GElf_Ehdr header;
    if (!gelf_newehdr(builder->elf, architecture->is_64_bit ? ELFCLASS64 : ELFCLASS32) ||
        !gelf_getehdr(builder->elf, &header))
        return false;
    header.e_ident[EI_DATA] = architecture->big_endian ? ELFDATA2MSB : ELFDATA2LSB;
    header.e_type = ET_EXEC;
    header.e_machine = architecture->machine;
    header.e_version = EV_CURRENT;
    header.e_flags = architecture->machine == EM_ARM ? EF_ARM_EABI_VER5 : 0;
    header.e_shstrndx = names_section;
    return gelf_update_ehdr(builder->elf, &header);
}

struct error *code_file_write(const struct architecture *architecture, const struct code_piece *pieces,
                              size_t count, int *fd)
{
    *fd = memfd_create("code", MFD_CLOEXEC);
    if (*fd < 0)
        return error_system(errno, "cannot make a file in memory for objdump");
    elf_version(EV_CURRENT);
    CLEANUP(builder_free) struct builder builder = {.elf = elf_begin(*fd, ELF_C_WRITE, NULL)};
    add_name(&builder, "");
    const uint16_t names_section = (uint16_t)(count + 2);
    if (builder.elf && add_header(&builder, architecture, names_section) &&
        add_code(&builder, pieces, count) &&
        add_symbols(&builder, pieces, architecture->machine == EM_ARM ? count : 0, names_section) &&
        add_names(&builder) && elf_update(builder.elf, ELF_C_WRITE) >= 0)
        return NULL;
    return error_new("cannot wrap the %s code for objdump: %s", architecture->name, elf_errmsg(-1));
}
