#include "profile/load/inputs.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static struct error *add_recording(struct inputs *inputs, const struct profile_request *request,
                                   const char *path, const struct file_range *range, struct archive *archive)
{
    AUTO_FREE char *real_path = realpath(path, NULL);
    struct input input = {.path = text_copy(path),
                          .kept_folder = text_format("%s.images", real_path ? real_path : path),
                          .archive = archive};
    input.search = (struct binary_search){input.kept_folder, request->root, &request->image_paths,
                                          request->demangling, inputs->cache};
    vector_push(&inputs->recordings, input);
    return reader_open(&vector_last(&inputs->recordings)->reader, range);
}

static struct error *add_archive(struct inputs *inputs, const struct profile_request *request,
                                 const char *path, const struct file_range *file)
{
    struct archive *archive = memory_new(1, sizeof *archive);
    vector_push(&inputs->archives, archive);
    TRY(archive_open(archive, file));
    const size_t before = inputs->recordings.count;
    vector_each(member, &archive->members)
        if (member->kind == MEMBER_RECORDING)
            TRY(add_recording(inputs, request, path, &member->stored, archive));
    return inputs->recordings.count > before
               ? NULL
               : error_new("the archive holds no recording. Make it anew with prep --archive");
}

static struct error *refuse_oprofile(const char *path)
{
    return error_new("%s holds OProfile's samples, which prec does not read. Record again with: prec COMMAND",
                     path);
}

static struct error *explain_unopened(const char *path, int errnum, bool is_default)
{
    if (errnum == EISDIR)
        return error_new("%s is a folder, not a recording. Name a .prec file in it", path);
    if (errnum == ESPIPE)
        return error_new(
            "%s is not a regular file, and a recording is read out of order. Save it to a file first", path);
    if (errnum == EMFILE)
        return error_advise(error_system(errnum, "cannot open %s", path),
                            "Raise ulimit -Hn, or merge fewer recordings at once");
    if (errnum != ENOENT)
        return error_advise(error_system(errnum, "cannot open %s", path),
                            "Run as the user who recorded it, or have that user share it");
    const char *foreign =
        !is_default                      ? ""
        : access("perf.data", F_OK) == 0 ? " (perf.data is perf's: convert it with prec --import perf.data)"
        : access("oprofile_data", F_OK) == 0 ? " (oprofile_data is OProfile's, which prec does not read)"
                                             : "";
    if (strcmp(text_basename(path), "previous.prec") == 0)
        return error_new("%s does not exist: there is no previous recording. Each run of prec keeps the one "
                         "before it there",
                         path);
    return error_new("%s does not exist%s. Record first with: prec COMMAND", path, foreign);
}

static bool is_first_mention(struct inputs *inputs, const struct stat *file)
{
    const uint64_t key[] = {file->st_dev, file->st_ino};
    const size_t known = inputs->files.entries.count;
    return interner_add(&inputs->files, key, sizeof key) == known;
}

static struct error *add_file(struct inputs *inputs, const struct profile_request *request, const char *path,
                              bool is_default)
{
    struct stat status;
    if (stat(path, &status) == 0 && !is_first_mention(inputs, &status))
        return NULL;
    const int fd = file_open_regular(path);
    if (fd >= 0)
        vector_push(&inputs->descriptors, fd);
    if (fd < 0 || fstat(fd, &status) != 0)
        return explain_unopened(path, errno, is_default);
    const struct file_range file = {.fd = fd, .size = (uint64_t)status.st_size, .may_grow = true};
    char magic[MAGIC_BYTES];
    const bool is_archive = file_read_at(file.fd, magic, MAGIC_BYTES, 0) == MAGIC_BYTES &&
                            memcmp(magic, ARCHIVE_MAGIC, MAGIC_BYTES) == 0;
    return error_prefix(is_archive ? add_archive(inputs, request, path, &file)
                                   : add_recording(inputs, request, path, &file, NULL),
                        "%s", path);
}

