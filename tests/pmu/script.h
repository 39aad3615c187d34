/* A made-up machine and the program that runs on it, read from $SCRIPTED_PMU.
 *
 * scripted_prec and scripted_pcount are the real tools, linked with a made-up kernel in place of
 * perf_event_open. Give them the command `head -c 1`, which lasts until the program has been played.
 *
 * Each line of the script is a word and its settings, as in `run at=0x1200 us=500 cycles=3000`.
 *
 *   kernel  release= (for uname; the architecture is x86_64), limit= (perf_event_max_sample_rate),
 *           later_limit= (what the kernel lowers that to after the first run), lock_kb= (RLIMIT_MEMLOCK)
 *   pmu     counters=, precise= (the highest level that it accepts), next_period=1 (a sample reports the next
 *           period), skid= (every Nth sample of user mode has a kernel address), bare_skid=1 (and no chain),
 *           unknown= (a generic event, counted from 1, that it refuses)
 *   core    type= (of the PMU, as in sysfs), cpu=, lacks= (a generic event, counted from 1)
 *   program path=, rounds= (how often the runs are played)
 *   run     at= (an offset in the program), us=, cpu=, times=, child=1 (each time in a new process), guest=1,
 *           data= (the address that it touches, from the program's start), latency=, source= (a
 * perf_mem_data_src), and the events in each microsecond: cycles=, instructions=, references=, misses=,
 * branches=
 *
 * Files under $PREC_SYSFS stand in for those of /sys. */
#pragma once

#include "base/vector.h"

#include <stdbool.h>

/* The generic hardware events that are played, by their config. */
#define PLAYED_EVENTS 5

struct scripted_core {
    uint64_t type, cpu, lacks;
};

struct scripted_run {
    uint64_t at, us, cpu, times, child, guest;
    uint64_t data, latency, source;
    uint64_t per_us[PLAYED_EVENTS];
};

struct pmu_script {
    char *release, *path;
    uint64_t limit, later_limit, lock_kb;
    uint64_t counters, precise, next_period, skid, bare_skid, unknown;
    uint64_t rounds;
    VECTOR(struct scripted_core) cores;
    VECTOR(struct scripted_run) runs;
};

/* Read before main. A mistake in the text ends the process. */
extern struct pmu_script script;
