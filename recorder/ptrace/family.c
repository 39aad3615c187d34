#include "recorder/ptrace/family.h"

#include "base/clock.h"
#include "recorder/ptrace/tick.h"
#include "recorder/target/scheduler.h"

#include <errno.h>
#include <sys/param.h>

#define NEWLY_ACTIVE_NS (50 * NS_PER_MS)
/* A thread is runnable at its birth, so that alone does not show it to be busy. */
#define LEAST_BUSY_NS NS_PER_MS
/* Each likely member costs a reading of /proc at every tick. */
#define LIKELY_HERE 8
#define LIKELY_ELSEWHERE 3

void family_init(struct family *family, const struct ptrace_options *options, struct feed *feed)
{
    /* All sentries wake at once, and one that slept on the lock would let its thread run on. */
    *family = (struct family){.options = *options,
                              .feed = feed,
                              .tick_ns = scheduler_tick_ns(),
                              .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};
}

void family_free(struct family *family)
{
    while (family->members.count)
        family_remove(family, *vector_last(&family->members));
    vector_free(&family->members);
    vector_free(&family->active);
    vector_free(&family->processes);
    id_map_free(&family->by_tid);
    id_map_free(&family->by_pid);
}

bool family_lacks_descriptors(struct family *family, int errnum)
{
    if (errnum != EMFILE && errnum != ENFILE)
        return false;
    if (!atomic_exchange(&family->lacked_descriptors, true))
        feed_warning(family->feed,
                     "ptrace-clock missed some samples: too many open files (EMFILE). Raise the "
                     "hard limit, ulimit -Hn, and record again.");
    return true;
}

static struct member *find(const struct family *family, uint32_t tid)
{
    const uint32_t id = id_map_get(&family->by_tid, tid);
    return id == NO_ID ? NULL : family->members.items[id];
}

static void set_active(struct family *family, struct member *member, bool is_active)
{
    if (is_active && member->active_index == SIZE_MAX) {
        member->active_index = family->active.count;
        vector_push(&family->active, member);
    } else if (!is_active && member->active_index != SIZE_MAX) {
        struct member *last = family->active.items[--family->active.count];
        family->active.items[member->active_index] = last;
        last->active_index = member->active_index;
        member->active_index = SIZE_MAX;
    }
}

static struct family_process *process_for(struct family *family, uint32_t pid)
{
    const uint32_t id = id_map_intern(&family->by_pid, pid, family->processes.count);
    if (id == family->processes.count) {
        struct family_process *process = memory_new(1, sizeof *process);
        *process = (struct family_process){.pid = pid, .lock = PTHREAD_MUTEX_INITIALIZER, .maps.pid = pid};
        vector_push(&family->processes, process);
    }
    return family->processes.items[id];
}

struct member *family_add(struct family *family, struct task_id task, const struct procfs_stat *status)
{
    struct member *member = memory_new(1, sizeof *member);
    *member = (struct member){.task = task,
                              .status = *status,
                              .active_until_ns = clock_ns(CLOCK_MONOTONIC) + NEWLY_ACTIVE_NS,
                              .active_index = SIZE_MAX,
                              .is_borrowed = true};
    pthread_mutex_lock(&family->lock);
    member->process = process_for(family, task.pid);
    member->process->member_count++;
    if (task.tid != task.pid)
        member->process->had_threads = true;
    id_map_put(&family->by_tid, task.tid, (uint32_t)family->members.count);
    vector_push(&family->members, member);
    pthread_mutex_unlock(&family->lock);
    return member;
}

uint32_t family_process_of(struct family *family, uint32_t tid, size_t *member_count)
{
    pthread_mutex_lock(&family->lock);
    const struct member *member = find(family, tid);
    const uint32_t pid = member ? member->task.pid : 0;
    *member_count = member ? member->process->member_count : 0;
    pthread_mutex_unlock(&family->lock);
    return pid;
}

bool family_has_process(struct family *family, uint32_t pid)
{
    pthread_mutex_lock(&family->lock);
    const bool is_there = id_map_get(&family->by_pid, pid) != NO_ID;
    pthread_mutex_unlock(&family->lock);
    return is_there;
}

size_t family_size(struct family *family)
{
    pthread_mutex_lock(&family->lock);
    const size_t count = family->members.count;
    pthread_mutex_unlock(&family->lock);
    return count;
}

struct member *family_borrow(struct family *family, uint32_t tid)
{
    pthread_mutex_lock(&family->lock);
    struct member *member = find(family, tid);
    if (member && member->is_borrowed)
        member = NULL;
    if (member)
        member->is_borrowed = true;
    pthread_mutex_unlock(&family->lock);
    return member;
}

void family_return(struct family *family, struct member *member)
{
    const bool is_active = member->active_until_ns > clock_ns(CLOCK_MONOTONIC) || member->status.state == 'R';
    pthread_mutex_lock(&family->lock);
    member->cpu = member->status.cpu;
    member->expiry_ns = member->active_until_ns;
    member->is_busy = member->status.state == 'R' && member->runtime_ns >= LEAST_BUSY_NS;
    member->is_borrowed = false;
    set_active(family, member, is_active);
    pthread_mutex_unlock(&family->lock);
}

