#include "recorder/data/data_objects.h"

#include "base/quantity.h"
#include "base/sorted.h"
#include "base/text.h"
#include "recorder/data/globals.h"
#include "recorder/data/heap_log.h"
#include "recorder/data/memory_maps.h"
#include "recorder/data/preloading.h"
#include "recorder/output/keeper.h"
#include "recorder/perf/memory_access.h"
#include "recorder/pipeline/data_finder.h"
#include "recorder/pipeline/resolver.h"
#include "recorder/unwind/architecture.h"
#include "symbols/debug_file.h"

#include <linux/perf_event.h>
#include <sys/param.h>

/* With more, they are forgotten, and each is written again when it is next touched. */
#define MOST_RECORDS 100000
#define MOST_PROGRAMS_NOTED 3
/* A burst is fed this long after its time at most, which may be after a later flush. */
#define MOST_SAMPLE_DELAY_NS (2 * NS_PER_S)
#define KERNEL_HALF (UINT64_C(1) << 63)

struct data_objects {
    struct data_finder finder;
    struct pipeline *pipeline;
    struct resolver *resolver;
    struct memory_maps maps;
    struct heap_log *log; /* NULL if no process logs */
    char *no_log_reason;  /* set if a command was to log, and cannot */
    struct interner noted_programs;

    struct id_map binary_ids; /* by image_key */
    VECTOR(struct globals) binaries;

    /* Only where each was written is kept from one sample to the next, since images come and go. */
    struct id_map record_ids;
    VECTOR(struct object_record) records;
    struct frame frames[HEAP_SITE_FRAMES];
};

struct error *data_objects_check_events(const event_list *events)
{
    vector_each(event, events)
        if (memory_access_sample_type(event))
            return NULL;
    return error_new(
        "--data needs samples that have a data address, and those of %s have none. Add --simulate=fast for "
        "cache misses, "
        "or -e page-faults, or where the CPU has one a precise memory event such as -e mem-loads:pp",
        events->items[0].name);
}

static uint64_t text_key(const char *text)
{
    return text ? interner_hash(text, strlen(text)) : 0;
}

static uint64_t image_key(const struct image_record *image)
{
    const struct identity *identity = &image->identity;
    const uint64_t parts[] = {text_key(image->path),
                              interner_hash(identity->build_id, identity->build_id_size), identity->size,
                              identity->modified_ns, image->instance};
    return interner_hash(parts, sizeof parts);
}

static void set_object(struct data_objects *objects, struct object_record record, uint64_t offset,
                       struct data_access *access)
{
    uint64_t parts[4 + 2 * HEAP_SITE_FRAMES] = {record.kind, text_key(record.name),
                                                text_key(record.image_path), record.size};
    for (size_t i = 0; i < record.frame_count; i++) {
        const bool repeats_image = i && record.frames[i].image == record.frames[i - 1].image;
        parts[4 + 2 * i] = repeats_image ? 0 : image_key(record.frames[i].image);
        parts[5 + 2 * i] = record.frames[i].offset;
    }
    if (objects->records.count == MOST_RECORDS) {
        id_map_clear(&objects->record_ids);
        objects->records.count = 0;
    }
    const uint32_t id = id_map_intern(&objects->record_ids,
                                      interner_hash(parts, (4 + 2 * record.frame_count) * sizeof *parts),
                                      objects->records.count);
    if (id == objects->records.count) {
        vector_push(&objects->records, record);
        keeper_note_sample(objects->resolver->recording->keeper,
                           &(struct sample){.frames = record.frames, .frame_count = record.frame_count});
    }
    record.written = objects->records.items[id].written;
    objects->records.items[id] = record;
    access->object = &objects->records.items[id];
    access->offset = offset;
}

static bool find_heap(struct data_objects *objects, const struct raw_sample *raw, struct process *process,
                      bool allows_margin, struct data_access *access)
{
    if (!objects->log)
        return false;
    struct heap *heap = heap_log_lock(objects->log, MAX(raw->time_ns, raw->data.until_ns));
    const struct heap_finding found =
        heap_find(heap, process->pid, raw->data.address, raw->time_ns, raw->data.until_ns, allows_margin);
    heap_log_unlock(objects->log);
    if (!found.is_heap)
        return false;
    struct unwind_frame calls[HEAP_SITE_FRAMES];
    const struct unwound_stack stack = {.frames = calls, .count = found.site.frame_count};
    for (size_t i = 0; i < stack.count; i++)
        calls[i] = (struct unwind_frame){.address = found.site.addresses[i], .is_return = true};
    memcpy(objects->frames, resolver_resolve(objects->resolver, process, &stack, raw->time_ns),
           stack.count * sizeof *objects->frames);
    set_object(objects,
               (struct object_record){OBJECT_HEAP, .frames = objects->frames, .frame_count = stack.count},
               found.offset, access);
    return true;
}

