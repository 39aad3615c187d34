#include "recorder/import/perf_file.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/quantity.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAGIC "PERFILE2"
#define MOST_SECTION_BYTES (64 * MIB)
#define MOST_FOLDER_FILES 4096
#define FEATURE_BITS 256
#define COPY_BYTES ((size_t)1 << 20)

struct section {
    uint64_t offset, size;
};

/* A pipe starts with this alone. */
struct short_header {
    char magic[8];
    uint64_t size;
};

struct file_header {
    struct short_header start;
    uint64_t attr_size; /* with the section of its ids that follows each */
    struct section attrs, data, event_types;
    uint8_t features[FEATURE_BITS / 8]; /* the oldest files end before this */
};

static const struct other_format {
    const char *magic, *refusal;
} other_formats[] = {
    {"2ELIFREP", "it was recorded on a machine of the other byte order, which prec does not read"},
    {"PERFFILE", "it has version 1 of perf's format (PERFFILE, before Linux 3.4), which prec does not read"},
    {"ELIFFREP", "it has version 1 of perf's format (PERFFILE, before Linux 3.4), which prec does not read"},
    {"\x1f\x8b", "it is compressed with gzip. Unpack it, or use: gzip -dc FILE | prec --import -"},
    {"\3757zXZ", "it is compressed with xz. Unpack it, or use: xz -dc FILE | prec --import -"},
    {"\x28\xb5\x2f\xfd", "it is compressed with zstd. Unpack it, or use: zstd -dc FILE | prec --import -"},
    {"BZh", "it is compressed with bzip2. Unpack it, or use: bzip2 -dc FILE | prec --import -"},
};

static struct error *check_magic(const struct short_header *header, size_t size)
{
    if (!size)
        return error_new("it is empty");
    if (memcmp(header->magic, MAGIC, sizeof header->magic) == 0)
        return size < sizeof *header ? error_new("it is cut short within its header") : NULL;
    for (size_t i = 0; i < COUNT_OF(other_formats); i++)
        if (memcmp(header->magic, other_formats[i].magic, strlen(other_formats[i].magic)) == 0)
            return error_new("%s", other_formats[i].refusal);
    return error_new("it was not written by perf record: it does not start with " MAGIC);
}

/* Reads size bytes, or up to the end of the input. Returns how many, or -1 with errno. */
static ssize_t read_fully(int fd, void *bytes, size_t size)
{
    size_t done = 0;
    while (done < size) {
        const ssize_t part = TEMP_FAILURE_RETRY(read(fd, (char *)bytes + done, size - done));
        if (part <= 0)
            return part < 0 ? -1 : (ssize_t)done;
        done += (size_t)part;
    }
    return (ssize_t)done;
}

/* The form of a file has its description after its data, so from a pipe it must be stored first. */
static struct error *store_pipe(struct record_stream *stream, const struct short_header *header)
{
    const char *folder = getenv("TMPDIR");
    AUTO_FREE char *path = text_format("%s/prec-import-XXXXXX", folder && *folder ? folder : "/tmp");
    AUTO_CLOSE int fd = mkostemp(path, O_CLOEXEC);
    int errnum = fd < 0 || unlink(path) != 0 ? errno : file_write_at(fd, header, sizeof *header, 0);
    AUTO_FREE char *bytes = memory_resize(NULL, COPY_BYTES, 1);
    for (uint64_t offset = sizeof *header; !errnum;) {
        const ssize_t size = read_fully(stream->fd, bytes, COPY_BYTES);
        if (size < 0)
            return error_system(errno, "cannot read it");
        if (!size)
            break;
        errnum = file_write_at(fd, bytes, (size_t)size, offset);
        offset += (uint64_t)size;
    }
    if (!errnum && dup3(fd, stream->fd, O_CLOEXEC) < 0)
        errnum = errno;
    if (errnum)
        return error_advise(error_system(errnum, "cannot store it in %s", path),
                            "Set TMPDIR, or import it from a file");
    stream->is_seekable = true;
    return NULL;
}

