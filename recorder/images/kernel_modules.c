#include "recorder/images/kernel_modules.h"

#include "base/clock.h"
#include "base/interner.h"
#include "base/sorted.h"
#include "base/text.h"

/* The kernel tells no one that a module has gone, so one that is being sampled is looked for this often. */
#define CHECK_INTERVAL_NS (20 * NS_PER_MS)
#define STILL_LOADED UINT64_MAX

static uint64_t loading_of(const struct kernel_modules *modules, const char *name)
{
    struct stat folder;
    return host_stat(modules->host, &folder, "/sys/module/%s", name) ? folder.st_ino : 0;
}

static struct kernel_module *find_instance(const struct kernel_modules *modules, uint64_t instance)
{
    for (size_t i = modules->known.count; i-- > 0;)
        if (modules->known.items[i]->image.instance == instance)
            return modules->known.items[i];
    return NULL;
}

/* NAME SIZE USERS DEPENDENTS STATE ADDRESS */
static void add_line(struct kernel_modules *modules, char *line, uint64_t epoch)
{
    const char *fields[6];
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (!(fields[i] = strsep(&line, " ")))
            return;
    const char *name = fields[0];
    const uint64_t start = strtoull(fields[5], NULL, 16), size = strtoull(fields[1], NULL, 10);
    if (!start)
        return;
    const uint64_t loading = loading_of(modules, name);
    const uint64_t identity[] = {modules->boot, interner_hash(name, strlen(name)), start, size, loading};
    const uint64_t instance = interner_hash(identity, sizeof identity);
    struct kernel_module *module = find_instance(modules, instance);
    if (!module) {
        const struct kernel_module added = {
            text_copy(name),
            start,
            start + size,
            loading,
            .image = {.kind = IMAGE_MODULE, .path = text_format("%s.ko", name), .instance = instance},
            .first_epoch = epoch};
        module = memory_copy(&added, sizeof added);
        vector_push(&modules->known, module);
    }
    module->gone_epoch = STILL_LOADED;
    module->checked_ns = clock_ns(CLOCK_MONOTONIC);
    vector_push(&modules->loaded, (struct loaded_module){start, module});
}

static void free_module(struct kernel_module *module)
{
    free(module->name);
    free((char *)module->image.path);
    free(module);
}

static int compare_loaded(const void *left, const void *right)
{
    return ORDER(((const struct loaded_module *)left)->start, ((const struct loaded_module *)right)->start);
}

static void list_modules(struct kernel_modules *modules, uint64_t epoch)
{
    vector_each(loaded, &modules->loaded)
        loaded->module->gone_epoch = epoch;
    modules->loaded.count = 0;
    AUTO_FREE char *text = host_read_text(modules->host, "/proc/modules");
    for (char *rest = text; rest;)
        add_line(modules, strsep(&rest, "\n"), epoch);
    vector_sort(&modules->loaded, compare_loaded);
    modules->is_listed = true;

    size_t kept = 0;
    vector_each(module, &modules->known) {
        if ((*module)->is_sampled || (*module)->gone_epoch == STILL_LOADED)
            modules->known.items[kept++] = *module;
        else
            free_module(*module);
    }
    modules->known.count = kept;
}

/* A module's size includes its data, which may lie elsewhere, so the nearest start decides. */
static struct kernel_module *module_at(const struct kernel_modules *modules, uint64_t address)
{
    const size_t next = sorted_first_above(&modules->loaded, start, address);
    struct kernel_module *module = next ? modules->loaded.items[next - 1].module : NULL;
    return module && address < module->end ? module : NULL;
}

struct kernel_module *kernel_modules_sample(struct kernel_modules *modules, uint64_t address, uint64_t epoch)
{
    struct kernel_module *module = module_at(modules, address);
    if (module && clock_ns(CLOCK_MONOTONIC) - module->checked_ns > CHECK_INTERVAL_NS) {
        module->checked_ns = clock_ns(CLOCK_MONOTONIC);
        modules->is_listed &= loading_of(modules, module->name) == module->loading;
    }
    if (!modules->is_listed) {
        list_modules(modules, epoch);
        module = module_at(modules, address);
    }
    if (module)
        module->is_sampled = true;
    return module;
}

const struct kernel_module *kernel_modules_find(const struct kernel_modules *modules,
                                                const struct image_record *image)
{
    return find_instance(modules, image->instance);
}

void kernel_modules_free(struct kernel_modules *modules)
{
    vector_each(module, &modules->known)
        free_module(*module);
    vector_free(&modules->known);
    vector_free(&modules->loaded);
}
