#include "recorder/wall/switch_follower.h"

#include "base/clock.h"
#include "base/id_map.h"

#include <sys/param.h>
#include <unistd.h>

/* Reading may use 1/33 of a CPU. What it does not use is saved up to a limit, for when many threads block
 * at once. */
#define READING_SHARE_DIVISOR 33
#define MOST_SAVED_NS ((int64_t)(40 * NS_PER_MS))
/* A wait younger than this is read only while half of the savings are left. */
#define YOUNG_WAIT_NS (3 * NS_PER_MS)
/* The rings are not left alone for longer than this to read threads. */
#define LONGEST_LOOK_NS NS_PER_MS

struct followed {
    struct task_id task;
    uint64_t blocked_ns; /* 0 unless its last switch was into a wait */
    bool is_touched;     /* it is in the list of threads that have switched */
    bool owes_totals;    /* it was looked at, and its wait for a CPU is to be read once it has run */
    bool has_totals;     /* they were read since its last switch */
};

struct unread_wait {
    uint32_t tid;
    uint64_t blocked_ns;
};

struct switch_follower {
    struct follower follower;
    struct switch_rings *rings;
    struct thread_reader *reader;
    uint32_t own_pid;

    VECTOR(struct followed) threads;
    struct id_map by_tid;
    id_vector touched;                 /* the threads that have switched since the last look */
    id_vector unknown;                 /* those to read whatever it costs, because their state is not known */
    VECTOR(struct unread_wait) unread; /* the oldest first */
    size_t first_unread;

    int64_t saved_ns;
    uint64_t saved_at_ns;

    /* What a look found waits here, to be merged with the switches that took place during the look. */
    change_list found;
    size_t first_found;
    change_list *collected;
    uint64_t collected_ns;
};

static struct followed *find(const struct switch_follower *self, uint32_t tid)
{
    const uint32_t id = id_map_get(&self->by_tid, tid);
    return id == NO_ID ? NULL : &self->threads.items[id];
}

static struct followed *find_or_add(struct switch_follower *self, struct task_id task)
{
    const uint32_t id = id_map_intern(&self->by_tid, task.tid, self->threads.count);
    if (id == self->threads.count)
        vector_resize(&self->threads, id + 1);
    self->threads.items[id].task = task;
    return &self->threads.items[id];
}

static void forget(struct follower *follower, uint32_t tid)
{
    struct switch_follower *self = (struct switch_follower *)follower;
    struct followed *thread = find(self, tid);
    if (!thread)
        return;
    *thread = self->threads.items[--self->threads.count];
    id_map_put(&self->by_tid, thread->task.tid, (uint32_t)(thread - self->threads.items));
    id_map_remove(&self->by_tid, tid);
}

static void adopt(struct follower *follower, struct task_id task)
{
    struct switch_follower *self = (struct switch_follower *)follower;
    find_or_add(self, task);
    vector_push(&self->unknown, task.tid);
}

static void release_found(struct switch_follower *self, uint64_t until_ns)
{
    while (self->first_found < self->found.count && self->found.items[self->first_found].time_ns <= until_ns)
        vector_push(self->collected, self->found.items[self->first_found++]);
}

static void receive_switch(void *context, uint64_t time_ns, struct task_id task, enum change_kind kind)
{
    struct switch_follower *self = context;
    if (task.pid == PID_IDLE || task.pid == PID_ENDED || task.tid == PID_ENDED || task.pid == self->own_pid)
        return;
    release_found(self, time_ns);
    vector_push(self->collected, (struct change){.time_ns = time_ns, .task = task, .kind = kind});
    struct followed *thread = find_or_add(self, task);
    thread->blocked_ns = kind == CHANGE_BLOCKS ? time_ns : 0;
    if (!thread->is_touched)
        vector_push(&self->touched, task.tid);
    thread->is_touched = true;
    thread->has_totals = false;
}

static void collect(struct follower *follower, uint64_t now_ns, change_list *changes)
{
    struct switch_follower *self = (struct switch_follower *)follower;
    const size_t first = changes->count;
    const uint64_t since_ns = self->collected_ns;
    self->collected = changes;
    const bool is_complete = switch_rings_read(self->rings, now_ns, receive_switch, self);
    release_found(self, UINT64_MAX);
    self->found.count = self->first_found = 0;
    self->collected_ns = now_ns;
    if (is_complete)
        return;
    /* Threads move between CPUs, so a gap in one ring makes the records of the others misleading too. */
    change_list_cut(changes, first);
    vector_push(changes, (struct change){.time_ns = since_ns, .kind = CHANGE_LOSS_BEGINS});
    vector_push(changes, (struct change){.time_ns = now_ns, .kind = CHANGE_LOSS_ENDS});
    self->unknown.count = 0;
    vector_each(thread, &self->threads) {
        thread->has_totals = false;
        vector_push(&self->unknown, thread->task.tid);
    }
}

