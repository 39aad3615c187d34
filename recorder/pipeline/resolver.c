#include "recorder/pipeline/resolver.h"

void resolver_init(struct resolver *resolver, struct recording *recording, struct tasks *tasks,
                   enum stack_mode stacks)
{
    *resolver = (struct resolver){.recording = recording,
                                  .tasks = tasks,
                                  .unwinder = stacks == STACKS_NONE ? NULL : unwinder_new(stacks),
                                  .unmapped = {.kind = IMAGE_UNMAPPED, .path = "[unknown]"},
                                  .in_kernel = {.kind = IMAGE_UNMAPPED, .path = "[kernel]"},
                                  .not_sampled = {.kind = IMAGE_UNMAPPED, .path = "[not sampled]"},
                                  .skid = {.kind = IMAGE_UNMAPPED, .path = "[skid]"}};
}

void resolver_free(struct resolver *resolver)
{
    unwinder_free(resolver->unwinder);
    vector_free(&resolver->frames);
}

/* Anonymous code that turns out to be a copy of a binary's becomes a mapping of that binary. */
static const struct mapping *mapping_at(struct resolver *resolver, struct process *process, uint64_t address)
{
    const struct mapping *mapping = process ? address_space_find(&process->space, address) : NULL;
    struct copied_code copy;
    if (!mapping || mapping->image ||
        !jit_find_copy(tasks_jit(resolver->tasks, process), resolver->tasks->images, address, mapping->start,
                       mapping->end, &copy))
        return mapping;
    address_space_add(&process->space, (struct mapping){copy.start, copy.end, copy.offset, copy.image});
    tasks_note_change(resolver->tasks, process);
    return address_space_find(&process->space, address);
}

struct sampled_process {
    struct resolver *resolver;
    struct process *process;
};

static bool find_mapping(void *context, uint64_t address, struct unwind_mapping *found)
{
    const struct sampled_process *sampled = context;
    const struct mapping *mapping = mapping_at(sampled->resolver, sampled->process, address);
    if (!mapping)
        return false;
    struct inference *inference = mapping->image
                                      ? image_inference(mapping->image)
                                      : jit_inference(tasks_jit(sampled->resolver->tasks, sampled->process));
    *found = mapping_for_unwinder(mapping, mapping->image ? mapping->image->tables : NULL, inference);
    return true;
}

static size_t read_memory(void *context, uint64_t address, uint8_t *bytes, size_t size)
{
    const struct sampled_process *sampled = context;
    struct jits *jits = sampled->resolver->tasks->jits;
    return process_memory_read(&jits->memory, jits->host, sampled->process->pid, address, bytes, size);
}

struct unwound_stack resolver_unwind(struct resolver *resolver, struct process *process,
                                     const struct raw_sample *raw)
{
    if (!resolver->unwinder || ip_is_label(raw->ip)) {
        resolver->leaf = (struct unwind_frame){.address = raw->ip, .in_kernel = raw->in_kernel};
        return (struct unwound_stack){.frames = &resolver->leaf, .count = 1};
    }
    struct sampled_process sampled = {resolver, process};
    const struct unwind_process unwound = {find_mapping, &sampled, process && process->is_kernel,
                                           read_memory};
    const struct unwound_stack native = unwinder_walk(resolver->unwinder, raw, &unwound);
    return interpreters_weave(resolver->tasks->interpreters, raw, &native);
}

static struct frame frame_in_file(const struct mapping *file, const struct unwind_frame *at)
{
    return (struct frame){&file->image->record, at->address - file->start + file->offset, at->is_return};
}

/* Sets *file if the frame is in one. */
static struct frame resolve(struct resolver *resolver, struct process *process, struct unwind_frame at,
                            uint64_t time_ns, struct mapping *file)
{
    if (at.is_script)
        return script_lines_frame(resolver->recording->script_lines, at.address);
    /* A call may be the last instruction of its mapping. */
    const uint64_t inside = at.address - at.is_return;
    const struct mapping *mapping = at.in_kernel ? NULL : mapping_at(resolver, process, inside);
    struct frame frame;
    if (at.in_kernel) {
        struct foreign_kernel *foreign = resolver->recording->foreign_kernel;
        frame = foreign ? foreign->frame(foreign, at.address)
                        : kernel_frame(resolver->recording->kernel, at.address);
    } else if (ip_is_label(at.address) && !at.is_return) {
        return (struct frame){.image =
                                  at.address == IP_IN_KERNEL ? &resolver->in_kernel : &resolver->not_sampled};
    } else if (!mapping) {
        return (struct frame){.image = at.address == IP_SKIDDED ? &resolver->skid : &resolver->unmapped};
    } else if (mapping->image) {
        recording_keep(resolver->recording, mapping->image);
        *file = *mapping;
        return frame_in_file(file, &at);
    } else {
        frame = (struct frame){.image = jit_image(tasks_jit(resolver->tasks, process), inside, time_ns),
                               .offset = at.address};
    }
    frame.is_return = at.is_return;
    return frame;
}

const struct frame *resolver_resolve(struct resolver *resolver, struct process *process,
                                     const struct unwound_stack *stack, uint64_t time_ns)
{
    vector_reserve(&resolver->frames, stack->count);
    /* Most frames are in the same file as the frame before, and then need no look-up. */
    struct mapping file = {0};
    for (size_t i = 0; i < stack->count; i++) {
        const struct unwind_frame *at = &stack->frames[i];
        if (at->in_kernel || at->is_script ||
            at->address - at->is_return - file.start >= file.end - file.start)
            resolver->frames.items[i] = resolve(resolver, process, *at, time_ns, &file);
        else
            resolver->frames.items[i] = frame_in_file(&file, at);
    }
    return resolver->frames.items;
}
