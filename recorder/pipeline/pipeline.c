#include "recorder/pipeline/pipeline.h"

#include "base/quantity.h"
#include "base/text.h"
#include "recorder/output/keeper.h"
#include "recorder/pipeline/data_finder.h"
#include "recorder/pipeline/idle.h"
#include "recorder/pipeline/prewalk.h"
#include "recorder/pipeline/resolver.h"
#include "recorder/pipeline/shortfall.h"
#include "recorder/regions/channel.h"

#include <linux/perf_event.h>
#include <sys/param.h>

/* One thread keeps up with far more CPUs than this. The rest is a margin for deep stacks and high rates. */
#define CPUS_PER_HELPER 16
#define MOST_HELPERS 15
#define NOT_IN_BATCH SIZE_MAX

struct pipeline {
    struct recording *recording;
    struct tasks tasks;
    struct resolver resolver;
    struct prewalk *prewalk; /* NULL on a small machine, and without stacks */
    struct channel *channel;
    struct pipeline_observer *observer;
    struct data_finder *data; /* NULL if none is wanted */
    uint64_t start_ns;
    struct pipeline_counts counts;
    struct error *error;
    text_vector notes; /* held until a flush, since they may come before the run has begun */
    bool has_begun, has_seen_32_bit, has_seen_exec;

    struct thread_record idle_thread, foreign_thread, ended_thread;
    struct idle_sums idle;
    struct shortfall shortfall;
    /* Samples from inside an exec wait here until the new executable is known. They own their chains. */
    VECTOR(struct raw_sample) held;
};

static struct thread_record stand_in(const char *name, uint32_t flags)
{
    return (struct thread_record){.flags = flags, .name = name, .process_name = name};
}

struct pipeline *pipeline_new(struct recording *recording, enum stack_mode stacks)
{
    struct pipeline *pipeline = memory_new(1, sizeof *pipeline);
    *pipeline = (struct pipeline){
        .recording = recording,
        .tasks = {.host = recording->host, .images = &recording->images, .jits = &recording->jits},
        .start_ns = UINT64_MAX,
        .idle_thread = stand_in("[idle]", THREAD_KERNEL | THREAD_IDLE),
        .foreign_thread = stand_in("[other PID namespace]", 0),
        .ended_thread = stand_in("[exited]", 0)};
    resolver_init(&pipeline->resolver, recording, &pipeline->tasks, stacks);
    return pipeline;
}

void pipeline_free(struct pipeline *pipeline)
{
    if (!pipeline)
        return;
    prewalk_free(pipeline->prewalk);
    interpreters_free(pipeline->tasks.interpreters);
    tasks_free(&pipeline->tasks);
    resolver_free(&pipeline->resolver);
    error_free(pipeline->error);
    text_vector_free(&pipeline->notes);
    idle_sums_free(&pipeline->idle);
    shortfall_free(&pipeline->shortfall);
    vector_each(raw, &pipeline->held)
        free((void *)raw->chain);
    vector_free(&pipeline->held);
    free(pipeline);
}

struct error *pipeline_begin_run(struct pipeline *pipeline, const struct run_record *run, uint64_t start_ns)
{
    TRY(recording_begin_run(pipeline->recording, run));
    pipeline->start_ns = start_ns;
    pipeline->tasks.lineage_rules =
        (struct lineage_rules){.run_start_ns = start_ns, .keeps_every_command = run->mode != RUN_SYSTEM};
    pipeline->has_begun = true;
    return NULL;
}

bool pipeline_has_begun(const struct pipeline *pipeline)
{
    return pipeline->has_begun;
}

void pipeline_follow_pauses(struct pipeline *pipeline, struct channel *channel)
{
    pipeline->channel = channel;
}

void pipeline_want_script_frames(struct pipeline *pipeline)
{
    pipeline->tasks.interpreters =
        interpreters_new(pipeline->recording->host, pipeline->recording->script_lines);
}

struct interpreters *pipeline_interpreters(struct pipeline *pipeline)
{
    return pipeline->tasks.interpreters;
}

void pipeline_find_data(struct pipeline *pipeline, struct data_finder *finder)
{
    pipeline->data = finder;
}

bool pipeline_wants_data(const struct pipeline *pipeline)
{
    return pipeline->data;
}

void pipeline_abandon(struct pipeline *pipeline)
{
    pipeline->start_ns = UINT64_MAX;
}

void pipeline_observe(struct pipeline *pipeline, struct pipeline_observer *observer)
{
    pipeline->observer = observer;
}

struct resolver *pipeline_resolver(struct pipeline *pipeline)
{
    return &pipeline->resolver;
}

uint64_t pipeline_start_ns(const struct pipeline *pipeline)
{
    return pipeline->start_ns;
}

