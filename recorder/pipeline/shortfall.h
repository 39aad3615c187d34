/* Checks a command's samples against the CPU time that it used, and explains time that is in no sample.
 *
 * Such time is nearly always lost as tasks start and end, a similar amount for each. So it is divided among
 * the programs by how many of their tasks ended. */
#pragma once

#include "base/interner.h"
#include "format/records.h"

/* All zero is empty. */
struct shortfall {
    uint64_t samples[RUN_MAX_EVENTS], weights[RUN_MAX_EVENTS];
    struct interner programs;
    VECTOR(uint64_t) exits; /* by the program's id */
};

void shortfall_count_sample(struct shortfall *shortfall, const struct sample *sample);
void shortfall_count_exit(struct shortfall *shortfall, const char *program);
void shortfall_free(struct shortfall *shortfall);

/* For a run that has ended. Returns a note for the caller to free, or NULL if little is missing or that
 * cannot be told. */
char *shortfall_explain(const struct shortfall *shortfall, const struct run_record *run,
                        const struct run_status *status);
