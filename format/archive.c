#include "format/archive.h"

#include "base/cursor.h"
#include "base/file.h"
#include "base/quantity.h"

#include <errno.h>
#include <sys/param.h>
#include <zlib.h>

#define MAJOR_VERSION 1
#define START_BYTES 12
#define MEMBER_HEADER_BYTES 32
#define MEMBER_ESSENTIAL 1
#define MEMBER_WAS_LIVE 2
#define MOST_MEMBERS 100000
/* Deflate's highest possible ratio. A member that claims a higher one is damaged, and is refused before
 * memory is allocated for it. */
#define MOST_COMPRESSION 1032

static struct error *too_many_members(void)
{
    return error_new("the archive has more than the limit of %d parts. Archive fewer recordings at once",
                     MOST_MEMBERS);
}

/* The end is a member too. */
static struct error *count_member(struct archive_writer *out)
{
    return ++out->members < MOST_MEMBERS ? NULL : too_many_members();
}

struct archive_writer archive_write_start(FILE *stream)
{
    CLEANUP(buffer_free) byte_buffer start = {0};
    buffer_bytes(&start, ARCHIVE_MAGIC, MAGIC_BYTES);
    buffer_fixed(&start, MAJOR_VERSION, 2);
    buffer_fixed(&start, 0, 2);
    fwrite(start.items, 1, start.count, stream);
    return (struct archive_writer){.stream = stream};
}

static void write_header(FILE *out, enum member_kind kind, unsigned flags, const char *name,
                         uint64_t modified_ns, uint64_t raw_bytes, uint64_t stored_bytes)
{
    CLEANUP(buffer_free) byte_buffer header = {0};
    const size_t name_bytes = strnlen(name, UINT16_MAX);
    buffer_fixed(&header, kind, 1);
    buffer_fixed(&header, MEMBER_ESSENTIAL | flags, 1);
    buffer_fixed(&header, name_bytes, 2);
    buffer_fixed(&header, modified_ns, 8);
    buffer_fixed(&header, raw_bytes, 8);
    buffer_fixed(&header, stored_bytes, 8);
    buffer_bytes(&header, name, name_bytes);
    buffer_fixed(&header, crc32_z(0, header.items, header.count), 4);
    fwrite(header.items, 1, header.count, out);
}

struct error *archive_write_recording(struct archive_writer *out, const char *name,
                                      const struct file_range *recording)
{
    TRY(count_member(out));
    const size_t chunk_bytes = (size_t)MIN(4 * MIB, recording->size);
    AUTO_FREE uint8_t *chunk = memory_resize(NULL, chunk_bytes, 1);
    write_header(out->stream, MEMBER_RECORDING, recording->was_live ? MEMBER_WAS_LIVE : 0, name, 0,
                 recording->size, recording->size);
    for (uint64_t done = 0; done < recording->size && !ferror(out->stream);) {
        const ssize_t got = file_read_at(
            recording->fd, chunk, (size_t)MIN(chunk_bytes, recording->size - done), recording->start + done);
        if (got <= 0)
            return error_system(got ? errno : ENODATA, "cannot read %s", name);
        fwrite(chunk, 1, (size_t)got, out->stream);
        done += (size_t)got;
    }
    return NULL;
}

/* The segment as it was read, or else zeros in its place. Blocks that came after end are left out. */
static struct error *read_live_slot(const struct ring_index *index, const struct ring_segment *segment,
                                    struct ring_position end, size_t size, byte_buffer *bytes)
{
    bool is_lapped = true;
    if (segment && segment->number <= end.segment)
        TRY(ring_index_read_whole(index, segment, bytes, &is_lapped));
    bytes->count = is_lapped                        ? 0
                   : segment->number == end.segment ? MIN(bytes->count, end.offset)
                                                    : bytes->count;
    vector_resize(bytes, size);
    return NULL;
}

struct error *archive_write_live_recording(struct archive_writer *out, const char *name,
                                           const struct ring_index *index, struct ring_position end)
{
    TRY(count_member(out));
    struct ring_header header = index->header;
    const uint64_t size =
        MIN(index->range.size, header.header_bytes + (uint64_t)header.segment_bytes * header.segment_count);
    write_header(out->stream, MEMBER_RECORDING, MEMBER_WAS_LIVE, name, 0, size, size);
    /* The seal is left as zeros, since the recorder may have finished after the part that is copied. */
    CLEANUP(buffer_free) byte_buffer bytes = {0};
    layout_encode_header(&header, &bytes);
    vector_resize(&bytes, header.header_bytes);
    fwrite(bytes.items, 1, bytes.count, out->stream);
    AUTO_FREE const struct ring_segment **in_slot = memory_new(header.segment_count, sizeof *in_slot);
    vector_each(segment, &index->segments)
        in_slot[segment->number % header.segment_count] = segment;
    for (uint64_t slot = 0, done = header.header_bytes; done < size && !ferror(out->stream);
         done += bytes.count) {
        TRY(read_live_slot(index, in_slot[slot++], end, (size_t)MIN(header.segment_bytes, size - done),
                           &bytes));
        fwrite(bytes.items, 1, bytes.count, out->stream);
    }
    return NULL;
}

