#include "recorder/simulate/ledger.h"

#include "base/text.h"
#include "recorder/libprec/protocol.h"
#include "recorder/simulate/valgrind.h"

/* How a part's trigger starts when the program asked for it to be written: for one thread, or for all. */
#define THREAD_MARK "Client Request: "
#define PROCESS_MARK "dump "

/* The counters that are the same for every call of libprec. */
static const enum cost_counter steady_counters[] = {COST_INSTRUCTIONS, COST_READS, COST_WRITES,
                                                    COST_CONDITIONALS, COST_INDIRECTS};

struct fork_key {
    uint64_t exec_unix_ns, pid, block;
};

static void process_account_free(struct process_account *process)
{
    vector_free(&process->threads);
    vector_free(&process->region_starts);
    id_map_free(&process->region_start_index);
}

void ledger_begin_process(struct ledger *ledger, const struct valgrind_log *log)
{
    const uint32_t at_exec = log->is_forked ? NO_ID : id_map_get(&ledger->paused_at_exec, log->pid);
    const bool paused = at_exec == NO_ID ? ledger->starts_paused : at_exec;
    process_account_free(&ledger->process);
    ledger->process =
        (struct process_account){.log = log, .main_thread = 1, .paused = paused, .pause_pending = paused};
}

/* Finds the fork that made a child: the child's count of basic blocks starts where its parent's stood when
 * that last wrote its costs. The child's log names the parent, unless the parent had already ended. */
static struct fork_point *find_fork_point(struct ledger *ledger, uint64_t block)
{
    const struct valgrind_log *log = ledger->process.log;
    const struct fork_key key = {log->exec_unix_ns, log->is_orphan ? 0 : log->parent_pid, block};
    const uint32_t id = interner_find(&ledger->fork_keys, &key, sizeof key);
    return id == NO_ID ? NULL : &ledger->fork_points.items[id];
}

static void add_fork_point(struct ledger *ledger, const struct callgrind_part *part)
{
    const struct process_account *process = &ledger->process;
    const uint32_t pids[] = {process->log->pid, 0};
    for (size_t index = 0; index < COUNT_OF(pids); index++) {
        const struct fork_key key = {process->log->exec_unix_ns, pids[index], part->last_block};
        if (interner_add(&ledger->fork_keys, &key, sizeof key) == ledger->fork_points.count)
            vector_push(&ledger->fork_points, (struct fork_point){.thread = part->thread,
                                                                  .paused = process->paused,
                                                                  .has_threads = process->has_threads});
    }
}

static void inherit(struct ledger *ledger, const struct callgrind_part *part)
{
    struct process_account *process = &ledger->process;
    struct fork_point *point = find_fork_point(ledger, part->first_block);
    if (!point || point->is_taken) {
        ledger->has_unseen_fork = true;
        return;
    }
    point->is_taken = !process->log->is_orphan;
    process->paused = process->pause_pending = point->paused;
    process->main_thread = point->thread;
    /* Only the thread that forked wrote its costs, and only that one lives on. */
    process->only_thread = point->has_threads ? point->thread : 0;
}

static bool counts(const struct process_account *process, const struct callgrind_part *part)
{
    return !process->paused && (!process->only_thread || part->thread == process->only_thread);
}

bool ledger_begin_part(struct ledger *ledger, const struct callgrind_part *part)
{
    struct process_account *process = &ledger->process;
    if (process->log->is_forked && !process->has_parts)
        inherit(ledger, part);
    process->has_parts = true;
    if (part->number != process->part_number)
        process->paused = process->pause_pending;
    process->part_number = part->number;
    ledger->was_paused |= process->paused;
    ledger->was_running |= !process->paused;
    return counts(process, part);
}

/* Whether the mark is of this kind. If so, region is set to the number in it. */
static bool is_region_mark(const char *mark, const char *kind, uint32_t *region)
{
    if (!text_starts_with(mark, kind))
        return false;
    *region = (uint32_t)strtoul(mark + strlen(kind), NULL, 10);
    return true;
}

static struct costs *region_start(struct process_account *process, uint32_t thread, uint32_t region)
{
    const uint32_t index =
        id_map_intern(&process->region_start_index, id_pair(thread, region), process->region_starts.count);
    if (index == process->region_starts.count)
        vector_resize(&process->region_starts, index + 1);
    return &process->region_starts.items[index];
}

static void follow_mark(struct ledger *ledger, const struct callgrind_part *part, const char *mark)
{
    struct thread_account *thread = &ledger->process.threads.items[part->thread - 1];
    for (size_t index = 0; index < COUNT_OF(steady_counters); index++) {
        const enum cost_counter counter = steady_counters[index];
        const uint64_t own = thread->cost_of_call.of[counter], all = part->totals.of[counter];
        thread->total.of[counter] -= own < all ? own : all;
    }

    uint32_t region;
    if (strcmp(mark, MARK_COST) == 0) {
        thread->cost_of_call = part->totals;
    } else if (is_region_mark(mark, MARK_START, &region)) {
        *region_start(&ledger->process, part->thread, region) = thread->total;
    } else if (is_region_mark(mark, MARK_ADD, &region)) {
        struct costs *start = region_start(&ledger->process, part->thread, region);
        struct costs since;
        for (size_t counter = 0; counter < COST_COUNTERS; counter++)
            since.of[counter] = thread->total.of[counter] - start->of[counter];
        channel_add_costs(ledger->channel, region, &since);
        *start = thread->total;
    }
}

static void follow_trigger(struct ledger *ledger, const struct callgrind_part *part)
{
    struct process_account *process = &ledger->process;
    struct thread_account *thread = &process->threads.items[part->thread - 1];
    const char *trigger = part->trigger;
    if (text_starts_with(trigger, THREAD_MARK "prec:")) {
        follow_mark(ledger, part, trigger + strlen(THREAD_MARK));
    } else if (strcmp(trigger, PROCESS_MARK MARK_PAUSE) == 0) {
        process->pause_pending = true;
    } else if (strcmp(trigger, PROCESS_MARK MARK_RESUME) == 0) {
        process->pause_pending = false;
    } else if (valgrind_trigger_is_fork(trigger)) {
        if (!thread->is_starting_thread)
            add_fork_point(ledger, part);
        thread->is_starting_thread = false;
    } else if (valgrind_trigger_is_new_thread(trigger)) {
        /* A new thread takes over the number, and the unwritten costs, of one that the fork left behind. */
        ledger->has_threads_at_fork |= process->only_thread != 0;
        process->only_thread = 0;
        process->has_threads = true;
        thread->is_starting_thread = strstr(trigger, "pthread_create") != NULL;
    }

    process->ends_in_exec = valgrind_trigger_is_exec(trigger);
    if (process->ends_in_exec) {
        id_map_put(&ledger->paused_at_exec, process->log->pid, process->paused);
        ledger->has_threads_at_exec |= process->has_threads && !process->log->is_finished;
    }
}

void ledger_end_part(struct ledger *ledger, const struct callgrind_part *part)
{
    struct process_account *process = &ledger->process;
    if (part->thread > process->threads.count)
        vector_resize(&process->threads, part->thread);
    if (counts(process, part)) {
        costs_add(&ledger->totals, &part->totals);
        costs_add(&process->threads.items[part->thread - 1].total, &part->totals);
    }
    follow_trigger(ledger, part);
}

void ledger_free(struct ledger *ledger)
{
    process_account_free(&ledger->process);
    vector_free(&ledger->fork_points);
    interner_free(&ledger->fork_keys);
    id_map_free(&ledger->paused_at_exec);
}