static const struct globals *globals_of(struct data_objects *objects, struct image *image)
{
    const uint32_t id =
        id_map_intern(&objects->binary_ids, image_key(&image->record), objects->binaries.count);
    if (id < objects->binaries.count)
        return &objects->binaries.items[id];
    vector_resize(&objects->binaries, id + 1);
    CLEANUP(elf_file_release) struct elf_file *file = NULL;
    if (image_traits(&image->record)->is_file && image_fd(image) >= 0)
        error_free(elf_file_from_fd(image_fd(image), image->record.path, &file));
    if (file) {
        CLEANUP(elf_file_release)
        struct elf_file *debug =
            elf_file_section(file, ".symtab")
                ? NULL
                : debug_file_find(&(struct debug_search){0}, image->record.path, &file->identity, file);
        globals_read(&objects->binaries.items[id], file, debug);
    }
    return &objects->binaries.items[id];
}

/* The pipeline hears of no unmapping, so the code of an unloaded library stays with it until other code
 * covers it. */
static bool is_still_mapped(struct data_objects *objects, const struct process *process,
                            const struct mapping *code)
{
    const struct memory_area area = memory_maps_find(&objects->maps, process->pid, code->start, 0);
    return area.kind == OBJECT_UNKNOWN || (area.kind == OBJECT_FILE && area.offset == code->offset);
}

/* A binary's data lies next to its code, so only the nearest code on either side can be that of its owner. */
static bool find_global(struct data_objects *objects, const struct process *process, uint64_t address,
                        struct data_access *access)
{
    const size_t above = sorted_first_above(&process->space.mappings, start, address);
    for (size_t i = above ? above - 1 : 0; i <= above && i < process->space.mappings.count; i++) {
        const struct mapping *code = &process->space.mappings.items[i];
        const struct globals *globals = code->image ? globals_of(objects, code->image) : NULL;
        uint64_t bias;
        const struct global *global =
            globals && globals_bias(globals, code->start, code->offset, code->end - code->start, &bias)
                ? globals_find(globals, address - bias)
                : NULL;
        if (!global || !is_still_mapped(objects, process, code))
            continue;
        if (text_ends_with(code->image->record.path, HEAP_LIBRARY_PATH)) {
            set_object(objects, (struct object_record){OBJECT_ANONYMOUS, .name = OWN_MEMORY_NAME}, 0, access);
            return true;
        }
        const bool has_name = *global->name;
        set_object(objects,
                   (struct object_record){OBJECT_GLOBAL, global->name, code->image->record.path,
                                          .size = has_name ? global->size : 0},
                   address - bias - (has_name ? global->start : 0), access);
        return true;
    }
    return false;
}

static uint64_t stack_pointer_of(const struct raw_sample *raw)
{
    for (size_t i = 0; raw->register_abi == PERF_SAMPLE_REGS_ABI_64 && i < REGISTER_COUNT; i++)
        if (sampled_registers[i] == REGISTER_SP)
            return raw->registers[i];
    return raw->data.stack_pointer;
}

/* The loader touches anonymous memory before it has loaded the library, so only the program's own code
 * counts. */
static bool is_in_program(const struct process *process, const struct raw_sample *raw)
{
    const struct mapping *code = address_space_find(&process->space, raw->ip);
    return code && code->image && code->image == process->application;
}

/* Says once for each program why its anonymous memory may be heap blocks that have no name. */
static void note_unlogged(struct data_objects *objects, const struct process *process, uint64_t time_ns)
{
    if (host_is_absent(objects->resolver->recording->host) ||
        objects->noted_programs.entries.count >= MOST_PROGRAMS_NOTED)
        return;
    if (objects->log) {
        const bool is_logged = heap_is_logged(heap_log_lock(objects->log, time_ns), process->pid);
        heap_log_unlock(objects->log);
        if (is_logged)
            return;
    }
    const size_t noted = objects->noted_programs.entries.count;
    if (interner_add_text(&objects->noted_programs, objects->log ? process->name : "") < noted)
        return;
    AUTO_FREE char *note = objects->log
                               ? text_format("The heap blocks of %s count as [anonymous], since it did not "
                                             "load prec's library: it is static or setuid, its "
                                             "environment was cleared, or prec did not start it. To name "
                                             "them, link it dynamically and let prec start it.",
                                             process->name)
                               : text_format("Heap blocks count as [anonymous]: %s.",
                                             objects->no_log_reason
                                                 ?: "only a command that prec starts can log its "
                                                    "allocations. To name them, use prec --data COMMAND");
    pipeline_note(objects->pipeline, note);
}

