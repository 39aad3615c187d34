#include "recorder/ptrace/census.h"

#include "base/clock.h"
#include "recorder/ptrace/member.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#define ACTIVE_PER_ROUND 16
/* The other members are asked in turn, and more quickly while one of them is known to have run. */
#define IDLE_PER_ROUND 2
#define SWEPT_PER_ROUND 64
/* The processes' clocks are read in every round, or in every Nth for N times this many threads. */
#define THREADS_PER_ROUND 256
/* Beyond this many new ids, listing /proc is quicker than trying each. */
#define MOST_TRIED_IDS 4096
#define MOST_ABSENT_NS (300 * NS_PER_MS)

/* It is the last field of /proc/loadavg. 0 if that cannot be read. */
static uint32_t read_last_id(void)
{
    AUTO_FREE char *text = host_read_text(&this_host, "/proc/loadavg");
    const char *field = text ? strrchr(text, ' ') : NULL;
    return field ? (uint32_t)strtoul(field, NULL, 10) : 0;
}

static void add_running(struct family *family, uint32_t pid, bool is_ours)
{
    CLEANUP(id_vector_free) id_vector tids = {0};
    procfs_list_threads(&this_host, pid, &tids);
    vector_each(tid, &tids) {
        struct procfs_stat status;
        if (!procfs_thread_stat(&this_host, pid, *tid, &status))
            continue;
        struct member *member = family_add(family, (struct task_id){pid, *tid}, &status);
        if (*tid == pid) {
            member->process->is_ours = is_ours;
            member->process->executable = procfs_executable(&this_host, pid);
            member->process->stack_start = status.stack_start;
        }
        family_return(family, member);
    }
}

void census_init(struct census *census, struct family *family)
{
    *census = (struct census){
        .family = family, .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP, .last_id = read_last_id()};
    if (family->options.launch)
        add_running(family, (uint32_t)family->options.launch->pid, true);
    vector_each(pid, &family->options.target->pids)
        add_running(family, *pid, false);
}

void census_free(struct census *census)
{
    vector_free(&census->absent);
}

/* The parent's name and stack tell whether the child has made an exec since its fork. */
static void add_child(struct family *family, struct task_id task, uint32_t parent_pid,
                      const struct procfs_stat *status)
{
    struct member *parent = family_borrow(family, parent_pid);
    /* The pipeline copies the parent's maps, so it must first hear of the parent's own exec. */
    const bool knows_parent = parent && member_read_status(family, parent);
    const bool is_copy = knows_parent && status->stack_start == parent->status.stack_start &&
                         strcmp(status->name, parent->status.name) == 0;
    if (parent)
        family_return(family, parent);
    const uint32_t creator = family_has_process(family, parent_pid) ? parent_pid : PID_FOREIGN;
    feed_fork(family->feed, (struct task_id){creator, creator}, task);

    struct member *child = family_add(family, task, status);
    if (is_copy) {
        child->process->stack_start = status->stack_start;
        child->process->executable = procfs_executable(&this_host, task.pid);
    } else {
        /* The next reading of its status then finds it renamed, and reports an exec. */
        child->status.name[0] = '\0';
    }
    family_return(family, child);
}

static uint32_t status_number(const char *status, const char *key)
{
    const char *field = procfs_status_field(status, key);
    return field ? (uint32_t)strtoul(field, NULL, 10) : 0;
}

/* False if the id is worth another try. */
static bool try_id(struct census *census, uint32_t id, id_vector *tids)
{
    struct family *family = census->family;
    AUTO_FREE char *text = host_read_text(&this_host, "/proc/%" PRIu32 "/status", id);
    if (!text)
        family_lacks_descriptors(family, errno);
    if (!text || family_process_of(family, id, &(size_t){0}))
        return false;
    const struct task_id task = {status_number(text, "Tgid:"), id};
    const uint32_t parent_pid = status_number(text, "PPid:");
    const bool is_adopted = family->options.launch && parent_pid == (uint32_t)getpid();
    const bool is_member = task.pid == id ? is_adopted || family_has_process(family, parent_pid)
                                          : family_has_process(family, task.pid);
    struct procfs_stat status;
    if (!is_member || !procfs_thread_stat(&this_host, task.pid, id, &status))
        return true;
    if (task.pid == id) {
        add_child(family, task, parent_pid, &status);
    } else {
        feed_fork(family->feed, (struct task_id){task.pid, task.pid}, task);
        feed_rename(family->feed, task, status.name);
        family_return(family, family_add(family, task, &status));
    }
    census->last_birth_ns = clock_ns(CLOCK_MONOTONIC);
    if (tids)
        vector_push(tids, id);
    return true;
}

