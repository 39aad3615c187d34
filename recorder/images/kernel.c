#include "recorder/images/kernel.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/interner.h"
#include "recorder/images/kernel_code.h"
#include "recorder/images/kernel_modules.h"
#include "recorder/images/kernel_names.h"
#include "recorder/images/kernel_text.h"
#include "symbols/elf_file.h"

#include <fcntl.h>

/* At the end of a run, a reading that is younger than this is trusted, so that a short run needs only one. */
#define FRESH_READING_NS NS_PER_S

struct kernel {
    const struct host *host;
    struct image_record image;     /* the kernel proper, whose code never changes */
    struct kernel_text *kept_text; /* NULL until it is needed */
    struct kernel_names names;
    struct kernel_modules modules;
    struct kernel_code code;

    /* Any other address goes to an image for the present epoch, whose instance is first_instance + epoch. */
    struct image_record loose;
    uint64_t first_instance;
    bool has_loose_samples, has_code_samples; /* in the present epoch */
    bool lacks_module_names;
    bool is_reading_awaited; /* no flush has yet named the samples of the last epoch */
    bool is_ending;          /* no reading will end the present epoch before the run ends */

    struct image_record file; /* of -k; its path is NULL without one */
    uint64_t slide;           /* from the file's addresses to the running kernel's */
};

static void start_reading(struct kernel *kernel)
{
    kernel_names_start(&kernel->names, !kernel->names.epoch && kernel->kept_text &&
                                           kernel_text_is_lacking(kernel->kept_text));
    kernel->loose.instance = kernel->first_instance + kernel->names.epoch;
    kernel->loose.written = (struct written_as){0};
    kernel->has_loose_samples = kernel->has_code_samples = kernel->lacks_module_names = false;
}

struct kernel *kernel_new(const struct host *host)
{
    struct kernel *kernel = memory_new(1, sizeof *kernel);
    AUTO_FREE char *boot_id = host_read_text(host, "/proc/sys/kernel/random/boot_id");
    const uint64_t boot = boot_id ? interner_hash(boot_id, strlen(boot_id)) : 0;
    *kernel = (struct kernel){.host = host,
                              .image = {.kind = IMAGE_KERNEL, .path = "vmlinux", .instance = boot},
                              .names.host = host,
                              .modules = {.host = host, .boot = boot},
                              /* A run that is appended later has epochs of its own. */
                              .first_instance = boot + clock_ns(CLOCK_REALTIME)};
    kernel->loose = kernel->image;
    return kernel;
}

void kernel_free(struct kernel *kernel)
{
    if (!kernel)
        return;
    kernel_text_close(kernel->kept_text);
    kernel_names_free(&kernel->names);
    kernel_modules_free(&kernel->modules);
    kernel_code_free(&kernel->code);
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
    start_reading(kernel);
    kernel_names_collect(&kernel->names, true);
    const uint64_t text_start = kernel->names.latest.table.text_start;
    if (!text_start)
        return error_new(
            "cannot place %s: /proc/kallsyms hides the kernel's addresses from this user. Use sudo", path);
    kernel->slide = text_start - text->address;
    kernel->file = (struct image_record){.path = realpath(path, NULL), .identity = file->identity};
    return NULL;
}

/* The table that names an address in the kernel proper, or NULL for any other. It is also NULL while the
 * address is not in the cache and the first reading has not finished. */
static const struct kallsyms *text_table(struct kernel *kernel, uint64_t address)
{
    const struct kallsyms *table = &kernel->names.latest.table;
    if (address >= table->text_start && address < table->text_end)
        return table;
    if (!kernel->kept_text)
        kernel->kept_text = kernel_text_open(kernel->host);
    return kernel_text_slice(kernel->kept_text, address);
}

/* The latest reading that was made while the module was loaded, or NULL. */
static const struct kernel_reading *reading_with(const struct kernel *kernel,
                                                 const struct kernel_module *module)
{
    const struct kernel_reading *const readings[] = {&kernel->names.latest, &kernel->names.before};
    for (size_t i = 0; i < COUNT_OF(readings); i++)
        if (readings[i]->exists && readings[i]->number >= module->first_epoch &&
            readings[i]->number < module->gone_epoch)
            return readings[i];
    return NULL;
}

static struct image_record *image_outside_text(struct kernel *kernel, uint64_t address)
{
    struct kernel_module *module = kernel_modules_sample(&kernel->modules, address, kernel->names.epoch);
    if (!kernel->names.epoch)
        start_reading(kernel);
    struct image_record *announced = kernel_code_sample(&kernel->code, address);
    if (announced) {
        kernel->has_code_samples = true;
        return announced;
    }
    if (module) {
        kernel->lacks_module_names |= module->first_epoch == kernel->names.epoch;
        return &module->image;
    }
    /* Until the first reading is there, this may well be the kernel proper. kernel_find_name finds out. */
    kernel->has_loose_samples |= kernel->names.latest.exists;
    return &kernel->loose;
}

