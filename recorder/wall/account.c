#include "recorder/wall/account.h"

#include "base/quantity.h"

#include <sys/param.h>

/* One sample stands for no more CPU time than this many periods. */
#define MOST_PERIODS_PER_SAMPLE 8
/* How much running time may wait for a sample whose weight the source has measured, and how much preempted
 * time for any sample. */
#define MOST_KEPT_RUNNING_NS (100 * NS_PER_MS)
#define MOST_KEPT_PREEMPTED_NS NS_PER_S
/* A wait that is still unread after this long is written without a stack, so that a hang always shows. */
#define LONGEST_UNREAD_NS NS_PER_S

static const struct wait_record waiting_for_cpu = {.state = STATE_RUNNABLE};

void wait_place_free(struct wait_place *place)
{
    if (!place)
        return;
    free((void *)place->wait.object);
    free((void *)place->wait.holder_name);
    free((void *)place->stack.frames);
    free(place);
}

static uint64_t above_zero(int64_t value)
{
    return value > 0 ? (uint64_t)value : 0;
}

/* Takes up to wanted_ns out of a sum, and returns how much that was. */
static uint64_t take(uint64_t *sum_ns, uint64_t wanted_ns)
{
    const uint64_t taken_ns = MIN(*sum_ns, wanted_ns);
    *sum_ns -= taken_ns;
    return taken_ns;
}

static void write_span(const struct timesheet *sheet, const struct thread_account *thread, struct span span)
{
    span.task = thread->task;
    if (span.wait)
        span.cpu = CPU_UNKNOWN;
    if (span.length_ns)
        sheet->write(sheet->context, &span);
}

/* The last delay_ns of the wait were spent waiting for a CPU. */
static void write_wait(const struct timesheet *sheet, const struct thread_account *thread,
                       struct held_wait *held, uint64_t delay_ns)
{
    struct wait_place *place = held->place;
    struct span span = {.start_ns = held->start_ns,
                        .length_ns = held->length_ns - delay_ns,
                        .wait = &place->wait,
                        .stack = place->stack.count ? &place->stack : NULL};
    write_span(sheet, thread, span);
    place->wait.flags |= span.length_ns ? WAIT_CONTINUES : 0;
    write_span(sheet, thread,
               (struct span){.start_ns = span.start_ns + span.length_ns,
                             .length_ns = delay_ns,
                             .wait = span.stack ? &waiting_for_cpu
                                                : &(struct wait_record){STATE_RUNNABLE, .gap = GAP_UNSAMPLED},
                             .stack = span.stack});
    held->length_ns = 0;
}

static void write_ended(const struct timesheet *sheet, struct thread_account *thread, uint64_t delay_ns)
{
    if (thread->ended.place)
        write_wait(sheet, thread, &thread->ended, delay_ns);
    wait_place_free(thread->ended.place);
    thread->ended = (struct held_wait){0};
}

void account_count(const struct timesheet *sheet, struct thread_account *thread, uint64_t time_ns)
{
    if (time_ns <= thread->counted_ns)
        return;
    const uint64_t start_ns = thread->counted_ns, length_ns = time_ns - start_ns;
    thread->counted_ns = time_ns;
    if (!sheet->is_counting || thread->activity == ACTIVITY_ENDED)
        return;
    if (thread->activity == ACTIVITY_RUNNABLE) {
        thread->preempted_ns += length_ns;
    } else if (thread->activity != ACTIVITY_RUNNING) {
        if (!thread->current.length_ns)
            thread->current.start_ns = start_ns;
        thread->current.length_ns += length_ns;
    } else if (sheet->is_polled) {
        thread->short_ns += (int64_t)length_ns;
        thread->unplaced_ns += length_ns;
    } else {
        thread->running_ns += (int64_t)length_ns;
    }
}

static void end_wait(const struct timesheet *sheet, struct thread_account *thread)
{
    thread->wake_count++;
    if (thread->current.place) {
        write_ended(sheet, thread, 0);
        thread->ended = thread->current;
    } else {
        thread->unplaced_ns += thread->current.length_ns;
        if (thread->counted_ns - thread->entered_ns < SHORT_WAIT_NS)
            thread->short_ns += (int64_t)thread->current.length_ns;
        else
            thread->unread_ns += thread->current.length_ns;
    }
    thread->current = (struct held_wait){0};
}

