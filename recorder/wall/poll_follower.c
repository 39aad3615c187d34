#include "recorder/wall/poll_follower.h"

#include "base/clock.h"
#include "base/id_map.h"
#include "recorder/host/procfs.h"

#include <sys/param.h>

/* Threads that have slept for this long are looked at in turns, a few on each tick, so that their number does
 * not add to the cost. */
#define LONG_SLEEP_NS (100 * NS_PER_MS)
#define SLEEPERS_PER_TICK 8
#define SLEEPERS_PASSED_PER_TICK 512
/* Among many, a sleeper skips its turns for 1/50 of the time that it has slept, up to a limit. That keeps the
 * error at 1% of its wait, and leaves the turns to those that fell asleep lately. */
#define SLEEP_SHARE_DIVISOR 50
#define MOST_SKIPPED_NS (250 * NS_PER_MS)
/* A look that comes this long after the last is late, because the thread is looked at in turns or because we
 * were kept off the CPU. Without proof, it then adds to a wait no more than half a tick, or 1/16 of the wait.
 */
#define LATE_LOOK_NS (3 * NS_PER_MS)
#define MOST_GUESSED_NS (NS_PER_MS / 2)
#define GUESSED_SHARE_DIVISOR 16

enum polled_state {
    POLLED_UNKNOWN,
    POLLED_ACTIVE,
    POLLED_BLOCKED,
    POLLED_GONE
};

struct polled {
    struct task_id task;
    enum polled_state state;
    struct schedule_totals totals;
    uint64_t looked_ns, changed_ns;
};

struct poll_follower {
    struct follower follower;
    struct thread_reader *reader;
    VECTOR(struct polled) threads; /* those that are looked at on every tick, and then the long sleepers */
    size_t lively_count, next_sleeper;
    struct id_map by_tid;
    change_list found;
};

static void swap_threads(struct poll_follower *self, size_t left, size_t right)
{
    struct polled *threads = self->threads.items;
    const struct polled moved = threads[left];
    threads[left] = threads[right];
    threads[right] = moved;
    id_map_put(&self->by_tid, threads[left].task.tid, (uint32_t)left);
    id_map_put(&self->by_tid, threads[right].task.tid, (uint32_t)right);
}

static void forget(struct follower *follower, uint32_t tid)
{
    struct poll_follower *self = (struct poll_follower *)follower;
    size_t index = id_map_get(&self->by_tid, tid);
    if (index == NO_ID)
        return;
    if (index < self->lively_count) {
        swap_threads(self, index, --self->lively_count);
        index = self->lively_count;
    }
    swap_threads(self, index, --self->threads.count);
    id_map_remove(&self->by_tid, tid);
}

static void adopt(struct follower *follower, struct task_id task)
{
    struct poll_follower *self = (struct poll_follower *)follower;
    forget(follower, task.tid);
    vector_push(&self->threads, (struct polled){.task = task});
    swap_threads(self, self->lively_count++, self->threads.count - 1);
}

static void collect(struct follower *follower, uint64_t now_ns, change_list *changes)
{
    struct poll_follower *self = (struct poll_follower *)follower;
    (void)now_ns;
    vector_each(change, &self->found)
        vector_push(changes, *change);
    self->found.count = 0;
}

/* ptrace-clock stops threads only outside system calls. */
static bool is_stopped_by_us(const struct poll_follower *self, struct task_id task,
                             const struct reading *reading)
{
    struct procfs_stat status;
    return reading->call.number == NO_CALL &&
           procfs_thread_stat(self->reader->files.host, task.pid, task.tid, &status) &&
           (status.state == 't' || status.state == 'R');
}

/* A thread counts as runnable if it ran while it was read, and also while it is stopped for a sample. */
static enum thread_finding read_wait(struct poll_follower *self, struct task_id task, uint64_t turns,
                                     struct reading **result)
{
    struct reading *reading;
    const enum thread_finding finding = reading_take(self->reader, task, &reading);
    if (finding != FOUND_BLOCKED)
        return finding;
    struct schedule_totals after;
    if (is_stopped_by_us(self, task, reading) || !thread_files_totals(&self->reader->files, task, &after) ||
        after.turns != turns) {
        reading_free(reading);
        return FOUND_RUNNABLE;
    }
    *result = reading;
    return FOUND_BLOCKED;
}

/* How long ago a thread left the wait that it was last seen in, and entered the one that it is in now. */
struct switch_estimate {
    uint64_t woke_ago_ns, blocked_ago_ns;
};

