#include "recorder/wall/merger.h"

#include "base/clock.h"
#include "base/text.h"
#include "recorder/host/perf_abi.h"
#include "recorder/pipeline/resolver.h"
#include "recorder/target/target.h"

#include <sys/param.h>
#include <unistd.h>

/* Rereading maps may use at most 1/50 of the time, so wait 50 times its duration before the next. */
#define SCAN_SHARE_DIVISOR 50
#define NOTABLE_UNREAD_NS (50 * NS_PER_MS)

static void note_once(struct merger *merger, bool *has_noted, const char *text)
{
    if (!*has_noted)
        pipeline_note(merger->pipeline, text);
    *has_noted = true;
}

/* A process also cannot be read for a moment as it exits, which is not worth a note. */
static void count_unread(struct merger *merger, uint64_t length_ns)
{
    merger->unread_ns += merger->has_met_forbidden ? length_ns : 0;
    if (merger->unread_ns >= NOTABLE_UNREAD_NS)
        note_once(merger, &merger->has_noted_forbidden,
                  "Some waits have no stack or kind, because prec may not read their process: it is another "
                  "user's, is not dumpable, or kernel.yama.ptrace_scope forbids it. Start the program under "
                  "prec, or record with sudo.");
}

static void write_span(void *context, const struct span *span)
{
    struct merger *merger = context;
    const uint64_t run_start_ns = pipeline_start_ns(merger->pipeline);
    if (run_start_ns == UINT64_MAX)
        return;
    struct thread *thread = tasks_thread(merger->resolver->tasks, span->task);
    if (merger->cgroup && thread->process->cgroup && !cgroup_holds(merger->cgroup, thread->process->cgroup))
        return;
    if (span->wait && span->wait->gap == GAP_UNREAD)
        count_unread(merger, span->length_ns);
    const struct frame nowhere = {.image = &merger->resolver->unmapped};
    struct sample sample = {.time_us = (span->start_ns - MIN(span->start_ns, run_start_ns)) / NS_PER_US,
                            .thread = &thread->record,
                            .cpu = span->cpu,
                            .count = 1,
                            .weight = span->length_ns,
                            .frames = &nowhere,
                            .frame_count = 1,
                            .wait = span->wait};
    if (span->stack) {
        sample.frames = resolver_resolve(merger->resolver, thread->process, span->stack, span->start_ns);
        sample.frame_count = span->stack->count;
        sample.end = span->stack->end;
    }
    pipeline_resolved_sample(merger->pipeline, &sample);
}

static struct unwound_stack unwind(struct merger *merger, struct process *process,
                                   const struct change *change)
{
    const struct reading *reading = change->reading;
    const struct blocked_call *call = &reading->call;
    struct raw_sample raw = {.time_ns = change->time_ns,
                             .task = change->task,
                             .stack = reading->stack,
                             .stack_size = reading->stack_size,
                             .stack_requested = reading->stack_requested};
    struct blocked_registers registers;
    unwinder_describe_blocked(&raw, &registers, call->sp, call->pc,
                              call->number == NO_CALL ? NULL : call->arguments);
    if (reading->is_32_bit)
        raw.register_abi = PERF_SAMPLE_REGS_ABI_32;
    if (reading->has_script)
        interpreters_keep(pipeline_interpreters(merger->pipeline),
                          (struct reading_span){raw.task.tid, raw.time_ns, raw.time_ns}, &reading->script);
    struct unwound_stack stack = resolver_unwind(merger->resolver, process, &raw);
    /* Without the kernel's records, nothing has told of the libraries of a process that hardly runs. */
    const bool may_lack_maps = stack.end == STACK_CUT_NO_RULE || stack.end == STACK_CUT_INVALID;
    const uint64_t before_ns = clock_ns(CLOCK_MONOTONIC);
    if (merger->sheet.is_polled && may_lack_maps && before_ns >= merger->next_scan_ns) {
        const uint64_t used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        pipeline_scan(merger->pipeline, change->task.pid);
        merger->next_scan_ns = before_ns + (clock_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns) * SCAN_SHARE_DIVISOR;
        stack = resolver_unwind(merger->resolver, process, &raw);
    }
    return stack;
}

static void merge_reading(struct merger *merger, const struct change *change)
{
    const struct reading *reading = change->reading;
    if (!timesheet_accepts_reading(&merger->sheet, change->task, reading->began_ns))
        return;
    merger->has_met_forbidden |= reading->is_forbidden;
    if (reading->is_32_bit)
        note_once(merger, &merger->has_noted_32_bit,
                  "The waits of 32-bit programs have their length, but no callers and no kind.");
    struct process *process = tasks_thread(merger->resolver->tasks, change->task)->process;
    const struct unwound_stack stack =
        reading->call.pc ? unwind(merger, process, change) : (struct unwound_stack){0};
    struct wait_record wait = wait_namer_name(&merger->namer, process, &reading->awaited);
    wait.gap = stack.count ? GAP_NONE : GAP_UNREAD;
    timesheet_describe_wait(&merger->sheet, change->task, &wait, stack.count ? &stack : NULL);
}

static bool counts_at(const struct merger *merger, uint64_t time_ns)
{
    return time_ns >= merger->start_ns && time_ns < merger->stop_ns &&
           pipeline_is_recording(merger->pipeline, time_ns);
}

