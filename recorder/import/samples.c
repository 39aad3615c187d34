#include "recorder/import/samples.h"

#include "base/text.h"
#include "recorder/perf/memory_access.h"
#include "recorder/perf/skid.h"
#include "recorder/unwind/unwinder.h"

#define BIT(number) (UINT64_C(1) << (number))
/* Of x86's registers, the last general one. ARM's 64-bit masks have higher bits. */
#define X86_LAST_REGISTER 23

static unsigned register_index(uint64_t mask, unsigned number)
{
    return (unsigned)__builtin_popcountll(mask & (BIT(number) - 1));
}

/* Where the program counter is in a mask of registers; 64 if we do not know. Without an architecture, the
 * mask is one that perf chose by itself, and its highest bit tells. */
static unsigned program_counter_number(const char *architecture, uint64_t mask)
{
    static const struct {
        const char *prefix;
        unsigned number;
    } known[] = {{"x86", 8},  {"i", 8},     {"aarch64", 32}, {"arm64", 32},
                 {"arm", 15}, {"riscv", 0}, {"ppc", 32},     {"loongarch", 0}};
    for (size_t i = 0; architecture && i < COUNT_OF(known); i++)
        if (text_starts_with(architecture, known[i].prefix))
            return known[i].number;
    return architecture                        ? 64
           : mask >> X86_LAST_REGISTER == 1    ? 8
           : (mask & (BIT(34) - 1)) >> 32 == 1 ? 32
                                               : 64;
}

static bool can_unwind(struct imported_samples *samples, uint64_t mask)
{
    const char *recorded = samples->description->architecture, *own = samples->this_system.machine;
    if (!unwinder_register_mask() || (!*own && uname(&samples->this_system) != 0))
        return false;
    return recorded ? strcmp(recorded, own) == 0
                    : program_counter_number(NULL, mask) == program_counter_number(own, 0);
}

static void reorder_registers(struct imported_samples *samples, uint64_t mask, struct raw_sample *sample)
{
    unsigned index = 0;
    for (uint64_t wanted = unwinder_register_mask(); wanted; wanted &= wanted - 1, index++) {
        const unsigned number = (unsigned)__builtin_ctzll(wanted);
        samples->registers[index] = mask & BIT(number) ? sample->registers[register_index(mask, number)] : 0;
        if (!(mask & BIT(number)))
            sample->missing_registers |= BIT(index);
    }
    sample->registers = samples->registers;
}

static bool has_user_chain(const struct raw_sample *sample)
{
    for (size_t i = 0; i < sample->chain_count; i++)
        if (sample->chain[i] == (uint64_t)PERF_CONTEXT_USER)
            return true;
    return false;
}

static void append_user_frame(struct imported_samples *samples, struct raw_sample *sample, uint64_t address)
{
    vector_resize(&samples->chain, sample->chain_count);
    if (sample->chain_count)
        memcpy(samples->chain.items, sample->chain, sample->chain_count * sizeof *sample->chain);
    vector_push(&samples->chain, (uint64_t)PERF_CONTEXT_USER);
    vector_push(&samples->chain, address);
    sample->chain = samples->chain.items;
    sample->chain_count = samples->chain.count;
}

/* Where the copy of the stack cannot be unwound, the registers still say where user code entered the kernel.
 */
static void prepare_stack(struct imported_samples *samples, const struct perf_event_attr *attr,
                          struct raw_sample *sample)
{
    const size_t limit = attr->sample_max_stack ? attr->sample_max_stack : PERF_MAX_STACK_DEPTH;
    sample->chain_limit = sample->chain_count <= limit + PERF_MAX_CONTEXTS_PER_STACK ? limit : 0;
    if (!sample->registers)
        return;
    const char *architecture = samples->description->architecture;
    const uint64_t mask = attr->sample_regs_user;
    const unsigned counter = program_counter_number(architecture, mask);
    const bool has_counter = counter < 64 && mask & BIT(counter);
    const bool has_copy = attr->sample_type & PERF_SAMPLE_STACK_USER;
    if (has_copy && has_counter && sample->register_abi == PERF_SAMPLE_REGS_ABI_64 &&
        can_unwind(samples, mask)) {
        reorder_registers(samples, mask, sample);
        return;
    }
    samples->has_foreign_stacks |= has_copy;
    if (has_counter && !has_user_chain(sample))
        append_user_frame(samples, sample, sample->registers[register_index(mask, counter)]);
    sample->registers = NULL;
    sample->register_abi = PERF_SAMPLE_REGS_ABI_NONE;
}

static const struct imported_event *event_of(const struct imported_samples *samples,
                                             const struct described_event *described)
{
    const size_t index = described ? (size_t)(described - samples->description->events.items) : SIZE_MAX;
    return index < samples->events.count ? &samples->events.items[index] : NULL;
}

