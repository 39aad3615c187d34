#include "recorder/pipeline/resolver.h"

void resolver_init(struct resolver *resolver, struct recording *recording, struct tasks *tasks,
                   enum stack_mode stacks)
{
    *resolver = (struct resolver){.recording = recording,
                                  .tasks = tasks,
                                  .unwinder = stacks == STACKS_NONE ? NULL : unwinder_new(stacks),
                                  .unmapped = {.kind = IMAGE_UNMAPPED, .path = "[unknown]"},
                                  .skid = {.kind = IMAGE_UNMAPPED, .path = "[skid]"}};
}

void resolver_free(struct resolver *resolver)
{
    unwinder_free(resolver->unwinder);
    vector_free(&resolver->frames);
}

static bool find_mapping(void *context, uint64_t address, struct unwind_mapping *found)
{
    const struct process *process = context;
    const struct mapping *mapping = process ? address_space_find(&process->space, address) : NULL;
    if (mapping)
        *found = (struct unwind_mapping){mapping->start, mapping->end, mapping->offset,
                                         mapping->image ? image_tables(mapping->image) : NULL};
    return mapping;
}

struct unwound_stack resolver_unwind(struct resolver *resolver, struct process *process,
                                     const struct raw_sample *raw)
{
    if (!resolver->unwinder) {
        resolver->leaf = (struct unwind_frame){.address = raw->ip, .in_kernel = raw->in_kernel};
        return (struct unwound_stack){.frames = &resolver->leaf, .count = 1};
    }
    const struct unwind_process unwound = {find_mapping, process, process && process->is_kernel};
    return unwinder_walk(resolver->unwinder, raw, &unwound);
}

static struct frame resolve(struct resolver *resolver, struct process *process, struct unwind_frame at,
                            uint64_t time_ns)
{
    /* A call may be the last instruction of its mapping. */
    const uint64_t inside = at.address - at.is_return;
    const struct mapping *mapping =
        process && !at.in_kernel ? address_space_find(&process->space, inside) : NULL;
    struct frame frame;
    if (at.in_kernel) {
        struct foreign_kernel *foreign = resolver->recording->foreign_kernel;
        frame = foreign ? foreign->frame(foreign, at.address)
                        : kernel_frame(resolver->recording->kernel, at.address);
    } else if (!mapping) {
        return (struct frame){.image = at.address == IP_SKIDDED ? &resolver->skid : &resolver->unmapped};
    } else if (mapping->image) {
        recording_keep(resolver->recording, mapping->image);
        frame = (struct frame){.image = &mapping->image->record,
                               .offset = at.address - mapping->start + mapping->offset};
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
    for (size_t i = 0; i < stack->count; i++)
        resolver->frames.items[i] = resolve(resolver, process, stack->frames[i], time_ns);
    return resolver->frames.items;
}
