/* The simulator as a source of samples: a flat sample for each instruction and event, with its exact count.
 */
#pragma once

#include "recorder/pipeline/pipeline.h"
#include "recorder/pipeline/source.h"
#include "recorder/simulate/selection.h"
#include "recorder/simulate/simulation.h"

/* A replayed source, whose one piece of work is to run the command as simulation_run does and feed its costs.
 * facts has all of the run but its events, its simulation and its start. A command that could not be
 * simulated begins no run. The simulation's warnings become the run's notes, and are for the caller to say
 * too. All arguments must outlive the source. */
struct sample_source *simulation_source_open(struct simulation *simulation,
                                             const struct simulation_request *request,
                                             const struct simulated_selection *selection,
                                             const struct run_record *facts, struct pipeline *pipeline,
                                             struct launch *launch);
