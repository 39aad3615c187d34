#include "reporter/output.h"

#include "base/terminal.h"
#include "base/text.h"
#include "profile/load/archiving.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

bool output_is_stdout(const char *path)
{
    return !path || strcmp(path, "-") == 0;
}

struct error *output_check(const char *path, const struct profile *profile)
{
    struct stat target, source;
    if (output_is_stdout(path) || stat(path, &target) != 0)
        return NULL;
    vector_each(recording, &profile->recordings)
        if (stat(recording->path, &source) == 0 && source.st_dev == target.st_dev &&
            source.st_ino == target.st_ino)
            return error_new("%s is the recording being read. Choose another name for the output", path);
    return NULL;
}

struct error *output_open(const char *path, FILE **out)
{
    *out = output_is_stdout(path) ? stdout : fopen(path, "we");
    return *out ? NULL : error_system(errno, "cannot write %s", path);
}

struct error *output_close(const char *path, FILE *out)
{
    return terminal_close_output(out, output_is_stdout(path) ? "the output" : path);
}

static struct error *write_archive(const char *path, FILE *out, struct profile_request *request,
                                   struct profile **profile)
{
    struct error *error = archiving_write(request, out, profile);
    struct error *closing = output_close(path, out);
    if (error)
        error_free(closing);
    return error ?: closing;
}

struct error *output_archive(const char *path, struct profile_request *request, struct profile **profile)
{
    struct stat status;
    FILE *out;
    if (output_is_stdout(path) || (stat(path, &status) == 0 && !S_ISREG(status.st_mode))) {
        TRY(output_open(path, &out));
        return write_archive(path, out, request, profile);
    }
    AUTO_FREE char *resolved = realpath(path, NULL);
    const char *target = resolved ?: path;
    AUTO_FREE char *draft = text_format("%s.%ld.part", target, (long)getpid());
    /* It holds all that the recording does, so it is as private. */
    const int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    out = fd < 0 ? NULL : fdopen(fd, "w");
    if (!out)
        return error_system(errno, "cannot write %s", path);
    struct error *error = write_archive(path, out, request, profile);
    error = error ?: output_check(path, *profile);
    if (!error && rename(draft, target) != 0)
        error = error_system(errno, "cannot write %s", path);
    if (error)
        unlink(draft);
    return error;
}
