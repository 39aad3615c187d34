#include "recorder/images/jitdump.h"

#include "base/cursor.h"
#include "base/file.h"
#include "base/text.h"
#include "symbols/runtime/jit_name.h"

#include <ctype.h>
#include <fnmatch.h>
#include <sys/param.h>

#define MAGIC 0x4a695444
#define HEADER_BYTES 40
#define FLAG_OWN_CLOCK 1
/* V8 puts this in the header's padding. The addresses of its lines are too high by the size of an ELF header,
 * which suits the files that perf makes of a dump. */
#define V8_MARK 0xdeadbeef
#define V8_LINE_BIAS 64
/* The V8 of Node 20 frees a script's name before it writes it, so this much of it may be garbage. */
#define V8_SPOILT_BYTES 16

#define RECORD_HEADER_BYTES 16
#define LOAD_FIELD_BYTES 40
#define MOST_LINES_BYTES (4 << 20)
/* A longer file is read over several turns, so that samples do not wait for it. */
#define MOST_RECORDS_A_TURN 262144

enum record_kind {
    RECORD_LOAD,
    RECORD_MOVE,
    RECORD_LINES
};

bool jitdump_is_named(const char *path)
{
    return fnmatch("jit-*.dump*", text_basename(path), 0) == 0;
}

/* As many of the bytes as the file has. A zero byte follows them. */
static struct cursor read_part(const struct jitdump *dump, byte_buffer *buffer, uint64_t offset, size_t size)
{
    vector_reserve(buffer, size + 1);
    const ssize_t got = file_read_at(dump->fd, buffer->items, size, offset);
    buffer->count = got > 0 ? (size_t)got : 0;
    buffer->items[buffer->count] = 0;
    return cursor_over(buffer->items, buffer->count);
}

static const char *take_text(struct cursor *in)
{
    return (const char *)cursor_bytes(in, in->left ? strnlen((const char *)in->at, in->left) + 1 : 1);
}

static void read_header(struct jitdump *dump)
{
    struct cursor in = read_part(dump, &dump->record, 0, HEADER_BYTES);
    if (in.left < HEADER_BYTES)
        return;
    const uint32_t magic = cursor_u32(&in);
    cursor_u32(&in); /* the version */
    dump->read_bytes = cursor_u32(&in);
    cursor_u32(&in); /* the machine */
    dump->is_of_v8 = cursor_u32(&in) == V8_MARK;
    cursor_bytes(&in, 12); /* the pid and the time */
    dump->has_own_clock = cursor_u64(&in) & FLAG_OWN_CLOCK;
    dump->is_damaged = magic != MAGIC || dump->read_bytes < HEADER_BYTES;
}

/* The code is the last thing in its record. */
static void load_code(struct jitdump *dump, struct jit_map *map, struct cursor in, uint32_t record_size,
                      struct jit_arrival arrival)
{
    cursor_bytes(&in, 16); /* the pid, the tid and a second address */
    const uint64_t start = cursor_u64(&in), size = cursor_u64(&in);
    cursor_u64(&in); /* a serial number */
    if (!in.left || !*in.at || start + size <= start)
        return;
    const size_t length = strnlen((const char *)in.at, in.left);
    const bool has_code =
        size < record_size && record_size - size > RECORD_HEADER_BYTES + LOAD_FIELD_BYTES + length;
    struct jit_entry entry = {start, start + size, arrival, .name = memory_copy(in.at, length)};
    if (has_code)
        entry.code_offset = dump->read_bytes + RECORD_HEADER_BYTES + LOAD_FIELD_BYTES + length + 1;
    entry.lines_offset = dump->lines_address == start ? dump->lines_offset : 0;
    dump->lines_offset = 0;
    jit_map_insert(map, entry);
}

static void move_code(struct jit_map *map, struct cursor in, struct jit_arrival arrival)
{
    cursor_bytes(&in, 16); /* the pid, the tid and a second address */
    const uint64_t from = cursor_u64(&in), to = cursor_u64(&in);
    const struct jit_entry *old = jit_map_entry(map, jit_map_layer(map, from, UINT64_MAX), from);
    if (in.failed || !old || old->start != from || to + (old->end - from) <= to)
        return;
    jit_map_insert(map, (struct jit_entry){to, to + (old->end - from), arrival, text_copy(old->name),
                                           old->code_offset, old->lines_offset});
}

/* False if the next record is not all there yet. */
static bool read_record(struct jitdump *dump, struct jit_map *map, uint64_t file_size,
                        struct jit_arrival arrival)
{
    struct cursor in = read_part(dump, &dump->record, dump->read_bytes,
                                 RECORD_HEADER_BYTES + LOAD_FIELD_BYTES + JIT_MOST_NAME_BYTES);
    const uint32_t kind = cursor_u32(&in), size = cursor_u32(&in);
    const uint64_t time_ns = cursor_u64(&in);
    /* A JIT may extend its file with zeros before it writes there. */
    dump->is_damaged = !in.failed && size && size < RECORD_HEADER_BYTES;
    if (in.failed || size < RECORD_HEADER_BYTES || dump->read_bytes + size > file_size)
        return false;
    in.left = MIN(in.left, size - RECORD_HEADER_BYTES);
    /* A time that is still to come shows another clock too. */
    dump->has_own_clock |= time_ns > arrival.present_ns;
    if (!dump->has_own_clock)
        arrival = (struct jit_arrival){time_ns, time_ns};
    dump->latest_ns = arrival.absent_ns;
    if (kind == RECORD_LOAD) {
        load_code(dump, map, in, size, arrival);
    } else if (kind == RECORD_MOVE) {
        move_code(map, in, arrival);
    } else if (kind == RECORD_LINES) {
        dump->lines_offset = dump->read_bytes;
        dump->lines_address = cursor_u64(&in);
    }
    dump->read_bytes += size;
    return true;
}

