#include "recorder/output/session.h"

#include "base/text.h"
#include "format/writer.h"
#include "recorder/output/folder.h"
#include "recorder/output/kept_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define CURRENT "current.prec"
#define PREVIOUS "previous.prec"
#define IMAGES_SUFFIX ".images"

static struct error *busy(void)
{
    return error_new("another prec is recording to it. Wait for that one, or use --name or -o");
}

/* Locks the file, and checks that it still has its name. */
static struct error *lock(const struct session *session, int fd, const char *name)
{
    struct error *error = writer_lock(fd);
    if (error && error->errnum != EAGAIN)
        return error;
    struct stat held, named;
    const bool is_ours = !error && fstat(fd, &held) == 0 &&
                         fstatat(session->folder_fd, name, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
                         held.st_ino == named.st_ino;
    error_free(error);
    return is_ours ? NULL : busy();
}

/* Leaves *fd at -1 if there is no such file. */
static struct error *open_existing(const struct session *session, const char *name, int *fd)
{
    struct stat status;
    if (fstatat(session->folder_fd, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return errno == ENOENT ? NULL : error_system(errno, "cannot open %s", name);
    if (!S_ISREG(status.st_mode))
        return error_new("%s is not a regular file, which a recording has to be", name);
    *fd = openat(session->folder_fd, name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    return *fd < 0 ? error_system(errno, "cannot open %s", name) : lock(session, *fd, name);
}

/* The draft's lock is what keeps out a second recorder that starts at the same moment. */
static struct error *create_draft(struct session *session)
{
    AUTO_FREE char *name = text_format(".%s.new", session->name);
    AUTO_CLOSE int abandoned = -1;
    TRY(open_existing(session, name, &abandoned));
    if (abandoned >= 0)
        unlinkat(session->folder_fd, name, 0);
    session->fd = folder_create_file(session->folder_fd, name);
    if (session->fd < 0)
        return errno == EEXIST ? busy() : error_system(errno, "cannot create it");
    TRY(lock(session, session->fd, name));
    session->draft_name = text_copy(name);
    return NULL;
}

static void drop_draft(struct session *session)
{
    if (session->draft_name)
        unlinkat(session->folder_fd, session->draft_name, 0);
    memory_release(&session->draft_name);
    descriptor_release(&session->fd);
}

static struct error *take_earlier(struct session *session)
{
    struct stat status;
    if (geteuid() == 0 && (fstat(session->earlier_fd, &status) != 0 || status.st_nlink != 1))
        return error_new("it has other hard links, through which root does not write. Append to a copy");
    drop_draft(session);
    session->fd = session->earlier_fd;
    session->earlier_fd = -1;
    session->is_appending = true;
    return NULL;
}

static struct error *open_files(struct session *session, const struct session_options *options)
{
    TRY(folder_open_parent(session->path, !options->output, &session->folder_fd, &session->name));
    session->images_name = text_format("%s" IMAGES_SUFFIX, session->name);
    session->rotates = !options->output && !options->keeps_previous && strcmp(session->name, CURRENT) == 0;
    struct error *draft_error = create_draft(session);
    struct error *error = open_existing(session, session->name, &session->earlier_fd);
    if (error) {
        error_free(draft_error);
        return error;
    }
    TRY(draft_error);
    if (session->earlier_fd >= 0 && options->append)
        return take_earlier(session);
    return NULL;
}

struct error *session_open(struct session *session, const struct session_options *options)
{
    *session = (struct session){.fd = -1, .folder_fd = -1, .earlier_fd = -1};
    const char *folder = options->folder ? options->folder : DEFAULT_SESSION_FOLDER;
    const char *name = options->name ? options->name : CURRENT;
    session->path = options->output ? text_copy(options->output)
                                    : text_format("%s%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/",
                                                  name, text_ends_with(name, ".prec") ? "" : ".prec");
    struct error *error = open_files(session, options);
    if (error && (error->errnum == EACCES || error->errnum == EROFS || error->errnum == ENOSPC))
        return error_advise(error, "Record elsewhere with --session-dir DIR or -o FILE");
    return error;
}

static struct error *rename_in(const struct session *session, const char *from, const char *to)
{
    if (renameat(session->folder_fd, from, session->folder_fd, to) != 0)
        return error_system(errno, "cannot rename %s to %s", from, to);
    return NULL;
}

struct error *session_commit(struct session *session)
{
    if (!session->draft_name)
        return NULL;
    if (session->rotates && session->earlier_fd >= 0) {
        TRY(rename_in(session, CURRENT, PREVIOUS));
        kept_folder_remove(session->folder_fd, PREVIOUS IMAGES_SUFFIX);
        error_free(rename_in(session, CURRENT IMAGES_SUFFIX, PREVIOUS IMAGES_SUFFIX));
    }
    TRY(rename_in(session, session->draft_name, session->name));
    kept_folder_remove(session->folder_fd, session->images_name);
    memory_release(&session->draft_name);
    descriptor_release(&session->earlier_fd);
    return NULL;
}

void session_close(struct session *session)
{
    drop_draft(session);
    descriptor_release(&session->earlier_fd);
    descriptor_release(&session->folder_fd);
    free(session->path);
    free(session->name);
    free(session->images_name);
}
