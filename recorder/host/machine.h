/* The facts about this machine that a run's record holds. */
#pragma once

#include "base/interner.h"
#include "format/records.h"

/* Fills in cpu_count, cpu_mhz, host, cpu_model, kernel, architecture and boot_id, with strings that live
 * in texts. */
void machine_describe(struct run_record *run, struct interner *texts);
