#include "recorder/unwind/lookup.h"

#include "base/id_map.h"
#include "base/identity.h"
#include "base/text.h"
#include "recorder/unwind/go_rule.h"
#include "recorder/unwind/plain_rule.h"
#include "recorder/unwind/rule_cache.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <pthread.h>

/* How far past the entry point the dynamic loader's start code reaches. */
#define LOADER_START_BYTES 96
/* The longest stretch that the C library's clone leaves without tables. */
#define CLONE_GAP_BYTES 12

struct extent {
    uint64_t start, size;
};

struct unwind_tables {
    void *bytes;          /* of an image that has no file */
    struct stat file;     /* for an image that has none, only the size */
    Elf *elf, *debug_elf; /* the second is the separate debug file, if that has the .debug_frame */
    Dwarf *dwarf;
    struct frame_section eh_frame, debug_frame;
    struct frame_search_table eh_table;
    bool is_native;
    struct go_table *go;
    struct identity layout;
    uint64_t entry_point; /* 0 for a library */
    struct extent plt, plain_stubs[3], loader_start, signal_return;
    struct rule_cache *rules;

    pthread_mutex_t lock; /* held for libdw's calls, and while the rest is filled in on first use */
    Dwarf_CFI *eh_cfi, *debug_cfi;
    struct range_index eh_entries, debug_entries;
    bool has_entries, is_eh_frame_checked, is_eh_frame_modest;
};

static bool extent_holds(struct extent extent, uint64_t address)
{
    return address - extent.start < extent.size;
}

static const char *section_name(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
    size_t names;
    const char *name = NULL;
    if (gelf_getshdr(section, header) && elf_getshdrstrndx(elf, &names) == 0)
        name = elf_strptr(elf, names, header->sh_name);
    return name ? name : "";
}

static Elf_Scn *find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (strcmp(section_name(elf, section, header), name) == 0 && header->sh_type != SHT_NOBITS)
            return section;
    return NULL;
}

static struct extent section_extent(Elf *elf, const char *name)
{
    GElf_Shdr header;
    return find_section(elf, name, &header) ? (struct extent){header.sh_addr, header.sh_size}
                                            : (struct extent){0};
}

static struct frame_section frame_section(Elf *elf, Elf_Data *data, uint64_t address, bool is_eh_frame)
{
    return (struct frame_section){(const unsigned char *)elf_getident(elf, NULL),
                                  data && data->d_buf ? data : NULL, address, is_eh_frame};
}

static void read_layout(struct unwind_tables *tables, const GElf_Ehdr *file)
{
    struct identity *layout = &tables->layout;
    GElf_Phdr header;
    bool is_program = file->e_type == ET_EXEC;
    for (int i = 0; layout->load_count < IDENTITY_MAX_LOADS && gelf_getphdr(tables->elf, i, &header); i++) {
        is_program |= header.p_type == PT_INTERP;
        if (header.p_type == PT_LOAD)
            layout->loads[layout->load_count++] =
                (struct load_segment){header.p_offset, header.p_vaddr, header.p_filesz};
    }
    tables->entry_point = is_program ? file->e_entry : 0;
}

/* Where the section headers were stripped, libdw finds the entries by the program headers, as this does. */
static struct frame_section find_unlisted_entries(const struct unwind_tables *tables)
{
    GElf_Phdr header;
    /* libdw will read all of the file. */
    const uint64_t file_size = (uint64_t)tables->file.st_size;
    for (int i = 0; file_size <= FRAME_SECTION_MOST_BYTES && gelf_getphdr(tables->elf, i, &header); i++) {
        const Elf_Data *index =
            header.p_type != PT_GNU_EH_FRAME
                ? NULL
                : elf_getdata_rawchunk(tables->elf, (int64_t)header.p_offset, 8, ELF_T_BYTE);
        if (!index)
            continue;
        const uint64_t distance = (uint64_t)frame_entries_distance(index->d_buf),
                       offset = header.p_offset + distance;
        if (!distance || offset >= file_size)
            break;
        return frame_section(
            tables->elf,
            elf_getdata_rawchunk(tables->elf, (int64_t)offset, (size_t)(file_size - offset), ELF_T_BYTE),
            header.p_vaddr + distance, true);
    }
    return (struct frame_section){0};
}

