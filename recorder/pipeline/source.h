/* A source of samples: the kernel's rings, ptrace, the simulator or a file. It feeds a pipeline, and every
 * call comes from the main thread.
 *
 * A live source is opened on a held command or on a target, with sampling off, and its owner begins, times
 * and ends the run. A replayed source has a clock of its own: it begins the run itself, keeps its status, and
 * says when it has no more. */
#pragma once

#include "base/error.h"
#include "format/records.h"

struct sample_source {
    /* Feeds the pipeline what is there. For a live source it is called when fd is readable, after every
     * signal (SIGCHLD too), and at least ten times a second. */
    struct error *(*work)(struct sample_source *source);
    /* Feeds the rest, lets go of every task and frees the source. */
    void (*close)(struct sample_source *source);

    /* These are for a live source. Tasks and maps are followed also while sampling is off. */
    void (*set_sampling)(struct sample_source *source, bool on);
    int fd; /* readable when there is work */

    /* These are for a replayed source. The pipeline adds the counts of loss to the status. */
    struct run_status status;
    bool is_exhausted;
};
