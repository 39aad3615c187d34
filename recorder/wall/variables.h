/* Names an address in a process's static data by the variable that holds it, from ELF symbols. */
#pragma once

#include "base/interner.h"
#include "recorder/pipeline/tasks.h"

struct variable {
    uint64_t start, size; /* at link time */
    uint32_t name;
};

struct variable_table {
    struct identity identity;
    VECTOR(struct variable) variables; /* by start */
    struct interner names;
};

/* The tables of the images that were asked about. Start with (struct variables){.host = ...}. */
struct variables {
    const struct host *host;
    VECTOR(struct variable_table) tables;
};

/* "accounts_lock", or "table+0x40" inside a variable that is larger than any one lock. For the caller to
 * free; NULL if no variable holds the address. */
char *variables_name(struct variables *variables, const struct process *process, uint64_t address);
void variables_free(struct variables *variables);
