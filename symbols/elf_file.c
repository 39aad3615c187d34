#include "symbols/elf_file.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define NOTES_MAX_BYTES (1 * MIB)
/* File times advance with the kernel's tick, or on some file systems in steps of up to two seconds. */
#define FINE_TIME_STEP_NS (20 * NS_PER_MS)
#define COARSE_TIME_STEP_NS (2 * NS_PER_S + FINE_TIME_STEP_NS)

static bool lies_within(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    return offset <= file->identity.size && size <= file->identity.size - offset;
}

void elf_file_spare_descriptor(struct elf_file *file)
{
    /* A new descriptor has the lowest free number, so its number tells how many were in use. */
    struct rlimit limit;
    if (file && file->fd >= 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
        (rlim_t)file->fd > limit.rlim_cur / 4)
        descriptor_release(&file->fd);
}

bool elf_file_read(struct elf_file *file, void *bytes, size_t size, uint64_t offset)
{
    if (!lies_within(file, offset, size) || file->has_changed)
        return false;
    if (file->bytes) {
        memcpy(bytes, file->bytes + offset, size);
        return true;
    }
    /* A write sets the modification time before it changes any byte, so the check comes second. */
    struct stat status;
    AUTO_CLOSE int reopened = file->fd < 0 ? file_open_regular(file->path) : -1;
    const int fd = file->fd < 0 ? reopened : file->fd;
    if (file_read_at(fd, bytes, size, offset) == (ssize_t)size && fstat(fd, &status) == 0 &&
        (uint64_t)status.st_size == file->identity.size &&
        timespec_ns(status.st_mtim) == file->identity.modified_ns)
        return true;
    memset(bytes, 0, size);
    file->has_changed = true;
    return false;
}

static bool has_contents(const struct elf_section *section)
{
    return section->type != SHT_NOBITS && section->type != SHT_NULL && section->size;
}

void *elf_file_contents(struct elf_file *file, const struct elf_section *section)
{
    if (!section || !has_contents(section) || !lies_within(file, section->offset, section->size) ||
        section->size >= SIZE_MAX / 2)
        return NULL;
    void *bytes = memory_new((size_t)section->size + 1, 1);
    if (!elf_file_read(file, bytes, (size_t)section->size, section->offset))
        memory_release(&bytes);
    return bytes;
}

const struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
    for (size_t i = 0; i < file->sections.count; i++) {
        const struct elf_section *section = &file->sections.items[i];
        if (has_contents(section) && strcmp(section->name, name) == 0)
            return section;
    }
    return NULL;
}

uint64_t elf_file_number(const struct elf_file *file, const uint8_t *bytes, size_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[file->is_big_endian ? i : size - 1 - i];
    return value;
}

bool elf_file_add_to_key(const struct elf_file *file, byte_buffer *key)
{
    buffer_varint(key, file != NULL);
    if (!file)
        return true;
    buffer_blob(key, file->identity.build_id, file->identity.build_id_size);
    const uint64_t fields[] = {file->identity.size, file->identity.modified_ns, file->stamp.device,
                               file->stamp.inode, file->stamp.changed_ns};
    buffer_bytes(key, fields, sizeof fields);
    return file->stamp.is_settled;
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
    return elf_file_section(file, ".debug_info") || elf_file_section(file, ".zdebug_info");
}

static void read_build_id(struct elf_file *file, Elf *elf, uint64_t offset, uint64_t size, uint64_t alignment)
{
    if (file->identity.build_id_size || size > NOTES_MAX_BYTES || !lies_within(file, offset, size))
        return;
    Elf_Data *notes =
        elf_getdata_rawchunk(elf, (int64_t)offset, (size_t)size, alignment == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
    GElf_Nhdr note;
    for (size_t at = 0, name, value; notes && (at = gelf_getnote(notes, at, &note, &name, &value));) {
        const char *bytes = notes->d_buf;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 && memcmp(bytes + name, "GNU", 4) == 0 &&
            note.n_descsz <= BUILD_ID_MAX_BYTES) {
            memcpy(file->identity.build_id, bytes + value, note.n_descsz);
            file->identity.build_id_size = note.n_descsz;
            return;
        }
    }
}