bool pipeline_is_recording(const struct pipeline *pipeline, uint64_t time_ns)
{
    return time_ns >= pipeline->start_ns &&
           !(pipeline->channel && channel_is_paused(pipeline->channel, time_ns));
}

void pipeline_advance(struct pipeline *pipeline, uint64_t time_ns)
{
    if (time_ns <= pipeline->tasks.now_ns)
        return;
    if (pipeline->observer)
        pipeline->observer->advance(pipeline->observer, time_ns);
    pipeline->tasks.now_ns = time_ns;
}

static bool is_task(uint32_t pid)
{
    return pid != PID_IDLE && pid != PID_FOREIGN && pid != PID_ENDED;
}

static void release_held(struct pipeline *pipeline, bool even_unknown);

void pipeline_fork(struct pipeline *pipeline, struct task_id parent, struct task_id child)
{
    if (is_task(parent.pid) && is_task(child.pid))
        tasks_fork(&pipeline->tasks, parent, child);
    if (pipeline->data && is_task(parent.pid) && is_task(child.pid) && parent.pid != child.pid)
        pipeline->data->fork(pipeline->data, parent.pid, child.pid);
    if (pipeline->observer && is_task(child.pid))
        pipeline->observer->fork(pipeline->observer, child);
}

void pipeline_exec(struct pipeline *pipeline, uint32_t pid, const char *name)
{
    pipeline->has_seen_exec = true;
    if (pipeline->observer && is_task(pid))
        pipeline->observer->exec(pipeline->observer, pid);
    if (is_task(pid))
        tasks_exec(&pipeline->tasks, pid, name);
    if (pipeline->data && is_task(pid))
        pipeline->data->exec(pipeline->data, pid);
}

void pipeline_rename(struct pipeline *pipeline, struct task_id task, const char *name)
{
    if (is_task(task.pid))
        tasks_rename(&pipeline->tasks, task, name);
}

const char *pipeline_exit(struct pipeline *pipeline, struct task_id task)
{
    if (pipeline->observer && is_task(task.pid))
        pipeline->observer->exit(pipeline->observer, task);
    const struct process *process = tasks_exit(&pipeline->tasks, task);
    if (process)
        shortfall_count_exit(&pipeline->shortfall, process->name);
    return process && process->awaits_executable && !process->is_stale ? process->name : NULL;
}

void pipeline_map(struct pipeline *pipeline, uint32_t pid, const struct mapping_report *mapping)
{
    if (is_task(pid))
        tasks_map(&pipeline->tasks, pid, mapping);
    pipeline_map_data(pipeline, pid, mapping);
    release_held(pipeline, false);
}

void pipeline_map_data(struct pipeline *pipeline, uint32_t pid, const struct mapping_report *mapping)
{
    if (pipeline->data && is_task(pid))
        pipeline->data->map(pipeline->data, pid, mapping);
}

void pipeline_scan(struct pipeline *pipeline, uint32_t pid)
{
    tasks_scan(&pipeline->tasks, pid);
}

void pipeline_describe(struct pipeline *pipeline, uint32_t pid, const struct process_facts *facts)
{
    tasks_describe(&pipeline->tasks, pid, facts);
}

bool pipeline_is_mapped(struct pipeline *pipeline, uint32_t pid, uint64_t address)
{
    return address_space_find(&tasks_process(&pipeline->tasks, pid)->space, address);
}

bool pipeline_has_tasks(const struct pipeline *pipeline)
{
    return !pipeline->has_seen_exec || tasks_any_alive(&pipeline->tasks, false);
}

bool pipeline_has_runnable_tasks(const struct pipeline *pipeline)
{
    return tasks_any_alive(&pipeline->tasks, true);
}

static void write_sample(struct pipeline *pipeline, const struct sample *sample)
{
    struct error *error = writer_add_sample(pipeline->recording->writer, sample);
    if (error && !pipeline->error)
        pipeline->error = error_prefix(error, "cannot record to %s", pipeline->recording->session.path);
    else
        error_free(error);
}

static void write_idle(struct pipeline *pipeline, struct sample sum)
{
    if (!sum.count)
        return;
    sum.frames = &(struct frame){.image = &pipeline->resolver.unmapped};
    sum.frame_count = 1;
    sum.thread = &pipeline->idle_thread;
    write_sample(pipeline, &sum);
}

void pipeline_resolved_sample(struct pipeline *pipeline, const struct sample *sample)
{
    write_sample(pipeline, sample);
    keeper_note_sample(pipeline->recording->keeper, sample);
    pipeline->counts.samples += sample->count;
    pipeline->counts.waits += sample->wait ? sample->count : 0;
    pipeline->counts.by_event[sample->event] += sample->count;
    shortfall_count_sample(&pipeline->shortfall, sample);
}