static void read_eh_frame(struct unwind_tables *tables)
{
    GElf_Shdr header;
    Elf_Scn *section = find_section(tables->elf, ".eh_frame", &header);
    if (!section)
        tables->eh_frame = find_unlisted_entries(tables);
    else if (header.sh_size <= FRAME_SECTION_MOST_BYTES)
        tables->eh_frame = frame_section(tables->elf, elf_rawdata(section, NULL), header.sh_addr, true);
    if (section)
        frame_entries_join(&tables->eh_frame);
    if (tables->eh_frame.data)
        tables->eh_cfi = dwarf_getcfi_elf(tables->elf);
    section = find_section(tables->elf, ".eh_frame_hdr", &header);
    const Elf_Data *table =
        section && header.sh_size <= FRAME_SECTION_MOST_BYTES ? elf_rawdata(section, NULL) : NULL;
    if (table && table->d_buf)
        tables->eh_table =
            (struct frame_search_table){cursor_over(table->d_buf, table->d_size), header.sh_addr};
}

/* Hides the other debug sections, since libdw reads and inflates every one that it sees. */
static void hide_all_but(Elf *elf, const Elf_Scn *kept)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (section != kept && strstr(section_name(elf, section, &header), "debug")) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        }
    }
}

/* Whether the section exceeds the limit, as stored or once inflated. GNU's older compression shows only in
 * the section's name. */
static bool is_too_large(Elf_Scn *section, const GElf_Shdr *header, bool is_gnu_compressed)
{
    if (header->sh_size > FRAME_SECTION_MOST_BYTES)
        return true;
    GElf_Chdr compression;
    if (gelf_getchdr(section, &compression) && compression.ch_size > FRAME_SECTION_MOST_BYTES)
        return true;
    return is_gnu_compressed && dwelf_scn_gnu_compressed_size(section) > (ssize_t)FRAME_SECTION_MOST_BYTES;
}

static void read_debug_frame(struct unwind_tables *tables, Elf *elf)
{
    GElf_Shdr header;
    Elf_Scn *usual = find_section(elf, ".debug_frame", &header);
    Elf_Scn *section = usual ? usual : find_section(elf, ".zdebug_frame", &header);
    if (!section || is_too_large(section, &header, !usual))
        return;
    hide_all_but(elf, section);
    tables->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    const struct frame_section frames = frame_section(elf, elf_getdata(section, NULL), 0, false);
    if (tables->dwarf && frame_entries_are_modest(&frames)) {
        tables->debug_frame = frames;
        tables->debug_cfi = dwarf_getcfi(tables->dwarf);
    }
}

static bool is_native(const GElf_Ehdr *header)
{
    return HAS_DWARF_WALKER && header->e_machine == NATIVE_MACHINE &&
           header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_ident[EI_DATA] == ELFDATA2LSB;
}

/* Go's own table covers its code, so its .debug_frame, which is large and compressed, is not read. */
static void read_go_table(struct unwind_tables *tables, int fd)
{
    CLEANUP(elf_file_release) struct elf_file *file = NULL;
    error_free(elf_file_from_fd(fd, "", &file));
    tables->go = go_table_read(file);
}

/* fd is -1 for an image in memory. */
static void read_image(struct unwind_tables *tables, int fd)
{
    tables->rules = rule_cache_new((uint64_t)tables->file.st_size);
    pthread_mutex_init(&tables->lock, NULL);
    Elf *elf = tables->elf;
    GElf_Ehdr header;
    if (!elf || !gelf_getehdr(elf, &header))
        return;
    read_layout(tables, &header);
    tables->is_native = is_native(&header);
    if (!tables->is_native)
        return;
    read_eh_frame(tables);
    if (fd >= 0 && (section_extent(elf, ".noptrdata").size || !header.e_shnum))
        read_go_table(tables, fd);
    if (!tables->go)
        read_debug_frame(tables, elf);
    tables->plt = section_extent(elf, ".plt");
    tables->plain_stubs[0] = section_extent(elf, ".plt.sec");
    tables->plain_stubs[1] = section_extent(elf, ".plt.got");
    tables->plain_stubs[2] = section_extent(elf, ".iplt");
    /* The dynamic loader is the shared object that has an entry point and no .init. An ordinary library may
     * have an entry point too, but that is merely its first function. */
    if (header.e_entry && header.e_type == ET_DYN && section_extent(elf, ".eh_frame").size &&
        !section_extent(elf, ".init").size)
        tables->loader_start = (struct extent){header.e_entry, LOADER_START_BYTES};
}