/* Ids are compared by their distance from the last one seen, which also holds when they have wrapped round.
 */
static int compare_ages(const void *left, const void *right, void *last_id)
{
    const uint32_t last = *(const uint32_t *)last_id;
    return ORDER(*(const uint32_t *)left - last, *(const uint32_t *)right - last);
}

/* Parents come before their children. */
static void list_new_ids(uint32_t last_id, uint32_t newest_id, id_vector *ids)
{
    const uint32_t span = newest_id - last_id;
    if (span <= MOST_TRIED_IDS) {
        for (uint32_t step = 1; step <= span; step++)
            vector_push(ids, last_id + step);
        return;
    }
    CLEANUP(id_vector_free) id_vector pids = {0};
    CLEANUP(id_vector_free) id_vector tids = {0};
    procfs_list_processes(&this_host, &pids);
    vector_each(pid, &pids) {
        procfs_list_threads(&this_host, *pid, &tids);
        vector_each(tid, &tids)
            if (*tid - last_id - 1 < span)
                vector_push(ids, *tid);
    }
    vector_sort_with(ids, compare_ages, &last_id);
}

void census_find_births(struct census *census, id_vector *tids)
{
    pthread_mutex_lock(&census->lock);
    const uint32_t newest_id = read_last_id();
    if (newest_id && newest_id != census->last_id) {
        CLEANUP(id_vector_free) id_vector ids = {0};
        list_new_ids(census->last_id, newest_id, &ids);
        census->last_id = newest_id;
        vector_each(id, &ids)
            if (!try_id(census, *id, tids))
                vector_push(&census->absent, (struct absent_id){*id, .since_ns = clock_ns(CLOCK_MONOTONIC)});
    }
    pthread_mutex_unlock(&census->lock);
}

/* Each wait is four times as long as all before it. */
static void retry_absent(struct census *census)
{
    pthread_mutex_lock(&census->lock);
    const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    size_t kept = 0;
    vector_each(absent, &census->absent) {
        if (now_ns >= absent->retry_ns) {
            if (try_id(census, absent->id, NULL) || now_ns - absent->since_ns > MOST_ABSENT_NS)
                continue;
            absent->retry_ns = now_ns + 4 * (now_ns - absent->since_ns);
        }
        census->absent.items[kept++] = *absent;
    }
    census->absent.count = kept;
    pthread_mutex_unlock(&census->lock);
}

static void update(struct census *census, struct member *member)
{
    struct family *family = census->family;
    const bool is_alive = member_read_status(family, member);
    if (is_alive || member->status.state == 'Z')
        member_read_times(family, member);
    if (is_alive) {
        family_return(family, member);
        return;
    }
    /* What it started last must be known before it is forgotten, or the family could seem to have ended. */
    census_find_births(census, NULL);
    member_end(family, member);
}

void census_take(struct census *census)
{
    struct family *family = census->family;
    census_find_births(census, NULL);
    retry_absent(census);
    const size_t size = family_size(family);
    if (census->rounds++ % (1 + size / THREADS_PER_ROUND) == 0 && family_notice_activity(family))
        census->unswept = size;

    CLEANUP(id_vector_free) id_vector tids = {0};
    family_list_active(family, &census->active_cursor, ACTIVE_PER_ROUND, &tids);
    const size_t active_count = tids.count;
    if (size > active_count)
        family_list_members(family, &census->member_cursor,
                            census->unswept ? SWEPT_PER_ROUND : IDLE_PER_ROUND, &tids);
    census->unswept -= census->unswept < SWEPT_PER_ROUND ? census->unswept : SWEPT_PER_ROUND;
    for (size_t i = 0; i < tids.count; i++) {
        struct member *member = family_borrow(family, tids.items[i]);
        if (member && (i < active_count || member_has_run(family, member)))
            update(census, member);
        else if (member)
            family_return(family, member);
    }
}

void census_settle(struct census *census)
{
    struct family *family = census->family;
    CLEANUP(id_vector_free) id_vector tids = {0};
    census_find_births(census, NULL);
    family_list_members(family, &(size_t){0}, SIZE_MAX, &tids);
    vector_each(tid, &tids) {
        struct member *member = family_borrow(family, *tid);
        if (member)
            update(census, member);
        if ((member = family_borrow(family, *tid))) {
            member_settle(family, member);
            family_return(family, member);
        }
    }
}
