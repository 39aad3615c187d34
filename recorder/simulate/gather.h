/* Reads the files that a run of valgrind left, process by process. */
#pragma once

#include "recorder/simulate/ledger.h"
#include "recorder/simulate/simulation.h"
#include "recorder/simulate/valgrind.h"

/* Fills in the simulation, except for the regions of its report: their costs go to the ledger. The sink may
 * be NULL, and gets nothing if valgrind could not run the command. errnum is ENOEXEC if valgrind did not even
 * start the command. */
MUST_CHECK struct error *simulation_gather(struct simulation *simulation, const struct valgrind_run *run,
                                           struct ledger *ledger, const struct site_sink *sink);
