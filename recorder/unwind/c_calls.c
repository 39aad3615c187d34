#include "recorder/unwind/c_calls.h"

#include "base/clock.h"
#include "base/interner.h"

/* Where runtime.g points to its thread's record, and how much of that holds the count, in Go 1.18 and later.
 */
#define THREAD_POINTER_OFFSET 48
#define THREAD_RECORD_WORDS 64
/* A full table starts afresh. */
#define MOST_THREADS 65536

static bool read_words(const struct c_call *call, uint64_t address, uint64_t *words, size_t count)
{
    return call->read_memory(call->context, address, (uint8_t *)words, count * sizeof *words) ==
           count * sizeof *words;
}

/* 0 unless the register leads to a record that points back to the goroutine. */
static uint64_t hash_thread_record(const struct c_call *call)
{
    const uint64_t goroutine = call->registers->values[REGISTER_GOROUTINE];
    uint64_t thread, record[THREAD_RECORD_WORDS];
    if (!read_words(call, goroutine + THREAD_POINTER_OFFSET, &thread, 1) ||
        !read_words(call, thread, record, COUNT_OF(record)))
        return 0;
    for (size_t i = 0; i < COUNT_OF(record); i++)
        if (record[i] == goroutine)
            return interner_hash(record, sizeof record);
    return 0;
}

static struct go_thread *find_thread(struct c_calls *calls, uint32_t tid)
{
    if (calls->threads.count == MOST_THREADS)
        c_calls_free(calls);
    const uint32_t id = id_map_intern(&calls->by_tid, tid, calls->threads.count);
    if (id == calls->threads.count)
        vector_push(&calls->threads, (struct go_thread){0});
    return &calls->threads.items[id];
}

size_t c_calls_read_chain(struct c_calls *calls, const struct c_call *call)
{
    if (!call->read_memory || !registers_know(call->registers, REGISTER_GOROUTINE) ||
        !registers_know(call->registers, REGISTER_FP))
        return 0;
    const uint64_t hash = hash_thread_record(call);
    struct go_thread *thread = find_thread(calls, call->tid);
    if (hash != thread->record_hash)
        *thread = (struct go_thread){hash, clock_ns(CLOCK_MONOTONIC)};
    if (!hash || thread->seen_ns > call->time_ns)
        return 0;
    size_t count = 0;
    for (uint64_t record[2] = {call->registers->values[REGISTER_FP]};
         count < C_CALL_MOST_FRAMES && record[0] && read_words(call, record[0], record, 2);)
        calls->chain[count++] = record[1];
    return hash_thread_record(call) == hash ? count : 0;
}

void c_calls_free(struct c_calls *calls)
{
    vector_free(&calls->threads);
    id_map_free(&calls->by_tid);
}
