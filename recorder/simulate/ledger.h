/* Decides which parts of callgrind's output count, so that nothing is counted twice across a fork and a
 * pause leaves out what it should, and adds up totals and regions. Add a parent before its children. */
#pragma once

#include "base/interner.h"
#include "recorder/regions/channel.h"
#include "recorder/simulate/callgrind.h"
#include "recorder/simulate/valgrind_log.h"

/* A moment at which a thread wrote its costs and was about to fork. */
struct fork_point {
    uint32_t thread;
    bool paused, has_threads, is_taken;
};

/* What one thread has counted outside libprec. */
struct thread_account {
    struct costs total, cost_of_call;
    bool is_starting_thread; /* its next clone makes a thread, not a process */
};

/* What is known of the process whose parts are being added. */
struct process_account {
    const struct valgrind_log *log;
    bool has_parts;
    bool has_threads, ends_in_exec;
    bool paused, pause_pending; /* pause_pending applies from the next part number on */
    uint64_t part_number;
    uint32_t main_thread; /* in a forked child, the one that forked */
    uint32_t only_thread; /* if not 0, other threads' costs were inherited and do not count */
    VECTOR(struct thread_account) threads;
    VECTOR(struct costs) region_starts;
    struct id_map region_start_index; /* by thread and region */
};

/* Set channel and starts_paused, and leave the rest zero. */
struct ledger {
    struct channel *channel; /* takes the costs of regions */
    bool starts_paused;

    struct costs totals;
    bool was_paused, was_running;
    bool has_unseen_fork;     /* a child's counts include some of its parent's */
    bool has_threads_at_fork; /* a child's may include those of its parent's other threads */
    bool has_threads_at_exec; /* what other threads had not yet written is lost */

    struct process_account process;
    VECTOR(struct fork_point) fork_points;
    struct interner fork_keys;    /* gives each fork point an id */
    struct id_map paused_at_exec; /* by pid */
};

/* The log must last until the next process begins. */
void ledger_begin_process(struct ledger *ledger, const struct valgrind_log *log);

/* Whether the part's costs count. */
bool ledger_begin_part(struct ledger *ledger, const struct callgrind_part *part);
void ledger_end_part(struct ledger *ledger, const struct callgrind_part *part);

void ledger_free(struct ledger *ledger);