static void report(struct switch_follower *self, struct change change)
{
    change.time_ns = clock_ns(CLOCK_MONOTONIC);
    vector_push(&self->found, change);
}

static void read_totals(struct switch_follower *self, struct followed *thread)
{
    struct change change = {.task = thread->task, .kind = CHANGE_TOTALS};
    if (!thread->has_totals && thread_files_totals(&self->reader->files, thread->task, &change.totals))
        report(self, change);
    thread->has_totals = true;
}

static void read_thread(struct switch_follower *self, struct followed *thread, bool is_unknown)
{
    struct change change = {.task = thread->task, .ago_ns = 0};
    thread->owes_totals = true;
    read_totals(self, thread);
    const enum thread_finding finding = reading_take(self->reader, thread->task, &change.reading);
    change.kind = finding == FOUND_BLOCKED ? CHANGE_READING
                  : finding == FOUND_GONE  ? CHANGE_GONE
                                           : CHANGE_SEEN_RUNNABLE;
    if (finding != FOUND_RUNNABLE || is_unknown)
        report(self, change);
    if (finding == FOUND_GONE)
        forget(&self->follower, change.task.tid);
}

static void queue_new_waits(struct switch_follower *self)
{
    vector_each(tid, &self->touched) {
        struct followed *thread = find(self, *tid);
        if (!thread)
            continue;
        if (thread->owes_totals)
            read_totals(self, thread);
        if (thread->blocked_ns)
            vector_push(&self->unread, (struct unread_wait){*tid, thread->blocked_ns});
        thread->is_touched = thread->owes_totals = false;
    }
    self->touched.count = 0;
}

/* The thread of the oldest wait that is still going on and unread, or NULL. */
static struct followed *oldest_unread(struct switch_follower *self)
{
    for (; self->first_unread < self->unread.count; self->first_unread++) {
        const struct unread_wait *wait = &self->unread.items[self->first_unread];
        struct followed *thread = find(self, wait->tid);
        if (thread && thread->blocked_ns == wait->blocked_ns)
            return thread;
    }
    return NULL;
}

/* Takes the CPU time used since *used_ns out of the savings. */
static void spend(struct switch_follower *self, uint64_t *used_ns)
{
    const uint64_t before_ns = *used_ns;
    *used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    self->saved_ns -= (int64_t)(*used_ns - before_ns);
}

static void read_waits(struct switch_follower *self, uint64_t now_ns)
{
    uint64_t used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    queue_new_waits(self);
    spend(self, &used_ns);
    for (struct followed *thread; (thread = oldest_unread(self));) {
        const int64_t reserve_ns = now_ns - thread->blocked_ns < YOUNG_WAIT_NS ? MOST_SAVED_NS / 2 : 0;
        if (self->saved_ns <= reserve_ns || clock_ns(CLOCK_MONOTONIC) - now_ns > LONGEST_LOOK_NS)
            break;
        self->first_unread++;
        read_thread(self, thread, false);
        spend(self, &used_ns);
    }
    const size_t left = self->unread.count - self->first_unread;
    if (self->first_unread > left) {
        memmove(self->unread.items, self->unread.items + self->first_unread,
                left * sizeof *self->unread.items);
        self->unread.count = left;
        self->first_unread = 0;
    }
}

static void look(struct follower *follower)
{
    struct switch_follower *self = (struct switch_follower *)follower;
    const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    self->saved_ns =
        MIN(self->saved_ns + (int64_t)((now_ns - self->saved_at_ns) / READING_SHARE_DIVISOR), MOST_SAVED_NS);
    self->saved_at_ns = now_ns;
    if (self->touched.count || self->unread.count)
        read_waits(self, now_ns);
    const uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + LONGEST_LOOK_NS;
    while (self->unknown.count && clock_ns(CLOCK_MONOTONIC) < end_ns) {
        struct followed *thread = find(self, self->unknown.items[--self->unknown.count]);
        if (thread)
            read_thread(self, thread, true);
    }
}

static void free_follower(struct follower *follower)
{
    struct switch_follower *self = (struct switch_follower *)follower;
    vector_free(&self->threads);
    id_map_free(&self->by_tid);
    vector_free(&self->touched);
    vector_free(&self->unknown);
    vector_free(&self->unread);
    change_list_free(&self->found, self->first_found);
    free(self);
}

struct follower *switch_follower_new(struct switch_rings *rings, struct thread_reader *reader)
{
    struct switch_follower *self = memory_new(1, sizeof *self);
    *self = (struct switch_follower){
        .follower = {collect, look, adopt, forget, free_follower, .is_costly = false},
        .rings = rings,
        .reader = reader,
        .own_pid = (uint32_t)getpid(),
        .saved_ns = MOST_SAVED_NS};
    return &self->follower;
}
