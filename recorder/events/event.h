/* One event as this machine encodes it, and opening it. */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "format/records.h"

#include <linux/perf_event.h>
#include <sys/types.h>

#define PTRACE_CLOCK_NAME "ptrace-clock"

enum event_kind {
    KIND_HARDWARE, /* a counter of the CPU's cores */
    KIND_CLOCK,    /* cpu-clock and task-clock, in nanoseconds */
    KIND_SOFTWARE, /* something that the kernel counts */
    KIND_DEVICE,   /* any other PMU in sysfs, such as power or msr */
    KIND_PTRACE,   /* ptrace-clock: it has no encodings, and is never opened */
};

/* An event on one PMU. A CPU with several core types has one for each. */
struct event_encoding {
    char *pmu;      /* NULL where the kernel picks it */
    id_vector cpus; /* empty for all */
    uint32_t type;
    uint64_t config[3];
    unsigned precise;
    bool is_exact; /* a sample has the address of the instruction that caused it */
    bool exclude_guest, exclude_hypervisor;
};

struct event {
    char *name;          /* as reports show it, with masks and modes */
    const char *generic; /* perf's generic name, or NULL */
    char *description;
    enum event_kind kind;
    /* Both are 0 when counting. Where both are set, the period was derived from the frequency and is used. */
    uint64_t period, frequency_hz;
    bool has_default_rate; /* the user chose neither */
    uint64_t clock_hz;     /* for an event that counts cycles, how many come in a second; otherwise 0 */
    uint64_t unit_mask;
    bool user, kernel;
    bool kernel_denied;    /* kernel mode was wanted, and forbidden */
    bool kernel_only;      /* it never happens in user mode */
    unsigned precise;      /* as asked for by :p */
    bool lacks_core_types; /* it exists on only some of a hybrid CPU's cores */
    char *cpus;            /* in that case those that have it, as in 0-7,16; otherwise NULL */
    char *unit;            /* a device's, for a count times scale; or NULL */
    double scale;
    VECTOR(struct event_encoding) encodings;
};
typedef VECTOR(struct event) event_list;

/* What an open event watches. */
struct event_target {
    pid_t tid;      /* a thread, or -1 for all that runs on cpu */
    int cpu;        /* or -1 for wherever the thread runs */
    bool is_cgroup; /* tid is then the descriptor of a cgroup's folder */
};

bool event_encoding_covers(const struct event_encoding *encoding, uint32_t cpu);

/* NULL if that CPU's core type lacks the event. */
const struct event_encoding *event_encoding_on(const struct event *event, uint32_t cpu);

/* Sets size, type, config, the period or frequency, precise_ip and the exclude bits, and leaves the rest.
 * Where event->period is set, leave PERF_SAMPLE_PERIOD out of sample_type: with it, the kernel samples
 * every occurrence of a software event. */
void event_fill_attr(const struct event *event, const struct event_encoding *encoding,
                     struct perf_event_attr *attr);

/* perf_event_open, closed on exec. The descriptor, or -1 with errno. */
int event_open_attr(const struct perf_event_attr *attr, struct event_target target);
/* The same, as a member of that event's group. */
int event_open_in_group(const struct perf_event_attr *attr, struct event_target target, int leader_fd);

/* Opens the encoding on top of a copy of base. The descriptor, or -1 with errno. */
int event_open(const struct event *event, const struct event_encoding *encoding,
               const struct perf_event_attr *base, struct event_target target);

/* Its text points into the event. */
struct event_record event_to_record(const struct event *event);

/* "type 4, config 0x3c" for each PMU, for the caller to free. */
char *event_encodings_text(const struct event *event);

void event_encoding_free(struct event_encoding *encoding);
void event_free(struct event *event);
void event_list_free(event_list *events);
