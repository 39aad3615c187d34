/* The choices of --format: ways to write a view's table, and exports of a whole profile. */
#pragma once

#include "reporter/table/table.h"

struct format {
    const char *name;
    void (*write_table)(const struct table *table, const struct quality *quality, FILE *out);

    /* An export has these instead. write_comparison is NULL where it cannot hold one. */
    void (*prepare)(struct profile_request *request);
    void (*write_profile)(struct profile *profile, const char *objdump, FILE *out);
    void (*write_comparison)(const struct comparison *comparison, const char *objdump, FILE *out);

    bool is_text; /* the table is for people */
    bool first_event_only, is_binary;
};

extern const struct format *const format_text;

/* The error lists the names. */
MUST_CHECK struct error *format_find(const char *name, const struct format **format);
