#include "symbols/dwarf/file.h"

#include "base/sorted.h"
#include "base/text.h"

#include <gelf.h>

/* Enough for a unit's header and first DIE. */
#define UNIT_HEAD_BYTES 1024
#define LENGTH_MAX_BYTES 12

static const char *const section_names[DWARF_SECTION_COUNT] = {
    [DWARF_INFO] = ".debug_info",
    [DWARF_ABBREV] = ".debug_abbrev",
    [DWARF_STR] = ".debug_str",
    [DWARF_LINE_STR] = ".debug_line_str",
    [DWARF_STR_OFFSETS] = ".debug_str_offsets",
    [DWARF_ADDR] = ".debug_addr",
    [DWARF_RANGES] = ".debug_ranges",
    [DWARF_RNGLISTS] = ".debug_rnglists",
    [DWARF_LINE] = ".debug_line",
    [DWARF_ARANGES] = ".debug_aranges",
    [DWARF_CU_INDEX] = ".debug_cu_index",
};

struct dwarf_file *dwarf_file_open(struct elf_file *elf, bool is_split)
{
    if (!elf)
        return NULL;
    struct dwarf_file *file = memory_new(1, sizeof *file);
    file->elf = elf;
    pthread_mutex_init(&file->lock, NULL);
    for (enum dwarf_section i = 0; i < DWARF_SECTION_COUNT; i++) {
        AUTO_FREE char *name =
            text_format("%s%s", section_names[i], is_split && i != DWARF_CU_INDEX ? ".dwo" : "");
        AUTO_FREE char *packed_name = text_format(".z%s", name + 1);
        const struct elf_section *section = elf_file_section(elf, name);
        section = section ? section : elf_file_section(elf, packed_name);
        file->sections[i] = (i == DWARF_STR ? section_data_open_scattered : section_data_open)(elf, section);
    }
    return file;
}

void dwarf_file_close(struct dwarf_file *file)
{
    if (!file)
        return;
    for (enum dwarf_section i = 0; i < DWARF_SECTION_COUNT; i++)
        section_data_close(file->sections[i]);
    vector_free(&file->unit_ends);
    free(file);
}

void dwarf_file_use_cache(struct dwarf_file *file, struct cache *cache)
{
    for (enum dwarf_section i = 0; file && i < DWARF_SECTION_COUNT; i++)
        section_data_use_cache(file->sections[i], cache);
}

bool dwarf_file_is_intact(const struct dwarf_file *file)
{
    for (enum dwarf_section i = 0; file && i < DWARF_SECTION_COUNT; i++)
        if (section_data_has_failed(file->sections[i]))
            return false;
    return true;
}

uint64_t dwarf_file_number(const struct dwarf_file *file, struct cursor *cursor, size_t size)
{
    const uint8_t *bytes = cursor_bytes(cursor, size);
    return bytes ? elf_file_number(file->elf, bytes, size) : 0;
}

/* Moves *offset past the length. Returns 0 if the table is empty or does not fit the section. */
static uint64_t read_length(struct dwarf_file *file, enum dwarf_section section, uint64_t *offset,
                            size_t *offset_size)
{
    struct cursor head = section_data_load(file->sections[section], *offset, LENGTH_MAX_BYTES);
    uint64_t length = dwarf_file_number(file, &head, 4);
    *offset_size = length == UINT32_MAX ? 8 : 4;
    if (length == UINT32_MAX)
        length = dwarf_file_number(file, &head, 8);
    *offset += *offset_size == 8 ? LENGTH_MAX_BYTES : 4;
    return !head.failed && length <= section_data_span(file->sections[section]).left - *offset ? length : 0;
}

struct cursor dwarf_file_load_table(struct dwarf_file *file, enum dwarf_section section, uint64_t offset,
                                    size_t *offset_size)
{
    const uint64_t length = read_length(file, section, &offset, offset_size);
    return length ? section_data_load(file->sections[section], offset, length)
                  : (struct cursor){.failed = true};
}

/* libdw finds a unit by reading the head of every unit before it. */
static void load_heads(struct dwarf_file *file, uint64_t through)
{
    for (uint64_t at = file->unit_ends.count ? *vector_last(&file->unit_ends) : 0; at <= through;) {
        section_data_load(file->sections[DWARF_INFO], at, UNIT_HEAD_BYTES);
        size_t offset_size;
        const uint64_t length = read_length(file, DWARF_INFO, &at, &offset_size);
        if (!length)
            return;
        at += length;
        vector_push(&file->unit_ends, at);
    }
}

