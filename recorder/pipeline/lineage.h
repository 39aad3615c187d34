/* A process's command line, parent and lifetime, as the recording stores them.
 *
 * Arguments can hold secrets. So a system-wide run keeps them only for the command that it launched and that
 * command's descendants, and never even reads those of other processes. */
#pragma once

#include "format/writer.h"
#include "recorder/host/procfs.h"

struct tasks;

/* What all processes of a run share. */
struct lineage_rules {
    uint64_t run_start_ns;
    bool keeps_every_command;
};

/* Start with (struct lineage){.record.pid = ...}. */
struct lineage {
    struct process_record record;
    char *command;
    int64_t start_ns;      /* on CLOCK_MONOTONIC, which stood still while the machine was suspended */
    uint64_t last_exit_ns; /* of any of its threads */
    uint64_t next_read_ns;
    unsigned read_count;        /* of its command line, since its fork or exec */
    bool is_dated, is_launched; /* the latter also for the descendants of the command that we launched */
    bool is_used, is_alive;
};

void lineage_free(struct lineage *lineage);

/* For a process that was found running. It does nothing to one whose start is known. */
void lineage_learn(struct lineage *lineage, const struct procfs_stat *status);
void lineage_fork(struct lineage *child, const struct lineage *parent, uint64_t time_ns);
/* Reads the new command line at once, since the process may not live long. */
void lineage_exec(struct lineage *lineage, const struct tasks *tasks);

/* Brings the record up to date for a sample. NULL if nothing is known of the process. */
struct process_record *lineage_record(struct lineage *lineage, const struct tasks *tasks);

/* Writes the end of each sampled process whose last thread has exited since the last call. */
void lineage_write_ends(struct tasks *tasks, struct writer *writer);

/* The contents of /proc/PID/cmdline as one would type them, for the caller to free. NULL if they are empty.
 */
char *lineage_quote_command(const char *bytes, size_t size);