/* False if the section is too large or lies outside the file. */
static bool read_section(const struct perf_file *file, struct section section, byte_buffer *contents)
{
    if (section.size > MOST_SECTION_BYTES || section.size > file->size ||
        (section.size && section.offset > file->size - section.size))
        return false;
    vector_resize(contents, (size_t)section.size);
    return file_read_at(file->streams.items->fd, contents->items, contents->count, section.offset) ==
           (ssize_t)contents->count;
}

static struct cursor over(const byte_buffer *buffer)
{
    return cursor_over(buffer->items, buffer->count);
}

static struct error *read_events(struct perf_file *file, const struct file_header *header)
{
    CLEANUP(buffer_free) byte_buffer attrs = {0};
    CLEANUP(buffer_free) byte_buffer ids = {0};
    if (header->attr_size < PERF_ATTR_SIZE_VER0 + sizeof(struct section) ||
        header->attrs.size % header->attr_size || !read_section(file, header->attrs, &attrs))
        return error_new("its list of events is damaged or cut short, and no sample can be read without it");
    const size_t attr_size = (size_t)header->attr_size - sizeof(struct section);
    uint64_t id_bytes = 0;
    for (struct cursor cursor = over(&attrs); cursor.left;) {
        const struct cursor attr = cursor_over(cursor_bytes(&cursor, attr_size), attr_size);
        struct section id_section;
        cursor_copy(&cursor, &id_section, sizeof id_section);
        if (!read_section(file, id_section, &ids) || (id_bytes += ids.count) > file->size)
            return error_new("the ids of its events are damaged or cut short");
        if (!description_add_event(&file->description, attr, over(&ids)))
            return error_new("it has more than %d events or %zu ids of events, which is the limit",
                             DESCRIPTION_MOST_EVENTS, DESCRIPTION_MOST_IDS);
    }
    return NULL;
}

/* The data is followed by a table with one section for each bit that is set. */
static void read_features(struct perf_file *file, const struct file_header *header)
{
    CLEANUP(buffer_free) byte_buffer contents = {0};
    struct section entry = {header->data.offset + header->data.size, sizeof entry};
    for (unsigned feature = 0; feature < FEATURE_BITS; feature++) {
        if (!(header->features[feature / 8] >> feature % 8 & 1))
            continue;
        if (description_uses_feature(feature)) {
            struct section section = {0, UINT64_MAX};
            if (read_section(file, entry, &contents))
                memcpy(&section, contents.items, sizeof section);
            if (read_section(file, section, &contents))
                description_add_feature(&file->description, feature, over(&contents));
            else
                file->description.has_damage = true;
        }
        entry.offset += sizeof entry;
    }
    if (read_section(file, header->event_types, &contents))
        description_add_event_types(&file->description, over(&contents));
}

static struct error *read_header(struct perf_file *file, uint64_t size)
{
    struct record_stream *stream = file->streams.items;
    struct file_header header = {0};
    if (size < offsetof(struct file_header, features) || size > UINT16_MAX)
        return error_new("its header is damaged: it claims to have %" PRIu64 " bytes", size);
    const size_t wanted = size < sizeof header ? (size_t)size : sizeof header;
    if (file_read_at(stream->fd, &header, wanted, 0) != (ssize_t)wanted)
        return error_new("it is cut short within its header");
    TRY(read_events(file, &header));
    if (header.data.offset < size || header.data.offset > file->size)
        return error_new("it is damaged or cut short: its data is not where its header says");
    /* perf writes the size of the data, and what follows the data, only when it ends. */
    file->is_unfinished = !header.data.size;
    stream->offset = header.data.offset;
    if (__builtin_add_overflow(header.data.offset, header.data.size, &stream->end) || file->is_unfinished)
        stream->end = STREAM_NO_END;
    if (stream->end <= file->size)
        read_features(file, &header);
    return NULL;
}

