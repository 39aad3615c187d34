/* The scheduler's tick is a timer interrupt at which the kernel charges the running thread with one period of
 * either user time or system time. This finds when it fires, and reads what it has charged. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The ticks of one CPU come at phase_ns + N * period_ns on CLOCK_MONOTONIC. Start with the period alone. */
struct tick {
    uint64_t period_ns, phase_ns;
    bool is_found;     /* a timer set for such a time has been seen to fire in the tick's own interrupt */
    unsigned attempts; /* of tick_find */
    unsigned misses;   /* the attempts that showed phase_ns to be wrong */
};

/* Makes one attempt, of about one period, to find the ticks of the CPU to which the calling thread is pinned.
 * On a busy CPU it may take several. */
void tick_find(struct tick *tick);

/* The time of the first tick after this time. */
uint64_t tick_after(const struct tick *tick, uint64_t time_ns);

void tick_sleep_until(uint64_t time_ns);

/* What ticks have charged, in any unit. */
struct tick_charges {
    uint64_t user, system;
};

/* Those of all threads of a process, in nanoseconds. Zero if it is gone. */
struct tick_charges tick_charges_of_process(uint32_t pid);
/* The exact CPU time of all threads of a process. It lags by up to a tick for each that is running. */
uint64_t tick_process_runtime_ns(uint32_t pid);
/* Those of whatever ran on a CPU, in hundredths of a second. False if /proc/stat does not tell. */
bool tick_charges_of_cpu(uint32_t cpu, struct tick_charges *charges);

/* Whether there has been a charge between the two readings, and none but for user time. */
static inline bool tick_charged_only_user(struct tick_charges before, struct tick_charges after)
{
    return after.user > before.user && after.system == before.system;
}
