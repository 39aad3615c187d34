/* What is watched besides a launched command: running processes, CPUs or a cgroup. */
#pragma once

#include "base/error.h"
#include "recorder/host/host.h"

#include <stdbool.h>

/* An option table fills the first five, with option_ids, option_flag and option_text. */
struct target {
    id_vector pids;
    bool children; /* the descendants that the pids have already are watched too */
    bool system_wide;
    id_vector cpus; /* empty for all */
    const char *cgroup;

    size_t descendant_count; /* of the pids that were given; with children, these follow them in pids */
    size_t forbidden_count;  /* further descendants, which children leaves out for lack of permission */
    id_vector online_cpus;
    char *cgroup_name; /* as /proc/PID/cgroup spells it */
    int cgroup_fd;     /* for PERF_FLAG_PID_CGROUP; valid with cgroup_name */
};

/* Checks the options against one another and the machine, and fills in the rest. Sorts both lists and
 * drops repeats; a thread's id stands for its process. A cgroup sets system_wide, and so do CPUs with
 * neither pids nor a command. The cgroup may be a folder, or a name below the cgroup v2 mount. */
MUST_CHECK struct error *target_resolve(struct target *target, bool has_command);
void target_free(struct target *target);

bool target_has_cpu(const struct target *target, uint32_t cpu);
/* Whether a CPU that should be watched has come online since target_resolve. */
bool target_gained_cpu(const struct target *target);
/* Whether any of the pids is still running. A zombie is not. */
bool target_is_alive(const struct target *target);
/* "pid 12,13", "cpu 0,1, cgroup /a" or "", for the caller to free. */
char *target_describe(const struct target *target);

/* What to tell a user whose pids have descendants that are not watched, for the caller to free; else NULL. */
char *target_children_notice(const struct target *target);

/* Appends the running descendants of the sorted pids that are not among them, other than this process and
 * its own. */
void target_find_descendants(const struct host *host, const id_vector *pids, id_vector *descendants);

/* Whether the inner cgroup is the outer one or lies below it. Both are spelt as in /proc/PID/cgroup. */
bool cgroup_holds(const char *outer, const char *inner);
/* Where cgroup v2 is mounted, for the caller to free; NULL if nowhere. */
char *target_cgroup_mount(void);