/* perf inject puts a binary's build-id before its first sample, which may be long after it was mapped. */
static void read_build_ids_ahead(struct perf_file *file)
{
    CLEANUP(record_stream_free) struct record_stream ahead = *file->streams.items;
    ahead.skips_compressed = true;
    struct stream_record record;
    while (record_stream_next(&ahead, &record) == STREAM_RECORD)
        if (record.header.type == TOOL_RECORD_BUILD_ID)
            description_add_record(&file->description, &record);
}

/* perf record --threads writes data.0, data.1 and so on, which hold nothing but records. */
static struct error *open_numbered_files(struct perf_file *file)
{
    for (unsigned number = 0; number < MOST_FOLDER_FILES; number++) {
        AUTO_FREE char *path = text_format("%s/data.%u", file->folder, number);
        const int fd = file_open_regular(path);
        if (fd < 0)
            return errno == ENOENT ? NULL : error_system(errno, "cannot open %s", path);
        vector_push(&file->streams,
                    (struct record_stream){.fd = fd, .is_seekable = true, .end = STREAM_NO_END});
        struct stat status;
        file->size += fstat(fd, &status) == 0 ? (uint64_t)status.st_size : 0;
    }
    return error_new("it has more than %d files of data, which is the limit", MOST_FOLDER_FILES);
}

static struct error *open_first_stream(struct perf_file *file, const char *path)
{
    struct stat status;
    const bool is_stdin = strcmp(path, "-") == 0;
    if (!is_stdin && stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        file->folder = text_copy(path);
    AUTO_FREE char *inner = file->folder ? text_format("%s/data", path) : NULL;
    const int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                            : open(inner ? inner : path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0 && errno == ENOENT && inner)
        return error_new("it is a folder, and has no file named data, as one from perf record would");
    if (fd < 0 && errno == EACCES)
        return error_advise(error_system(errno, "cannot open it"),
                            "perf lets only the user who recorded read the file: use sudo chown $USER on it");
    if (fd < 0)
        return error_system(errno, "cannot open it");
    const bool is_seekable =
        fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && lseek(fd, 0, SEEK_CUR) == 0;
    vector_push(&file->streams, (struct record_stream){.fd = fd, .is_seekable = is_seekable});
    file->written_unix_ns = is_seekable ? timespec_ns(status.st_mtim) : 0;
    return isatty(fd) ? error_new("it is a terminal. Try: perf record -o - COMMAND | prec --import -") : NULL;
}

struct error *perf_file_open(struct perf_file *file, const char *path)
{
    *file = (struct perf_file){0};
    TRY(open_first_stream(file, path));
    struct record_stream *stream = file->streams.items;
    struct short_header start = {0};
    const ssize_t size = read_fully(stream->fd, &start, sizeof start);
    if (size < 0)
        return error_system(errno, "cannot read it");
    TRY(check_magic(&start, (size_t)size));
    const bool is_pipe_form = start.size == sizeof start;
    if (!is_pipe_form && !stream->is_seekable)
        TRY(store_pipe(stream, &start));
    struct stat status;
    if (stream->is_seekable && fstat(stream->fd, &status) == 0)
        file->size = (uint64_t)status.st_size;

    if (is_pipe_form) {
        stream->offset = sizeof start;
        stream->end = STREAM_NO_END;
        if (stream->is_seekable)
            read_build_ids_ahead(file);
        return NULL;
    }
    TRY(read_header(file, start.size));
    if (file->description.folder_version > 1)
        return error_new("it has version %" PRIu64 " of perf's folder format, and prec reads only version 1",
                         file->description.folder_version);
    if (file->description.folder_version && !file->folder)
        return error_new("it is only a part of what perf record --threads wrote. Import its whole folder");
    return file->folder ? open_numbered_files(file) : NULL;
}

uint64_t perf_file_position(const struct perf_file *file)
{
    uint64_t position = 0;
    vector_each(stream, &file->streams)
        position += stream->offset;
    return position;
}

void perf_file_close(struct perf_file *file)
{
    vector_each(stream, &file->streams) {
        close(stream->fd);
        record_stream_free(stream);
    }
    vector_free(&file->streams);
    description_free(&file->description);
    free(file->folder);
}