/* If counting has started or stopped on the way, this finds the exact moment by bisection. */
static void step_to(struct merger *merger, uint64_t time_ns)
{
    if (time_ns <= merger->now_ns)
        return;
    const bool counts = counts_at(merger, time_ns);
    if (counts != merger->sheet.is_counting) {
        uint64_t before_ns = merger->now_ns, after_ns = time_ns;
        while (after_ns - before_ns > 1) {
            const uint64_t middle_ns = before_ns + (after_ns - before_ns) / 2;
            *(counts_at(merger, middle_ns) == counts ? &after_ns : &before_ns) = middle_ns;
        }
        timesheet_set_counting(&merger->sheet, after_ns, counts);
    }
    merger->now_ns = time_ns;
}

/* A recording in which nothing happens must still be seen to start before it stops. */
static void pass_time(struct merger *merger, uint64_t time_ns)
{
    step_to(merger, MIN(time_ns, merger->start_ns));
    step_to(merger, MIN(time_ns, merger->stop_ns - 1));
    step_to(merger, time_ns);
}

static void merge_change(struct merger *merger, const struct change *change)
{
    pass_time(merger, change->time_ns);
    if (change->kind == CHANGE_READING) {
        merge_reading(merger, change);
        reading_free(change->reading);
        return;
    }
    if (change->kind == CHANGE_LOSS_BEGINS)
        note_once(merger, &merger->has_noted_loss,
                  "Records of context switches were lost, because prec fell behind. The time around each "
                  "loss is in [unread waits]. A higher ulimit -l, or sudo, gives prec larger rings.");
    timesheet_change(&merger->sheet, change);
}

static void merge_taken(struct merger *merger, uint64_t until_ns)
{
    while (merger->next_change < merger->changes.count &&
           merger->changes.items[merger->next_change].time_ns <= until_ns)
        merge_change(merger, &merger->changes.items[merger->next_change++]);
}

static void observe_time(struct pipeline_observer *observer, uint64_t time_ns)
{
    struct merger *merger = (struct merger *)observer;
    merge_taken(merger, time_ns);
    if (time_ns > merger->taken_ns && merger->next_change == merger->changes.count) {
        merger->changes.count = merger->next_change = 0;
        merger->taken_ns = watcher_take_changes(merger->watcher, time_ns, &merger->changes);
        watcher_take_sockets(merger->watcher, &merger->namer.sockets.wanted);
        sockets_look_up(&merger->namer.sockets);
        merge_taken(merger, time_ns);
    }
    pass_time(merger, MIN(time_ns, merger->taken_ns));
}

void merger_adopt(struct merger *merger, struct task_id task)
{
    if (task.pid == merger->own_pid)
        return;
    timesheet_adopt(&merger->sheet, merger->now_ns, task);
    watcher_adopt(merger->watcher, task);
}

static void observe_fork(struct pipeline_observer *observer, struct task_id child)
{
    struct merger *merger = (struct merger *)observer;
    if (merger->sheet.is_polled)
        merger_adopt(merger, child);
    else if (child.pid != merger->own_pid)
        timesheet_fork(&merger->sheet, merger->now_ns, child);
}

/* Polling sees the end of the other threads for itself, and hears of an exec only some time after it. */
static void observe_exec(struct pipeline_observer *observer, uint32_t pid)
{
    struct merger *merger = (struct merger *)observer;
    if (!merger->sheet.is_polled)
        timesheet_exec(&merger->sheet, merger->now_ns, pid);
}

static void observe_exit(struct pipeline_observer *observer, struct task_id task)
{
    struct merger *merger = (struct merger *)observer;
    timesheet_exit(&merger->sheet, merger->now_ns, task);
    watcher_forget(merger->watcher, task.tid);
}

static void observe_sample(struct pipeline_observer *observer, const struct raw_sample *raw,
                           const struct unwound_stack *stack)
{
    if (raw->ip)
        timesheet_sample(&((struct merger *)observer)->sheet, raw, stack);
}

static void observe_flush(struct pipeline_observer *observer)
{
    struct merger *merger = (struct merger *)observer;
    timesheet_flush(&merger->sheet, merger->now_ns);
}

void merger_init(struct merger *merger, struct pipeline *pipeline, struct watcher *watcher,
                 struct timesheet rules, const char *cgroup)
{
    *merger = (struct merger){
        .observer = {observe_time, observe_fork, observe_exec, observe_exit, observe_sample, observe_flush},
        .pipeline = pipeline,
        .resolver = pipeline_resolver(pipeline),
        .watcher = watcher,
        .cgroup = cgroup,
        .own_pid = (uint32_t)getpid(),
        .sheet = rules,
        .start_ns = UINT64_MAX,
        .stop_ns = UINT64_MAX,
        .now_ns = clock_ns(CLOCK_MONOTONIC)};
    merger->sheet.write = write_span;
    merger->sheet.context = merger;
    wait_namer_init(&merger->namer, merger->resolver->tasks);
    pipeline_observe(pipeline, &merger->observer);
}

void merger_finish(struct merger *merger)
{
    observe_time(&merger->observer, merger->stop_ns);
    timesheet_finish(&merger->sheet, merger->stop_ns);
}

void merger_free(struct merger *merger)
{
    if (merger->pipeline)
        pipeline_observe(merger->pipeline, NULL);
    timesheet_free(&merger->sheet);
    wait_namer_free(&merger->namer);
    change_list_free(&merger->changes, merger->next_change);
}