static void read_segments(struct elf_file *file, Elf *elf)
{
    size_t count = 0;
    elf_getphdrnum(elf, &count);
    struct identity *identity = &file->identity;
    GElf_Phdr header;
    for (size_t i = 0; i < count && gelf_getphdr(elf, (int)i, &header); i++) {
        if (header.p_type == PT_NOTE)
            read_build_id(file, elf, header.p_offset, header.p_filesz, header.p_align);
        if (header.p_type == PT_GNU_EH_FRAME)
            file->frame_index_offset = header.p_offset;
        if (header.p_type != PT_LOAD || identity->load_count == IDENTITY_MAX_LOADS)
            continue;
        file->executable_loads |= (header.p_flags & PF_X ? 1U : 0) << identity->load_count;
        identity->loads[identity->load_count++] =
            (struct load_segment){header.p_offset, header.p_vaddr, header.p_filesz};
    }
}

static struct elf_section describe_section(const GElf_Shdr *header)
{
    return (struct elf_section){.name = "",
                                .type = header->sh_type,
                                .link = header->sh_link,
                                .flags = header->sh_flags,
                                .address = header->sh_addr,
                                .offset = header->sh_offset,
                                .size = header->sh_size};
}

static void read_sections(struct elf_file *file, Elf *elf)
{
    size_t names_index;
    GElf_Shdr header;
    if (elf_getshdrstrndx(elf, &names_index) != 0 || !gelf_getshdr(elf_getscn(elf, names_index), &header))
        return;
    const struct elf_section names = describe_section(&header);
    file->section_names = elf_file_contents(file, &names);
    for (size_t i = 0; gelf_getshdr(elf_getscn(elf, i), &header); i++) {
        struct elf_section section = describe_section(&header);
        if (file->section_names && header.sh_name < names.size)
            section.name = file->section_names + header.sh_name;
        if (has_contents(&section) && !lies_within(file, section.offset, section.size)) {
            file->is_truncated = true;
            section.type = SHT_NOBITS;
        }
        if (section.type == SHT_NOTE)
            read_build_id(file, elf, section.offset, section.size, header.sh_addralign);
        vector_push(&file->sections, section);
    }
}

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

/* Hands the file to *result, or closes it. */
static struct error *read_headers(struct elf_file *file, struct elf_file **result)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);
    Elf *elf = file->bytes ? elf_memory((char *)file->bytes, (size_t)file->identity.size)
                           : elf_begin(file->fd, ELF_C_READ, NULL);
    GElf_Ehdr header;
    struct error *error = NULL;
    if (elf && gelf_getehdr(elf, &header)) {
        file->is_64_bit = header.e_ident[EI_CLASS] == ELFCLASS64;
        file->is_big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
        file->machine = header.e_machine;
        file->entry = header.e_entry;
        file->is_truncated =
            !lies_within(file, header.e_shoff, (uint64_t)header.e_shnum * header.e_shentsize);
        read_segments(file, elf);
        read_sections(file, elf);
        *result = file;
    } else {
        error = error_new("%s is not an ELF file", file->path);
        error->errnum = ENOEXEC;
    }
    elf_end(elf);
    if (error)
        elf_file_close(file);
    return error;
}

struct error *elf_file_from_fd(int fd, const char *name, struct elf_file **file)
{
    struct stat status;
    const int own_fd = fstat(fd, &status) == 0 ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (own_fd < 0)
        return error_system(errno, "cannot read %s", name);
    struct elf_file *opened = memory_new(1, sizeof *opened);
    opened->path = text_copy(name);
    opened->fd = own_fd;
    opened->identity.size = (uint64_t)status.st_size;
    opened->identity.modified_ns = timespec_ns(status.st_mtim);
    const uint64_t changed_ns = timespec_ns(status.st_ctim);
    const uint64_t step_ns = status.st_ctim.tv_nsec ? FINE_TIME_STEP_NS : COARSE_TIME_STEP_NS;
    opened->stamp = (struct file_stamp){status.st_dev, status.st_ino, changed_ns,
                                        .is_settled = clock_ns(CLOCK_REALTIME) > changed_ns + step_ns};
    return read_headers(opened, file);
}

struct error *elf_file_open(const char *path, struct elf_file **file)
{
    AUTO_CLOSE int fd = file_open_regular(path);
    if (fd < 0)
        return error_system(errno, "cannot open %s", path);
    return elf_file_from_fd(fd, path, file);
}

struct error *elf_file_from_memory(const void *bytes, size_t size, const char *name, struct elf_file **file)
{
    struct elf_file *opened = memory_new(1, sizeof *opened);
    opened->path = text_copy(name);
    opened->fd = -1;
    opened->bytes = memory_copy(bytes, size);
    opened->identity.size = size;
    return read_headers(opened, file);
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    descriptor_release(&file->fd);
    vector_free(&file->sections);
    free(file->section_names);
    free(file->bytes);
    free(file->path);
    free(file);
}

void elf_file_release(struct elf_file **file)
{
    elf_file_close(*file);
    *file = NULL;
}