uint64_t dwarf_file_load_unit(struct dwarf_file *file, uint64_t offset, bool whole)
{
    pthread_mutex_lock(&file->lock);
    if (!file->unit_ends.count)
        section_data_load(file->sections[DWARF_ABBREV], 0, UINT64_MAX);
    load_heads(file, offset);
    const size_t low =
        sorted_search(file->unit_ends.items, file->unit_ends.count, sizeof(uint64_t), 0, offset);
    const uint64_t start = low ? file->unit_ends.items[low - 1] : 0;
    uint64_t end = low < file->unit_ends.count ? file->unit_ends.items[low] : 0;
    /* Under the lock, so that a compressed section is passed through once, in order. */
    if (end && whole && section_data_load(file->sections[DWARF_INFO], start, end - start).failed)
        end = 0;
    pthread_mutex_unlock(&file->lock);
    return end;
}

struct dwarf_view dwarf_file_view(const struct dwarf_file *file)
{
    struct dwarf_view view;
    for (enum dwarf_section i = 0; i < DWARF_SHOWN_COUNT; i++)
        view.sections[i] = section_data_span(file->sections[i]);
    return view;
}

/* An ELF file whose sections have the right names and one byte each. */
struct headers {
    Elf64_Ehdr file;
    Elf64_Shdr sections[2 + DWARF_SHOWN_COUNT];
    char names[DWARF_SHOWN_COUNT * sizeof ".debug_str_offsets"];
};

static void convert(void *bytes, size_t size, Elf_Type type, unsigned order)
{
    Elf_Data data = {.d_buf = bytes, .d_type = type, .d_version = EV_CURRENT, .d_size = size};
    elf64_xlatetof(&data, &data, order);
}

static struct headers *make_headers(const struct elf_file *elf, const struct dwarf_view *view)
{
    const uint8_t order = elf->is_big_endian ? ELFDATA2MSB : ELFDATA2LSB;
    struct headers *headers = memory_new(1, sizeof *headers);
    headers->file =
        (Elf64_Ehdr){.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, order, EV_CURRENT},
                     .e_type = ET_EXEC,
                     .e_machine = elf->machine,
                     .e_version = EV_CURRENT,
                     .e_shoff = offsetof(struct headers, sections),
                     .e_ehsize = sizeof(Elf64_Ehdr),
                     .e_shentsize = sizeof(Elf64_Shdr),
                     .e_shnum = COUNT_OF(headers->sections),
                     .e_shstrndx = 1};
    headers->sections[1] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                        .sh_offset = offsetof(struct headers, names),
                                        .sh_size = sizeof headers->names};
    char *name = headers->names + 1;
    for (enum dwarf_section i = 0; i < DWARF_SHOWN_COUNT; i++) {
        headers->sections[2 + i] = (Elf64_Shdr){.sh_name = (Elf64_Word)(name - headers->names),
                                                .sh_type = view->sections[i].left ? SHT_PROGBITS : SHT_NOBITS,
                                                .sh_size = 1};
        name = (char *)mempcpy(name, section_names[i], strlen(section_names[i])) + 1;
    }
    convert(&headers->file, sizeof headers->file, ELF_T_EHDR, order);
    convert(headers->sections, sizeof headers->sections, ELF_T_SHDR, order);
    return headers;
}

static void point_at(Elf_Data *data, struct cursor bytes)
{
    if (data && bytes.left) {
        data->d_buf = (void *)bytes.at;
        data->d_size = bytes.left;
    }
}

struct dwarf_handle dwarf_handle_open(const struct dwarf_file *file, const struct dwarf_view *view)
{
    struct dwarf_handle handle = {.headers = make_headers(file->elf, view)};
    handle.elf = elf_memory(handle.headers, sizeof(struct headers));
    for (enum dwarf_section i = 0; i < DWARF_SHOWN_COUNT; i++) {
        /* Some versions of libdw read a section through elf_getdata and others through elf_rawdata. */
        Elf_Scn *section = elf_getscn(handle.elf, 2 + i);
        point_at(elf_getdata(section, NULL), view->sections[i]);
        point_at(elf_rawdata(section, NULL), view->sections[i]);
    }
    handle.dwarf = dwarf_begin_elf(handle.elf, DWARF_C_READ, NULL);
    return handle;
}

void dwarf_handle_close(struct dwarf_handle *handle)
{
    dwarf_end(handle->dwarf);
    elf_end(handle->elf);
    free(handle->headers);
    *handle = (struct dwarf_handle){0};
}

bool dwarf_handle_unit(const struct dwarf_handle *handle, uint64_t offset, Dwarf_Die *unit)
{
    Dwarf_Off next;
    size_t header_size;
    return handle->dwarf &&
           dwarf_next_unit(handle->dwarf, offset, &next, &header_size, NULL, NULL, NULL, NULL, NULL, NULL) ==
               0 &&
           dwarf_offdie(handle->dwarf, offset + header_size, unit);
}
