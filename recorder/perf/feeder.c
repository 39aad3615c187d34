#include "recorder/perf/feeder.h"

#include "base/text.h"

#define MOST_DETACHED_NOTES 3

void feeder_add_id(struct feeder *feeder, uint64_t id, uint32_t event)
{
    id_map_put(&feeder->by_id, id, (uint32_t)feeder->event_of.count);
    vector_push(&feeder->event_of, event);
}

static uint64_t belief_key(uint32_t tid, uint32_t cpu, uint32_t event)
{
    return id_pair(tid, cpu * RUN_MAX_EVENTS + event);
}

static void forget_beliefs(struct feeder *feeder, uint32_t tid)
{
    if (feeder->believed.count)
        vector_each(cpu, feeder->cpus)
            for (uint32_t event = 0; event < feeder->event_count; event++)
                id_map_remove(&feeder->believed, belief_key(tid, *cpu, event));
}

static void feed_sample(struct feeder *feeder, const struct queued *record, uint64_t id)
{
    const uint32_t opened = id_map_get(&feeder->by_id, id);
    const uint32_t event = opened == NO_ID ? 0 : feeder->event_of.items[opened];
    struct raw_sample sample;
    if (opened == NO_ID || !record_parse_sample(record, &feeder->layouts[event], &sample)) {
        pipeline_lose_samples(feeder->pipeline, 1);
        return;
    }
    if (feeder->may_overlap &&
        id_map_intern(&feeder->believed, belief_key(sample.task.tid, sample.cpu, event), opened) != opened)
        return;
    sample.event = event;
    sample.chain_limit = feeder->chain_limit;
    sample.time_ns += feeder->clock_offset_ns;
    if (feeder->is_nested && sample.task.pid == PID_IDLE)
        sample.task.pid = PID_FOREIGN;
    pipeline_sample(feeder->pipeline, &sample);
}

static void lose(struct feeder *feeder, bool is_side_band, uint64_t count)
{
    (is_side_band ? pipeline_lose_side_band : pipeline_lose_samples)(feeder->pipeline, count);
}

/* The kernel takes a task's events away at an exec that gains privileges, and announces that as an exit. */
static void feed_exit(struct feeder *feeder, struct task_id task)
{
    const char *unstarted = pipeline_exit(feeder->pipeline, task);
    if (!unstarted || !feeder->follows_tasks || feeder->detached_count >= MOST_DETACHED_NOTES)
        return;
    feeder->detached_count++;
    AUTO_FREE char *note = text_format("%s and its children were not sampled: the kernel stops sampling a "
                                       "program that gains privileges (setuid) "
                                       "or cannot be read. Record it system-wide, with sudo prec -s COMMAND.",
                                       unstarted);
    pipeline_note(feeder->pipeline, note);
}

static void feed_side_band(struct feeder *feeder, const struct queued *record, struct side_band *parsed)
{
    struct pipeline *pipeline = feeder->pipeline;
    switch (parsed->type) {
    case PERF_RECORD_MMAP2:
        parsed->mapping.time_ns += feeder->clock_offset_ns;
        pipeline_map(pipeline, parsed->task.pid, &parsed->mapping);
        break;
    case PERF_RECORD_COMM:
        if (parsed->is_exec)
            pipeline_exec(pipeline, parsed->task.pid, parsed->name);
        else
            pipeline_rename(pipeline, parsed->task, parsed->name);
        break;
    case PERF_RECORD_FORK:
        forget_beliefs(feeder, parsed->task.tid);
        pipeline_fork(pipeline, parsed->parent, parsed->task);
        break;
    case PERF_RECORD_EXIT:
        forget_beliefs(feeder, parsed->task.tid);
        feed_exit(feeder, parsed->task);
        break;
    case PERF_RECORD_LOST:
        *(record->is_side_band ? &feeder->announced_side_band : &feeder->announced_samples) += parsed->lost;
        lose(feeder, record->is_side_band, parsed->lost);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        pipeline_lose_samples(pipeline, parsed->lost);
        break;
    case PERF_RECORD_THROTTLE:
        pipeline_throttle(pipeline);
        break;
    case PERF_RECORD_KSYMBOL:
        pipeline_kernel_changed(pipeline);
        break;
    default:
        break;
    }
}

static void feed_record(void *context, const struct queued *record)
{
    struct feeder *feeder = context;
    const uint64_t id = record_sample_id(record);
    struct side_band parsed;
    if (id)
        feed_sample(feeder, record, id);
    else if (record_parse_side_band(record, feeder->has_build_ids, &parsed))
        feed_side_band(feeder, record, &parsed);
    else
        lose(feeder, record->is_side_band, 1);
}

void feeder_feed(struct feeder *feeder, struct queue *queue)
{
    order_release(&feeder->order, queue, feed_record, feeder);
    pipeline_lose_samples(feeder->pipeline, queue->dropped_samples);
    if (queue->dropped_side_band)
        pipeline_lose_side_band(feeder->pipeline, queue->dropped_side_band);
}

void feeder_free(struct feeder *feeder)
{
    id_map_free(&feeder->by_id);
    id_map_free(&feeder->believed);
    id_vector_free(&feeder->event_of);
    order_free(&feeder->order);
}
