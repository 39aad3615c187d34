#include "recorder/perf/record.h"

#include "recorder/host/perf_abi.h"

#include <sys/sysmacros.h>

#define WORD sizeof(uint64_t)
#define KERNEL_BUILD_ID_BYTES 20
#define BRANCH_WORDS 3
/* The only code of user mode in the upper half of a 64-bit address space starts here. */
#define VSYSCALL_PAGE UINT64_C(0xffffffffff600000)

/* These are newer than the oldest kernel headers that we build with. */
#define SAMPLE_CGROUP (UINT64_C(1) << 21)
#define SAMPLE_WEIGHT_STRUCT (UINT64_C(1) << 24)
#define BRANCH_HARDWARE_INDEX (UINT64_C(1) << 17)
#define BRANCH_COUNTERS (UINT64_C(1) << 19)

static uint64_t take_u64(struct cursor *cursor)
{
    uint64_t value;
    cursor_copy(cursor, &value, sizeof value);
    return value;
}

static uint32_t take_u32(struct cursor *cursor)
{
    uint32_t value;
    cursor_copy(cursor, &value, sizeof value);
    return value;
}

static const uint64_t *take_words(struct cursor *cursor, uint64_t count)
{
    return (const void *)cursor_bytes(cursor, count > UINT16_MAX ? UINT64_MAX : count * WORD);
}

static uint64_t take_if(struct cursor *cursor, uint64_t is_present)
{
    return is_present ? take_u64(cursor) : 0;
}

static struct task_id take_task(struct cursor *cursor)
{
    const uint32_t pid = take_u32(cursor);
    return (struct task_id){pid, take_u32(cursor)};
}

static const char *take_text(struct cursor *cursor)
{
    return (const char *)cursor_bytes(cursor, strnlen((const char *)cursor->at, cursor->left) + 1);
}

static struct cursor open_record(const struct queued *record, struct perf_event_header *header)
{
    struct cursor cursor = cursor_over(record + 1, record->size);
    cursor_copy(&cursor, header, sizeof *header);
    return cursor;
}

uint64_t record_sample_id(const struct queued *record)
{
    struct perf_event_header header;
    struct cursor cursor = open_record(record, &header);
    return header.type == PERF_RECORD_SAMPLE ? take_u64(&cursor) : 0;
}

/* Reads a one-word field. In a sample, the fields named by `before` precede it. Any other record ends in the
 * field and then those named by `after`. */
static uint64_t peek_field(struct cursor record, uint64_t before, uint64_t after)
{
    struct perf_event_header header;
    cursor_copy(&record, &header, sizeof header);
    if (header.type == PERF_RECORD_SAMPLE)
        cursor_bytes(&record, WORD * (unsigned)__builtin_popcountll(before));
    else
        cursor_bytes(&record, record.left - WORD * (1 + (unsigned)__builtin_popcountll(after)));
    return take_u64(&record);
}

uint64_t record_id(struct cursor record, uint64_t sample_type)
{
    if (sample_type & PERF_SAMPLE_IDENTIFIER)
        return peek_field(record, 0, 0);
    if (!(sample_type & PERF_SAMPLE_ID))
        return 0;
    return peek_field(record,
                      sample_type & (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR),
                      sample_type & (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
}

uint64_t record_time_ns(struct cursor record, uint64_t sample_type)
{
    if (!(sample_type & PERF_SAMPLE_TIME))
        return 0;
    return peek_field(
        record, sample_type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID),
        sample_type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER));
}

