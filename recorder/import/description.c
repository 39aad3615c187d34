#include "recorder/import/description.h"

#define BUILD_ID_FIELD_BYTES 24
#define BUILD_ID_STORED_BYTES 20
/* In a build-id record's misc: the byte after the id holds its size. */
#define BUILD_ID_HAS_SIZE (1 << 15)
#define EVENT_TYPE_NAME_BYTES 64
#define EVENT_UPDATE_NAME 2
#define MOST_COMMAND_WORDS 4096

bool description_add_event(struct description *description, struct cursor attr, struct cursor ids)
{
    if (attr.left < PERF_ATTR_SIZE_VER0 || description->events.count == DESCRIPTION_MOST_EVENTS ||
        description->events_by_id.count + ids.left / sizeof(uint64_t) > DESCRIPTION_MOST_IDS)
        return false;
    struct described_event event = {0};
    cursor_copy(&attr, &event.attr, attr.left < sizeof event.attr ? attr.left : sizeof event.attr);
    event.layout = (struct sample_layout){
        .sample_type = event.attr.sample_type,
        .period = event.attr.freq || !event.attr.sample_period ? 1 : event.attr.sample_period,
        .register_count = (unsigned)__builtin_popcountll(event.attr.sample_regs_user),
        .interrupt_register_count = (unsigned)__builtin_popcountll(event.attr.sample_regs_intr),
        .read_format = event.attr.read_format,
        .branch_sample_type = event.attr.branch_sample_type};
    while (ids.left >= sizeof(uint64_t))
        id_map_put(&description->events_by_id, cursor_u64(&ids), (uint32_t)description->events.count);
    vector_push(&description->events, event);
    return true;
}

static struct cursor take_part(struct cursor *cursor, uint64_t size)
{
    const uint8_t *bytes = cursor_bytes(cursor, size);
    return bytes ? cursor_over(bytes, (size_t)size) : (struct cursor){.failed = true};
}

/* The text in a field that is padded with zero bytes. Its id, or NO_ID if it is empty. */
static uint32_t add_text(struct description *description, struct cursor field)
{
    const size_t size = field.left ? strnlen((const char *)field.at, field.left) : 0;
    return size ? interner_add(&description->texts, field.at, size) : NO_ID;
}

static const char *text_of(const struct description *description, uint32_t id)
{
    return id == NO_ID ? NULL : description->texts.entries.items[id].bytes;
}

static const char *keep_text(struct description *description, struct cursor field)
{
    return text_of(description, add_text(description, field));
}

static struct cursor take_string(struct cursor *cursor)
{
    return take_part(cursor, cursor_u32(cursor));
}

/* An old perf stores no size, and pads a shorter id, such as an MD5, with zeros to the size of a SHA-1. */
static uint32_t unpadded_size(const uint8_t *bytes)
{
    uint32_t size = BUILD_ID_STORED_BYTES;
    while (size && memcmp(bytes + size - 4, "\0\0\0", 4) == 0)
        size -= 4;
    return size;
}

static void take_build_id(struct description *description, struct cursor *cursor)
{
    struct perf_event_header header;
    cursor_copy(cursor, &header, sizeof header);
    struct cursor body = take_part(cursor, (uint64_t)header.size - sizeof header);
    cursor_u32(&body); /* which virtual machine */
    const uint8_t *field = cursor_bytes(&body, BUILD_ID_FIELD_BYTES);
    const unsigned mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    const uint32_t path = add_text(description, body);
    if (!field || path == NO_ID || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
        mode == PERF_RECORD_MISC_GUEST_USER)
        return;
    struct build_id id = {.size = header.misc & BUILD_ID_HAS_SIZE ? field[BUILD_ID_STORED_BYTES]
                                                                  : unpadded_size(field)};
    if (!id.size || id.size > BUILD_ID_STORED_BYTES)
        return;
    memcpy(id.bytes, field, id.size);
    const uint32_t index = id_map_intern(&description->build_ids_by_path, path, description->build_ids.count);
    /* Two containers may have different files at one path, and nothing says which process mapped which. */
    if (index == description->build_ids.count)
        vector_push(&description->build_ids, id);
    else if (memcmp(&description->build_ids.items[index], &id, sizeof id) != 0)
        description->build_ids.items[index].size = 0;
}

