#include "recorder/images/kernel.h"

#include "base/file.h"
#include "base/interner.h"
#include "base/sorted.h"
#include "base/text.h"
#include "recorder/images/kallsyms.h"
#include "symbols/elf_file.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>

struct module {
    uint64_t start, end;
    struct image_record image;
};

struct kernel {
    const struct host *host;
    struct image_record image;
    VECTOR(struct module) modules;
    struct interner module_names;
    bool has_modules;
    uint64_t modules_hash;

    struct kallsyms symbols;
    pthread_t loader;
    bool is_loading, is_loaded, has_changed;

    struct image_record file; /* of -k; its path is NULL without one */
    uint64_t slide;           /* from the file's addresses to the running kernel's */
};

static void *load_symbols(void *argument)
{
    struct kernel *kernel = argument;
    struct kallsyms *table = &kernel->symbols;
    kallsyms_free(table);
    FILE *file = host_open_stream(kernel->host, "/proc/kallsyms");
    if (!file)
        return NULL;
    char buffer[BUFSIZ];
    setvbuf(file, buffer, _IOFBF, sizeof buffer);
    AUTO_FREE char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0;)
        kallsyms_add(table, line);
    fclose(file);
    kallsyms_sort(table);
    return NULL;
}

static void await_symbols(struct kernel *kernel)
{
    if (kernel->is_loading)
        pthread_join(kernel->loader, NULL);
    else if (!kernel->is_loaded)
        load_symbols(kernel);
    kernel->is_loading = false;
    kernel->is_loaded = true;
}

struct kernel *kernel_new(const struct host *host)
{
    struct kernel *kernel = memory_new(1, sizeof *kernel);
    kernel->host = host;
    AUTO_FREE char *boot = host_read_text(host, "/proc/sys/kernel/random/boot_id");
    kernel->image = (struct image_record){
        .kind = IMAGE_KERNEL, .path = "vmlinux", .instance = boot ? interner_hash(boot, strlen(boot)) : 0};
    return kernel;
}

void kernel_free(struct kernel *kernel)
{
    if (!kernel)
        return;
    kernel_await_names(kernel);
    kallsyms_free(&kernel->symbols);
    vector_free(&kernel->modules);
    interner_free(&kernel->module_names);
    free((char *)kernel->file.path);
    free(kernel);
}

static bool is_running_build(const struct kernel *kernel, const struct identity *identity)
{
    AUTO_CLOSE int fd = host_open(kernel->host, O_RDONLY, "/sys/kernel/notes");
    uint8_t notes[4096];
    const ssize_t size = file_read_at(fd, notes, sizeof notes, 0);
    return size > 0 && identity->build_id_size &&
           memmem(notes, (size_t)size, identity->build_id, identity->build_id_size);
}

struct error *kernel_use_file(struct kernel *kernel, const char *path)
{
    CLEANUP(elf_file_release) struct elf_file *file = NULL;
    TRY(error_advise(elf_file_open(path, &file), "--vmlinux takes the kernel as an uncompressed ELF file"));
    const struct elf_section *text = elf_file_section(file, ".text");
    if (!text || !is_running_build(kernel, &file->identity))
        return error_new("%s is not the running kernel: its build-id is not the one in /sys/kernel/notes. "
                         "Kernel functions are named without --vmlinux too",
                         path);
    await_symbols(kernel);
    if (!kernel->symbols.text_start)
        return error_new(
            "cannot place %s: /proc/kallsyms hides the kernel's addresses from this user. Use sudo", path);
    kernel->slide = kernel->symbols.text_start - text->address;
    kernel->file = (struct image_record){.path = realpath(path, NULL), .identity = file->identity};
    return NULL;
}

/* NAME SIZE USERS DEPENDENTS STATE ADDRESS */
static void add_module(struct kernel *kernel, char *line)
{
    const char *fields[6];
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (!(fields[i] = strsep(&line, " ")))
            return;
    const uint64_t start = strtoull(fields[5], NULL, 16);
    if (!start)
        return;
    AUTO_FREE char *name = text_format("%s.ko", fields[0]);
    vector_push(&kernel->modules, (struct module){start,
                                                  start + strtoull(fields[1], NULL, 10),
                                                  {.kind = IMAGE_MODULE,
                                                   .path = interner_keep(&kernel->module_names, name),
                                                   .instance = kernel->image.instance ^ start}});
}

static int compare_modules(const void *left, const void *right)
{
    return ORDER(((const struct module *)left)->start, ((const struct module *)right)->start);
}

static void read_modules(struct kernel *kernel)
{
    AUTO_FREE char *text = host_read_text(kernel->host, "/proc/modules");
    kernel->modules.count = 0;
    for (char *rest = text; rest;)
        add_module(kernel, strsep(&rest, "\n"));
    vector_sort(&kernel->modules, compare_modules);
    uint64_t hash = 1; /* so that an empty list differs from one that was never read */
    vector_each(module, &kernel->modules)
        hash += module->start ^ interner_hash(module->image.path, strlen(module->image.path));
    kernel->has_changed |= kernel->modules_hash && hash != kernel->modules_hash;
    kernel->modules_hash = hash;
    kernel->has_modules = true;
}

/* A module's size includes its data, which may lie elsewhere, so the nearest start decides. */
static struct module *find_module(struct kernel *kernel, uint64_t address)
{
    if (!kernel->has_modules)
        read_modules(kernel);
    const size_t next = sorted_first_above(&kernel->modules, start, address);
    return next && address < kernel->modules.items[next - 1].end ? &kernel->modules.items[next - 1] : NULL;
}

static bool is_in_text(const struct kernel *kernel, uint64_t address)
{
    return address >= kernel->symbols.text_start && address < kernel->symbols.text_end;
}

struct frame kernel_frame(struct kernel *kernel, uint64_t address)
{
    uint64_t offset;
    if (kernel->file.path && is_in_text(kernel, address) &&
        identity_offset(&kernel->file.identity, address - kernel->slide, &offset))
        return (struct frame){.image = &kernel->file, .offset = offset};
    if (!kernel->is_loaded && !kernel->is_loading) {
        kernel->is_loading = pthread_create(&kernel->loader, NULL, load_symbols, kernel) == 0;
        if (!kernel->is_loading)
            await_symbols(kernel);
    }
    struct module *module = find_module(kernel, address);
    return (struct frame){.image = module ? &module->image : &kernel->image, .offset = address};
}

enum name_answer kernel_find_name(struct kernel *kernel, const struct image_record *image, uint64_t address,
                                  struct name_record *name)
{
    await_symbols(kernel);
    if (kernel->has_changed && !is_in_text(kernel, address)) {
        load_symbols(kernel);
        kernel->has_changed = false;
    }
    if (!kallsyms_find(&kernel->symbols, address, name))
        return NAME_NONE;
    /* A function belongs to the image that it starts in, which also catches a module that has gone. */
    const struct module *module = find_module(kernel, name->start);
    return (module ? &module->image : &kernel->image)->instance == image->instance ? NAME_FOUND : NAME_NONE;
}

void kernel_expire(struct kernel *kernel)
{
    kernel->has_modules = false;
}

void kernel_note_change(struct kernel *kernel)
{
    kernel->has_changed = true;
}

void kernel_await_names(struct kernel *kernel)
{
    if (kernel->is_loading)
        await_symbols(kernel);
}

bool kernel_is_hidden(const struct kernel *kernel)
{
    return kernel->is_loaded && !kernel->symbols.symbols.count;
}
