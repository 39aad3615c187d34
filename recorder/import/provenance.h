/* Works out what a run's record says of where an imported recording came from. */
#pragma once

#include "recorder/import/perf_file.h"

/* Fills in all but the run's events and stacks, with text that goes into the file's description. name is what
 * to call the file, and start_ns is the run's start on the samples' clock. */
void provenance_describe(struct perf_file *file, const char *name, uint64_t start_ns, struct run_record *run);

/* Whether perf watched whole CPUs, rather than a command or given processes. */
bool provenance_is_system_wide(const struct description *description);
