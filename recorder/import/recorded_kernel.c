#include "recorder/import/recorded_kernel.h"

#include "base/file.h"
#include "base/sorted.h"
#include "base/text.h"
#include "recorder/host/host.h"
#include "recorder/import/local_files.h"
#include "symbols/elf_file.h"

#include <fcntl.h>
#include <sys/utsname.h>

#define MOST_PARTS 65536
/* A kernel is moved by a multiple of this, which is more than lies between _text and _stext. */
#define SLIDE_UNIT (UINT64_C(1) << 16)
#define PAGE_BYTES 4096

static struct kernel_part *part_at(const struct recorded_kernel *kernel, uint64_t address)
{
    const size_t next = sorted_first_above(&kernel->loaded, start, address);
    struct kernel_part *part = next ? kernel->loaded.items[next - 1].part : NULL;
    return part && address < part->end ? part : NULL;
}

/* Unloads what the range overlaps, and loads the part in its place unless that is NULL. */
static void replace_range(struct recorded_kernel *kernel, uint64_t start, uint64_t end,
                          struct kernel_part *part)
{
    const size_t past = sorted_first_above(&kernel->loaded, start, end - 1);
    size_t first = past;
    /* An old perf lets a module reach to the next, so one that starts earlier stays, and is only hidden. */
    while (first && kernel->loaded.items[first - 1].start >= start)
        first--;
    const size_t after = kernel->loaded.count - past, added = part != NULL;
    vector_reserve(&kernel->loaded, kernel->loaded.count + 1);
    memmove(kernel->loaded.items + first + added, kernel->loaded.items + past,
            after * sizeof *kernel->loaded.items);
    if (part)
        kernel->loaded.items[first] = (struct kernel_range){start, part};
    kernel->loaded.count = first + added + after;
}

static void load_part(struct recorded_kernel *kernel, enum image_kind kind, const char *name, uint64_t start,
                      uint64_t end)
{
    if (end <= start || kernel->parts.count == MOST_PARTS)
        return;
    const uint64_t instance = interner_hash(
        (uint64_t[]){kernel->image.instance, start, interner_hash(name, strlen(name))}, 3 * sizeof(uint64_t));
    const uint32_t index = id_map_intern(&kernel->parts_by_instance, instance, kernel->parts.count);
    if (index == kernel->parts.count) {
        const char *kept = interner_keep(&kernel->texts, name);
        const bool is_module = kind == IMAGE_MODULE;
        struct kernel_part *part = memory_new(1, sizeof *part);
        *part = (struct kernel_part){
            .image = {.kind = kind, .path = is_module ? kept : kernel->image.path, .instance = instance},
            .start = start,
            .end = end,
            .function = is_module ? NULL : kept};
        vector_push(&kernel->parts, part);
    }
    replace_range(kernel, start, end, kernel->parts.items[index]);
}

/* From /lib/modules/.../snd-pcm.ko.xz or [snd_pcm] to snd_pcm.ko, as a live recording has it. */
static char *module_name(const char *path)
{
    const char *name = path[0] == '[' ? path + 1 : text_basename(path);
    char *text = text_format("%.*s.ko", (int)strcspn(name, ".]\n"), name);
    for (char *dash = text; (dash = strchr(dash, '-'));)
        *dash = '_';
    return text;
}

static void take_build_id(struct recorded_kernel *kernel)
{
    const struct build_id *listed = description_build_id(&kernel->file->description, KERNEL_PATH);
    if (listed && !kernel->build_id.size)
        kernel->build_id = *listed;
}

static void map_kernel(struct recorded_kernel *kernel, const struct mapping_report *mapping, uint64_t end)
{
    const char *symbol = mapping->path + strlen(KERNEL_PATH);
    kernel->anchor_name = interner_keep(&kernel->texts, *symbol ? symbol : "_text");
    kernel->anchor_address = mapping->offset;
    kernel->end = end;
    if (mapping->build_id_size) {
        kernel->build_id = (struct build_id){.size = mapping->build_id_size};
        memcpy(kernel->build_id.bytes, mapping->build_id, mapping->build_id_size);
    }
    take_build_id(kernel);
    const char *release = kernel->file->description.kernel_release;
    const uint64_t parts[] = {interner_hash(kernel->build_id.bytes, kernel->build_id.size),
                              release ? interner_hash(release, strlen(release)) : 0, mapping->offset, end};
    kernel->image.instance = interner_hash(parts, sizeof parts);
}

void recorded_kernel_map(struct recorded_kernel *kernel, const struct mapping_report *mapping)
{
    uint64_t end;
    if (__builtin_add_overflow(mapping->start, mapping->size, &end))
        end = UINT64_MAX;
    if (text_starts_with(mapping->path, KERNEL_PATH)) {
        if (!kernel->anchor_name)
            map_kernel(kernel, mapping, end);
    } else if (mapping->path[0] == '[' || strstr(text_basename(mapping->path), ".ko")) {
        /* On ARM the modules lie below the kernel, and an old perf lets the last reach to the end of memory.
         */
        if (mapping->start < kernel->anchor_address && end > kernel->anchor_address)
            end = kernel->anchor_address;
        AUTO_FREE char *name = module_name(mapping->path);
        load_part(kernel, IMAGE_MODULE, name, mapping->start, end);
    }
}