static bool is_oprofile_folder(const char *path)
{
    AUTO_FREE char *ours = text_format("%s/current.prec", path), *theirs = text_format("%s/samples", path);
    return access(ours, F_OK) != 0 &&
           (access(theirs, F_OK) == 0 || (strstr(path, "oprofile_data") && access(path, F_OK) == 0));
}

static struct error *add_file_or_folder(struct inputs *inputs, const struct profile_request *request,
                                        const char *path)
{
    if (is_oprofile_folder(path))
        return refuse_oprofile(path);
    AUTO_FREE char *inside = text_format("%s/current.prec", path);
    return add_file(inputs, request, access(inside, F_OK) == 0 ? inside : path, false);
}

static struct error *add_session(struct inputs *inputs, const struct profile_request *request,
                                 const struct selection *selection, const char *name)
{
    vector_each(excluded, &selection->excluded_sessions)
        if (strcmp(*excluded, name) == 0)
            return NULL;
    if (*name == '.' || *name == '/')
        return add_file_or_folder(inputs, request, name);
    const char *folder = request->session_dir ? request->session_dir : "prec_data";
    AUTO_FREE char *path = text_format("%s/%s.prec", folder, name);
    if (access(path, F_OK) != 0 && is_oprofile_folder(folder))
        return refuse_oprofile(folder);
    return add_file(inputs, request, path, true);
}

struct error *inputs_open(struct inputs *inputs, const struct profile_request *request,
                          const struct selection *selection)
{
    /* The recordings of an MPI job, or the images of a whole system, can outnumber the usual soft limit. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});

    *inputs = (struct inputs){0};
    if (request->uses_cache)
        TRY(cache_from_environment(&inputs->cache));
    vector_each(path, &selection->recordings)
        TRY(add_file_or_folder(inputs, request, *path));
    vector_each(name, &selection->sessions)
        TRY(add_session(inputs, request, selection, *name));
    if (!selection->recordings.count && !selection->sessions.count)
        TRY(add_session(inputs, request, selection, "current"));
    return inputs->recordings.count
               ? NULL
               : error_new("session-exclude: leaves no recording to read. Name one with session:");
}

void inputs_free(struct inputs *inputs)
{
    vector_each(input, &inputs->recordings) {
        reader_close(&input->reader);
        free(input->path);
        free(input->kept_folder);
    }
    vector_each(archive, &inputs->archives) {
        archive_free(*archive);
        free(*archive);
    }
    vector_each(fd, &inputs->descriptors)
        close(*fd);
    vector_free(&inputs->recordings);
    vector_free(&inputs->archives);
    vector_free(&inputs->descriptors);
    interner_free(&inputs->files);
    cache_close(inputs->cache);
}

struct error *input_next(struct input *input, bool *found)
{
    struct error *error = reader_next(&input->reader, found);
    return error ? error_prefix(error, "%s", input->path) : NULL;
}

static struct error *widen_span(struct input *input, struct time_span *span)
{
    bool found;
    TRY(input_next(input, &found));
    if (found) {
        span->from_unix_us = MIN(span->from_unix_us, input_block_unix_us(input));
        span->to_unix_us = MAX(span->to_unix_us, input_block_unix_us(input));
        reader_seek(&input->reader, input->reader.index.segments.count - 1);
    }
    while (found) {
        TRY(input_next(input, &found));
        if (found)
            span->to_unix_us = MAX(span->to_unix_us, input_block_unix_us(input));
    }
    reader_seek(&input->reader, 0);
    return NULL;
}

struct error *inputs_span(struct inputs *inputs, struct time_span *span)
{
    *span = (struct time_span){UINT64_MAX, 0};
    vector_each(input, &inputs->recordings)
        TRY(widen_span(input, span));
    span->from_unix_us = MIN(span->from_unix_us, span->to_unix_us);
    return NULL;
}

struct error *input_seek_time(struct input *input, uint64_t unix_us)
{
    size_t segment = input->reader.index.segments.count;
    while (segment > 0) {
        bool found;
        reader_seek(&input->reader, --segment);
        TRY(input_next(input, &found));
        if (found && input_block_unix_us(input) < unix_us)
            break;
    }
    reader_seek(&input->reader, segment);
    return NULL;
}