struct frame kernel_frame(struct kernel *kernel, uint64_t address)
{
    if (!kernel->names.latest.exists)
        kernel_names_collect(&kernel->names, false);
    if (!text_table(kernel, address))
        return (struct frame){.image = image_outside_text(kernel, address), .offset = address};
    uint64_t offset;
    if (kernel->file.path && identity_offset(&kernel->file.identity, address - kernel->slide, &offset))
        return (struct frame){.image = &kernel->file, .offset = offset};
    return (struct frame){.image = &kernel->image, .offset = address};
}

static enum name_answer answer(bool is_found)
{
    return is_found ? NAME_FOUND : NAME_NONE;
}

static enum name_answer find_in_module(const struct kernel *kernel, const struct image_record *image,
                                       uint64_t address, struct name_record *name)
{
    const struct kernel_module *module = kernel_modules_find(&kernel->modules, image);
    const struct kernel_reading *reading = module ? reading_with(kernel, module) : NULL;
    if (reading)
        return answer(kallsyms_find_in(&reading->table, module->name, address, name));
    return module && module->first_epoch > kernel->names.latest.number ? NAME_LATER : NAME_NONE;
}

static enum name_answer find_loose(struct kernel *kernel, uint64_t epoch, uint64_t address,
                                   struct name_record *name)
{
    const struct kernel_reading *latest = &kernel->names.latest;
    if (kernel_code_find_removed(&kernel->code, epoch, address, name))
        return NAME_FOUND;
    if (epoch == latest->number)
        return answer(kernel_names_find_between(&kernel->names, address, name));
    if (epoch < latest->number || kernel_is_hidden(kernel))
        return NAME_NONE;
    if (kernel->is_ending)
        return answer(kallsyms_find(&latest->table, address, name));
    kernel->has_loose_samples |= epoch == kernel->names.epoch;
    return NAME_LATER;
}

enum name_answer kernel_find_name(struct kernel *kernel, const struct image_record *image, uint64_t address,
                                  struct name_record *name)
{
    if (kernel_code_find(&kernel->code, image->instance, name))
        return NAME_FOUND;
    if (!kernel->names.latest.exists)
        kernel_names_collect(&kernel->names, false);
    const struct kallsyms *text = image->kind == IMAGE_MODULE ? NULL : text_table(kernel, address);
    if (text)
        return answer(kallsyms_find(text, address, name));
    if (!kernel->names.latest.exists)
        return NAME_LATER;
    if (image->kind == IMAGE_MODULE)
        return find_in_module(kernel, image, address, name);
    return find_loose(kernel, image->instance - kernel->first_instance, address, name);
}

void kernel_expire(struct kernel *kernel)
{
    kernel->modules.is_listed = false;
    kernel->is_ending = false;
    /* The flush just now has named the samples that waited for the latest reading. One that has finished
     * since is taken over here, and is kept for the next flush. */
    const bool was_reading = kernel->names.is_reading;
    kernel->is_reading_awaited &= was_reading;
    kernel_code_sweep(&kernel->code, kernel->names.latest.number + 1, false);
    kernel_names_collect(&kernel->names, false);
    const bool is_wanted = kernel->has_loose_samples || kernel->has_code_samples;
    if (was_reading || kernel_is_hidden(kernel) ||
        !(kernel->lacks_module_names || (is_wanted && kernel_names_are_due(&kernel->names))))
        return;
    /* Code is announced only to events that are on the task which makes or removes it. So a piece may be gone
     * unannounced, and from now on is known by the reading instead. */
    kernel_code_sweep(&kernel->code, kernel->names.epoch, true);
    start_reading(kernel);
    kernel->is_reading_awaited = true;
}

void kernel_note_code(struct kernel *kernel, const struct name_record *code, bool is_removed)
{
    const bool may_be_sampled =
        kernel->has_loose_samples || (kernel->names.epoch && !kernel->names.latest.exists);
    if (is_removed)
        kernel_code_remove(&kernel->code, code, may_be_sampled ? kernel->names.epoch : UINT64_MAX);
    else
        kernel_code_add(&kernel->code, code, &kernel->image);
}

void kernel_await_names(struct kernel *kernel)
{
    struct kernel_names *names = &kernel->names;
    kernel_names_collect(names, true);
    const bool is_stale = clock_ns(CLOCK_MONOTONIC) - names->latest.started_ns > FRESH_READING_NS;
    /* Another reading would take the place of one that samples still wait for. */
    if (!kernel->is_reading_awaited && !kernel_is_hidden(kernel) &&
        (kernel->lacks_module_names || (kernel->has_loose_samples && is_stale))) {
        start_reading(kernel);
        kernel_names_collect(names, true);
    }
    kernel->is_ending = true;
}

bool kernel_is_hidden(const struct kernel *kernel)
{
    return kernel->names.latest.exists && !kernel->names.latest.table.symbols.count;
}