struct unwind_tables *unwind_tables_from_file(int fd)
{
    struct unwind_tables *tables = memory_new(1, sizeof *tables);
    elf_version(EV_CURRENT);
    if (fstat(fd, &tables->file) == 0)
        tables->elf = elf_begin(fd, ELF_C_READ, NULL);
    read_image(tables, fd);
    elf_cntl(tables->elf, ELF_C_FDDONE);
    return tables;
}

bool unwind_tables_are_native(const struct unwind_tables *tables)
{
    return tables->is_native;
}

bool unwind_tables_want_debug_file(const struct unwind_tables *tables)
{
    return tables->is_native && !tables->dwarf && !tables->go && !tables->debug_elf;
}

void unwind_tables_add_debug_file(struct unwind_tables *tables, int fd)
{
    tables->debug_elf = elf_begin(fd, ELF_C_READ, NULL);
    GElf_Ehdr header;
    if (gelf_getehdr(tables->debug_elf, &header) && is_native(&header))
        read_debug_frame(tables, tables->debug_elf);
    elf_cntl(tables->debug_elf, ELF_C_FDDONE);
}

struct unwind_tables *unwind_tables_from_memory(const void *bytes, size_t size)
{
    struct unwind_tables *tables = memory_new(1, sizeof *tables);
    tables->bytes = memory_copy(bytes, size);
    tables->file.st_size = (off_t)size;
    elf_version(EV_CURRENT);
    tables->elf = elf_memory(tables->bytes, size);
    read_image(tables, -1);

    const size_t code_size = sizeof SIGNAL_RETURN_CODE - 1;
    const uint8_t *code = code_size ? memmem(bytes, size, SIGNAL_RETURN_CODE, code_size) : NULL;
    uint64_t address;
    /* The extent is a byte longer at each end: a return address is looked up one byte early, and a thread
     * that is in the system call has its address just past the code. */
    if (code && tables_address(tables, (uint64_t)(code - (const uint8_t *)bytes), &address))
        tables->signal_return = (struct extent){address - 1, code_size + 2};
    return tables;
}

void unwind_tables_free(struct unwind_tables *tables)
{
    if (!tables)
        return;
    if (tables->eh_cfi)
        dwarf_cfi_end(tables->eh_cfi);
    dwarf_end(tables->dwarf);
    elf_end(tables->elf);
    elf_end(tables->debug_elf);
    go_table_free(tables->go);
    range_index_free(&tables->eh_entries);
    range_index_free(&tables->debug_entries);
    rule_cache_free(tables->rules);
    free(tables->bytes);
    free(tables);
}

static bool is_in_stub(const struct unwind_tables *tables, uint64_t address)
{
    for (size_t i = 0; i < COUNT_OF(tables->plain_stubs); i++)
        if (extent_holds(tables->plain_stubs[i], address))
            return true;
    return extent_holds(tables->plt, address) && plt_keeps_stack(address - tables->plt.start);
}

/* The check reads every entry, so it waits until a rule is not plain. Most images never get that far. */
static struct rule ask_libdw(struct unwind_tables *tables, Dwarf_CFI *cfi, uint64_t address)
{
    if (!cfi)
        return (struct rule){.kind = RULE_NONE};
    pthread_mutex_lock(&tables->lock);
    if (cfi == tables->eh_cfi && !tables->is_eh_frame_checked) {
        tables->is_eh_frame_modest = frame_entries_are_modest(&tables->eh_frame);
        tables->is_eh_frame_checked = true;
    }
    const struct rule rule =
        rule_read(cfi != tables->eh_cfi || tables->is_eh_frame_modest ? cfi : NULL, address);
    pthread_mutex_unlock(&tables->lock);
    return rule;
}

static struct rule eh_frame_rule(struct unwind_tables *tables, uint64_t address)
{
    struct rule rule;
    if (plain_rule_read(&tables->eh_frame, &tables->eh_table, address, &rule))
        return rule;
    /* Linkers describe all stubs with one expression. */
    return is_in_stub(tables, address) ? rule_at_entry() : ask_libdw(tables, tables->eh_cfi, address);
}

