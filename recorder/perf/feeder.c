#include "recorder/perf/feeder.h"

#include "base/quantity.h"
#include "base/text.h"
#include "recorder/host/perf_abi.h"
#include "recorder/perf/memory_access.h"
#include "recorder/perf/skid.h"

#include <sys/param.h>

#define MOST_DETACHED_NOTES 3
/* A longer batch has more samples of processes whose maps change within it, which are unwound one by one. */
#define BATCH_RECORDS 1024
#define PREFETCH_DISTANCE ((size_t)2)
#define PREFETCHED_BYTES 512
#define CACHE_LINE_BYTES 64
/* Dense twins multiply the samples, so they are not asked for until this long after a strain. */
#define STRAIN_NS (5 * NS_PER_S)

uint32_t feeder_add_counter(struct feeder *feeder, uint64_t id, struct fed_counter counter)
{
    const uint32_t index = (uint32_t)feeder->counters.count;
    id_map_put(&feeder->by_id, id, index);
    vector_push(&feeder->counters, counter);
    return index;
}

void feeder_ignore(struct feeder *feeder, uint32_t counter, uint64_t from_ns, uint64_t to_ns)
{
    feeder->counters.items[counter].ignored_from_ns = from_ns;
    feeder->counters.items[counter].ignored_to_ns = to_ns;
}

void feeder_note_strain(struct feeder *feeder, uint64_t time_ns)
{
    feeder->strained_until_ns = MAX(feeder->strained_until_ns, time_ns + STRAIN_NS);
}

static uint64_t belief_key(uint32_t tid, uint32_t cpu, uint32_t event, enum pace pace)
{
    return id_pair(tid, PACE_COUNT * (cpu * RUN_MAX_EVENTS + event) + pace);
}

static void forget_beliefs(struct feeder *feeder, uint32_t tid)
{
    if (!feeder->believed.count)
        return;
    vector_each(cpu, feeder->cpus) {
        for (uint32_t event = 0; event < feeder->event_count; event++)
            for (enum pace pace = 0; pace < PACE_COUNT; pace++)
                id_map_remove(&feeder->believed, belief_key(tid, *cpu, event, pace));
    }
}

/* The kernel does not say whose samples it dropped, so they are taken to be like the latest one. Most of a
 * dense twin's would have been thinned away. */
static void lose(struct feeder *feeder, bool is_side_band, uint64_t count)
{
    if (is_side_band)
        pipeline_lose_side_band(feeder->pipeline, count);
    else
        pipeline_lose_samples(feeder->pipeline,
                              feeder->thinning > 1 ? howmany(count, feeder->thinning) : count);
}

/* Gives the sample its true weight and place. False if it is thinned away. */
static bool correct(struct feeder *feeder, const struct fed_counter *counter, uint64_t stream_id,
                    struct raw_sample *sample)
{
    struct fed_event *event = &feeder->events[counter->event];
    const uint64_t *periods = event->twins.periods;
    feeder->thinning = counter->pace == PACE_DENSE ? periods[PACE_USUAL] / periods[PACE_DENSE] : 1;
    if (!twins_keep(&event->twins, counter->pace))
        return false;
    if (counter->pace == PACE_SPARSE)
        sample->weight = periods[PACE_SPARSE];
    if (event->has_next_periods)
        sample->weight = periods_weigh(&feeder->periods, stream_id, sample->weight);
    if (counter->multiplexing)
        sample->weight = (uint64_t)((double)sample->weight * counter->multiplexing->scale + 0.5);
    skid_correct(sample, !event->lacks_user, !event->lacks_kernel);
    return true;
}

static bool parse_sample(const struct queued *record, struct sample_layout layout, struct raw_sample *sample,
                         struct sample_details *details)
{
    layout.sample_type |= RING_SAMPLE_TYPE;
    return record_parse_detailed_sample(record, &layout, sample, details);
}

/* NULL for an id that is not ours. */
static const struct fed_counter *counter_with(const struct feeder *feeder, uint64_t id)
{
    const uint32_t index = id_map_get(&feeder->by_id, id);
    return index == NO_ID ? NULL : &feeder->counters.items[index];
}

struct feeder_batch {
    const struct feeder *feeder;
    const struct order_entry *entries;
};

/* Most samples of a dense twin are thinned away, so none is worth unwinding ahead. */
static bool peek_sample(const void *context, size_t index, struct raw_sample *sample)
{
    const struct feeder_batch *batch = context;
    const struct queued *record = batch->entries[index].record;
    const struct fed_counter *counter = counter_with(batch->feeder, record_sample_id(record));
    if (!counter || counter->pace == PACE_DENSE)
        return false;
    const struct fed_event *event = &batch->feeder->events[counter->event];
    if (!parse_sample(record, event->layout, sample, &(struct sample_details){0}))
        return false;
    skid_correct(sample, !event->lacks_user, !event->lacks_kernel);
    sample->chain_limit = batch->feeder->chain_limit;
    return true;
}