void account_switch(const struct timesheet *sheet, struct thread_account *thread, uint64_t time_ns,
                    enum activity activity)
{
    account_count(sheet, thread, time_ns);
    const enum activity before = thread->activity;
    if (before == ACTIVITY_UNKNOWN && (activity == ACTIVITY_RUNNABLE || activity == ACTIVITY_BLOCKED))
        thread->running_ns += (int64_t)take(&thread->current.length_ns, UINT64_MAX);
    else if (before == ACTIVITY_UNKNOWN || before == ACTIVITY_BLOCKED)
        end_wait(sheet, thread);
    else if (before == ACTIVITY_RUNNABLE)
        thread->totals.delay_ns += thread->counted_ns - thread->entered_ns;
    /* The next sample will be of whatever follows the wait, and says nothing of this run's preemptions. */
    if (activity == ACTIVITY_BLOCKED)
        thread->queued_ns += take(&thread->preempted_ns, UINT64_MAX);
    thread->activity = activity;
    thread->entered_ns = thread->counted_ns;
}

/* The delay is that of all wake-ups since the totals were last read. The wait that was read gets an equal
 * part, or more if the rest of the time has no room for the others. Returns what is left. */
static uint64_t give_delay_to_ended(const struct timesheet *sheet, struct thread_account *thread,
                                    uint64_t delay_ns)
{
    const uint64_t part_ns =
        MAX(delay_ns / MAX(thread->wake_count, 1), delay_ns - MIN(delay_ns, thread->unplaced_ns));
    const uint64_t given_ns = MIN(part_ns, thread->ended.length_ns);
    write_ended(sheet, thread, given_ns);
    return delay_ns - given_ns;
}

static void divide_polled_time(const struct timesheet *sheet, struct thread_account *thread,
                               const struct schedule_totals *totals, uint64_t delay_ns)
{
    const uint64_t cpu_ns = totals->cpu_ns - MIN(totals->cpu_ns, thread->totals.cpu_ns);
    take(&thread->unplaced_ns, cpu_ns);
    thread->wake_count = totals->turns - thread->totals.turns;
    const uint64_t preempted_ns = give_delay_to_ended(sheet, thread, delay_ns);
    thread->running_ns += (int64_t)cpu_ns;
    const bool is_blocked = thread->activity == ACTIVITY_BLOCKED;
    *(is_blocked ? &thread->queued_ns : &thread->preempted_ns) += preempted_ns;
    /* Only a blocked thread's totals are up to date. If they leave this much unexplained, the look was late.
     */
    take(&thread->unplaced_ns, preempted_ns);
    const uint64_t unread_ns = is_blocked && thread->unplaced_ns >= SHORT_WAIT_NS ? thread->unplaced_ns : 0;
    thread->unread_ns += unread_ns;
    thread->short_ns -= (int64_t)(cpu_ns + preempted_ns + unread_ns);
}

static void divide_switched_time(const struct timesheet *sheet, struct thread_account *thread,
                                 uint64_t delay_ns)
{
    uint64_t left_ns = give_delay_to_ended(sheet, thread, delay_ns);
    left_ns = MIN(left_ns, thread->unplaced_ns);
    const uint64_t from_unread_ns = take(&thread->unread_ns, left_ns);
    const uint64_t from_short_ns = MIN(left_ns - from_unread_ns, above_zero(thread->short_ns));
    thread->short_ns -= (int64_t)from_short_ns;
    thread->queued_ns += from_unread_ns + from_short_ns;
}

void account_take_totals(const struct timesheet *sheet, struct thread_account *thread,
                         const struct schedule_totals *totals)
{
    const uint64_t delay_ns = totals->delay_ns - MIN(totals->delay_ns, thread->totals.delay_ns);
    if (!thread->has_totals || !sheet->is_counting)
        write_ended(sheet, thread, 0);
    else if (sheet->is_polled)
        divide_polled_time(sheet, thread, totals, delay_ns);
    else
        divide_switched_time(sheet, thread, delay_ns);
    thread->has_totals = true;
    thread->totals = *totals;
    thread->wake_count = thread->unplaced_ns = 0;
}

/* A preempted thread cannot be read, so its preempted time goes where its running time does. This takes some
 * running time, and returns the same share of the preempted time. */
static uint64_t take_running(struct thread_account *thread, uint64_t length_ns)
{
    const uint64_t running_ns = above_zero(thread->running_ns);
    thread->running_ns -= (int64_t)length_ns;
    const double share = !length_ns                ? 0
                         : length_ns >= running_ns ? 1
                                                   : (double)length_ns / (double)running_ns;
    return take(&thread->preempted_ns, (uint64_t)(share * (double)thread->preempted_ns));
}

static struct unwound_stack user_part(struct unwound_stack stack)
{
    for (; stack.count > 1 && stack.frames->in_kernel; stack.count--)
        stack.frames++;
    return stack;
}