void pipeline_burst(struct pipeline *pipeline, const struct burst_record *burst)
{
    if (pipeline->start_ns != UINT64_MAX)
        writer_add_burst(pipeline->recording->writer, burst);
}

struct image_record *pipeline_image(struct pipeline *pipeline, const char *path)
{
    return recording_image(pipeline->recording, path);
}

static void note_32_bit(struct pipeline *pipeline)
{
    if (!pipeline->has_seen_32_bit)
        pipeline_note(pipeline,
                      "The stacks of 32-bit programs were walked by their frame pointers alone. For "
                      "whole ones, build those programs with -fno-omit-frame-pointer.");
    pipeline->has_seen_32_bit = true;
}

static struct sample sample_of(const struct pipeline *pipeline, const struct raw_sample *raw)
{
    return (struct sample){.time_us = (raw->time_ns - pipeline->start_ns) / NS_PER_US,
                           .cpu = raw->cpu,
                           .event = raw->event,
                           .count = 1,
                           .data = {.latency_cycles = raw->data.latency_cycles, .level = raw->data.level},
                           .burst = raw->burst,
                           .is_withheld = raw->is_withheld,
                           .weight = raw->weight};
}

/* thread is NULL for a task that we cannot know. */
static void add_unwound(struct pipeline *pipeline, const struct raw_sample *raw, struct thread *thread,
                        struct unwound_stack stack)
{
    struct process *process = thread ? thread->process : NULL;
    if (stack.is_32_bit)
        note_32_bit(pipeline);
    if (pipeline->observer) {
        if (thread && !ip_is_label(raw->ip))
            pipeline->observer->sample(pipeline->observer, raw, &stack);
        return;
    }

    struct sample sample = sample_of(pipeline, raw);
    sample.thread = thread                       ? &thread->record
                    : raw->task.pid == PID_ENDED ? &pipeline->ended_thread
                                                 : &pipeline->foreign_thread;
    if (pipeline->data && raw->data.address)
        pipeline->data->find(pipeline->data, raw, thread, &sample.data);
    sample.frames = resolver_resolve(&pipeline->resolver, process, &stack, raw->time_ns);
    sample.frame_count = stack.count;
    sample.end = stack.end;
    pipeline_resolved_sample(pipeline, &sample);
}

static void add_sample(struct pipeline *pipeline, const struct raw_sample *raw, struct thread *thread,
                       size_t index)
{
    struct process *process = thread ? thread->process : NULL;
    struct unwound_stack native;
    add_unwound(pipeline, raw, thread,
                pipeline->prewalk && prewalk_take(pipeline->prewalk, index, process, &native)
                    ? interpreters_weave(pipeline->tasks.interpreters, raw, &native)
                    : resolver_unwind(&pipeline->resolver, process, raw));
}

struct unwound_stack pipeline_unwind(struct pipeline *pipeline, const struct raw_sample *raw)
{
    return resolver_unwind(&pipeline->resolver, tasks_thread(&pipeline->tasks, raw->task)->process, raw);
}

void pipeline_unwound_sample(struct pipeline *pipeline, const struct raw_sample *raw,
                             const struct unwound_stack *stack)
{
    if (pipeline_is_recording(pipeline, raw->time_ns))
        add_unwound(pipeline, raw, tasks_thread(&pipeline->tasks, raw->task), *stack);
}

/* Sets aside a sample from inside an exec. Only the kernel's part of its stack is kept, because the user part
 * belongs to the program that is being replaced. */
static void hold(struct pipeline *pipeline, const struct raw_sample *raw)
{
    struct raw_sample held = *raw;
    for (held.chain_count = 0;
         held.chain_count < raw->chain_count && raw->chain[held.chain_count] != PERF_CONTEXT_USER;)
        held.chain_count++;
    held.chain = held.chain_count ? memory_copy(raw->chain, held.chain_count * sizeof *raw->chain) : NULL;
    held.register_abi = PERF_SAMPLE_REGS_ABI_NONE;
    held.registers = NULL;
    held.stack = NULL;
    held.stack_size = 0;
    vector_push(&pipeline->held, held);
}

static void release_held(struct pipeline *pipeline, bool even_unknown)
{
    size_t kept = 0;
    vector_each(raw, &pipeline->held) {
        struct thread *thread = tasks_thread(&pipeline->tasks, raw->task);
        if (thread->process->awaits_executable && !even_unknown) {
            pipeline->held.items[kept++] = *raw;
            continue;
        }
        add_sample(pipeline, raw, thread, NOT_IN_BATCH);
        free((void *)raw->chain);
    }
    pipeline->held.count = kept;
}

