#include "recorder/wall/timesheet.h"

#include "base/quantity.h"
#include "base/text.h"
#include "recorder/wall/account.h"

#include <sys/param.h>

/* A busy thread's time without a stack is written this often, so that timelines stay true. */
#define SUMS_INTERVAL_NS (100 * NS_PER_MS)
/* A thread still switches after the kernel has reported its exit. Those switches are ignored for this long.
 */
#define ENDED_KEPT_NS NS_PER_S

void timesheet_free(struct timesheet *sheet)
{
    vector_each(thread, &sheet->threads) {
        wait_place_free(thread->current.place);
        wait_place_free(thread->ended.place);
    }
    vector_free(&sheet->threads);
    id_map_free(&sheet->by_tid);
}

static struct thread_account *find(const struct timesheet *sheet, uint32_t tid)
{
    const uint32_t id = id_map_get(&sheet->by_tid, tid);
    return id == NO_ID ? NULL : &sheet->threads.items[id];
}

/* Starts an account, and closes that of an earlier thread with the same id. */
static struct thread_account *open_account(struct timesheet *sheet, uint64_t time_ns, struct task_id task,
                                           enum activity activity)
{
    const uint32_t id = id_map_intern(&sheet->by_tid, task.tid, sheet->threads.count);
    if (id == sheet->threads.count)
        vector_resize(&sheet->threads, id + 1);
    else
        account_close(sheet, &sheet->threads.items[id], time_ns);
    sheet->threads.items[id] =
        (struct thread_account){.task = task,
                                .activity = sheet->is_losing ? ACTIVITY_UNKNOWN : activity,
                                .entered_ns = time_ns,
                                .counted_ns = time_ns,
                                .sums_start_ns = time_ns};
    return &sheet->threads.items[id];
}

void timesheet_set_counting(struct timesheet *sheet, uint64_t time_ns, bool on)
{
    vector_each(thread, &sheet->threads) {
        account_count(sheet, thread, time_ns);
        account_write_waits(sheet, thread);
        if (on)
            thread->sums_start_ns = time_ns;
    }
    sheet->is_counting = on;
}

void timesheet_adopt(struct timesheet *sheet, uint64_t time_ns, struct task_id task)
{
    const struct thread_account *known = find(sheet, task.tid);
    if (!known || known->activity == ACTIVITY_ENDED)
        open_account(sheet, time_ns, task, ACTIVITY_UNKNOWN);
}

void timesheet_fork(struct timesheet *sheet, uint64_t time_ns, struct task_id child)
{
    open_account(sheet, time_ns, child, ACTIVITY_RUNNABLE)->has_totals = true;
}

void timesheet_exec(struct timesheet *sheet, uint64_t time_ns, uint32_t pid)
{
    vector_each(thread, &sheet->threads)
        if (thread->task.pid == pid && thread->task.tid != pid && thread->activity != ACTIVITY_ENDED)
            account_close(sheet, thread, time_ns);
    struct thread_account *leader = find(sheet, pid);
    if (leader && leader->activity == ACTIVITY_RUNNING)
        account_write_waits(sheet, leader);
    else
        open_account(sheet, time_ns, (struct task_id){pid, pid}, ACTIVITY_RUNNING);
}

void timesheet_exit(struct timesheet *sheet, uint64_t time_ns, struct task_id task)
{
    struct thread_account *thread = find(sheet, task.tid);
    if (thread && thread->activity != ACTIVITY_ENDED)
        account_close(sheet, thread, time_ns);
}

/* No thread is known to have stayed as it was, so the time of a loss goes to no stack. */
static void mark_loss(struct timesheet *sheet, uint64_t time_ns, bool begins)
{
    sheet->is_losing = begins;
    vector_each(thread, &sheet->threads) {
        if (thread->activity == ACTIVITY_ENDED)
            continue;
        account_count(sheet, thread, time_ns);
        if (thread->activity == ACTIVITY_UNKNOWN) {
            thread->unread_ns += thread->current.length_ns;
            thread->current.length_ns = 0;
        }
        account_switch(sheet, thread, time_ns, ACTIVITY_UNKNOWN);
        thread->has_totals = false;
    }
}

static void write_old_sums(const struct timesheet *sheet, struct thread_account *thread)
{
    if (thread->counted_ns - thread->sums_start_ns > SUMS_INTERVAL_NS)
        account_write_sums(sheet, thread);
}