struct error *archive_write_member(struct archive_writer *out, enum member_kind kind, const char *name,
                                   uint64_t modified_ns, const byte_buffer *contents)
{
    TRY(count_member(out));
    if (contents->count > ARCHIVE_MOST_MEMBER_BYTES)
        return error_new("%s is over the limit of %s for a part of an archive", name,
                         quantity_size(ARCHIVE_MOST_MEMBER_BYTES).text);
    uLongf stored_bytes = compressBound(contents->count);
    AUTO_FREE uint8_t *stored = memory_resize(NULL, stored_bytes, 1);
    if (compress(stored, &stored_bytes, contents->items, contents->count) != Z_OK)
        return error_system(ENOMEM, "cannot compress %s", name);
    write_header(out->stream, kind, 0, name, modified_ns, contents->count, stored_bytes);
    fwrite(stored, 1, stored_bytes, out->stream);
    return NULL;
}

void archive_write_end(const struct archive_writer *out)
{
    write_header(out->stream, MEMBER_END, 0, "", 0, 0, 0);
}

static struct error *damaged(void)
{
    return error_new("the archive is cut off or damaged. Copy it again, or make it anew with prep --archive");
}

static struct error *read_exactly(const struct file_range *range, uint64_t offset, size_t size,
                                  byte_buffer *bytes)
{
    if (offset > range->size || size > range->size - offset)
        return damaged();
    vector_resize(bytes, size);
    const ssize_t got = file_read_at(range->fd, bytes->items, size, range->start + offset);
    if (got < 0)
        return error_system(errno, "cannot read it");
    return (size_t)got == size ? NULL : damaged();
}

static struct error *too_new(void)
{
    return error_new(
        "the archive is of a newer format than version %d, which this prec reads. Use a newer prec",
        MAJOR_VERSION);
}

/* Reads the member at *offset, and moves past it. One of an unknown kind comes back with no name. */
static struct error *read_member(const struct file_range *file, uint64_t *offset,
                                 struct archive_member *member)
{
    CLEANUP(buffer_free) byte_buffer bytes = {0};
    TRY(read_exactly(file, *offset, MEMBER_HEADER_BYTES, &bytes));
    struct cursor in = cursor_over(bytes.items + 2, 2);
    const size_t name_bytes = cursor_u16(&in);
    TRY(read_exactly(file, *offset, MEMBER_HEADER_BYTES + name_bytes, &bytes));
    *offset += bytes.count;

    in = cursor_over(bytes.items, bytes.count);
    const uint8_t kind = cursor_u8(&in), flags = cursor_u8(&in);
    cursor_u16(&in);
    member->modified_ns = cursor_u64(&in);
    member->raw_bytes = cursor_u64(&in);
    member->stored = (struct file_range){.fd = file->fd,
                                         .start = file->start + *offset,
                                         .size = cursor_u64(&in),
                                         .was_live = flags & MEMBER_WAS_LIVE};
    const uint8_t *name = cursor_bytes(&in, name_bytes);
    if (cursor_u32(&in) != crc32_z(0, bytes.items, bytes.count - 4) ||
        member->stored.size > file->size - *offset)
        return damaged();
    *offset += member->stored.size;
    if (kind > MEMBER_SOURCE)
        return flags & MEMBER_ESSENTIAL ? too_new() : NULL;
    member->kind = kind;
    member->name = memory_copy(name, name_bytes);
    return NULL;
}

struct error *archive_open(struct archive *archive, const struct file_range *file)
{
    *archive = (struct archive){0};
    CLEANUP(buffer_free) byte_buffer start = {0};
    TRY(read_exactly(file, 0, START_BYTES, &start));
    struct cursor in = cursor_over(start.items + MAGIC_BYTES, START_BYTES - MAGIC_BYTES);
    if (cursor_u16(&in) > MAJOR_VERSION)
        return too_new();
    uint64_t offset = START_BYTES;
    for (size_t count = 0; count < MOST_MEMBERS; count++) {
        struct archive_member member = {0};
        TRY(read_member(file, &offset, &member));
        if (!member.name)
            continue;
        vector_push(&archive->members, member);
        if (member.kind == MEMBER_END)
            return NULL;
    }
    return too_many_members();
}

void archive_free(struct archive *archive)
{
    vector_each(member, &archive->members)
        free(member->name);
    vector_free(&archive->members);
}

const struct archive_member *archive_find(const struct archive *archive, enum member_kind kind,
                                          const char *name)
{
    vector_each(member, &archive->members)
        if (member->kind == kind && strcmp(member->name, name) == 0)
            return member;
    return NULL;
}

struct error *archive_read(const struct archive_member *member, byte_buffer *contents)
{
    if (member->raw_bytes > ARCHIVE_MOST_MEMBER_BYTES ||
        member->stored.size > compressBound((uLong)member->raw_bytes) ||
        member->raw_bytes > member->stored.size * MOST_COMPRESSION)
        return damaged();
    CLEANUP(buffer_free) byte_buffer stored = {0};
    TRY(read_exactly(&member->stored, 0, (size_t)member->stored.size, &stored));
    uLongf size = (uLongf)member->raw_bytes;
    vector_reserve(contents, size);
    if (uncompress(contents->items, &size, stored.items, stored.count) != Z_OK || size != member->raw_bytes)
        return damaged();
    contents->count = size;
    return NULL;
}