/* The nearest rule in one direction, within the length of clone's gap. */
static struct rule neighbouring_rule(struct unwind_tables *tables, uint64_t address, int direction)
{
    struct rule rule = {.kind = RULE_NONE};
    for (int distance = 1; distance <= CLONE_GAP_BYTES && rule.kind == RULE_NONE; distance++)
        rule = eh_frame_rule(tables, address + (uint64_t)(int64_t)(direction * distance));
    return rule;
}

/* For the kinds of code that toolchains are known to leave out of the tables. */
static struct rule infer_rule(struct unwind_tables *tables, uint64_t address)
{
    if (is_in_stub(tables, address))
        return rule_at_entry();
    if (extent_holds(tables->loader_start, address))
        return (struct rule){.kind = RULE_OUTERMOST};
    /* glibc's clone has a gap in its tables around the system call, between the rule for the parent and the
     * rule for the new thread. */
    if (neighbouring_rule(tables, address, 1).kind == RULE_OUTERMOST) {
        struct rule parent = neighbouring_rule(tables, address, -1);
        parent.is_clone = true;
        if (parent.kind == RULE_OFFSETS)
            return parent;
    }
    return (struct rule){.kind = RULE_NONE};
}

static void index_entries(struct unwind_tables *tables)
{
    pthread_mutex_lock(&tables->lock);
    if (!tables->has_entries) {
        frame_entries_index(&tables->eh_frame, &tables->eh_entries);
        frame_entries_index(&tables->debug_frame, &tables->debug_entries);
    }
    tables->has_entries = true;
    pthread_mutex_unlock(&tables->lock);
}

static bool find_eh_entry(struct unwind_tables *tables, uint64_t address, uint32_t *offset)
{
    index_entries(tables);
    *offset = range_index_find(&tables->eh_entries, address);
    return *offset != NO_ID;
}

static struct rule make_rule(struct unwind_tables *tables, uint64_t offset)
{
    uint64_t address;
    if (!tables_address(tables, offset, &address))
        return (struct rule){.kind = RULE_NONE};
    if (extent_holds(tables->signal_return, address))
        return (struct rule){.kind = RULE_SIGNAL_CONTEXT, .is_signal = true};

    struct rule rule = go_rule(tables->go, address);
    if (rule.kind == RULE_NONE)
        rule = eh_frame_rule(tables, address);
    if (rule.kind == RULE_EXPRESSIONS && find_eh_entry(tables, address, &rule.entry_offset))
        return rule;
    if (rule.kind == RULE_NONE)
        rule = ask_libdw(tables, tables->debug_cfi, address);
    /* libunwind's remote interface reads only .eh_frame. */
    return rule.kind == RULE_NONE || rule.kind == RULE_EXPRESSIONS ? infer_rule(tables, address) : rule;
}

struct rule tables_rule(struct unwind_tables *tables, uint64_t offset)
{
    const struct rule *known = rule_cache_find(tables->rules, offset);
    if (known)
        return *known;
    const struct rule rule = make_rule(tables, offset);
    rule_cache_add(tables->rules, offset, &rule);
    return rule;
}

bool tables_function(struct unwind_tables *tables, uint64_t offset, struct function_bounds *function)
{
    uint64_t address;
    if (!tables || !tables_address(tables, offset, &address))
        return false;
    struct go_function go;
    if (go_table_find(tables->go, address, &go)) {
        *function = (struct function_bounds){go.start - address + offset, go.end - address + offset};
        return true;
    }
    index_entries(tables);
    const struct range *entry = range_index_next(&tables->eh_entries, address, NULL);
    if (!entry)
        entry = range_index_next(&tables->debug_entries, address, NULL);
    if (entry)
        *function = (struct function_bounds){entry->start - address + offset, entry->end - address + offset};
    return entry;
}

bool tables_entry_point(const struct unwind_tables *tables, uint64_t *offset)
{
    return tables && tables->entry_point && identity_offset(&tables->layout, tables->entry_point, offset);
}

bool tables_address(const struct unwind_tables *tables, uint64_t offset, uint64_t *address)
{
    return identity_address(&tables->layout, offset, address);
}

const struct frame_section *tables_eh_frame(const struct unwind_tables *tables)
{
    return &tables->eh_frame;
}

bool tables_are_of_file(const struct unwind_tables *tables, const struct stat *file)
{
    return tables->file.st_ino == file->st_ino && tables->file.st_dev == file->st_dev;
}
