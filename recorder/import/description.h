/* What a perf.data file says about itself: its events, the machine, and the build-ids of binaries. A file has
 * this in sections around its data, and a pipe in records of perf's own. */
#pragma once

#include "base/identity.h"
#include "base/interner.h"
#include "recorder/import/stream.h"
#include "recorder/perf/record.h"

#define DESCRIPTION_MOST_EVENTS 65536
#define DESCRIPTION_MOST_IDS ((size_t)1 << 22)
/* perf's name for the kernel, as a binary. */
#define KERNEL_PATH "[kernel.kallsyms]"

/* The optional parts of the description that we look at, by their numbers in the file. */
enum feature {
    FEATURE_BUILD_IDS = 2,
    FEATURE_HOST = 3,
    FEATURE_KERNEL_RELEASE = 4,
    FEATURE_PERF_VERSION = 5,
    FEATURE_ARCHITECTURE = 6,
    FEATURE_CPU_COUNT = 7,
    FEATURE_CPU_MODEL = 8,
    FEATURE_CPU_ID = 9,
    FEATURE_COMMAND_LINE = 11,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_PMU_NAMES = 16,
    FEATURE_STAT = 19,
    FEATURE_SAMPLE_TIMES = 21,
    FEATURE_FOLDER_FORMAT = 24,
    FEATURE_COMPRESSION = 27,
    FEATURE_CLOCK = 29,
};

/* One perf_event_attr of the file. */
struct described_event {
    struct perf_event_attr attr;
    struct sample_layout layout;
    const char *name; /* NULL if the file has none */
};

struct build_id {
    uint8_t bytes[BUILD_ID_MAX_BYTES];
    uint32_t size;
};

/* All zero is empty. Text that the file lacks is NULL, and a number 0. */
struct description {
    VECTOR(struct described_event) events;
    const char *host, *kernel_release, *perf_version, *architecture, *cpu_model, *cpu_id;
    VECTOR(const char *) command_line;
    uint32_t cpu_count;
    uint64_t first_sample_ns, last_sample_ns;
    uint64_t unix_offset_ns; /* from the samples' clock to the wall clock */
    uint64_t folder_version; /* not 0 if the data is in files beside this one */
    uint32_t compression;
    bool is_from_stat;
    bool has_damage; /* some part was malformed, and has been left out */

    struct interner texts;
    struct id_map events_by_id, pmus_by_type, build_ids_by_path;
    VECTOR(struct build_id) build_ids;
};

/* attr is a perf_event_attr of any size. False if it is malformed, or past the limits above. */
bool description_add_event(struct description *description, struct cursor attr, struct cursor ids);
/* Whether description_add_feature would look at it. */
bool description_uses_feature(uint64_t feature);
void description_add_feature(struct description *description, uint64_t feature, struct cursor contents);
/* Takes what one of perf's own records adds, if anything. */
void description_add_record(struct description *description, const struct stream_record *record);
/* Names the tracepoints from a list that only old files have. */
void description_add_event_types(struct description *description, struct cursor list);

/* The event that wrote one of the kernel's records, or NULL if the record's id is unknown. */
const struct described_event *description_event_of(const struct description *description,
                                                   struct cursor record);
const struct described_event *description_event_by_id(const struct description *description, uint64_t id);
/* NULL if the file does not say. */
const char *description_pmu_name(const struct description *description, uint32_t type);
/* NULL if the file lists none for this path, or several. */
const struct build_id *description_build_id(const struct description *description, const char *path);

void description_free(struct description *description);