void jitdump_read(struct jitdump *dump, struct jit_map *map, uint64_t file_size, struct jit_arrival arrival)
{
    if (!dump->read_bytes && !dump->is_damaged)
        read_header(dump);
    for (int turn = 0; turn < MOST_RECORDS_A_TURN && dump->read_bytes && !dump->is_damaged &&
                       dump->read_bytes < file_size && read_record(dump, map, file_size, arrival);)
        turn++;
}

static struct cursor read_lines(struct jitdump *dump, uint64_t offset)
{
    struct cursor in = read_part(dump, &dump->lines, offset, RECORD_HEADER_BYTES);
    cursor_u32(&in);
    const uint32_t size = cursor_u32(&in);
    in = read_part(dump, &dump->lines, offset, MIN(size, MOST_LINES_BYTES));
    cursor_bytes(&in, RECORD_HEADER_BYTES);
    return in;
}

static void find_script(struct jitdump *dump, const char *function)
{
    CLEANUP(jit_name_free) struct jit_name parsed = jit_name_parse(function);
    free(dump->script);
    dump->script =
        parsed.file ? text_format("%s%s", strstr(function, " file://") ? "file://" : "", parsed.file) : NULL;
}

/* Takes a row's file if it is the function's own script, intact or not. */
static const char *take_script(const struct jitdump *dump, struct cursor *in)
{
    const size_t size = dump->script ? strlen(dump->script) + 1 : 0;
    if (!size || size > in->left)
        return NULL;
    const bool is_intact = strnlen((const char *)in->at, size) == size - 1 && isprint(in->at[0]) &&
                           isprint(in->at[MIN(size - 1, V8_SPOILT_BYTES) - 1]);
    const size_t from = is_intact ? 0 : MIN(size - 1, V8_SPOILT_BYTES);
    if (memcmp(in->at + from, dump->script + from, size - from) != 0)
        return NULL;
    cursor_bytes(in, size);
    return dump->script;
}

/* Each row holds from its address up to the next. A name has one file, its script or the first row's, so the
 * rows of code that was inlined from other files give no line. */
static void narrow_to_line(struct jitdump *dump, const struct jit_entry *entry, uint64_t address,
                           struct name_record *name)
{
    struct cursor in = read_lines(dump, entry->lines_offset);
    const uint64_t base = cursor_u64(&in) + (dump->is_of_v8 ? V8_LINE_BIAS : 0),
                   wanted = address - entry->start;
    uint64_t from = 0, to = entry->end - entry->start;
    const char *file = NULL;
    if (dump->is_of_v8)
        find_script(dump, entry->name);
    name->file = dump->script;
    for (uint64_t left = cursor_u64(&in); left; left--) {
        const uint64_t at = cursor_u64(&in) - base;
        const uint32_t line = cursor_u32(&in);
        cursor_u32(&in); /* the column */
        const char *script = take_script(dump, &in), *text = script ? script : take_text(&in);
        if (in.failed)
            break;
        /* This one byte stands for the file of the row before. */
        file = strcmp(text, "\xff") == 0 && file ? file : text;
        name->file = name->file ? name->file : file;
        if (at > wanted) {
            to = MIN(to, at);
        } else if (at >= from) {
            from = at;
            name->line = strcmp(file, name->file) == 0 ? line : 0;
        }
    }
    if (name->file && text_starts_with(name->file, "file://"))
        name->file += strlen("file://");
    name->start = entry->start + from;
    name->size = to - from;
}

void jitdump_describe(struct jitdump *dump, const struct jit_entry *entry, uint64_t address,
                      struct name_record *name)
{
    name->function_start = entry->start;
    name->function_size = entry->end - entry->start;
    if (entry->lines_offset)
        narrow_to_line(dump, entry, address, name);
    if (entry->code_offset && name->function_size <= JITDUMP_MOST_CODE_BYTES &&
        read_part(dump, &dump->record, entry->code_offset, (size_t)name->function_size).left ==
            name->function_size) {
        name->code = dump->record.items;
        name->code_size = dump->record.count;
    }
}

size_t jitdump_read_code(const struct jitdump *dump, const struct jit_entry *entry, uint64_t address,
                         uint8_t *bytes, size_t size)
{
    const ssize_t got = entry && entry->code_offset
                            ? file_read_at(dump->fd, bytes, (size_t)MIN(size, entry->end - address),
                                           entry->code_offset + (address - entry->start))
                            : 0;
    return got > 0 ? (size_t)got : 0;
}

void jitdump_close(struct jitdump *dump)
{
    descriptor_release(&dump->fd);
    buffer_free(&dump->record);
    buffer_free(&dump->lines);
    free(dump->script);
}