static void change_thread(const struct timesheet *sheet, struct thread_account *thread,
                          const struct change *change)
{
    switch (change->kind) {
    case CHANGE_RUNS:
        account_switch(sheet, thread, change->time_ns - change->ago_ns, ACTIVITY_RUNNING);
        break;
    case CHANGE_PREEMPTED:
        account_switch(sheet, thread, change->time_ns, ACTIVITY_RUNNABLE);
        break;
    case CHANGE_BLOCKS:
        account_switch(sheet, thread, change->time_ns - change->ago_ns, ACTIVITY_BLOCKED);
        /* Sums are normally written once totals have corrected them, but those may be long in coming. */
        if (!sheet->is_polled && thread->unplaced_ns > SUMS_INTERVAL_NS)
            write_old_sums(sheet, thread);
        break;
    case CHANGE_TOTALS:
        account_count(sheet, thread, change->time_ns);
        account_take_totals(sheet, thread, &change->totals);
        write_old_sums(sheet, thread);
        break;
    case CHANGE_SEEN_RUNNABLE:
        if (thread->activity == ACTIVITY_UNKNOWN) {
            account_switch(sheet, thread, change->time_ns, ACTIVITY_RUNNABLE);
            account_switch(sheet, thread, change->time_ns, ACTIVITY_RUNNING);
        }
        break;
    case CHANGE_GONE:
        account_close(sheet, thread, change->time_ns - change->ago_ns);
        break;
    default:
        break;
    }
}

void timesheet_change(struct timesheet *sheet, const struct change *change)
{
    if (change->kind == CHANGE_LOSS_BEGINS || change->kind == CHANGE_LOSS_ENDS) {
        mark_loss(sheet, change->time_ns, change->kind == CHANGE_LOSS_BEGINS);
        return;
    }
    struct thread_account *thread = find(sheet, change->task.tid);
    /* A thread that we were not told of, such as one that has moved into the cgroup, starts at a switch. */
    if (!thread && !sheet->is_polled && change->kind <= CHANGE_BLOCKS)
        thread = open_account(sheet, change->time_ns, change->task, ACTIVITY_UNKNOWN);
    if (thread && thread->activity != ACTIVITY_ENDED)
        change_thread(sheet, thread, change);
}

bool timesheet_accepts_reading(const struct timesheet *sheet, struct task_id task, uint64_t began_ns)
{
    const struct thread_account *thread = find(sheet, task.tid);
    return thread && !thread->current.place &&
           (thread->activity == ACTIVITY_UNKNOWN ||
            (thread->activity == ACTIVITY_BLOCKED && thread->entered_ns <= began_ns));
}

void timesheet_describe_wait(struct timesheet *sheet, struct task_id task, const struct wait_record *wait,
                             const struct unwound_stack *stack)
{
    struct wait_place *place = memory_new(1, sizeof *place);
    place->wait = *wait;
    place->wait.object = text_copy(wait->object);
    place->wait.holder_name = text_copy(wait->holder_name);
    if (stack) {
        place->stack = *stack;
        place->stack.frames = memory_copy(stack->frames, stack->count * sizeof *stack->frames);
    }
    struct thread_account *thread = find(sheet, task.tid);
    thread->activity = ACTIVITY_BLOCKED;
    thread->current.place = place;
}

void timesheet_sample(struct timesheet *sheet, const struct raw_sample *sample,
                      const struct unwound_stack *stack)
{
    struct thread_account *thread = find(sheet, sample->task.tid);
    if (!thread || thread->activity == ACTIVITY_ENDED || !sheet->is_counting)
        return;
    if (sheet->weighing != WEIGH_AS_GIVEN && sample->weight > sheet->period_ns)
        sheet->period_ns = sample->weight;
    account_count(sheet, thread, sample->time_ns);
    account_take_sample(sheet, thread, sample, stack);
    write_old_sums(sheet, thread);
}

void timesheet_flush(struct timesheet *sheet, uint64_t time_ns)
{
    id_map_clear(&sheet->by_tid);
    uint32_t kept = 0;
    vector_each(thread, &sheet->threads) {
        if (thread->activity != ACTIVITY_ENDED) {
            account_count(sheet, thread, time_ns);
            account_write_waits(sheet, thread);
            account_write_sums(sheet, thread);
        } else if (time_ns - MIN(time_ns, thread->entered_ns) > ENDED_KEPT_NS) {
            continue;
        }
        id_map_put(&sheet->by_tid, thread->task.tid, kept);
        sheet->threads.items[kept++] = *thread;
    }
    sheet->threads.count = kept;
}

void timesheet_finish(struct timesheet *sheet, uint64_t time_ns)
{
    vector_each(thread, &sheet->threads)
        timesheet_exit(sheet, time_ns, thread->task);
}