/* The documentation and the files disagree on which count comes first. The CPUs online are the fewer. */
static void take_cpu_count(struct description *description, struct cursor *cursor)
{
    const uint32_t first = cursor_u32(cursor), second = cursor_u32(cursor);
    description->cpu_count = first < second ? first : second;
}

static void take_command_line(struct description *description, struct cursor *cursor)
{
    description->command_line.count = 0;
    const uint32_t count = cursor_u32(cursor);
    for (uint32_t i = 0; i < count && i < MOST_COMMAND_WORDS && !cursor->failed; i++) {
        const char *word = keep_text(description, take_string(cursor));
        vector_push(&description->command_line, word ? word : "");
    }
}

static void name_event(struct description *description, uint32_t index, struct cursor name)
{
    const char *text = keep_text(description, name);
    if (text && index < description->events.count)
        description->events.items[index].name = text;
}

static void take_event_names(struct description *description, struct cursor *cursor)
{
    const uint32_t count = cursor_u32(cursor), attr_size = cursor_u32(cursor);
    for (uint32_t i = 0; i < count && !cursor->failed; i++) {
        cursor_bytes(cursor, attr_size);
        const uint32_t id_count = cursor_u32(cursor);
        const struct cursor name = take_string(cursor);
        struct cursor ids = take_part(cursor, (uint64_t)id_count * sizeof(uint64_t));
        const uint32_t index = id_count ? id_map_get(&description->events_by_id, cursor_u64(&ids)) : i;
        name_event(description, index, name);
    }
}

static void take_pmu_names(struct description *description, struct cursor *cursor)
{
    for (uint32_t count = cursor_u32(cursor); count && !cursor->failed; count--) {
        const uint32_t type = cursor_u32(cursor), name = add_text(description, take_string(cursor));
        if (name != NO_ID)
            id_map_put(&description->pmus_by_type, type, name);
    }
}

static void take_clock(struct description *description, struct cursor *cursor)
{
    cursor_u64(cursor); /* a version, and which clock */
    const uint64_t unix_ns = cursor_u64(cursor), clock_ns = cursor_u64(cursor);
    description->unix_offset_ns = cursor->failed ? 0 : unix_ns - clock_ns;
}

bool description_uses_feature(uint64_t feature)
{
    return (feature >= FEATURE_BUILD_IDS && feature <= FEATURE_EVENT_NAMES) || feature == FEATURE_PMU_NAMES ||
           feature == FEATURE_STAT || feature == FEATURE_SAMPLE_TIMES || feature == FEATURE_FOLDER_FORMAT ||
           feature == FEATURE_COMPRESSION || feature == FEATURE_CLOCK;
}

void description_add_feature(struct description *description, uint64_t feature, struct cursor contents)
{
    const char **const texts[] = {[FEATURE_HOST] = &description->host,
                                  [FEATURE_KERNEL_RELEASE] = &description->kernel_release,
                                  [FEATURE_PERF_VERSION] = &description->perf_version,
                                  [FEATURE_ARCHITECTURE] = &description->architecture,
                                  [FEATURE_CPU_MODEL] = &description->cpu_model,
                                  [FEATURE_CPU_ID] = &description->cpu_id};
    description->is_from_stat |= feature == FEATURE_STAT;
    /* perf leaves a feature empty where it could not find the fact out. */
    if (!contents.left)
        return;
    if (feature < COUNT_OF(texts) && texts[feature])
        *texts[feature] = keep_text(description, take_string(&contents));
    switch (feature) {
    case FEATURE_BUILD_IDS:
        while (contents.left)
            take_build_id(description, &contents);
        break;
    case FEATURE_CPU_COUNT:
        take_cpu_count(description, &contents);
        break;
    case FEATURE_COMMAND_LINE:
        take_command_line(description, &contents);
        break;
    case FEATURE_EVENT_NAMES:
        take_event_names(description, &contents);
        break;
    case FEATURE_PMU_NAMES:
        take_pmu_names(description, &contents);
        break;
    case FEATURE_SAMPLE_TIMES:
        description->first_sample_ns = cursor_u64(&contents);
        description->last_sample_ns = cursor_u64(&contents);
        break;
    case FEATURE_FOLDER_FORMAT:
        description->folder_version = cursor_u64(&contents);
        break;
    case FEATURE_COMPRESSION:
        cursor_u32(&contents); /* a version */
        description->compression = cursor_u32(&contents);
        break;
    case FEATURE_CLOCK:
        take_clock(description, &contents);
        break;
    default:
        break;
    }
    description->has_damage |= contents.failed;
}