static void find(struct data_finder *finder, const struct raw_sample *raw, const struct thread *thread,
                 struct data_access *access)
{
    struct data_objects *objects = (struct data_objects *)finder;
    const uint64_t address = raw->data.address;
    if (!thread || address >= KERNEL_HALF) {
        set_object(objects,
                   (struct object_record){.kind = address >= KERNEL_HALF ? OBJECT_KERNEL : OBJECT_UNKNOWN}, 0,
                   access);
        return;
    }
    struct process *process = thread->process;
    /* Nothing tells of the mappings that are made between bursts. */
    struct process_maps *maps = memory_maps_of(&objects->maps, process->pid);
    if (!maps->is_followed || maps->scanned_burst != raw->burst) {
        maps->scanned_burst = raw->burst;
        memory_maps_scan(&objects->maps, objects->resolver->recording->host, process->pid,
                         thread->record.tid);
    }
    if (find_heap(objects, raw, process, false, access) || find_global(objects, process, address, access))
        return;
    const struct memory_area area =
        memory_maps_find(&objects->maps, process->pid, address, stack_pointer_of(raw));
    if ((area.kind == OBJECT_ANONYMOUS || area.kind == OBJECT_UNKNOWN) && !*area.name) {
        if (find_heap(objects, raw, process, true, access))
            return;
        if (area.kind == OBJECT_ANONYMOUS && is_in_program(process, raw))
            note_unlogged(objects, process, raw->time_ns);
    }
    const bool names_thread = area.kind == OBJECT_STACK && !area.is_main_stack;
    set_object(objects, (struct object_record){area.kind, .name = names_thread ? thread->name : area.name},
               area.offset, access);
}

static uint64_t now_ns(const struct data_objects *objects)
{
    return objects->resolver->tasks->now_ns;
}

static void take_fork(struct data_finder *finder, uint32_t parent_pid, uint32_t child_pid)
{
    struct data_objects *objects = (struct data_objects *)finder;
    const bool reuses_pid = id_map_get(&objects->maps.process_ids, child_pid) != NO_ID;
    memory_maps_fork(&objects->maps, parent_pid, child_pid);
    if (!objects->log)
        return;
    struct heap *heap = heap_log_lock(objects->log, now_ns(objects));
    if (reuses_pid)
        heap_forget(heap, child_pid);
    heap_fork(heap, parent_pid, child_pid, now_ns(objects));
    heap_log_unlock(objects->log);
}

static void take_exec(struct data_finder *finder, uint32_t pid)
{
    struct data_objects *objects = (struct data_objects *)finder;
    memory_maps_exec(&objects->maps, pid);
    if (!objects->log)
        return;
    heap_exec(heap_log_lock(objects->log, now_ns(objects)), pid, now_ns(objects));
    heap_log_unlock(objects->log);
}

static void take_mapping(struct data_finder *finder, uint32_t pid, const struct mapping_report *mapping)
{
    memory_maps_add(&((struct data_objects *)finder)->maps, pid, mapping);
}

static void flush(struct data_finder *finder)
{
    struct data_objects *objects = (struct data_objects *)finder;
    struct heap *heap = objects->log ? heap_log_lock(objects->log, 0) : NULL;
    if (heap)
        heap_advance(heap, now_ns(objects) - MIN(now_ns(objects), MOST_SAMPLE_DELAY_NS));
    for (size_t i = objects->maps.processes.count; i-- > 0;) {
        const uint32_t pid = objects->maps.processes.items[i].pid;
        if (id_map_get(&objects->resolver->tasks->by_pid, pid) != NO_ID)
            continue;
        memory_maps_forget(&objects->maps, pid);
        if (heap)
            heap_forget(heap, pid);
    }
    if (!heap)
        return;
    heap_log_unlock(objects->log);
    const char *problem = heap_log_problem(objects->log);
    if (problem)
        pipeline_note(objects->pipeline, problem);
}

struct data_objects *data_objects_new(void)
{
    struct data_objects *objects = memory_new(1, sizeof *objects);
    objects->finder = (struct data_finder){take_fork, take_exec, take_mapping, find, flush};
    return objects;
}

static void give_up_log(struct data_objects *objects, struct error *error)
{
    objects->no_log_reason = text_copy(error->message);
    error_free(error);
    heap_log_close(objects->log);
    objects->log = NULL;
}

void data_objects_log_heap(struct data_objects *objects, const char *command, bool for_bursts,
                           text_vector *environment)
{
    struct error *error =
        heap_log_open(for_bursts, environment, &objects->log) ?: preloading_prepare(command, environment);
    if (error)
        give_up_log(objects, error);
}

void data_objects_attach(struct data_objects *objects, struct pipeline *pipeline)
{
    objects->pipeline = pipeline;
    objects->resolver = pipeline_resolver(pipeline);
    pipeline_find_data(pipeline, &objects->finder);
    struct error *error = objects->log ? heap_log_start(objects->log) : NULL;
    if (error)
        give_up_log(objects, error);
}

void data_objects_free(struct data_objects *objects)
{
    if (!objects)
        return;
    heap_log_close(objects->log);
    memory_maps_free(&objects->maps);
    vector_each(globals, &objects->binaries)
        globals_free(globals);
    vector_free(&objects->binaries);
    vector_free(&objects->records);
    id_map_free(&objects->binary_ids);
    id_map_free(&objects->record_ids);
    interner_free(&objects->noted_programs);
    free(objects->no_log_reason);
    free(objects);
}
