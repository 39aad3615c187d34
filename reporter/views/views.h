/* The views: each fills an initialised table from its profile. */
#pragma once

#include "reporter/table/table.h"

typedef void view_builder(struct table *table);

struct view {
    const char *option; /* as messages name it */
    view_builder *build;
    unsigned keep;
    enum profile_naming naming;
    bool needs_stacks;
};

extern const struct view images_view, functions_view, details_view, lines_view;
extern const struct view process_view, thread_view, cpu_view, cgroup_view, file_view, time_view;
extern const struct view state_view, wait_view, data_view, data_offsets_view;
extern const struct view call_graph_view, callees_view, callers_view, info_view;

/* Whether a function or line that only calls others has a row, to show its total. Without stacks there
 * are no totals, and -i and -e name the rows that the user wants. */
static inline bool view_shows_callers(const struct profile *profile)
{
    return profile->has_stacks && !profile->request->include_symbols.count &&
           !profile->request->exclude_symbols.count;
}
