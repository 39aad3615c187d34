#include "recorder/output/folder.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_LINKS 40

static void give_to_caller(int fd)
{
    const char *user = getenv("SUDO_UID"), *group = getenv("SUDO_GID");
    if (geteuid() != 0 || !user || !group)
        return;
    /* Some file systems have no owners, so a failure is ignored. */
    const int ignored = fchown(fd, (uid_t)strtoul(user, NULL, 10), (gid_t)strtoul(group, NULL, 10));
    (void)ignored;
}

int folder_create_file(int folder_fd, const char *name)
{
    const int fd = openat(folder_fd, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0)
        give_to_caller(fd);
    return fd;
}

static int open_folder(int folder_fd, const char *name)
{
    return openat(folder_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static bool make_folder(int folder_fd, const char *name, mode_t mode)
{
    if (mkdirat(folder_fd, name, mode) != 0)
        return errno == EEXIST;
    AUTO_CLOSE int fd = open_folder(folder_fd, name);
    give_to_caller(fd);
    return true;
}

int folder_open_child(int folder_fd, const char *name, bool make)
{
    return make && !make_folder(folder_fd, name, 0700) ? -1 : open_folder(folder_fd, name);
}

static struct error *refuse_link(const char *name, const struct stat *link)
{
    return error_new("%s is a link that user %lu made, and is not followed. Remove it, or name its target",
                     name, (unsigned long)link->st_uid);
}

/* Opens name without following it if it is a link. For a link, *target gets its text. */
static struct error *inspect(int folder_fd, const char *name, int *fd, struct stat *status, char **target)
{
    *fd = openat(folder_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (*fd < 0 || fstat(*fd, status) != 0)
        return error_system(errno, "cannot open %s", name);
    if (!S_ISLNK(status->st_mode))
        return NULL;
    *target = memory_new(PATH_MAX, 1);
    return readlinkat(*fd, "", *target, PATH_MAX - 1) < 0
               ? error_system(errno, "cannot read the link %s", name)
               : NULL;
}

static struct error *walk(int *fd, const char *path, bool make, unsigned *links);

static struct error *step(int *fd, const char *name, bool make, unsigned *links)
{
    if (make && faccessat(*fd, name, F_OK, 0) != 0 && !make_folder(*fd, name, 0777))
        return error_system(errno, "cannot make the folder %s", name);
    AUTO_CLOSE int next = -1;
    AUTO_FREE char *target = NULL;
    struct stat status = {0}, reached;
    TRY(inspect(*fd, name, &next, &status, &target));
    if (!target) {
        const int before = *fd;
        *fd = next;
        next = before;
        return S_ISDIR(status.st_mode) ? NULL : error_system(ENOTDIR, "cannot open %s", name);
    }
    if (++*links > MOST_LINKS)
        return error_system(ELOOP, "cannot open %s", name);
    TRY(walk(fd, target, false, links));
    /* Root follows a user's link only to a folder that the same user owns, where they could write anyway. */
    if (geteuid() == 0 && status.st_uid != 0 &&
        (fstat(*fd, &reached) != 0 || reached.st_uid != status.st_uid))
        return refuse_link(name, &status);
    return NULL;
}

/* Moves *fd along the path, one name at a time. */
static struct error *walk(int *fd, const char *path, bool make, unsigned *links)
{
    if (*path == '/')
        TRY(step(fd, "/", false, links));
    AUTO_FREE char *names = text_copy(path);
    for (char *rest = names, *name; (name = strsep(&rest, "/"));)
        if (*name)
            TRY(step(fd, name, make, links));
    return NULL;
}

static struct error *walk_to_parent(int *fd, const char *path, bool make, unsigned *links, char **name)
{
    const char *base = text_basename(path);
    if (!*base)
        return error_system(EISDIR, "%s", path);
    AUTO_FREE char *folder = memory_copy(path, (size_t)(base - path));
    TRY(walk(fd, folder, make, links));
    AUTO_CLOSE int last = -1;
    AUTO_FREE char *target = NULL;
    struct stat status = {0};
    error_free(inspect(*fd, base, &last, &status, &target));
    if (!target) {
        *name = text_copy(base);
        return NULL;
    }
    if (status.st_uid != geteuid() && status.st_uid != 0)
        return refuse_link(base, &status);
    if (++*links > MOST_LINKS)
        return error_system(ELOOP, "cannot open %s", base);
    return walk_to_parent(fd, target, false, links, name);
}

struct error *folder_open_parent(const char *path, bool make, int *folder_fd, char **name)
{
    *folder_fd = open(*path == '/' ? "/" : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (*folder_fd < 0)
        return error_system(errno, "cannot open the current folder");
    unsigned links = 0;
    return walk_to_parent(folder_fd, path, make, &links, name);
}