static void remove_process(struct family *family, struct family_process *process)
{
    const uint32_t id = id_map_get(&family->by_pid, process->pid);
    struct family_process *last = family->processes.items[--family->processes.count];
    family->processes.items[id] = last;
    id_map_put(&family->by_pid, last->pid, id);
    id_map_remove(&family->by_pid, process->pid);
    maps_forget(&process->maps);
    free(process->executable);
    free(process);
}

void family_remove(struct family *family, struct member *member)
{
    pthread_mutex_lock(&family->lock);
    set_active(family, member, false);
    const uint32_t id = id_map_get(&family->by_tid, member->task.tid);
    struct member *last = family->members.items[--family->members.count];
    family->members.items[id] = last;
    id_map_put(&family->by_tid, last->task.tid, id);
    id_map_remove(&family->by_tid, member->task.tid);
    if (--member->process->member_count == 0)
        remove_process(family, member->process);
    pthread_mutex_unlock(&family->lock);
    free(member);
}

static void list_in_turn(struct member *const *members, size_t count, size_t *cursor, size_t most,
                         id_vector *tids)
{
    for (size_t i = 0; i < MIN(most, count); i++)
        vector_push(tids, members[(*cursor)++ % count]->task.tid);
}

void family_list_members(struct family *family, size_t *cursor, size_t most, id_vector *tids)
{
    pthread_mutex_lock(&family->lock);
    list_in_turn(family->members.items, family->members.count, cursor, most, tids);
    pthread_mutex_unlock(&family->lock);
}

void family_list_active(struct family *family, size_t *cursor, size_t most, id_vector *tids)
{
    const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    pthread_mutex_lock(&family->lock);
    /* While threads are born faster than the census visits them, the list must not keep growing. */
    for (size_t i = family->active.count; i-- && family->active.count > most;) {
        struct member *member = family->active.items[i];
        if (member->expiry_ns < now_ns && !member->is_busy)
            set_active(family, member, false);
    }
    list_in_turn(family->active.items, family->active.count, cursor, most, tids);
    pthread_mutex_unlock(&family->lock);
}

static bool is_likelier(const struct member *member, const struct member *other)
{
    return member->is_busy != other->is_busy ? member->is_busy : member->expiry_ns > other->expiry_ns;
}

/* Keeps the likeliest members in a short array, in order. Unused places are NULL. */
static void rank(const struct member **best, size_t size, const struct member *member)
{
    for (size_t i = 0; i < size && member; i++) {
        if (!best[i] || is_likelier(member, best[i])) {
            const struct member *displaced = best[i];
            best[i] = member;
            member = displaced;
        }
    }
}

void family_list_likely(struct family *family, uint32_t cpu, id_vector *tids)
{
    const struct member *best[LIKELY_HERE + LIKELY_ELSEWHERE] = {0};
    pthread_mutex_lock(&family->lock);
    vector_each(member, &family->active) {
        if ((*member)->cpu == cpu)
            rank(best, LIKELY_HERE, *member);
        else
            rank(best + LIKELY_HERE, LIKELY_ELSEWHERE, *member);
    }
    for (size_t i = 0; i < COUNT_OF(best); i++)
        if (best[i])
            vector_push(tids, best[i]->task.tid);
    pthread_mutex_unlock(&family->lock);
}

void family_list_cpus(struct family *family, id_vector *cpus)
{
    pthread_mutex_lock(&family->lock);
    vector_each(member, &family->active)
        vector_push(cpus, (*member)->cpu);
    pthread_mutex_unlock(&family->lock);
}

static bool notice_process(struct family *family, struct family_process *process, uint64_t runtime_ns)
{
    const uint64_t before_ns = process->runtime_ns;
    process->runtime_ns = runtime_ns;
    struct member *leader = find(family, process->pid);
    if (runtime_ns == before_ns && runtime_ns)
        return false;
    if (process->member_count == 1 && leader) {
        leader->expiry_ns = MAX(leader->expiry_ns, clock_ns(CLOCK_MONOTONIC) + NEWLY_ACTIVE_NS);
        set_active(family, leader, true);
        return false;
    }
    /* The process's clock and its members' are read at different times, so they differ by a little. */
    const int64_t slack_ns = 2 * (int64_t)family->tick_ns;
    process->unexplained_ns += (int64_t)(runtime_ns - before_ns);
    const int64_t unexplained_ns = process->unexplained_ns;
    if (llabs(unexplained_ns) > slack_ns)
        process->unexplained_ns = unexplained_ns > 0 ? 0 : -slack_ns;
    return unexplained_ns > slack_ns || !runtime_ns;
}

/* The clocks are read without the lock, since that takes as long as the process has threads. */
bool family_notice_activity(struct family *family)
{
    bool is_unexplained = false;
    pthread_mutex_lock(&family->lock);
    for (size_t i = 0; i < family->processes.count; i++) {
        const uint32_t pid = family->processes.items[i]->pid;
        pthread_mutex_unlock(&family->lock);
        const uint64_t runtime_ns = tick_process_runtime_ns(pid);
        pthread_mutex_lock(&family->lock);
        if (i < family->processes.count && family->processes.items[i]->pid == pid)
            is_unexplained |= notice_process(family, family->processes.items[i], runtime_ns);
    }
    pthread_mutex_unlock(&family->lock);
    return is_unexplained;
}
