#include "recorder/output/keeper.h"

#include "base/clock.h"
#include "base/text.h"
#include "recorder/output/folder.h"
#include "symbols/debug_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define DRAFT_NAME "0.part"
#define NOT_YET_USED UINT64_MAX
#define MOST_NOTES 3

/* One name in the folder, with the .debug file that goes with it. */
struct kept {
    struct identity_text name;
    struct identity_text shared; /* the dwz file that it needs, which is another entry; or empty */
    uint64_t bytes, last_segment;
    bool is_pending;
    bool lacked_room;
};

struct copy_job {
    struct identity identity;
    char *path;
    int fd;
    uint32_t pid;
};

struct keeper {
    const struct host *host;
    int parent_fd, folder_fd;
    const char *folder_name;
    uint64_t most_bytes;
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    VECTOR(struct kept) kept;
    VECTOR(struct copy_job) jobs; /* the first is being worked on */
    uint64_t bytes, newest_segment;
    text_vector notes;
    unsigned note_count;
    bool is_closing, has_segment;
};

static struct kept *find_kept(struct keeper *keeper, const char *name)
{
    vector_each(kept, &keeper->kept)
        if (strcmp(kept->name.text, name) == 0)
            return kept;
    return NULL;
}

static struct kept *add_kept(struct keeper *keeper, const char *name)
{
    if (find_kept(keeper, name))
        return find_kept(keeper, name);
    vector_resize(&keeper->kept, keeper->kept.count + 1);
    snprintf(vector_last(&keeper->kept)->name.text, sizeof(struct identity_text), "%s", name);
    return vector_last(&keeper->kept);
}

/* The names in the folder that a keeper may have written. */
static void list_copies(int folder_fd, text_vector *names)
{
    const int fd = folder_open_child(folder_fd, ".", false);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *rest = entry->d_name + strspn(entry->d_name, "0123456789abcdef-");
        if (rest > entry->d_name && (!*rest || !strcmp(rest, ".debug") || !strcmp(entry->d_name, DRAFT_NAME)))
            vector_push(names, text_copy(entry->d_name));
    }
    closedir(folder);
}