void recorded_kernel_symbol(struct recorded_kernel *kernel, const struct symbol_report *symbol)
{
    const uint64_t end = symbol->address + symbol->size;
    if (!symbol->is_removed)
        load_part(kernel, IMAGE_KERNEL, symbol->name, symbol->address, end);
    else if (end > symbol->address)
        replace_range(kernel, symbol->address, end, NULL);
}

/* A module's names are taken only if the list has it exactly where the recording does. */
static void add_module_name(struct recorded_kernel *kernel, char *line, uint64_t address, const char *tag)
{
    struct kernel_part *part = part_at(kernel, address);
    AUTO_FREE char *name = part && !part->function ? module_name(tag) : NULL;
    if (!name || strcmp(name, part->image.path) != 0)
        return;
    part->is_listed |= address == part->start;
    kallsyms_add(&kernel->names, line);
}

static bool names_symbol(const char *line_end, const char *name)
{
    return strncmp(line_end, name, strlen(name)) == 0 && line_end[strlen(name)] == '\n';
}

/* Reads a list in the form of /proc/kallsyms, and closes it. If the kernel has no build-id to go by, the list
 * must show it at the very addresses that were recorded. */
static bool read_names(struct recorded_kernel *kernel, FILE *list, bool must_be_in_place)
{
    if (!list)
        return false;
    uint64_t anchor = 0;
    bool has_same_end = false;
    AUTO_FREE char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, list) > 0;) {
        char *rest;
        const uint64_t address = strtoull(line, &rest, 16);
        const char *name = strnlen(rest, 3) == 3 ? rest + 3 : "", *tag = strchr(name, '\t');
        if (names_symbol(name, kernel->anchor_name))
            anchor = address;
        if (must_be_in_place && anchor && anchor != kernel->anchor_address)
            break;
        has_same_end |=
            address == kernel->end && (names_symbol(name, "_etext") || names_symbol(name, "_edata"));
        if (tag)
            add_module_name(kernel, line, address, tag + 1);
        else
            kallsyms_add(&kernel->names, line);
    }
    fclose(list);
    kallsyms_sort(&kernel->names);
    kernel->slide = kernel->anchor_address - anchor;
    if (anchor && (!must_be_in_place || (!kernel->slide && has_same_end)))
        return true;
    kallsyms_free(&kernel->names);
    vector_each(part, &kernel->parts)
        (*part)->is_listed = false;
    return false;
}

static bool read_names_at(struct recorded_kernel *kernel, const char *path)
{
    const int fd = file_open_regular(path);
    return fd >= 0 && read_names(kernel, fdopen(fd, "r"), false);
}

static bool has_running_build_id(const struct recorded_kernel *kernel)
{
    AUTO_CLOSE int fd = host_open(&this_host, O_RDONLY, "/sys/kernel/notes");
    uint8_t notes[PAGE_BYTES];
    const ssize_t size = file_read_at(fd, notes, sizeof notes, 0);
    return size > 0 && memmem(notes, (size_t)size, kernel->build_id.bytes, kernel->build_id.size);
}

/* Many kernels start at one address and end on a page boundary, so without a release that proves nothing. */
static bool may_be_running(const struct recorded_kernel *kernel)
{
    const struct description *description = &kernel->file->description;
    struct utsname system;
    if (!description->kernel_release || !description->host)
        return kernel->end % PAGE_BYTES;
    return uname(&system) == 0 && strcmp(system.release, description->kernel_release) == 0 &&
           strcmp(system.nodename, description->host) == 0;
}

static void look_for_names(struct recorded_kernel *kernel)
{
    if (kernel->has_looked_for_names || !kernel->anchor_address)
        return;
    kernel->has_looked_for_names = true;
    take_build_id(kernel);
    const bool has_id = kernel->build_id.size;
    AUTO_FREE char *beside =
        kernel->file->folder ? text_format("%s/kcore_dir/kallsyms", kernel->file->folder) : NULL;
    AUTO_FREE char *cached = local_files_cached(&kernel->build_id, "kallsyms");
    AUTO_FREE char *cached_by_old_perf = local_files_cached(&kernel->build_id, "");
    if (beside && read_names_at(kernel, beside))
        kernel->has_names = true;
    else if (has_id ? has_running_build_id(kernel) : may_be_running(kernel))
        kernel->has_names = kernel->is_running =
            read_names(kernel, host_open_stream(&this_host, "/proc/kallsyms"), !has_id);
    if (!kernel->has_names)
        kernel->has_names = read_names_at(kernel, cached) || read_names_at(kernel, cached_by_old_perf);
}

bool recorded_kernel_is_running(struct recorded_kernel *kernel)
{
    if (kernel->build_id.size)
        return has_running_build_id(kernel);
    /* perf stores no address for a user who may not see the kernel's. */
    if (!kernel->anchor_address)
        return kernel->file->description.kernel_release && may_be_running(kernel);
    look_for_names(kernel);
    return kernel->is_running;
}