void description_add_event_types(struct description *description, struct cursor list)
{
    while (list.left > sizeof(uint64_t)) {
        const uint64_t config = cursor_u64(&list);
        const struct cursor name =
            take_part(&list, list.left < EVENT_TYPE_NAME_BYTES ? list.left : EVENT_TYPE_NAME_BYTES);
        /* Only the events that a recording has room for need a name. */
        for (uint32_t i = 0; i < description->events.count && i < 2 * RUN_MAX_EVENTS; i++) {
            const struct described_event *event = &description->events.items[i];
            if (event->attr.type == PERF_TYPE_TRACEPOINT && event->attr.config == config && !event->name)
                name_event(description, i, name);
        }
    }
}

static void take_attr_record(struct description *description, struct cursor body)
{
    struct cursor start = body;
    cursor_u32(&start); /* the type */
    const uint32_t size = cursor_u32(&start);
    const struct cursor attr = take_part(&body, size ? size : PERF_ATTR_SIZE_VER0);
    description->has_damage |= !description_add_event(description, attr, body);
}

void description_add_record(struct description *description, const struct stream_record *record)
{
    struct cursor body = stream_record_body(record), whole = record->bytes;
    switch (record->header.type) {
    case TOOL_RECORD_ATTR:
        take_attr_record(description, body);
        break;
    case TOOL_RECORD_EVENT_TYPE:
        description_add_event_types(description, body);
        break;
    case TOOL_RECORD_BUILD_ID:
        take_build_id(description, &whole);
        break;
    case TOOL_RECORD_STAT:
        description->is_from_stat = true;
        break;
    case TOOL_RECORD_EVENT_UPDATE:
        if (cursor_u64(&body) == EVENT_UPDATE_NAME) {
            const uint32_t index = id_map_get(&description->events_by_id, cursor_u64(&body));
            name_event(description, index, body);
        }
        break;
    case TOOL_RECORD_FEATURE: {
        const uint64_t feature = cursor_u64(&body);
        description_add_feature(description, feature, body);
        break;
    }
    default:
        break;
    }
}

const struct described_event *description_event_by_id(const struct description *description, uint64_t id)
{
    const uint32_t index = id_map_get(&description->events_by_id, id);
    return index == NO_ID ? NULL : &description->events.items[index];
}

/* perf makes sure that all events have their id in the same place. What it makes up itself has the id 0 and
 * the first event's layout. */
const struct described_event *description_event_of(const struct description *description,
                                                   struct cursor record)
{
    if (!description->events.count)
        return NULL;
    const struct described_event *first = description->events.items;
    const uint64_t id = description->events.count > 1 ? record_id(record, first->attr.sample_type) : 0;
    return id ? description_event_by_id(description, id) : first;
}

const char *description_pmu_name(const struct description *description, uint32_t type)
{
    return text_of(description, id_map_get(&description->pmus_by_type, type));
}

const struct build_id *description_build_id(const struct description *description, const char *path)
{
    const uint32_t text = interner_find(&description->texts, path, strlen(path));
    const uint32_t index = id_map_get(&description->build_ids_by_path, text);
    return index != NO_ID && description->build_ids.items[index].size ? &description->build_ids.items[index]
                                                                      : NULL;
}

void description_free(struct description *description)
{
    vector_free(&description->events);
    vector_free(&description->command_line);
    vector_free(&description->build_ids);
    interner_free(&description->texts);
    id_map_free(&description->events_by_id);
    id_map_free(&description->pmus_by_type);
    id_map_free(&description->build_ids_by_path);
}
