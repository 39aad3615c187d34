#include "recorder/pipeline/prewalk.h"

#include "recorder/pipeline/crew.h"
#include "recorder/unwind/inference.h"

#include <sys/param.h>

/* A thread takes this many samples at a time. */
#define SAMPLES_PER_JOB 16
/* A smaller batch does not repay waking the helpers. */
#define LEAST_BATCH (4 * SAMPLES_PER_JOB)
/* Viewers outlast the images that they were made for, so they start afresh at this number. */
#define MOST_VIEWERS 4096

/* What one thread has for itself. */
struct walker {
    struct unwinder *unwinder;
    VECTOR(struct unwind_frame) frames; /* of all its walks in the batch */
    VECTOR(struct inference *) viewers;
    struct id_map viewer_by_inference;
    const struct process *process;
    bool gives_up;
};

struct walked {
    const struct process *process; /* NULL if there is no result */
    const struct walker *walker;
    size_t first_frame;
    struct unwound_stack stack; /* without its frames, which may still move */
};

struct prewalk {
    const struct tasks *tasks;
    struct crew *crew;
    VECTOR(struct walker *) walkers;
    const struct sample_batch *batch; /* during a run */
    VECTOR(struct walked) results;
    uint64_t change_count; /* that of the tasks, at the run */
};

struct prewalk *prewalk_new(const struct tasks *tasks, const struct unwinder *model, size_t helper_count)
{
    struct prewalk *prewalk = memory_new(1, sizeof *prewalk);
    *prewalk = (struct prewalk){.tasks = tasks, .crew = crew_new(helper_count)};
    for (size_t i = 0; i <= helper_count; i++) {
        struct walker *walker = memory_new(1, sizeof *walker);
        walker->unwinder = unwinder_new_like(model);
        vector_push(&prewalk->walkers, walker);
    }
    return prewalk;
}

static void free_viewers(struct walker *walker)
{
    vector_each(viewer, &walker->viewers)
        inference_free(*viewer);
    vector_free(&walker->viewers);
    id_map_free(&walker->viewer_by_inference);
}

void prewalk_free(struct prewalk *prewalk)
{
    if (!prewalk)
        return;
    crew_free(prewalk->crew);
    vector_each(walker, &prewalk->walkers) {
        unwinder_free((*walker)->unwinder);
        vector_free(&(*walker)->frames);
        free_viewers(*walker);
        free(*walker);
    }
    vector_free(&prewalk->walkers);
    vector_free(&prewalk->results);
    free(prewalk);
}

static struct inference *viewer_of(struct walker *walker, const struct inference *inference)
{
    const uint32_t id =
        id_map_intern(&walker->viewer_by_inference, (uintptr_t)inference, walker->viewers.count);
    if (id == walker->viewers.count)
        vector_push(&walker->viewers, inference_new_viewer(inference, &walker->gives_up));
    return walker->viewers.items[id];
}

/* Gives what the resolver's namesake would, wherever that has nothing left to find out. */
static bool find_mapping(void *context, uint64_t address, struct unwind_mapping *found)
{
    struct walker *walker = context;
    const struct mapping *mapping = address_space_find(&walker->process->space, address);
    if (!mapping || walker->gives_up)
        return false;
    const struct inference *inference =
        mapping->image ? mapping->image->inference : jit_settled_inference(walker->process->jit, address);
    if (!inference) {
        walker->gives_up = true;
        return false;
    }
    *found = mapping_for_unwinder(mapping, mapping->image ? mapping->image->tables : NULL,
                                  viewer_of(walker, inference));
    return true;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the type is the unwinder's */
static size_t refuse_to_read(void *context, uint64_t address, uint8_t *bytes, size_t size)
{
    (void)address, (void)bytes, (void)size;
    ((struct walker *)context)->gives_up = true;
    return 0;
}

static struct walked walk(struct walker *walker, const struct process *process,
                          const struct raw_sample *sample)
{
    walker->process = process;
    walker->gives_up = false;
    const struct unwound_stack stack =
        unwinder_walk(walker->unwinder, sample,
                      &(struct unwind_process){find_mapping, walker, process->is_kernel, refuse_to_read});
    if (walker->gives_up)
        return (struct walked){0};
    const size_t first = walker->frames.count;
    vector_reserve(&walker->frames, first + stack.count);
    memcpy(walker->frames.items + first, stack.frames, stack.count * sizeof *stack.frames);
    walker->frames.count += stack.count;
    return (struct walked){process, walker, first, stack};
}

static void walk_some(void *context, size_t job, size_t member)
{
    struct prewalk *prewalk = context;
    const struct sample_batch *batch = prewalk->batch;
    for (size_t i = job * SAMPLES_PER_JOB; i < MIN((job + 1) * SAMPLES_PER_JOB, batch->count); i++) {
        struct raw_sample sample;
        const struct process *process = batch->peek(batch->context, i, &sample) && !ip_is_label(sample.ip)
                                            ? tasks_peek(prewalk->tasks, sample.task.pid)
                                            : NULL;
        if (process)
            prewalk->results.items[i] = walk(prewalk->walkers.items[member], process, &sample);
    }
}

void prewalk_run(struct prewalk *prewalk, const struct sample_batch *batch)
{
    prewalk->results.count = 0;
    if (batch->count < LEAST_BATCH)
        return;
    vector_each(walker, &prewalk->walkers) {
        (*walker)->frames.count = 0;
        if ((*walker)->viewers.count >= MOST_VIEWERS)
            free_viewers(*walker);
    }
    vector_resize(&prewalk->results, batch->count);
    prewalk->change_count = prewalk->tasks->change_count;
    prewalk->batch = batch;
    crew_run(prewalk->crew, howmany(batch->count, SAMPLES_PER_JOB), walk_some, prewalk);
    prewalk->batch = NULL;
}

bool prewalk_take(const struct prewalk *prewalk, size_t index, const struct process *process,
                  struct unwound_stack *stack)
{
    const struct walked *result = index < prewalk->results.count ? &prewalk->results.items[index] : NULL;
    if (!result || !process || result->process != process || process->last_change > prewalk->change_count)
        return false;
    *stack = result->stack;
    stack->frames = result->walker->frames.items + result->first_frame;
    return true;
}
