#include "annotate/output_folder.h"

#include "annotate/banner.h"
#include "base/file.h"
#include "base/terminal.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define FOLDER_FLAGS (O_PATH | O_DIRECTORY | O_CLOEXEC)
/* An earlier listing is recognised by its banner, which is looked for in this many bytes at the file's end.
 */
#define FOOTER_BYTES MIB

static void append_part(char **path, const char *part)
{
    AUTO_FREE char *before = *path;
    *path = text_format("%s%s%s", before, text_ends_with(before, "/") ? "" : "/", part);
}

/* Enters a folder, making it if need be. A symbolic link is refused. */
static struct error *descend(int *parent, const char *name, const char *path)
{
    if (mkdirat(*parent, name, 0777) != 0 && errno != EEXIST)
        return error_system(errno, "cannot make the folder %s", path);
    const int child = openat(*parent, name, FOLDER_FLAGS | O_NOFOLLOW);
    if (child < 0 && (errno == ENOTDIR || errno == ELOOP))
        return error_new("cannot write under %s: it is a link or a file. Choose another --output-dir", path);
    if (child < 0)
        return error_system(errno, "cannot write under %s", path);
    close(*parent);
    *parent = child;
    return NULL;
}

/* Sets the target, and opens the folder that will hold it. */
static struct error *find_place(struct output_folder *folder, const char *source_path, int *parent)
{
    TRY(file_make_folders(folder->path));
    *parent = open(folder->path, FOLDER_FLAGS);
    if (*parent < 0)
        return error_system(errno, "cannot write under %s", folder->path);
    free(folder->target);
    folder->target = text_copy(folder->path);
    AUTO_FREE char *parts = text_copy(source_path);
    char *rest = parts;
    for (const char *part; (part = strsep(&rest, "/"));) {
        const bool is_special = !*part || strcmp(part, ".") == 0 || strcmp(part, "..") == 0;
        if (is_special && rest && strcmp(part, "..") != 0)
            continue;
        const char *name = is_special ? "__" : part;
        append_part(&folder->target, name);
        if (rest)
            TRY(descend(parent, name, folder->target));
    }
    /* /src/a.c and src/a.c are two files with one place. */
    while (interner_find(&folder->written, folder->target, strlen(folder->target)) != NO_ID) {
        AUTO_FREE char *taken = folder->target;
        folder->target = text_format("%s+", taken);
    }
    interner_add(&folder->written, folder->target, strlen(folder->target));
    return NULL;
}

static bool may_replace(int parent, const char *name)
{
    struct stat status;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return true;
    if (!S_ISREG(status.st_mode))
        return false;
    AUTO_CLOSE int fd = openat(parent, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    AUTO_FREE char *footer = memory_new(FOOTER_BYTES, 1);
    const uint64_t size = (uint64_t)status.st_size;
    const ssize_t got = file_read_at(fd, footer, FOOTER_BYTES, size > FOOTER_BYTES ? size - FOOTER_BYTES : 0);
    return got > 0 && memmem(footer, (size_t)got, BANNER_MARK, strlen(BANNER_MARK));
}

struct error *output_folder_begin(struct output_folder *folder, const char *source_path, FILE **out)
{
    AUTO_CLOSE int parent = -1;
    TRY(find_place(folder, source_path, &parent));
    if (!may_replace(parent, text_basename(folder->target)))
        return error_new("will not replace %s: it is not an earlier listing. Choose another --output-dir",
                         folder->target);
    if (!folder->draft)
        folder->draft = text_format(".pannotate-%d", (int)getpid());
    const int fd = openat(parent, folder->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    *out = fd < 0 ? NULL : fdopen(fd, "w");
    if (!*out)
        return error_system(errno, "cannot write %s", folder->target);
    folder->parent = parent;
    parent = -1;
    return NULL;
}

struct error *output_folder_finish(struct output_folder *folder, FILE *out)
{
    AUTO_CLOSE int parent = folder->parent;
    struct error *error = terminal_close_output(out, folder->target);
    if (!error && renameat(parent, folder->draft, parent, text_basename(folder->target)) != 0)
        error = error_system(errno, "cannot write %s", folder->target);
    if (error)
        unlinkat(parent, folder->draft, 0);
    return error;
}

void output_folder_free(struct output_folder *folder)
{
    interner_free(&folder->written);
    free(folder->target);
    free(folder->draft);
}
