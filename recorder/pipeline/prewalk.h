/* Unwinds a batch of samples on several threads, ahead of their turn in the pipeline.
 *
 * The walks change nothing that their results depend on, and the main thread does nothing else meanwhile, so
 * they see the maps as they are before the batch. A result is used only if its process's maps are still the
 * same when the sample's turn comes. A walk that would have to open a file, read code or read the process's
 * memory gives up. Either way the sample is then unwound in its turn, so a recording does not depend on the
 * number of threads. */
#pragma once

#include "recorder/pipeline/pipeline.h"
#include "recorder/pipeline/tasks.h"
#include "recorder/unwind/unwinder.h"

struct prewalk;

/* Its walks are like those of model. tasks must outlive it. */
struct prewalk *prewalk_new(const struct tasks *tasks, const struct unwinder *model, size_t helper_count);
/* NULL is allowed. */
void prewalk_free(struct prewalk *prewalk);

/* Replaces the earlier batch. */
void prewalk_run(struct prewalk *prewalk, const struct sample_batch *batch);

/* The stack of the sample at that index, if it still holds for this process. It is valid until the next run.
 */
bool prewalk_take(const struct prewalk *prewalk, size_t index, const struct process *process,
                  struct unwound_stack *stack);