static unsigned counter_words(uint64_t read_format)
{
    return 1 + (unsigned)__builtin_popcountll(read_format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
}

static unsigned time_words(uint64_t read_format)
{
    return (unsigned)__builtin_popcountll(read_format &
                                          (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
}

/* A group's two times come before its counters. A lone counter's come between its value and its id. */
static void take_counters(struct cursor *cursor, uint64_t read_format, struct sample_details *details)
{
    const bool is_group = read_format & PERF_FORMAT_GROUP;
    const uint64_t *first = take_words(cursor, 1);
    details->enabled_ns = take_if(cursor, read_format & PERF_FORMAT_TOTAL_TIME_ENABLED);
    details->running_ns = take_if(cursor, read_format & PERF_FORMAT_TOTAL_TIME_RUNNING);
    if (!first || (is_group && *first > UINT16_MAX)) {
        cursor_fail(cursor);
        return;
    }
    details->counter_count = is_group ? (size_t)*first : 1;
    const uint64_t *rest =
        take_words(cursor, details->counter_count * counter_words(read_format) - !is_group);
    details->counters = is_group ? rest : first;
}

struct counter_reading record_counter(const struct sample_details *details,
                                      const struct sample_layout *layout, size_t index)
{
    const uint64_t format = layout->read_format;
    const uint64_t *words = details->counters + index * counter_words(format);
    const size_t id_index = 1 + (format & PERF_FORMAT_GROUP ? 0 : time_words(format));
    return (struct counter_reading){words[0], format & PERF_FORMAT_ID ? words[id_index] : 0};
}

static void skip_raw_payload(struct cursor *cursor)
{
    const uint64_t size = sizeof(uint32_t) + (uint64_t)take_u32(cursor);
    cursor_bytes(cursor, (size + WORD - 1) / WORD * WORD - sizeof(uint32_t));
}

static void skip_branches(struct cursor *cursor, uint64_t branch_sample_type)
{
    const uint64_t count = take_u64(cursor);
    take_if(cursor, branch_sample_type & BRANCH_HARDWARE_INDEX);
    for (unsigned i = 0; i < BRANCH_WORDS + (branch_sample_type & BRANCH_COUNTERS ? 1U : 0U); i++)
        take_words(cursor, count);
}

/* ring_drain leaves out the part of the copy that the kernel did not fill, so fewer bytes may be present than
 * were requested. */
static void take_stack(struct cursor *cursor, struct raw_sample *sample)
{
    const uint64_t requested = take_u64(cursor);
    if (!requested)
        return;
    const size_t room = cursor->left < WORD ? 0 : cursor->left - WORD;
    const size_t present = requested < room ? (size_t)requested : room;
    sample->stack = cursor_bytes(cursor, present);
    const uint64_t filled = take_u64(cursor);
    if (filled > present || requested > UINT16_MAX || requested % WORD)
        cursor_fail(cursor);
    sample->stack_size = (size_t)filled;
    sample->stack_requested = (size_t)requested;
}

static void take_fixed_fields(struct cursor *cursor, const struct sample_layout *layout,
                              struct raw_sample *sample, struct sample_details *details)
{
    const uint64_t type = layout->sample_type;
    details->id = take_if(cursor, type & PERF_SAMPLE_IDENTIFIER);
    sample->ip = take_if(cursor, type & PERF_SAMPLE_IP);
    if (type & PERF_SAMPLE_TID)
        sample->task = take_task(cursor);
    if (type & PERF_SAMPLE_TIME)
        sample->time_ns = take_u64(cursor);
    details->data_address = take_if(cursor, type & PERF_SAMPLE_ADDR);
    if (type & PERF_SAMPLE_ID)
        details->id = take_u64(cursor);
    details->stream_id = take_if(cursor, type & PERF_SAMPLE_STREAM_ID);
    if (type & PERF_SAMPLE_CPU) {
        const uint32_t cpu = take_u32(cursor);
        sample->cpu = cpu <= CPU_MAX_NUMBER ? cpu : CPU_UNKNOWN;
        take_u32(cursor); /* reserved */
    }
    sample->weight = type & PERF_SAMPLE_PERIOD ? take_u64(cursor) : layout->period;
}

/* The fields that follow the stack, as far as the last that we use. */
static void take_last_fields(struct cursor *cursor, const struct sample_layout *layout,
                             struct sample_details *details)
{
    const uint64_t type = layout->sample_type;
    details->latency = take_if(cursor, type & (PERF_SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT));
    if (type & SAMPLE_WEIGHT_STRUCT)
        details->latency &= UINT32_MAX;
    details->data_source = take_if(cursor, type & PERF_SAMPLE_DATA_SRC);
    if (!(type & SAMPLE_CGROUP))
        return;
    take_if(cursor, type & PERF_SAMPLE_TRANSACTION);
    if (take_if(cursor, type & PERF_SAMPLE_REGS_INTR))
        take_words(cursor, layout->interrupt_register_count);
    take_if(cursor, type & PERF_SAMPLE_PHYS_ADDR);
    details->cgroup_id = take_u64(cursor);
}

bool record_parse_detailed_sample(const struct queued *record, const struct sample_layout *layout,
                                  struct raw_sample *sample, struct sample_details *details)
{
    struct perf_event_header header;
    struct cursor cursor = open_record(record, &header);
    const uint64_t type = layout->sample_type;
    const unsigned mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    *sample = (struct raw_sample){.time_ns = record->time_ns,
                                  .task = {PID_FOREIGN, PID_FOREIGN},
                                  .cpu = record->cpu,
                                  .in_kernel = mode == PERF_RECORD_MISC_KERNEL};
    *details = (struct sample_details){0};
    take_fixed_fields(&cursor, layout, sample, details);
    /* A guest's or hypervisor's address means nothing in the maps of its host process. */
    if (mode != PERF_RECORD_MISC_KERNEL && mode != PERF_RECORD_MISC_USER)
        sample->ip = 0;
    /* An exact address is saved by the CPU, but the mode may be that of the interrupt, which comes later. */
    if (header.misc & PERF_RECORD_MISC_EXACT_IP && sample->ip > UINT32_MAX && sample->ip < VSYSCALL_PAGE)
        sample->in_kernel = sample->ip > INT64_MAX;
    if (type & PERF_SAMPLE_READ)
        take_counters(&cursor, layout->read_format, details);
    if (type & PERF_SAMPLE_CALLCHAIN) {
        const uint64_t count = take_u64(&cursor);
        sample->chain = take_words(&cursor, count);
        sample->chain_count = (size_t)count;
    }
    if (type & PERF_SAMPLE_RAW)
        skip_raw_payload(&cursor);
    if (type & PERF_SAMPLE_BRANCH_STACK)
        skip_branches(&cursor, layout->branch_sample_type);
    sample->register_abi = take_if(&cursor, type & PERF_SAMPLE_REGS_USER);
    if (sample->register_abi)
        sample->registers = take_words(&cursor, layout->register_count);
    if (type & PERF_SAMPLE_STACK_USER)
        take_stack(&cursor, sample);
    take_last_fields(&cursor, layout, details);
    return !cursor.failed;
}

bool record_parse_sample(const struct queued *record, const struct sample_layout *layout,
                         struct raw_sample *sample)
{
    struct sample_layout in_ring = *layout;
    in_ring.sample_type |= RING_SAMPLE_TYPE;
    struct sample_details details;
    return record_parse_detailed_sample(record, &in_ring, sample, &details);
}

/* What PERF_RECORD_MMAP2 has between the offset and the path, and PERF_RECORD_MMAP lacks. */
static void take_file_identity(struct cursor *cursor, bool has_build_id, struct side_band *parsed)
{
    struct mapping_report *mapping = &parsed->mapping;
    if (has_build_id) {
        mapping->build_id_size = cursor_u8(cursor);
        cursor_bytes(cursor, 3);
        mapping->build_id = cursor_bytes(cursor, KERNEL_BUILD_ID_BYTES);
    } else {
        const uint32_t major = take_u32(cursor), minor = take_u32(cursor);
        mapping->device = makedev(major, minor);
        mapping->inode = take_u64(cursor);
        parsed->inode_generation = take_u64(cursor);
    }
    take_u64(cursor); /* protection and flags */
    if (mapping->build_id_size > KERNEL_BUILD_ID_BYTES)
        cursor_fail(cursor);
}

static void take_mapping(struct cursor *cursor, bool has_build_ids, struct side_band *parsed)
{
    parsed->task = take_task(cursor);
    parsed->mapping.start = take_u64(cursor);
    parsed->mapping.size = take_u64(cursor);
    parsed->mapping.offset = take_u64(cursor);
    /* The flag can leak into our records from other tools' events that ask for build-ids. */
    if (parsed->type == PERF_RECORD_MMAP2)
        take_file_identity(cursor, has_build_ids && parsed->misc & PERF_RECORD_MISC_MMAP_BUILD_ID, parsed);
    parsed->mapping.path = take_text(cursor);
}

static void take_symbol(struct cursor *cursor, struct symbol_report *symbol)
{
    uint16_t type_and_flags[2];
    symbol->address = take_u64(cursor);
    symbol->size = take_u32(cursor);
    cursor_copy(cursor, type_and_flags, sizeof type_and_flags);
    symbol->is_removed = type_and_flags[1] & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
    symbol->name = take_text(cursor);
}

bool record_parse_side_band(const struct queued *record, bool has_build_ids, struct side_band *parsed)
{
    struct perf_event_header header;
    struct cursor cursor = open_record(record, &header);
    *parsed = (struct side_band){.type = header.type, .misc = header.misc};
    switch (header.type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        parsed->mapping.time_ns = record->time_ns;
        take_mapping(&cursor, has_build_ids, parsed);
        break;
    case PERF_RECORD_COMM:
        parsed->task = take_task(&cursor);
        parsed->name = take_text(&cursor);
        parsed->is_exec = header.misc & PERF_RECORD_MISC_COMM_EXEC;
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        parsed->task.pid = take_u32(&cursor);
        parsed->parent.pid = take_u32(&cursor);
        parsed->task.tid = take_u32(&cursor);
        parsed->parent.tid = take_u32(&cursor);
        parsed->task_time_ns = take_if(&cursor, cursor.left);
        break;
    case PERF_RECORD_LOST:
        parsed->id = take_u64(&cursor);
        parsed->lost = take_u64(&cursor);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        parsed->lost = take_u64(&cursor);
        break;
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        take_u64(&cursor); /* the time */
        parsed->id = take_u64(&cursor);
        break;
    case PERF_RECORD_KSYMBOL:
        take_symbol(&cursor, &parsed->symbol);
        break;
    case RECORD_CGROUP:
        parsed->id = take_u64(&cursor);
        parsed->name = take_text(&cursor);
        break;
    default:
        break;
    }
    return !cursor.failed;
}