void pipeline_expect_cpus(struct pipeline *pipeline, size_t cpu_count)
{
    const size_t helper_count = MIN(cpu_count / CPUS_PER_HELPER, MOST_HELPERS);
    if (helper_count && pipeline->resolver.unwinder && !pipeline->prewalk)
        pipeline->prewalk = prewalk_new(&pipeline->tasks, pipeline->resolver.unwinder, helper_count);
}

void pipeline_look_ahead(struct pipeline *pipeline, const struct sample_batch *batch)
{
    if (pipeline->prewalk)
        prewalk_run(pipeline->prewalk, batch);
}

void pipeline_batch_sample(struct pipeline *pipeline, const struct raw_sample *raw, size_t index)
{
    if (!pipeline_is_recording(pipeline, raw->time_ns) || (pipeline->observer && raw->task.pid == PID_IDLE))
        return;
    if (raw->task.pid == PID_IDLE && !raw->is_idle_work) {
        const struct sample sample = sample_of(pipeline, raw);
        write_idle(pipeline, idle_sums_add(&pipeline->idle, &sample));
        return;
    }
    const struct task_id task = {raw->task.pid, raw->task.tid == PID_ENDED ? raw->task.pid : raw->task.tid};
    struct thread *thread =
        is_task(task.pid) || raw->is_idle_work ? tasks_thread(&pipeline->tasks, task) : NULL;
    if (thread && thread->process->awaits_executable && raw->in_kernel && raw->task.tid == task.pid)
        hold(pipeline, raw);
    else
        add_sample(pipeline, raw, thread, index);
}

void pipeline_sample(struct pipeline *pipeline, const struct raw_sample *raw)
{
    pipeline_batch_sample(pipeline, raw, NOT_IN_BATCH);
}

void pipeline_thin(struct pipeline *pipeline, const struct raw_sample *kept, uint64_t count)
{
    if (!pipeline_is_recording(pipeline, kept->time_ns) || kept->task.pid == PID_IDLE)
        return;
    if (!pipeline->counts.thinned)
        pipeline_note(pipeline,
                      "prec fell behind, so at times it kept only an even share of the samples, and "
                      "gave them the weight of the rest. Percentages and totals hold, with more noise. "
                      "To keep every sample, lower -F or --stack-size, or record with sudo.");
    pipeline->counts.thinned += count;
    pipeline->shortfall.samples[kept->event] += count;
}

void pipeline_lose_samples(struct pipeline *pipeline, uint64_t count)
{
    pipeline->counts.lost_samples += count;
}

void pipeline_lose_side_band(struct pipeline *pipeline, uint64_t count)
{
    pipeline->counts.lost_side_band += count;
    tasks_distrust(&pipeline->tasks);
}

void pipeline_throttle(struct pipeline *pipeline)
{
    pipeline->counts.throttles++;
}

void pipeline_kernel_code(struct pipeline *pipeline, const struct name_record *code, bool is_removed)
{
    kernel_note_code(pipeline->recording->kernel, code, is_removed);
}

void pipeline_note(struct pipeline *pipeline, const char *text)
{
    vector_push(&pipeline->notes, text_copy(text));
}

struct error *pipeline_flush(struct pipeline *pipeline, struct run_status *status, bool is_last)
{
    release_held(pipeline, true);
    if (pipeline->observer)
        pipeline->observer->flush(pipeline->observer);
    if (pipeline->data)
        pipeline->data->flush(pipeline->data);
    lineage_write_ends(&pipeline->tasks, pipeline->recording->writer);
    vector_each(sum, &pipeline->idle.sums) {
        write_idle(pipeline, *sum);
        sum->count = 0;
    }
    interpreters_sweep(pipeline->tasks.interpreters, &pipeline->notes);
    vector_each(note, &pipeline->notes)
        writer_add_note(pipeline->recording->writer, *note);
    text_vector_free(&pipeline->notes);
    struct error *error = pipeline->error;
    pipeline->error = NULL;
    TRY(error);
    status->lost_samples = pipeline->counts.lost_samples;
    status->lost_side_band = pipeline->counts.lost_side_band;
    status->throttles = pipeline->counts.throttles;
    TRY(recording_flush(pipeline->recording, status, is_last));
    tasks_sweep(&pipeline->tasks);
    recording_sweep(pipeline->recording);
    return NULL;
}

char *pipeline_check_cpu_time(struct pipeline *pipeline, const struct run_record *run,
                              struct run_status status)
{
    status.lost_samples = pipeline->counts.lost_samples;
    status.throttles = pipeline->counts.throttles;
    char *note = shortfall_explain(&pipeline->shortfall, run, &status);
    if (note)
        pipeline_note(pipeline, note);
    return note;
}

const struct pipeline_counts *pipeline_counts(const struct pipeline *pipeline)
{
    return &pipeline->counts;
}
