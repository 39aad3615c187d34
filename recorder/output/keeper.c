#include "recorder/output/keeper.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "recorder/output/folder.h"
#include "recorder/output/kept_folder.h"
#include "recorder/output/sampled_code.h"
#include "symbols/binary/kept_source.h"
#include "symbols/debug_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define NOT_YET_USED UINT64_MAX
/* Each waiting copy holds a descriptor. */
#define MOST_WAITING_COPIES 64
#define MOST_NOTES 3
/* Finding and copying sources may take this much CPU time, plus 1/20 of the time that was recorded. */
#define SOURCES_BUDGET_NS (150 * NS_PER_MS)
#define SOURCES_BUDGET_DIVISOR 20

/* One binary in the folder, with its debug file and its sources. */
struct kept {
    struct identity_text name;
    struct identity_text shared; /* the dwz file that it needs, which is another entry; or empty */
    uint64_t bytes, last_segment;
    bool is_pending;
    bool lacked_room;
    bool has_sources;          /* from an earlier recorder, since ours are copied at the very end */
    struct sampled_code *code; /* NULL until this recorder samples it */
    uid_t owner;               /* of the original */
    bool was_in_place;         /* we saw the original at its path, so it is not a container's */
};

struct copy_job {
    struct identity identity;
    char *path;
    int fd;
    uint32_t pid;
};

struct keeper {
    const struct host *host;
    struct kept_folder folder;
    uint64_t most_bytes, start_ns;
    pthread_t thread;
    bool has_thread;
    /* Only the main thread uses these. They spare each frame the lock and the search among the kept. */
    struct id_map code_by_image;         /* from the address of an image_record to an index in codes */
    VECTOR(struct sampled_code *) codes; /* NULL for an image that is not kept */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    VECTOR(struct kept) kept;
    struct id_map kept_by_name;
    VECTOR(struct copy_job) jobs; /* the first is being worked on */
    uint64_t bytes, newest_segment;
    text_vector notes;
    unsigned note_count;
    bool is_closing, has_segment;
};

static uint64_t name_key(const char *name)
{
    return interner_hash(name, strlen(name));
}

static struct kept *find_kept(struct keeper *keeper, const char *name)
{
    const uint32_t index = id_map_get(&keeper->kept_by_name, name_key(name));
    return index == NO_ID ? NULL : &keeper->kept.items[index];
}

static struct kept *add_kept(struct keeper *keeper, const char *name)
{
    if (find_kept(keeper, name))
        return find_kept(keeper, name);
    id_map_put(&keeper->kept_by_name, name_key(name), (uint32_t)keeper->kept.count);
    vector_resize(&keeper->kept, keeper->kept.count + 1);
    snprintf(vector_last(&keeper->kept)->name.text, sizeof(struct identity_text), "%s", name);
    return vector_last(&keeper->kept);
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

/* Copies a file, and charges it to the entry of that name. */
static bool keep_file(struct keeper *keeper, int fd, const char *path, const struct identity *identity,
                      const char *entry, const char *suffix)
{
    pthread_mutex_lock(&keeper->lock);
    const bool fits = keeper->bytes + identity->size <= keeper->most_bytes;
    pthread_mutex_unlock(&keeper->lock);
    AUTO_FREE char *name = text_format("%s%s", entry, suffix);
    struct error *error =
        fits ? kept_folder_write(&keeper->folder, fd, identity, name)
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

/* Debug information can name any path. Root must not copy, on the word of someone else's binary, a file that
 * its owner could not read. */
static bool may_copy_source(const struct kept *kept, const struct stat *source)
{
    if (geteuid() != 0)
        return true;
    return kept->owner ? source->st_uid == kept->owner : kept->was_in_place || source->st_mode & S_IROTH;
}

static void keep_source(struct keeper *keeper, const struct kept *kept, const char *path)
{
    AUTO_FREE char *suffix = kept_source_suffix(path);
    AUTO_FREE char *name = text_format("%s%s", kept->name.text, suffix);
    const bool was_kept_by_earlier_run = faccessat(keeper->folder.fd, name, F_OK, 0) == 0;
    AUTO_CLOSE int fd = was_kept_by_earlier_run ? -1 : file_open_regular(path);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || !status.st_size || (uint64_t)status.st_size > SOURCE_MAX_BYTES ||
        !may_copy_source(kept, &status))
        return;
    const struct identity version = {.size = (uint64_t)status.st_size,
                                     .modified_ns = timespec_ns(status.st_mtim)};
    keep_file(keeper, fd, path, &version, kept->name.text, suffix);
}

/* This comes last, so that reading debug information disturbs no run, and sources take no binary's room. */
static void keep_sources(struct keeper *keeper)
{
    const uint64_t deadline_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) + SOURCES_BUDGET_NS +
                                 (clock_ns(CLOCK_MONOTONIC) - keeper->start_ns) / SOURCES_BUDGET_DIVISOR;
    AUTO_FREE char *folder = text_format("/proc/self/fd/%d", keeper->folder.fd);
    vector_each(kept, &keeper->kept) {
        CLEANUP(interner_free) struct interner paths = {0};
        if (kept->code && kept->bytes)
            sampled_code_find_sources(kept->code, folder, deadline_ns, &paths);
        vector_each(path, &paths.entries)
            keep_source(keeper, kept, path->bytes);
    }
}

