#include "recorder/wall/naming.h"

#include "base/clock.h"
#include "base/text.h"
#include "recorder/host/procfs.h"

#include <inttypes.h>

/* The waiters of a glibc condition variable use two neighbouring futexes by turns, which share a word. */
#define CONDITION_ALIGNMENT UINT64_C(8)
/* Reading the ids of a container's threads may use at most 1/100 of the time. */
#define READ_SHARE_DIVISOR 100
#define MOST_OUTER_TIDS 65536

void wait_namer_init(struct wait_namer *namer, struct tasks *tasks)
{
    *namer = (struct wait_namer){.tasks = tasks, .sockets.host = tasks->host, .variables.host = tasks->host};
}

void wait_namer_free(struct wait_namer *namer)
{
    sockets_free(&namer->sockets);
    variables_free(&namer->variables);
    id_map_free(&namer->outer_tids);
    memory_release(&namer->object);
}

static const struct thread *live_thread(const struct wait_namer *namer, uint32_t tid)
{
    const uint32_t id = id_map_get(&namer->tasks->by_tid, tid);
    const struct thread *thread = id == NO_ID ? NULL : namer->tasks->threads.items[id];
    return thread && !thread->sweeps_ended ? thread : NULL;
}

static void read_inner_tids(struct wait_namer *namer, const struct process *process)
{
    const uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (namer->outer_tids.count > MOST_OUTER_TIDS)
        id_map_clear(&namer->outer_tids);
    vector_each(thread, &namer->tasks->threads) {
        const uint32_t tid = (*thread)->record.tid;
        if ((*thread)->process == process && !(*thread)->sweeps_ended)
            id_map_put(&namer->outer_tids,
                       id_pair(process->pid, procfs_status_number(namer->tasks->host, tid, "NSpid:", 0)),
                       tid);
    }
    namer->next_read_ns =
        namer->tasks->now_ns + (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) * READ_SHARE_DIVISOR;
}

/* The live thread with an id that was found in the process's memory, or NULL. A process in a container knows
 * its threads by other ids than we do. */
static const struct thread *thread_known_to(struct wait_namer *namer, const struct process *process,
                                            uint32_t tid)
{
    if (!tid || process->own_pid == process->pid)
        return live_thread(namer, tid);
    const uint64_t key = id_pair(process->pid, tid);
    if (!live_thread(namer, id_map_get(&namer->outer_tids, key)) &&
        namer->tasks->now_ns >= namer->next_read_ns)
        read_inner_tids(namer, process);
    return live_thread(namer, id_map_get(&namer->outer_tids, key));
}

static void name_futex(struct wait_namer *namer, const struct process *process, const struct awaited *awaited,
                       struct wait_record *wait)
{
    const struct thread *joined = thread_known_to(namer, process, awaited->joined_tid);
    if (joined && joined->process == process) {
        *wait = (struct wait_record){.state = STATE_CHILD};
        namer->object = text_format("thread %" PRIu32 " (%s)", joined->record.tid, joined->name);
        return;
    }
    const uint64_t address = awaited->futex_address;
    /* An interpreter's lock is built on a condition variable, but its waiters have work to do. */
    namer->object = text_copy(interpreters_lock_name(namer->tasks->interpreters, process->pid, address));
    if (namer->object) {
        wait->flags = 0;
        return;
    }
    namer->object = variables_name(&namer->variables, process, address);
    if (!namer->object && awaited->may_be_idle)
        namer->object = text_format("futex at 0x%" PRIx64, address & ~(CONDITION_ALIGNMENT - 1));
    else if (!namer->object)
        namer->object = text_format("lock at 0x%" PRIx64, address);
    const struct thread *holder = thread_known_to(namer, process, awaited->holder_tid);
    if (holder && (holder->process == process || awaited->is_futex_shared)) {
        wait->holder_tid = holder->record.tid;
        wait->holder_name = holder->name;
    }
}

struct wait_record wait_namer_name(struct wait_namer *namer, const struct process *process,
                                   const struct awaited *awaited)
{
    struct wait_record wait = {.state = awaited->state, .flags = awaited->may_be_idle ? WAIT_MAY_BE_IDLE : 0};
    memory_release(&namer->object);
    if (awaited->futex_address)
        name_futex(namer, process, awaited, &wait);
    const char *socket = sockets_name(&namer->sockets, awaited->socket_inode);
    wait.object = namer->object ? namer->object : socket ? socket : awaited->name;
    return wait;
}