static struct switch_estimate estimate_switches(const struct polled *thread, const struct change *now,
                                                bool is_blocked)
{
    const uint64_t elapsed_ns = now->time_ns - thread->looked_ns;
    const uint64_t ran_ns = MIN(now->totals.cpu_ns - thread->totals.cpu_ns, elapsed_ns);
    const uint64_t idle_ns = elapsed_ns - ran_ns, turns = now->totals.turns - thread->totals.turns;
    const bool was_blocked = thread->state == POLLED_BLOCKED;
    if (elapsed_ns < LATE_LOOK_NS && was_blocked && is_blocked)
        return (struct switch_estimate){ran_ns + idle_ns / 2, idle_ns / 2};
    if (elapsed_ns < LATE_LOOK_NS)
        return (struct switch_estimate){elapsed_ns / 2, elapsed_ns / 2};
    /* With a single switch, the thread's CPU time says when that was. */
    if (turns == was_blocked && was_blocked != is_blocked)
        return (struct switch_estimate){ran_ns, idle_ns};
    /* Otherwise nothing says whose the time was, and each wait gets only what cannot change it by much. */
    const uint64_t slept_ns = thread->looked_ns - thread->changed_ns;
    return (struct switch_estimate){
        elapsed_ns - MIN(idle_ns / 2, MAX(slept_ns / GUESSED_SHARE_DIVISOR, MOST_GUESSED_NS)),
        MIN(idle_ns / 2, MOST_GUESSED_NS)};
}

static void report_switches(struct poll_follower *self, const struct polled *thread, const struct change *now,
                            bool is_blocked)
{
    const struct switch_estimate estimate = estimate_switches(thread, now, is_blocked);
    if (thread->state == POLLED_BLOCKED)
        vector_push(&self->found,
                    (struct change){now->time_ns, now->task, CHANGE_RUNS, {estimate.woke_ago_ns}});
    if (is_blocked)
        vector_push(&self->found,
                    (struct change){now->time_ns, now->task, CHANGE_BLOCKS, {estimate.blocked_ago_ns}});
}

static void look_at(struct poll_follower *self, struct polled *thread)
{
    struct change change = {
        .time_ns = clock_ns(CLOCK_MONOTONIC), .task = thread->task, .kind = CHANGE_TOTALS};
    const bool exists = thread_files_totals(&self->reader->files, thread->task, &change.totals);
    if (exists && thread->state == POLLED_BLOCKED && change.totals.turns == thread->totals.turns) {
        thread->looked_ns = change.time_ns;
        return;
    }
    struct reading *reading = NULL;
    if (!exists || read_wait(self, thread->task, change.totals.turns, &reading) == FOUND_GONE) {
        const uint64_t ago_ns = thread->looked_ns ? (change.time_ns - thread->looked_ns) / 2 : 0;
        vector_push(&self->found, (struct change){change.time_ns, change.task, CHANGE_GONE, {ago_ns}});
        thread->state = POLLED_GONE;
        return;
    }
    if (thread->state != POLLED_UNKNOWN)
        report_switches(self, thread, &change, reading);
    else if (!reading)
        vector_push(&self->found, (struct change){change.time_ns, change.task, CHANGE_SEEN_RUNNABLE, {0}});
    vector_push(&self->found, change);
    if (reading)
        vector_push(&self->found,
                    (struct change){change.time_ns, change.task, CHANGE_READING, {.reading = reading}});
    thread->state = reading ? POLLED_BLOCKED : POLLED_ACTIVE;
    thread->totals = change.totals;
    thread->looked_ns = thread->changed_ns = change.time_ns;
}

/* Looks at the thread, and moves it to the part of the list where it now belongs. */
static void visit(struct poll_follower *self, size_t index)
{
    struct polled *thread = &self->threads.items[index];
    const bool is_in_turn = index >= self->lively_count;
    look_at(self, thread);
    const bool sleeps_long = thread->looked_ns - thread->changed_ns > LONG_SLEEP_NS;
    if (thread->state == POLLED_GONE)
        forget(&self->follower, thread->task.tid);
    else if (sleeps_long != is_in_turn)
        swap_threads(self, index, sleeps_long ? --self->lively_count : self->lively_count++);
}

static bool is_due(const struct polled *sleeper, uint64_t now_ns)
{
    return now_ns - sleeper->looked_ns >=
           MIN((now_ns - sleeper->changed_ns) / SLEEP_SHARE_DIVISOR, MOST_SKIPPED_NS);
}

static void look(struct follower *follower)
{
    struct poll_follower *self = (struct poll_follower *)follower;
    for (size_t i = self->lively_count; i--;)
        visit(self, i);
    const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    const bool are_few = self->threads.count - self->lively_count <= SLEEPERS_PER_TICK;
    for (size_t passed = 0, visited = 0; visited < SLEEPERS_PER_TICK && passed < SLEEPERS_PASSED_PER_TICK &&
                                         passed < self->threads.count - self->lively_count;
         passed++) {
        if (self->next_sleeper < self->lively_count || self->next_sleeper >= self->threads.count)
            self->next_sleeper = self->lively_count;
        const size_t index = self->next_sleeper++;
        if (are_few || is_due(&self->threads.items[index], now_ns)) {
            visit(self, index);
            visited++;
        }
    }
}

static void free_follower(struct follower *follower)
{
    struct poll_follower *self = (struct poll_follower *)follower;
    vector_free(&self->threads);
    id_map_free(&self->by_tid);
    change_list_free(&self->found, 0);
    free(self);
}

struct follower *poll_follower_new(struct thread_reader *reader)
{
    struct poll_follower *self = memory_new(1, sizeof *self);
    *self = (struct poll_follower){
        .follower = {collect, look, adopt, forget, free_follower, .is_costly = true}, .reader = reader};
    return &self->follower;
}
