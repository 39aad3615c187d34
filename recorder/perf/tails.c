#include "recorder/perf/tails.h"

void tails_note_exit(struct tails *tails, struct task_id task, bool is_lost)
{
    const bool was_sampled = id_map_get(&tails->sampled, task.tid) != NO_ID;
    id_map_remove(&tails->sampled, task.tid);
    if (task.tid == task.pid)
        id_map_remove(&tails->owed, task.pid);
    else if (is_lost && was_sampled)
        id_map_put(&tails->owed, task.pid, id_map_intern(&tails->owed, task.pid, 0) + 1);
}

uint64_t tails_note_sample(struct tails *tails, struct task_id task, uint64_t period)
{
    id_map_put(&tails->sampled, task.tid, 0);
    const uint32_t owed = id_map_get(&tails->owed, task.pid);
    if (owed == NO_ID)
        return 0;
    id_map_remove(&tails->owed, task.pid);
    return owed * period / 2;
}

void tails_free(struct tails *tails)
{
    id_map_free(&tails->sampled);
    id_map_free(&tails->owed);
}
