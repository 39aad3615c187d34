#include "recorder/ptrace/standstill.h"

#include "base/quantity.h"

#include <sys/param.h>
#include <unistd.h>

/* A gap is accepted up to this many times the shortest recent one, and never beyond the limit. */
#define GAP_SPREAD 3
#define MOST_GAP_NS (10 * NS_PER_US)
/* On a slow processor, the limit is instead this part of the time that it takes to read our own two files. */
#define READING_DIVISOR 4
#define TRUSTED_READINGS 8
#define LOOK_SPREAD 2

/* The line is "se.exec_start : MILLISECONDS.NANOSECONDS". The thread's name, which could imitate it, comes
 * before the rule that ends the heading, and is too short to imitate both. */
uint64_t standstill_read_switch_ns(int sched_fd)
{
    char text[400] = "";
    const char *line =
        pread(sched_fd, text, sizeof text - 1, 0) > 0 ? strstr(text, "----\nse.exec_start ") : NULL;
    char *at = line ? strchr(line, ':') : NULL;
    const uint64_t milliseconds = at ? strtoull(at + 1, &at, 10) : 0;
    return at && *at == '.' ? milliseconds * NS_PER_MS + strtoull(at + 1, NULL, 10) : 0;
}

uint64_t standstill_wake_ns(struct run_times before, struct run_times after, uint64_t switch_ns)
{
    const uint64_t waited_ns = after.waiting_ns - before.waiting_ns;
    return after.turns == before.turns + 1 && switch_ns > waited_ns ? switch_ns - waited_ns : 0;
}

void standstill_note_reading(struct standstill *standstill, uint64_t duration_ns)
{
    if (!standstill->readings++ || duration_ns < standstill->quickest_reading_ns)
        standstill->quickest_reading_ns = duration_ns;
}

bool standstill_accepts(struct standstill *standstill, uint64_t gap_ns)
{
    /* The first few readings may all have been preempted. */
    const uint64_t reading_ns = standstill->readings < TRUSTED_READINGS ? 0 : standstill->quickest_reading_ns;
    if (gap_ns > MAX(MOST_GAP_NS, reading_ns / READING_DIVISOR))
        return false;
    standstill->gaps_ns[standstill->count++ % STANDSTILL_GAPS] = gap_ns;
    const size_t count = MIN(standstill->count, STANDSTILL_GAPS);
    size_t zeros = 0;
    uint64_t shortest_ns = gap_ns;
    for (size_t i = 0; i < count; i++) {
        if (standstill->gaps_ns[i])
            shortest_ns = MIN(shortest_ns, standstill->gaps_ns[i]);
        else
            zeros++;
    }
    /* Where nearly all gaps are zero, which is proof, there is no need to believe any other. */
    return !gap_ns || (zeros * 8 < count * 7 && gap_ns <= GAP_SPREAD * shortest_ns &&
                       (!standstill->refuted_gap_ns || gap_ns < standstill->refuted_gap_ns));
}

void standstill_refute(struct standstill *standstill, uint64_t gap_ns)
{
    if (gap_ns && (!standstill->refuted_gap_ns || gap_ns < standstill->refuted_gap_ns))
        standstill->refuted_gap_ns = gap_ns;
}

bool standstill_confirm(struct standstill_watch *watch)
{
    for (;;) {
        const struct standstill_look look = watch->look(watch->schedstat_fd);
        const bool is_fresh = !watch->last_look_ns || look.duration_ns <= LOOK_SPREAD * watch->last_look_ns;
        watch->last_look_ns = look.duration_ns;
        if (is_fresh || look.turns != watch->turns)
            return look.turns == watch->turns;
    }
}