struct error *recorded_kernel_use_file(struct recorded_kernel *kernel, const char *path)
{
    CLEANUP(elf_file_release) struct elf_file *file = NULL;
    TRY(error_advise(elf_file_open(path, &file), "--vmlinux takes the kernel as an uncompressed ELF file"));
    take_build_id(kernel);
    if (!kernel->build_id.size)
        return error_new("it lists no build-id for its kernel, so %s cannot be shown to be that kernel",
                         path);
    const struct identity recorded = build_id_to_identity(&kernel->build_id);
    const struct elf_section *text = elf_file_section(file, ".text"),
                             *head = elf_file_section(file, ".head.text");
    if (!text || !identity_matches(&recorded, &file->identity))
        return error_new("%s is not the kernel that it was recorded on, which has the build-id %s", path,
                         identity_text(&recorded).text);
    kernel->vmlinux_text = text->address;
    kernel->vmlinux_head = head && head->address < text->address ? head->address : text->address;
    AUTO_FREE char *absolute = realpath(path, NULL);
    kernel->vmlinux = (struct image_record){.path = interner_keep(&kernel->texts, absolute ? absolute : path),
                                            .identity = file->identity};
    return NULL;
}

static bool find_vmlinux_offset(const struct recorded_kernel *kernel, uint64_t address, uint64_t *offset)
{
    if (!kernel->vmlinux.path || !kernel->anchor_address)
        return false;
    const uint64_t linked =
        strcmp(kernel->anchor_name, "_stext") == 0 ? kernel->vmlinux_text : kernel->vmlinux_head;
    const uint64_t slide = (kernel->anchor_address - linked) & ~(SLIDE_UNIT - 1);
    return address - slide >= kernel->vmlinux_head &&
           identity_offset(&kernel->vmlinux.identity, address - slide, offset);
}

static struct frame frame_at(struct foreign_kernel *interface, uint64_t address)
{
    struct recorded_kernel *kernel = (struct recorded_kernel *)interface;
    struct kernel_part *part = part_at(kernel, address);
    uint64_t offset;
    if (!part && find_vmlinux_offset(kernel, address, &offset))
        return (struct frame){.image = &kernel->vmlinux, .offset = offset};
    kernel->was_sampled |= !part && !kernel->vmlinux.path;
    return (struct frame){.image = part ? &part->image : &kernel->image, .offset = address};
}

static enum name_answer find_name(struct foreign_kernel *interface, const struct image_record *image,
                                  uint64_t address, struct name_record *name)
{
    struct recorded_kernel *kernel = (struct recorded_kernel *)interface;
    const uint32_t index = id_map_get(&kernel->parts_by_instance, image->instance);
    const struct kernel_part *part = index == NO_ID ? NULL : kernel->parts.items[index];
    if (part && part->function) {
        *name = (struct name_record){
            .start = part->start, .size = part->end - part->start, .text = part->function};
        return NAME_FOUND;
    }
    look_for_names(kernel);
    const uint64_t slide = part ? 0 : kernel->slide;
    if ((part && !part->is_listed) || !kallsyms_find(&kernel->names, address - slide, name))
        return NAME_NONE;
    /* A function belongs to the image that it starts in. */
    const bool is_inside = part ? name->start >= part->start : !part_at(kernel, name->start) || slide;
    name->start += slide;
    return is_inside ? NAME_FOUND : NAME_NONE;
}

char *recorded_kernel_advice(struct recorded_kernel *kernel)
{
    if (!kernel->was_sampled)
        return NULL;
    look_for_names(kernel);
    if (kernel->has_names)
        return NULL;
    if (!kernel->anchor_address)
        return text_copy(
            "Kernel functions have no names, because perf did not store where the kernel was loaded. "
            "Record as root, with kernel.kptr_restrict at 0 or 1.");
    if (!kernel->build_id.size)
        return text_copy(
            "Kernel functions have no names, because perf stored no build-id for the kernel. Import "
            "the file as root on the machine that recorded it, before that reboots.");
    if (has_running_build_id(kernel))
        return text_copy("Kernel functions have no names, because /proc/kallsyms hid their addresses. Import "
                         "the file as root.");
    const struct identity identity = build_id_to_identity(&kernel->build_id);
    return text_format(
        "Kernel functions have no names, because the recorded kernel (build-id %s) is not the one "
        "running here. Run perf archive where it was recorded, unpack that into ~/.debug and "
        "import again; or import with --vmlinux FILE.",
        identity_text(&identity).text);
}

void recorded_kernel_init(struct recorded_kernel *kernel, const struct perf_file *file)
{
    *kernel = (struct recorded_kernel){
        .interface = {frame_at, find_name}, .file = file, .image = {.kind = IMAGE_KERNEL, .path = "vmlinux"}};
}

void recorded_kernel_free(struct recorded_kernel *kernel)
{
    vector_each(part, &kernel->parts)
        free(*part);
    vector_free(&kernel->parts);
    vector_free(&kernel->loaded);
    id_map_free(&kernel->parts_by_instance);
    interner_free(&kernel->texts);
    kallsyms_free(&kernel->names);
}