/* A clock ticks on an idle CPU too. Any other event there shows work, such as that of an interrupt. */
static void emit(struct imported_samples *samples, const struct imported_event *event,
                 struct raw_sample sample)
{
    if (!event || event->index == EVENT_LEFT_OUT) {
        samples->left_out++;
        return;
    }
    sample.event = event->index;
    sample.is_idle_work = sample.task.pid == PID_IDLE && !event->is_clock;
    if (sample.is_idle_work && !samples->has_named_idle_task) {
        pipeline_describe(samples->pipeline, PID_IDLE,
                          &(struct process_facts){.name = "swapper", .is_kernel = true});
        samples->has_named_idle_task = true;
    }
    pipeline_sample(samples->pipeline, &sample);
}

/* Tells apart the kernel's counters for one event, as well as the sample's fields allow. */
static uint64_t counter_key(const struct imported_samples *samples, const struct described_event *described,
                            const struct raw_sample *sample, uint64_t id)
{
    const bool is_per_thread = !samples->is_system_wide && (described->attr.inherit || !id);
    const uint64_t parts[] = {(uint64_t)(described - samples->description->events.items), id,
                              id ? 0 : sample->cpu, is_per_thread ? sample->task.tid : 0};
    return interner_hash(parts, sizeof parts);
}

/* Each counter that was read is charged what it has counted since the last sample. */
static void emit_counters(struct imported_samples *samples, const struct described_event *leader,
                          const struct raw_sample *sample, const struct sample_details *details)
{
    const struct description *description = samples->description;
    const size_t followers = description->events.count - (size_t)(leader - description->events.items);
    for (size_t i = 0; i < details->counter_count; i++) {
        const struct counter_reading reading = record_counter(details, &leader->layout, i);
        const struct described_event *member = reading.id && description->events.count > 1
                                                   ? description_event_by_id(description, reading.id)
                                               : i < followers ? leader + i
                                                               : NULL;
        if (!member) {
            samples->malformed++;
            continue;
        }
        const uint64_t key = counter_key(samples, member, sample, reading.id ? reading.id : details->id);
        const uint32_t index = id_map_intern(&samples->counters, key, samples->counter_values.count);
        if (index == samples->counter_values.count)
            vector_push(&samples->counter_values, 0);
        uint64_t *last = &samples->counter_values.items[index];
        struct raw_sample share = *sample;
        share.weight = reading.value >= *last ? reading.value - *last : reading.value;
        *last = reading.value;
        /* The access is the one that overflowed the sampling event, and says nothing of the others. */
        if (member != leader)
            share.data = (struct raw_access){0};
        if (share.weight)
            emit(samples, event_of(samples, member), share);
    }
}

/* Returns the sample's event, or NULL if it is malformed. */
static const struct described_event *parse(struct imported_samples *samples, const struct queued *record,
                                           struct raw_sample *sample, struct sample_details *details)
{
    const struct described_event *described =
        description_event_of(samples->description, cursor_over(record + 1, record->size));
    if (described && record_parse_detailed_sample(record, &described->layout, sample, details))
        return described;
    samples->malformed++;
    return NULL;
}

bool imported_samples_check(struct imported_samples *samples, const struct queued *record)
{
    return parse(samples, record, &(struct raw_sample){0}, &(struct sample_details){0});
}

void imported_samples_take(struct imported_samples *samples, const struct queued *record, uint64_t time_ns)
{
    struct raw_sample sample;
    struct sample_details details;
    const struct described_event *described = parse(samples, record, &sample, &details);
    if (!described)
        return;
    const struct perf_event_attr *attr = &described->attr;
    const struct imported_event *event = event_of(samples, described);
    sample.time_ns = time_ns;
    sample.data = memory_access_of(&details);
    /* The idle task has no user mode, so this is a task outside perf's PID namespace. */
    if (sample.task.pid == PID_IDLE && !sample.in_kernel && sample.ip)
        sample.task.pid = PID_FOREIGN;
    imported_processes_prepare(samples->processes, &sample, details.cgroup_id);
    prepare_stack(samples, attr, &sample);
    if (event && event->is_cpu_counter)
        skid_correct(&sample, !attr->exclude_user, !attr->exclude_kernel);
    if (attr->sample_type & PERF_SAMPLE_READ) {
        emit_counters(samples, described, &sample, &details);
        return;
    }
    if (event && event->has_next_periods) {
        const uint64_t key =
            details.stream_id ? details.stream_id : counter_key(samples, described, &sample, details.id);
        sample.weight = periods_weigh(&samples->periods, key, sample.weight);
    }
    emit(samples, event, sample);
}

void imported_samples_free(struct imported_samples *samples)
{
    vector_free(&samples->events);
    periods_free(&samples->periods);
    id_map_free(&samples->counters);
    vector_free(&samples->counter_values);
    vector_free(&samples->chain);
}
