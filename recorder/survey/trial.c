#include "recorder/survey/trial.h"

#include "base/file.h"
#include "base/text.h"
#include "format/reader.h"
#include "recorder/host/host.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

static struct error *await_prec(pid_t pid, const char *log)
{
    int status = 0;
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && WIFEXITED(status) && !WEXITSTATUS(status))
        return NULL;
    AUTO_FREE char *said = file_read_text("%s", log);
    const char *last_line = said && strrchr(said, '\n') ? strrchr(said, '\n') + 1 : said;
    return error_new("the recording ended with status %d: %s",
                     WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                     last_line ? last_line : "");
}

static struct error *run_prec(const char *const *words, const char *log, const sigset_t *mask)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log, O_WRONLY | O_CREAT, 0600);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    pid_t pid;
    const int errnum = posix_spawn(&pid, words[0], &actions, &attributes, (char *const *)words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return errnum ? error_system(errnum, "cannot run %s", words[0]) : await_prec(pid, log);
}

static enum workload_part part_of(const struct scope_decoder *scope, uint32_t node, const char *executable)
{
    const struct stored_frame *frame = &scope->frames.items[scope->nodes.items[node].frame];
    const struct image_record *image = &scope->images.items[frame->image];
    uint64_t address;
    return strcmp(image->path, executable) == 0 &&
                   identity_address(&image->identity, frame->offset - frame->is_return, &address)
               ? workload_part_at(address)
               : PART_NONE;
}

static bool is_true_stack(const struct scope_decoder *scope, uint32_t leaf, const char *executable)
{
    uint32_t node = scope->nodes.items[leaf].parent, depth = 0;
    for (; node != NO_ID && part_of(scope, node, executable) == PART_NEST;
         node = scope->nodes.items[node].parent)
        depth++;
    return depth == WORKLOAD_DEPTH && node != NO_ID && scope->nodes.items[leaf].end == STACK_WHOLE;
}

static void add_block(const struct scope_decoder *scope, const char *executable, struct trial *trial)
{
    trial->lost_samples = scope->status.lost_samples;
    trial->throttles = scope->status.throttles;
    vector_each(sample, &scope->samples) {
        if (sample->event >= TRIAL_MAX_EVENTS)
            continue;
        struct trial_sums *sums = &trial->events[sample->event];
        const enum workload_part part = part_of(scope, sample->node, executable);
        sums->samples[part] += sample->count;
        sums->weights[part] += sample->weight;
        if (part <= PART_TEN && is_true_stack(scope, sample->node, executable))
            sums->true_stacks += sample->count;
    }
}

static struct error *sum_up(const char *path, const char *executable, struct trial *trial)
{
    AUTO_CLOSE int fd = file_open_regular(path);
    struct stat file;
    if (fd < 0 || fstat(fd, &file) != 0)
        return error_system(errno, "cannot read the recording");
    CLEANUP(reader_close) struct reader reader;
    TRY(reader_open(&reader, &(struct file_range){.fd = fd, .size = (uint64_t)file.st_size}));
    for (bool found = true; found;) {
        TRY(reader_next(&reader, &found));
        if (found)
            add_block(&reader.scope, executable, trial);
    }
    return reader.finished && !reader.damaged_bytes ? NULL : error_new("the recording is not whole");
}

static struct error *run_in(const char *folder, const char *const *options, const char *workload,
                            const sigset_t *mask, struct trial *trial)
{
    AUTO_FREE char *executable = host_read_link(&this_host, "/proc/self/exe");
    if (!executable)
        return error_system(errno, "cannot find prec itself in /proc/self/exe");
    AUTO_FREE char *path = text_format("%s/trial.prec", folder);
    AUTO_FREE char *log = text_format("%s/log", folder);
    AUTO_FREE char *request = text_format("--check=" WORKLOAD_PREFIX "%s", workload);
    VECTOR(const char *) words = {0};
    vector_push(&words, executable);
    while (*options)
        vector_push(&words, *options++);
    const char *const rest[] = {"--images-size", "0", "-o", path, "--", executable, request, NULL};
    for (size_t i = 0; i < COUNT_OF(rest); i++)
        vector_push(&words, rest[i]);
    struct error *error = run_prec(words.items, log, mask);
    vector_free(&words);
    return error ? error : sum_up(path, executable, trial);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

struct error *trial_run(const char *const *options, const char *workload, struct trial *trial)
{
    *trial = (struct trial){0};
    const char *parent = getenv("TMPDIR");
    AUTO_FREE char *folder = text_format("%s/prec-check-XXXXXX", parent && *parent ? parent : "/tmp");
    /* A signal that ends us waits until the folder is gone. */
    sigset_t all, mask;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &mask);
    struct error *error = mkdtemp(folder) ? NULL : error_system(errno, "cannot make the folder %s", folder);
    if (!error) {
        error = run_in(folder, options, workload, &mask, trial);
        nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    }
    sigprocmask(SIG_SETMASK, &mask, NULL);
    return error;
}
