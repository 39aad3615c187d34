/* Why the kernel refuses something, and the smallest fix. The reasoning is kept apart from the facts that it
 * rests on, so that it can be tested on machines that we do not have. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct machine_facts {
    bool has_perf; /* the kernel was built with perf events */
    int paranoid;
    bool filtered;           /* a seccomp filter answers perf_event_open in the kernel's place */
    bool perfmon, sys_admin; /* capabilities that count outside any user namespace */
    bool in_container;
    bool has_pmu;        /* also true where sysfs is hidden, since there may be one */
    char hypervisor[32]; /* "KVM"; "a hypervisor" if it gives no name; empty on real hardware */
    char board[96];      /* the device tree's model, or empty */
};

void machine_facts_read(struct machine_facts *facts);

/* What an open tried to do. */
struct attempt {
    bool hardware, sampling;
    bool kernel;      /* kernel mode was included */
    bool system_wide; /* a CPU or a cgroup */
    bool foreign;     /* a process that we did not start */
};

struct diagnosis {
    char cause[256]; /* fits after "cannot sample X: " */
    char fix[512];   /* a sentence with no full stop; may be empty */
    bool forbidden;  /* permission was refused, or perf_event_open is missing */
};

struct diagnosis diagnose_open(const struct machine_facts *facts, struct attempt attempt, int errnum);

/* For EPERM from mapping a ring. */
struct diagnosis diagnose_lock_limit(void);

/* "cause. fix", for the caller to free. */
char *diagnosis_text(const struct diagnosis *diagnosis);
