#include "recorder/host/host.h"

#include "base/file.h"
#include "base/text.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

const struct host this_host = {.root = ""};
const struct host absent_host = {.root = NULL};

static char *locate(const struct host *host, const char *path)
{
    return host_is_absent(host) ? text_copy("") : text_format("%s%s", host->root, path);
}

char *host_path(const struct host *host, const char *format, ...)
{
    TEXT_FORMAT_ARGUMENTS(path, format);
    return locate(host, path);
}

char *host_read_text(const struct host *host, const char *format, ...)
{
    TEXT_FORMAT_ARGUMENTS(path, format);
    AUTO_FREE char *located = locate(host, path);
    return file_read_text("%s", located);
}

char *host_read_link(const struct host *host, const char *format, ...)
{
    TEXT_FORMAT_ARGUMENTS(path, format);
    AUTO_FREE char *located = locate(host, path);
    char target[PATH_MAX];
    const ssize_t length = readlink(located, target, sizeof target);
    return length < 0 ? NULL : memory_copy(target, (size_t)length);
}

int host_open(const struct host *host, int flags, const char *format, ...)
{
    TEXT_FORMAT_ARGUMENTS(path, format);
    AUTO_FREE char *located = locate(host, path);
    return open(located, flags | O_CLOEXEC);
}

FILE *host_open_stream(const struct host *host, const char *path)
{
    AUTO_FREE char *located = locate(host, path);
    return fopen(located, "re");
}

bool host_stat(const struct host *host, struct stat *status, const char *format, ...)
{
    TEXT_FORMAT_ARGUMENTS(path, format);
    AUTO_FREE char *located = locate(host, path);
    return stat(located, status) == 0;
}

void host_list_numbered(const struct host *host, id_vector *numbers, const char *format, ...)
{
    TEXT_FORMAT_ARGUMENTS(path, format);
    AUTO_FREE char *located = locate(host, path);
    numbers->count = 0;
    DIR *folder = opendir(located);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (isdigit((unsigned char)entry->d_name[0]))
            vector_push(numbers, (uint32_t)strtoul(entry->d_name, NULL, 10));
    closedir(folder);
}