void keeper_remove_folder(int parent_fd, const char *folder_name)
{
    AUTO_CLOSE int fd = folder_open_child(parent_fd, folder_name, false);
    CLEANUP(text_vector_free) text_vector names = {0};
    list_copies(fd, &names);
    vector_each(name, &names)
        unlinkat(fd, *name, 0);
    struct stat status;
    const bool is_link =
        fstatat(parent_fd, folder_name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(status.st_mode);
    unlinkat(parent_fd, folder_name, is_link ? 0 : AT_REMOVEDIR);
}

static bool is_at(int fd, const char *path)
{
    struct stat held, named;
    return fstat(fd, &held) == 0 && stat(path, &named) == 0 && held.st_dev == named.st_dev &&
           held.st_ino == named.st_ino;
}

static bool is_distributed(int fd, const char *path)
{
    const bool is_system = text_starts_with(path, "/lib/") || text_starts_with(path, "/lib64/") ||
                           (text_starts_with(path, "/usr/") && !text_starts_with(path, "/usr/local/") &&
                            !text_starts_with(path, "/usr/src/"));
    return is_system && is_at(fd, path);
}

/* The copy keeps the modification time, by which a file with no build-id is known. */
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

static struct error *write_copy(struct keeper *keeper, int from, const struct identity *identity,
                                const char *name)
{
    if (keeper->folder_fd < 0)
        keeper->folder_fd = folder_open_child(keeper->parent_fd, keeper->folder_name, true);
    if (keeper->folder_fd < 0)
        return error_system(errno, "cannot open %s", keeper->folder_name);
    unlinkat(keeper->folder_fd, DRAFT_NAME, 0);
    AUTO_CLOSE int to = folder_create_file(keeper->folder_fd, DRAFT_NAME);
    struct error *error = to < 0 ? error_system(errno, "copying failed") : copy_contents(from, identity, to);
    if (!error && renameat(keeper->folder_fd, DRAFT_NAME, keeper->folder_fd, name) != 0)
        error = error_system(errno, "copying failed");
    if (error)
        unlinkat(keeper->folder_fd, DRAFT_NAME, 0);
    return error;
}

/* Copies a file, and charges it to the entry of that name. */
static bool keep_file(struct keeper *keeper, int fd, const char *path, const struct identity *identity,
                      const char *entry, const char *suffix)
{
    pthread_mutex_lock(&keeper->lock);
    const bool fits = keeper->bytes + identity->size <= keeper->most_bytes;
    pthread_mutex_unlock(&keeper->lock);
    AUTO_FREE char *name = text_format("%s%s", entry, suffix);
    struct error *error =
        fits ? write_copy(keeper, fd, identity, name)
             : error_new("it does not fit in --images-size (%s)", quantity_size(keeper->most_bytes).text);
    pthread_mutex_lock(&keeper->lock);
    struct kept *kept = add_kept(keeper, entry);
    kept->lacked_room = !fits && !kept->bytes;
    if (!error) {
        kept->bytes += identity->size;
        keeper->bytes += identity->size;
    } else if (keeper->note_count < MOST_NOTES) {
        keeper->note_count++;
        vector_push(&keeper->notes, text_format("No copy of %s was kept: %s. Its names depend on that build "
                                                "staying in place.",
                                                path, error->message));
    }
    pthread_mutex_unlock(&keeper->lock);
    const bool is_kept = !error;
    error_free(error);
    return is_kept;
}

static void keep_shared(struct keeper *keeper, const char *user, const struct elf_file *shared)
{
    const struct identity_text name = identity_text(&shared->identity);
    pthread_mutex_lock(&keeper->lock);
    add_kept(keeper, user)->shared = name;
    const bool is_kept = add_kept(keeper, name.text)->bytes;
    pthread_mutex_unlock(&keeper->lock);
    if (!is_kept)
        keep_file(keeper, shared->fd, shared->path, &shared->identity, name.text, ".debug");
}

static void keep_image(struct keeper *keeper, const struct copy_job *job)
{
    const struct identity_text name = identity_text(&job->identity);
    if (!keep_file(keeper, job->fd, job->path, &job->identity, name.text, ""))
        return;
    CLEANUP(elf_file_release) struct elf_file *image = NULL;
    error_free(elf_file_from_fd(job->fd, job->path, &image));
    if (!image)
        return;
    AUTO_FREE char *root = host_path(keeper->host, "/proc/%" PRIu32 "/root", job->pid);
    const struct debug_search search = {.root = is_at(job->fd, job->path) || access(root, X_OK) != 0 ? NULL
                                                                                                     : root};
    CLEANUP(elf_file_release)
    struct elf_file *debug =
        elf_file_has_dwarf(image) ? NULL : debug_file_find(&search, job->path, &job->identity, image);
    if (debug && debug->fd >= 0 && !is_distributed(debug->fd, debug->path))
        keep_file(keeper, debug->fd, debug->path, &debug->identity, name.text, ".debug");
    CLEANUP(elf_file_release)
    struct elf_file *shared = debug_file_find_shared(&search, job->path, debug ? debug : image);
    if (shared && !is_distributed(shared->fd, shared->path))
        keep_shared(keeper, name.text, shared);
}

/* Called with the lock, which it lets go meanwhile. */
static void run_first_job(struct keeper *keeper)
{
    struct copy_job job = keeper->jobs.items[0];
    pthread_mutex_unlock(&keeper->lock);
    keep_image(keeper, &job);
    close(job.fd);
    free(job.path);
    pthread_mutex_lock(&keeper->lock);
    add_kept(keeper, identity_text(&job.identity).text)->is_pending = false;
    memmove(keeper->jobs.items, keeper->jobs.items + 1, --keeper->jobs.count * sizeof job);
    pthread_cond_broadcast(&keeper->changed);
}

static void *run_jobs(void *context)
{
    struct keeper *keeper = context;
    pthread_mutex_lock(&keeper->lock);
    while (keeper->jobs.count || !keeper->is_closing) {
        if (keeper->jobs.count)
            run_first_job(keeper);
        else
            pthread_cond_wait(&keeper->changed, &keeper->lock);
    }
    pthread_mutex_unlock(&keeper->lock);
    return NULL;
}

struct keeper *keeper_new(const struct host *host, int parent_fd, const char *folder_name,
                          uint64_t most_bytes)
{
    struct keeper *keeper = memory_new(1, sizeof *keeper);
    *keeper = (struct keeper){.host = host,
                              .parent_fd = parent_fd,
                              .folder_fd = folder_open_child(parent_fd, folder_name, false),
                              .folder_name = folder_name,
                              .most_bytes = most_bytes,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER};
    CLEANUP(text_vector_free) text_vector names = {0};
    list_copies(keeper->folder_fd, &names);
    vector_each(name, &names) {
        struct stat status;
        if (fstatat(keeper->folder_fd, *name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        (*name)[strcspn(*name, ".")] = '\0';
        struct kept *kept = add_kept(keeper, *name);
        kept->last_segment = NOT_YET_USED;
        kept->bytes += (uint64_t)status.st_size;
        keeper->bytes += (uint64_t)status.st_size;
    }
    return keeper;
}

void keeper_free(struct keeper *keeper)
{
    if (!keeper)
        return;
    pthread_mutex_lock(&keeper->lock);
    keeper->is_closing = true;
    pthread_cond_broadcast(&keeper->changed);
    pthread_mutex_unlock(&keeper->lock);
    if (keeper->has_thread)
        pthread_join(keeper->thread, NULL);
    descriptor_release(&keeper->folder_fd);
    vector_free(&keeper->kept);
    vector_free(&keeper->jobs);
    text_vector_free(&keeper->notes);
    free(keeper);
}

bool keeper_want(struct keeper *keeper, const struct image_record *image, int fd, uint32_t pid)
{
    if (!keeper->most_bytes || is_distributed(fd, image->path))
        return !keeper->most_bytes;
    const struct identity_text name = identity_text(&image->identity);
    pthread_mutex_lock(&keeper->lock);
    struct kept *kept = find_kept(keeper, name.text);
    const bool is_new = !kept || (kept->lacked_room && !kept->is_pending &&
                                  keeper->bytes + image->identity.size <= keeper->most_bytes);
    const int own_fd = is_new ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (own_fd >= 0) {
        if (!kept) {
            kept = add_kept(keeper, name.text);
            kept->last_segment = keeper->newest_segment;
        }
        kept->is_pending = true;
        vector_push(&keeper->jobs, (struct copy_job){image->identity, text_copy(image->path), own_fd, pid});
        keeper->has_thread =
            keeper->has_thread || pthread_create(&keeper->thread, NULL, run_jobs, keeper) == 0;
        if (keeper->has_thread)
            pthread_cond_broadcast(&keeper->changed);
        else
            run_first_job(keeper);
    }
    pthread_mutex_unlock(&keeper->lock);
    return true;
}

void keeper_note_use(struct keeper *keeper, const struct image_record *image, uint64_t segment)
{
    pthread_mutex_lock(&keeper->lock);
    struct kept *kept =
        image->kind == IMAGE_FILE ? find_kept(keeper, identity_text(&image->identity).text) : NULL;
    if (kept)
        kept->last_segment = segment;
    keeper->newest_segment = segment;
    keeper->has_segment = true;
    pthread_mutex_unlock(&keeper->lock);
}

static bool is_needed(const struct keeper *keeper, const struct kept *kept, uint64_t oldest_segment)
{
    if (kept->is_pending || kept->last_segment >= oldest_segment)
        return true;
    vector_each(user, &keeper->kept)
        if (strcmp(user->shared.text, kept->name.text) == 0)
            return true;
    return false;
}

void keeper_evict(struct keeper *keeper, uint64_t oldest_segment)
{
    pthread_mutex_lock(&keeper->lock);
    for (size_t i = keeper->kept.count; i--;) {
        struct kept *kept = &keeper->kept.items[i];
        /* Any segment so far may use what an earlier run kept. */
        if (kept->last_segment == NOT_YET_USED && keeper->has_segment)
            kept->last_segment = keeper->newest_segment;
        if (is_needed(keeper, kept, oldest_segment))
            continue;
        if (kept->bytes) {
            AUTO_FREE char *debug_name = text_format("%s.debug", kept->name.text);
            unlinkat(keeper->folder_fd, kept->name.text, 0);
            unlinkat(keeper->folder_fd, debug_name, 0);
        }
        keeper->bytes -= kept->bytes;
        *kept = keeper->kept.items[--keeper->kept.count];
    }
    pthread_mutex_unlock(&keeper->lock);
}

void keeper_wait(struct keeper *keeper)
{
    pthread_mutex_lock(&keeper->lock);
    while (keeper->jobs.count)
        pthread_cond_wait(&keeper->changed, &keeper->lock);
    pthread_mutex_unlock(&keeper->lock);
}

void keeper_take_notes(struct keeper *keeper, text_vector *notes)
{
    pthread_mutex_lock(&keeper->lock);
    vector_each(note, &keeper->notes)
        vector_push(notes, *note);
    keeper->notes.count = 0;
    pthread_mutex_unlock(&keeper->lock);
}
