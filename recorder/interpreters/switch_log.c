#include "recorder/interpreters/switch_log.h"

#include <string.h>
#include <sys/param.h>

static uint64_t head_of(const struct switch_log *log)
{
    return __atomic_load_n(&log->control->data_head, __ATOMIC_ACQUIRE);
}

/* Copies the record that ends at a position. False if the kernel has written over it, or is about to. */
static bool read_before(const struct switch_log *log, uint64_t end, struct switch_record *record)
{
    uint64_t words[sizeof *record / sizeof(uint64_t)];
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        const uint64_t position = (end - sizeof *record + i * sizeof *words) & (log->size - 1);
        words[i] = __atomic_load_n((const uint64_t *)(log->data + position), __ATOMIC_ACQUIRE);
    }
    memcpy(record, words, sizeof *record);
    return head_of(log) - end + 2 * sizeof *record <= log->size &&
           record->header.type == PERF_RECORD_SWITCH && record->header.size == sizeof *record;
}

static bool is_arrival(const struct switch_record *record)
{
    return !(record->header.misc & PERF_RECORD_MISC_SWITCH_OUT);
}

bool switch_log_last_preemption(const struct switch_log *log, uint64_t most_ns,
                                struct switch_record *departure, uint64_t *since_ns)
{
    const uint64_t head = head_of(log);
    if (!head || !read_before(log, head, departure) ||
        !(departure->header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT))
        return false;
    *since_ns = departure->time_ns - MIN(most_ns, departure->time_ns);
    /* A thread that several events watch has each of its records several times. */
    struct switch_record record;
    for (uint64_t end = head - sizeof record; end >= sizeof record; end -= sizeof record) {
        if (!read_before(log, end, &record))
            return false;
        if (record.time_ns <= *since_ns || is_arrival(&record)) {
            *since_ns = MAX(*since_ns, record.time_ns);
            break;
        }
    }
    return true;
}

bool switch_log_lacks_arrival(const struct switch_log *log, const struct switch_record *departure)
{
    struct switch_record record;
    for (uint64_t end = head_of(log); end >= sizeof record; end -= sizeof record) {
        if (!read_before(log, end, &record))
            return false;
        if (record.time_ns < departure->time_ns)
            break;
        if (record.task.tid == departure->task.tid && is_arrival(&record))
            return false;
    }
    return true;
}
