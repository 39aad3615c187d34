#include "recorder/output/kept_folder.h"

#include "base/clock.h"
#include "base/text.h"
#include "recorder/output/folder.h"
#include "symbols/binary/kept_source.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define DRAFT_NAME "0.part"
#define HEXADECIMAL "0123456789abcdef"

static bool is_source_suffix(const char *suffix)
{
    const size_t digits = *suffix == '.' ? strspn(suffix + 1, HEXADECIMAL) : 0;
    return digits && strcmp(suffix + 1 + digits, KEPT_SOURCE_ENDING) == 0;
}

static bool is_copy(const char *name)
{
    const char *suffix = name + strspn(name, HEXADECIMAL "-");
    return suffix > name &&
           (!*suffix || !strcmp(suffix, ".debug") || is_source_suffix(suffix) || !strcmp(name, DRAFT_NAME));
}

void kept_folder_list(const struct kept_folder *folder, text_vector *names)
{
    const int fd = folder_open_child(folder->fd, ".", false);
    DIR *entries = fd < 0 ? NULL : fdopendir(fd);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (is_copy(entry->d_name))
            vector_push(names, text_copy(entry->d_name));
    closedir(entries);
}

/* The copy keeps the modification time. That identifies a binary that has no build-id, and tells whether a
 * source was edited after the build. */
static struct error *copy_contents(int from, const struct identity *identity, int to)
{
    for (off_t done = 0; (uint64_t)done < identity->size;) {
        const ssize_t sent = sendfile(to, from, &done, 1 << 30);
        if (sent < 0)
            return error_system(errno, "copying failed");
        if (!sent)
            break;
    }
    struct stat status;
    if (fstat(from, &status) != 0 || (uint64_t)status.st_size != identity->size ||
        timespec_ns(status.st_mtim) != identity->modified_ns)
        return error_new("it was overwritten before it could be copied");
    futimens(to, (struct timespec[]){status.st_atim, status.st_mtim});
    return NULL;
}

struct error *kept_folder_write(struct kept_folder *folder, int from, const struct identity *identity,
                                const char *name)
{
    if (folder->fd < 0)
        folder->fd = folder_open_child(folder->parent_fd, folder->name, true);
    if (folder->fd < 0)
        return error_system(errno, "cannot open %s", folder->name);
    unlinkat(folder->fd, DRAFT_NAME, 0);
    AUTO_CLOSE int to = folder_create_file(folder->fd, DRAFT_NAME);
    struct error *error = to < 0 ? error_system(errno, "copying failed") : copy_contents(from, identity, to);
    if (!error && renameat(folder->fd, DRAFT_NAME, folder->fd, name) != 0)
        error = error_system(errno, "copying failed");
    if (error)
        unlinkat(folder->fd, DRAFT_NAME, 0);
    return error;
}

void kept_folder_drop(const struct kept_folder *folder, const char *binary_name, bool has_sources)
{
    CLEANUP(text_vector_free) text_vector names = {0};
    vector_push(&names, text_copy(binary_name));
    vector_push(&names, text_format("%s.debug", binary_name));
    if (has_sources)
        kept_folder_list(folder, &names);
    vector_each(name, &names)
        if (strcspn(*name, ".") == strlen(binary_name) && text_starts_with(*name, binary_name))
            unlinkat(folder->fd, *name, 0);
}

void kept_folder_remove(int parent_fd, const char *folder_name)
{
    AUTO_CLOSE int fd = folder_open_child(parent_fd, folder_name, false);
    CLEANUP(text_vector_free) text_vector names = {0};
    kept_folder_list(&(struct kept_folder){.fd = fd}, &names);
    vector_each(name, &names)
        unlinkat(fd, *name, 0);
    struct stat status;
    const bool is_link =
        fstatat(parent_fd, folder_name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(status.st_mode);
    unlinkat(parent_fd, folder_name, is_link ? 0 : AT_REMOVEDIR);
}
