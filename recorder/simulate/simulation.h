/* Runs a command under callgrind, and gathers what all its processes cost. */
#pragma once

#include "recorder/events/costs.h"
#include "recorder/regions/channel.h"
#include "recorder/simulate/caches.h"
#include "recorder/target/launch.h"

struct simulation_request {
    const struct signals *signals;
    char *const *command; /* ends in NULL */
    struct caches caches;
    bool paused; /* counting starts paused; only for a recording */
};

struct simulation {
    char *description; /* the simulator and its cache geometry, in words */
    struct costs totals;
    struct region_report report; /* its warnings include the simulation's own */
    bool was_paused;
};

/* The costs of one instruction in one thread. */
struct simulated_site {
    uint32_t thread;    /* 0 for the main thread, and otherwise valgrind's number for it */
    const char *object; /* a path, or NULL if callgrind knows none; the address is then the process's */
    uint64_t address;   /* link-time, in an object */
    struct costs costs;
};

struct valgrind_log;

/* Takes the sites of one process, from its fork or exec to its exec or exit. */
struct site_sink {
    struct error *(*take)(void *context, const struct valgrind_log *log, const struct simulated_site *sites,
                          size_t count);
    void *context;
};

/* Runs the command from start to end through the launch, which must be all zero. With a sink, costs are taken
 * by address and libprec's pauses apply. Without one, libprec's regions are counted. An error gives the
 * remedy, as when valgrind is missing or meets an instruction that it does not know. After one,
 * launch->exit_status is what the tool should exit with: 125, 126 or 127. Free the simulation in either case.
 */
MUST_CHECK struct error *simulation_run(struct simulation *simulation,
                                        const struct simulation_request *request,
                                        const struct site_sink *sink, struct launch *launch);

void simulation_free(struct simulation *simulation);

/* For a tool to say before its first simulation_run. */
#define SIMULATION_NOTICE "simulating under valgrind: the command will run tens of times slower"
