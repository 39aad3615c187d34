/* The terminal browser, prep --browse. It draws the views and listings, and moves between them. */
#pragma once

#include "reporter/views/views.h"

struct browse_settings {
    const struct profile_request *request; /* as the command line gave it */
    const struct layout *layout;
    const struct view *view; /* the first one shown */
    const char *objdump;     /* NULL for the usual one */
    uint64_t refresh_ns;     /* between two snapshots of a recording that is still growing */
};

/* Whether the browser can open on this view. */
bool browse_has_view(const struct view *view);

/* Returns when the user quits. stdin and stdout must be a terminal. */
MUST_CHECK struct error *browse_run(const struct browse_settings *settings);
