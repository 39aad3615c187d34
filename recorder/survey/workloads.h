/* The programs that prec --check=deep records. They are part of prec itself, and their true profiles are
 * known. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The functions whose shares are known. */
enum workload_part {
    PART_SIXTY, /* "split", "long-split" and "stacks" do the same work in these three, in these proportions */
    PART_THIRTY,
    PART_TEN,
    PART_NEST,        /* they are called beneath exactly WORKLOAD_DEPTH frames of this one */
    PART_MANY_FAULTS, /* "faults" has 3 * WORKLOAD_FAULTS page faults here, and WORKLOAD_FAULTS in the next */
    PART_FEW_FAULTS,
    PART_MISSING, /* "cache" and "simulated" spend equal times here, missing every cache, and in the next,
                     hitting */
    PART_HITTING,
    PART_COUNTDOWN, /* "simulated" calls workload_count_down */
    PART_NONE,
};

/* prec --check=workload:NAME runs one. */
#define WORKLOAD_PREFIX "workload:"
#define WORKLOAD_DEPTH 20
#define WORKLOAD_FAULTS 1000
#define WORKLOAD_STEPS 5000000

/* False if there is no workload of that name. */
bool workload_run(const char *name);

/* Runs WORKLOAD_STEPS steps of two instructions, one of them a branch. False, having run none, on a processor
 * for which we have no such loop. */
bool workload_count_down(void);

/* The function at an address of our own executable, as it was linked. */
enum workload_part workload_part_at(uint64_t address);
