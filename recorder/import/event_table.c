#include "recorder/import/event_table.h"

#include "base/text.h"
#include "recorder/events/names.h"
#include "recorder/events/precision.h"
#include "recorder/perf/periods.h"

#include <inttypes.h>

/* The level of precise_ip at which the kernel is asked for no skid. */
#define NO_SKID 2

static bool is_generic_hardware(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

/* On a hybrid CPU, the upper half of a generic event's config says which PMU counts it. */
static uint32_t pmu_type(const struct perf_event_attr *attr)
{
    if (!is_generic_hardware(attr))
        return attr->type;
    return attr->config >> 32 ? (uint32_t)(attr->config >> 32) : PERF_TYPE_RAW;
}

static uint64_t plain_config(const struct perf_event_attr *attr)
{
    return is_generic_hardware(attr) ? attr->config & UINT32_MAX : attr->config;
}

static bool pmu_is_one_of(const struct description *description, const struct perf_event_attr *attr,
                          const char *const *prefixes)
{
    const char *name = description_pmu_name(description, pmu_type(attr));
    for (; name && *prefixes; prefixes++)
        if (text_starts_with(name, *prefixes))
            return true;
    return false;
}

static bool is_cpu_counter(const struct description *description, const struct perf_event_attr *attr)
{
    return is_generic_hardware(attr) || attr->type == PERF_TYPE_RAW ||
           pmu_is_one_of(description, attr, (const char *const[]){"cpu", "armv", "apple_", NULL});
}

static bool yields_samples(const struct description *description, const struct perf_event_attr *attr)
{
    static const char *const tracers[] = {"intel_pt", "intel_bts", "cs_etm", "arm_spe", "hisi_ptt", NULL};
    return !(attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY) &&
           !pmu_is_one_of(description, attr, tracers);
}

static const struct generic_event *generic_of(const struct perf_event_attr *attr)
{
    for (const struct generic_event *row = generic_events; row->name; row++)
        if (row->type == attr->type && row->config == plain_config(attr))
            return row;
    return NULL;
}

/* For a file that names no events: one from a pipe of an old perf, or from a perf that was killed. */
static char *make_name(const struct perf_event_attr *attr)
{
    const struct generic_event *generic = generic_of(attr);
    const uint64_t config = attr->config;
    char *name = generic && config != plain_config(attr)
                     ? text_format("pmu%" PRIu32 "/%s/", pmu_type(attr), generic->name)
                 : generic                     ? text_copy(generic->name)
                 : attr->type == PERF_TYPE_RAW ? text_format("r%" PRIx64, config)
                 : attr->type == PERF_TYPE_TRACEPOINT
                     ? text_format("tracepoint-%" PRIu64, config)
                     : text_format("pmu%" PRIu32 "/config=0x%" PRIx64 "/", attr->type, config);
    const char *mode = attr->exclude_kernel == attr->exclude_user ? "" : attr->exclude_user ? "k" : "u";
    if (*mode || attr->precise_ip)
        text_append(&name, ":", "%s%.*s", mode, (int)attr->precise_ip, "ppp");
    return name;
}

static bool skids(const struct description *description, const struct perf_event_attr *attr)
{
    const bool is_intel = description->cpu_id && text_starts_with(description->cpu_id, "GenuineIntel");
    /* ARM's drivers accept any level, and ignore it. */
    const bool is_arm = description->architecture && (text_starts_with(description->architecture, "arm") ||
                                                      text_starts_with(description->architecture, "aarch64"));
    const uint32_t type = is_generic_hardware(attr) ? attr->type : PERF_TYPE_RAW;
    return attr->precise_ip < NO_SKID || is_arm ||
           (is_intel && !precision_is_real_on_intel(type, plain_config(attr)));
}

static struct event_record to_record(const struct description *description,
                                     const struct perf_event_attr *attr, const struct imported_event *event,
                                     const char *name)
{
    const struct generic_event *generic = generic_of(attr);
    /* This is perf record --off-cpu, whose periods are the nanoseconds that a thread was blocked. */
    const bool is_time = event->is_clock || strcmp(name, "offcpu-time") == 0;
    return (struct event_record){
        .name = name,
        .generic = generic ? generic->name : NULL,
        .description = generic                              ? generic->description
                       : attr->type == PERF_TYPE_TRACEPOINT ? "hits of a tracepoint"
                                                            : "as recorded by perf",
        .period = attr->freq ? 0 : attr->sample_period,
        .frequency_hz = attr->freq ? attr->sample_freq : 0,
        .flags = (attr->exclude_user ? 0U : EVENT_USER) | (attr->exclude_kernel ? 0U : EVENT_KERNEL) |
                 (event->is_cpu_counter && skids(description, attr) ? EVENT_SKIDS : 0U),
        .unit = is_time ? UNIT_NANOSECONDS : UNIT_EVENTS,
        .measure = event->is_clock ? MEASURE_CPU_TIME : MEASURE_OCCURRENCES};
}

/* Events of one name on different PMUs, such as those of big and little cores, are parts of one count. On one
 * PMU they count the same thing twice, so the later ones are numbered. copies holds how many each PMU has. */
static void place_event(struct description *description, const struct described_event *described,
                        struct imported_event *event, struct id_map *copies, struct run_record *run)
{
    AUTO_FREE char *name = described->name ? text_copy(described->name) : make_name(&described->attr);
    const uint64_t key = id_pair(interner_add_text(&description->texts, name), pmu_type(&described->attr));
    const uint32_t copy = id_map_intern(copies, key, 0) + 1;
    id_map_put(copies, key, copy);
    if (copy > 1)
        text_append(&name, "#", "%" PRIu32, copy);
    uint32_t index = 0;
    while (index < run->event_count && strcmp(run->events[index].name, name) != 0)
        index++;
    if (index == RUN_MAX_EVENTS)
        return;
    event->index = index;
    if (index == run->event_count)
        run->events[run->event_count++] =
            to_record(description, &described->attr, event, interner_keep(&description->texts, name));
}

static struct imported_event classify(const struct description *description,
                                      const struct perf_event_attr *attr)
{
    const bool is_counter = is_cpu_counter(description, attr);
    return (struct imported_event){
        .index = EVENT_LEFT_OUT,
        .is_cpu_counter = is_counter,
        .is_clock = attr->type == PERF_TYPE_SOFTWARE &&
                    (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK),
        .has_next_periods = is_counter && attr->freq && attr->sample_type & PERF_SAMPLE_PERIOD &&
                            description->architecture && description->kernel_release &&
                            periods_are_next(description->architecture, description->kernel_release)};
}

void event_table_fill(event_table *table, struct description *description, struct run_record *run)
{
    vector_each(described, &description->events)
        vector_push(table, classify(description, &described->attr));
    CLEANUP(id_map_free) struct id_map copies = {0};
    /* Reports sort by the first event, and a hybrid CPU's small cores often have few samples or none. */
    static const char *const small_cores[] = {"cpu_atom", "cpu_lowpower", NULL};
    for (int is_small = 0; is_small <= 1; is_small++)
        for (size_t i = 0; i < table->count; i++) {
            const struct described_event *described = &description->events.items[i];
            if (yields_samples(description, &described->attr) &&
                pmu_is_one_of(description, &described->attr, small_cores) == is_small)
                place_event(description, described, &table->items[i], &copies, run);
        }
}

size_t event_table_most_counters(const event_table *table, const struct description *description)
{
    CLEANUP(id_map_free) struct id_map counts = {0};
    uint32_t most = 0;
    for (size_t i = 0; i < table->count; i++) {
        const struct perf_event_attr *attr = &description->events.items[i].attr;
        /* A group is on the PMU all together or not at all. */
        if (!table->items[i].is_cpu_counter || attr->read_format & PERF_FORMAT_GROUP)
            continue;
        const uint32_t count = id_map_intern(&counts, pmu_type(attr), 0) + 1;
        id_map_put(&counts, pmu_type(attr), count);
        most = count > most ? count : most;
    }
    return most;
}

enum stack_mode event_table_stacks(const struct description *description, uint32_t *stack_size)
{
    enum stack_mode mode = STACKS_NONE;
    *stack_size = 0;
    vector_each(event, &description->events) {
        const uint64_t type = event->attr.sample_type;
        if (!yields_samples(description, &event->attr))
            continue;
        if (type & PERF_SAMPLE_STACK_USER && type & PERF_SAMPLE_REGS_USER) {
            *stack_size = event->attr.sample_stack_user;
            return STACKS_DWARF;
        }
        if (type & PERF_SAMPLE_CALLCHAIN)
            mode = STACKS_FRAME_POINTERS;
    }
    return mode;
}