void account_take_sample(const struct timesheet *sheet, struct thread_account *thread,
                         const struct raw_sample *sample, const struct unwound_stack *stack)
{
    const uint64_t running_ns = above_zero(thread->running_ns);
    const uint64_t weight_ns =
        sheet->weighing == WEIGH_AS_GIVEN
            ? sample->weight
            : MIN(running_ns,
                  sample->weight * (sheet->weighing == WEIGH_PERIOD ? 1 : MOST_PERIODS_PER_SAMPLE));
    const uint64_t preempted_ns = take_running(thread, weight_ns);
    const struct unwound_stack user_stack = user_part(*stack);
    const uint64_t start_ns = sample->time_ns - MIN(sample->time_ns, weight_ns + preempted_ns);
    write_span(
        sheet, thread,
        (struct span){
            .start_ns = start_ns, .length_ns = preempted_ns, .wait = &waiting_for_cpu, .stack = &user_stack});
    write_span(
        sheet, thread,
        (struct span){
            .start_ns = start_ns + preempted_ns, .length_ns = weight_ns, .cpu = sample->cpu, .stack = stack});
}

void account_write_waits(const struct timesheet *sheet, struct thread_account *thread)
{
    write_ended(sheet, thread, 0);
    if (thread->current.place)
        write_wait(sheet, thread, &thread->current, 0);
    else if (thread->counted_ns - thread->entered_ns >= LONGEST_UNREAD_NS)
        thread->unread_ns += take(&thread->current.length_ns, UINT64_MAX);
}

static void write_gap(const struct timesheet *sheet, const struct thread_account *thread,
                      enum thread_state state, enum wait_gap gap, uint64_t length_ns)
{
    /* A sum is made of many pieces. Its span starts with them, but never ends in the future. */
    const uint64_t latest_ns = thread->counted_ns - MIN(thread->counted_ns, length_ns);
    write_span(sheet, thread,
               (struct span){.start_ns = MIN(thread->sums_start_ns, latest_ns),
                             .length_ns = length_ns,
                             .wait = &(struct wait_record){.state = state, .gap = gap}});
}

static void write_sums_beyond(const struct timesheet *sheet, struct thread_account *thread,
                              uint64_t kept_running_ns, uint64_t kept_preempted_ns)
{
    const uint64_t running_ns = above_zero(thread->running_ns - (int64_t)kept_running_ns);
    uint64_t preempted_ns = take_running(thread, running_ns);
    preempted_ns +=
        take(&thread->preempted_ns, thread->preempted_ns - MIN(thread->preempted_ns, kept_preempted_ns));
    /* While a polled thread runs, this sum still holds CPU time that the scheduler has not yet reported. */
    const uint64_t short_ns =
        sheet->is_polled && thread->activity == ACTIVITY_RUNNING ? 0 : above_zero(thread->short_ns);
    write_gap(sheet, thread, STATE_RUNNING, GAP_UNSAMPLED, running_ns);
    write_gap(sheet, thread, STATE_RUNNABLE, GAP_UNSAMPLED, preempted_ns + thread->queued_ns);
    write_gap(sheet, thread, STATE_OTHER, GAP_SHORT, short_ns);
    write_gap(sheet, thread, STATE_OTHER, GAP_UNREAD, thread->unread_ns);
    thread->short_ns -= (int64_t)short_ns;
    thread->queued_ns = thread->unread_ns = 0;
    thread->sums_start_ns = thread->counted_ns;
}

void account_write_sums(const struct timesheet *sheet, struct thread_account *thread)
{
    const uint64_t kept_running_ns = sheet->weighing == WEIGH_AS_GIVEN ? MOST_KEPT_RUNNING_NS
                                     : sheet->weighing == WEIGH_PERIOD
                                         ? 2 * sheet->period_ns
                                         : MOST_PERIODS_PER_SAMPLE * sheet->period_ns;
    write_sums_beyond(sheet, thread, kept_running_ns, MOST_KEPT_PREEMPTED_NS);
}

void account_close(const struct timesheet *sheet, struct thread_account *thread, uint64_t time_ns)
{
    account_count(sheet, thread, time_ns);
    if (sheet->is_polled && thread->activity == ACTIVITY_RUNNING) {
        /* There will be no more totals to divide the thread's last moments by. */
        const int64_t last_ns = MIN(thread->short_ns, (int64_t)thread->unplaced_ns);
        thread->running_ns += last_ns;
        thread->short_ns -= last_ns;
    }
    account_switch(sheet, thread, time_ns, ACTIVITY_ENDED);
    write_ended(sheet, thread, 0);
    write_sums_beyond(sheet, thread, 0, 0);
}