static void feed_sample(struct feeder *feeder, const struct queued *record, uint64_t id, size_t batch_index)
{
    const struct fed_counter *counter = counter_with(feeder, id);
    struct raw_sample sample;
    struct sample_details details;
    if (!counter || !parse_sample(record, feeder->events[counter->event].layout, &sample, &details)) {
        pipeline_lose_samples(feeder->pipeline, 1);
        return;
    }
    sample.time_ns += feeder->clock_offset_ns;
    if (sample.time_ns >= counter->ignored_from_ns && sample.time_ns < counter->ignored_to_ns)
        return;
    const uint32_t index = (uint32_t)(counter - feeder->counters.items);
    const uint64_t key = belief_key(sample.task.tid, sample.cpu, counter->event, counter->pace);
    if ((feeder->may_overlap && id_map_intern(&feeder->believed, key, index) != index) ||
        !correct(feeder, counter, details.stream_id, &sample))
        return;
    sample.event = counter->event;
    if (details.data_address || details.data_source)
        sample.data = memory_access_of(&details);
    sample.chain_limit = feeder->chain_limit;
    if (feeder->is_nested && sample.task.pid == PID_IDLE)
        sample.task.pid = PID_FOREIGN;
    sample.weight *= 1U + record->left_out;
    const uint64_t *periods = feeder->events[counter->event].twins.periods;
    if (periods[PACE_DENSE])
        sample.weight += tails_note_sample(&feeder->tails[counter->event], sample.task, periods[PACE_USUAL]);
    if (record->left_out) {
        pipeline_thin(feeder->pipeline, &sample, record->left_out);
        feeder_note_strain(feeder, record->time_ns);
    }
    pipeline_batch_sample(feeder->pipeline, &sample, batch_index);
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

static void note_tail(struct feeder *feeder, struct task_id task, bool is_strained)
{
    const bool is_dense = feeder->thinning > 1;
    for (uint32_t event = 0; event < feeder->event_count; event++) {
        if (!is_strained)
            twins_note_exit(&feeder->events[event].twins);
        tails_note_exit(&feeder->tails[event], task, is_strained && !is_dense);
    }
}

static void feed_side_band(struct feeder *feeder, const struct queued *record, struct side_band *parsed)
{
    struct pipeline *pipeline = feeder->pipeline;
    switch (parsed->type) {
    case PERF_RECORD_MMAP2:
        parsed->mapping.time_ns += feeder->clock_offset_ns;
        (parsed->misc & PERF_RECORD_MISC_MMAP_DATA ? pipeline_map_data : pipeline_map)(
            pipeline, parsed->task.pid, &parsed->mapping);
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
        note_tail(feeder, parsed->task, record->time_ns < feeder->strained_until_ns);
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
        pipeline_kernel_code(
            pipeline,
            &(struct name_record){parsed->symbol.address, parsed->symbol.size, .text = parsed->symbol.name},
            parsed->symbol.is_removed);
        break;
    default:
        break;
    }
}

static void feed_record(struct feeder *feeder, const struct queued *record, size_t batch_index)
{
    const uint64_t id = record_sample_id(record);
    struct side_band parsed;
    pipeline_advance(feeder->pipeline, record->time_ns + feeder->clock_offset_ns);
    if (id)
        feed_sample(feeder, record, id, batch_index);
    else if (record_parse_side_band(record, feeder->has_build_ids, &parsed))
        feed_side_band(feeder, record, &parsed);
    else
        lose(feeder, record->is_side_band, 1);
}

/* Another CPU wrote the records, and with stacks they lie far apart. Parsing one reads its start and its end,
 * and only the start says where the end is. Unless this is inlined, gcc drops it as having no effect. */
static inline __attribute__((always_inline)) void prefetch_after(const struct order *order, size_t index)
{
    if (index + 2 * PREFETCH_DISTANCE >= order->entries.count)
        return;
    const struct queued *near = order->entries.items[index + PREFETCH_DISTANCE].record,
                        *far = order->entries.items[index + 2 * PREFETCH_DISTANCE].record;
    __builtin_prefetch(far);
    __builtin_prefetch((const char *)near + near->size + sizeof *near - 1);
    for (size_t at = CACHE_LINE_BYTES; at < MIN(near->size, PREFETCHED_BYTES); at += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)near + at);
}

void feeder_feed(struct feeder *feeder, struct queue *queues, size_t count)
{
    order_sort(&feeder->order, queues, count);
    for (size_t first = 0; first < feeder->order.entries.count; first += BATCH_RECORDS) {
        const struct feeder_batch records = {feeder, feeder->order.entries.items + first};
        const struct sample_batch batch = {MIN(BATCH_RECORDS, feeder->order.entries.count - first),
                                           peek_sample, &records};
        pipeline_look_ahead(feeder->pipeline, &batch);
        for (size_t i = 0; i < batch.count; i++) {
            prefetch_after(&feeder->order, first + i);
            feed_record(feeder, records.entries[i].record, i);
        }
    }
    if (queues->horizon_ns != UINT64_MAX)
        pipeline_advance(feeder->pipeline, queues->horizon_ns + feeder->clock_offset_ns);
    for (const struct queue *queue = queues; queue < queues + count; queue++) {
        lose(feeder, false, queue->dropped_samples);
        if (queue->dropped_side_band)
            pipeline_lose_side_band(feeder->pipeline, queue->dropped_side_band);
    }
}

void feeder_count_unannounced(struct feeder *feeder, uint64_t samples, uint64_t side_band)
{
    if (samples > feeder->announced_samples)
        lose(feeder, false, samples - feeder->announced_samples);
    if (side_band > feeder->announced_side_band)
        lose(feeder, true, side_band - feeder->announced_side_band);
}

void feeder_free(struct feeder *feeder)
{
    id_map_free(&feeder->by_id);
    id_map_free(&feeder->believed);
    vector_free(&feeder->counters);
    for (size_t event = 0; event < COUNT_OF(feeder->tails); event++)
        tails_free(&feeder->tails[event]);
    periods_free(&feeder->periods);
    order_free(&feeder->order);
}
