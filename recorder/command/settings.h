/* prec's command line. */
#pragma once

#include "recorder/events/spec.h"
#include "recorder/output/recording.h"
#include "recorder/simulate/caches.h"
#include "recorder/simulate/selection.h"
#include "recorder/target/target.h"

struct prec_settings {
    event_specs specs;
    uint64_t frequency_hz; /* 0 for the default */
    bool wall;
    enum stack_mode stacks;
    uint32_t stack_size; /* 0 for the default */
    bool is_native;
    bool sets_runtime_flags;
    struct target target;
    struct recording_options recording;
    uint64_t duration_ns, delay_ns; /* 0 for none */
    uint64_t repeat;                /* 0 if not given */
    bool compare;                   /* the operands are two commands */
    bool paused;
    bool wants_data;
    enum event_method method; /* as --simulate chooses it */
    struct caches caches;
    const char *import; /* a file of perf's, or "-"; NULL to record */
    bool list_events;
    const char *check;        /* the value of --check, which may be empty; NULL without it */
    struct operands operands; /* the command, or the word of --list-events */
};

/* Parses, checks the options against one another and resolves the target. Free the settings in any case. */
MUST_CHECK struct error *prec_settings_parse(struct prec_settings *settings, int argc, char **argv);
void prec_settings_free(struct prec_settings *settings);