/* Called with the lock held. It releases the lock while it copies. */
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
    *keeper =
        (struct keeper){.host = host,
                        .folder = {parent_fd, folder_name, folder_open_child(parent_fd, folder_name, false)},
                        .start_ns = clock_ns(CLOCK_MONOTONIC),
                        .most_bytes = most_bytes,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .changed = PTHREAD_COND_INITIALIZER};
    CLEANUP(text_vector_free) text_vector names = {0};
    kept_folder_list(&keeper->folder, &names);
    vector_each(name, &names) {
        struct stat status;
        if (fstatat(keeper->folder.fd, *name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        const bool is_source = text_ends_with(*name, KEPT_SOURCE_ENDING);
        (*name)[strcspn(*name, ".")] = '\0';
        struct kept *kept = add_kept(keeper, *name);
        kept->has_sources |= is_source;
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
    keep_sources(keeper);
    descriptor_release(&keeper->folder.fd);
    vector_each(kept, &keeper->kept)
        sampled_code_free(kept->code);
    id_map_free(&keeper->code_by_image);
    vector_free(&keeper->codes);
    vector_free(&keeper->kept);
    id_map_free(&keeper->kept_by_name);
    vector_free(&keeper->jobs);
    text_vector_free(&keeper->notes);
    free(keeper);
}

static void watch_code(struct kept *kept, const struct image_record *image, int fd)
{
    struct stat status;
    if (!kept || kept->code || fstat(fd, &status) != 0)
        return;
    kept->code = sampled_code_new(image->path, &image->identity);
    kept->owner = status.st_uid;
    kept->was_in_place = is_at(fd, image->path);
}

bool keeper_want(struct keeper *keeper, const struct image_record *image, int fd, uint32_t pid)
{
    if (!keeper->most_bytes || is_distributed(fd, image->path))
        return !keeper->most_bytes;
    const struct identity_text name = identity_text(&image->identity);
    pthread_mutex_lock(&keeper->lock);
    while (keeper->jobs.count >= MOST_WAITING_COPIES && !find_kept(keeper, name.text))
        pthread_cond_wait(&keeper->changed, &keeper->lock);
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
    watch_code(find_kept(keeper, name.text), image, fd);
    pthread_mutex_unlock(&keeper->lock);
    return true;
}

static struct sampled_code *code_of(struct keeper *keeper, const struct image_record *image)
{
    const uint32_t index = id_map_intern(&keeper->code_by_image, (uintptr_t)image, keeper->codes.count);
    if (index == keeper->codes.count) {
        pthread_mutex_lock(&keeper->lock);
        const struct kept *kept = find_kept(keeper, identity_text(&image->identity).text);
        vector_push(&keeper->codes, kept ? kept->code : NULL);
        pthread_mutex_unlock(&keeper->lock);
    }
    return keeper->codes.items[index];
}

void keeper_note_sample(struct keeper *keeper, const struct sample *sample)
{
    struct sampled_code *code = NULL;
    for (size_t i = 0; keeper && i < sample->frame_count; i++) {
        const struct frame *frame = &sample->frames[i];
        if (!i || frame->image != frame[-1].image)
            code = image_traits(frame->image)->is_file ? code_of(keeper, frame->image) : NULL;
        if (code)
            sampled_code_add(code, frame->offset - frame->is_return);
    }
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
    /* Images have just been freed, and new ones may get their addresses. */
    id_map_clear(&keeper->code_by_image);
    keeper->codes.count = 0;
    pthread_mutex_lock(&keeper->lock);
    for (size_t i = keeper->kept.count; i--;) {
        struct kept *kept = &keeper->kept.items[i];
        /* It is not known which segments use a copy made by an earlier recorder, so assume the newest does.
         */
        if (kept->last_segment == NOT_YET_USED && keeper->has_segment)
            kept->last_segment = keeper->newest_segment;
        if (is_needed(keeper, kept, oldest_segment))
            continue;
        if (kept->bytes)
            kept_folder_drop(&keeper->folder, kept->name.text, kept->has_sources);
        sampled_code_free(kept->code);
        keeper->bytes -= kept->bytes;
        id_map_put(&keeper->kept_by_name, name_key(vector_last(&keeper->kept)->name.text), (uint32_t)i);
        id_map_remove(&keeper->kept_by_name, name_key(kept->name.text));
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
