#include "recorder/interpreters/interpreters.h"

#include "base/interner.h"
#include "base/text.h"
#include "recorder/host/procfs.h"
#include "recorder/interpreters/cpython.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

static const struct language *const languages[] = {&cpython_language};

struct running_interpreter {
    uint32_t pid;
    struct interpreter interpreter;
    pthread_mutex_t lock; /* held while its frames are read */
    bool was_gone;        /* at the last sweep */
};

struct interpreters {
    const struct host *host;
    struct script_lines *lines;
    struct interpreter_listener *listener;
    VECTOR(struct interpreter_build)
    builds; /* the layout is NULL for a binary that holds none that we read */
    struct id_map build_by_identity;
    struct id_map
        stack_switchers; /* the pids that have mapped such a library, perhaps before the interpreter */
    text_vector notes;
    struct unwind_frame woven[STACK_MAX_FRAMES];

    /* Only the main thread changes the processes, so it reads them without the lock. */
    pthread_rwlock_t processes_lock;
    VECTOR(struct running_interpreter *) processes;
    struct id_map by_pid;

    pthread_mutex_t readings_lock;
    struct readings readings;
};

struct interpreters *interpreters_new(const struct host *host, struct script_lines *lines)
{
    struct interpreters *interpreters = memory_new(1, sizeof *interpreters);
    interpreters->host = host;
    interpreters->lines = lines;
    /* Readers on many CPUs would otherwise keep the main thread waiting. */
    interpreters->processes_lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    pthread_mutex_init(&interpreters->readings_lock, NULL);
    return interpreters;
}

void interpreters_free(struct interpreters *interpreters)
{
    if (!interpreters)
        return;
    while (interpreters->processes.count)
        interpreters_forget(interpreters, interpreters->processes.items[0]->pid);
    vector_free(&interpreters->processes);
    id_map_free(&interpreters->by_pid);
    vector_free(&interpreters->builds);
    id_map_free(&interpreters->build_by_identity);
    id_map_free(&interpreters->stack_switchers);
    text_vector_free(&interpreters->notes);
    readings_free(&interpreters->readings);
    free(interpreters);
}

static struct running_interpreter *find_process(const struct interpreters *interpreters, uint32_t pid)
{
    const uint32_t id = interpreters ? id_map_get(&interpreters->by_pid, pid) : NO_ID;
    return id == NO_ID ? NULL : interpreters->processes.items[id];
}

bool interpreters_read(struct interpreters *interpreters, struct task_id task, script_frames *frames)
{
    frames->count = 0;
    if (!interpreters)
        return false;
    bool is_read = false;
    pthread_rwlock_rdlock(&interpreters->processes_lock);
    struct running_interpreter *process = find_process(interpreters, task.pid);
    if (process) {
        const struct remote remote = remote_of_thread(task.tid);
        pthread_mutex_lock(&process->lock);
        is_read = process->interpreter.build.language->read_frames(&process->interpreter, &remote, frames);
        pthread_mutex_unlock(&process->lock);
    }
    pthread_rwlock_unlock(&interpreters->processes_lock);
    return is_read;
}

/* If the child has in fact made an exec, its reading fails or is never used. */
bool interpreters_read_blocked(struct interpreters *interpreters, struct task_id task, script_frames *frames)
{
    if (!interpreters)
        return false;
    struct interpreter inherited = {.host = interpreters->host, .lines = interpreters->lines};
    struct procfs_stat status;
    pthread_rwlock_rdlock(&interpreters->processes_lock);
    const bool may_be_child = interpreters->processes.count && !find_process(interpreters, task.pid) &&
                              procfs_thread_stat(interpreters->host, task.pid, task.tid, &status);
    const struct running_interpreter *parent =
        may_be_child ? find_process(interpreters, status.parent_pid) : NULL;
    if (parent) {
        inherited.build = parent->interpreter.build;
        inherited.bias = parent->interpreter.bias;
    }
    pthread_rwlock_unlock(&interpreters->processes_lock);
    if (!inherited.build.language)
        return interpreters_read(interpreters, task, frames);
    const struct remote remote = remote_of_thread(task.tid);
    frames->count = 0;
    const bool is_read = inherited.build.language->read_frames(&inherited, &remote, frames);
    inherited.build.language->free_caches(inherited.caches);
    return is_read;
}

void interpreters_keep(struct interpreters *interpreters, struct reading_span span,
                       const script_frames *frames)
{
    if (!interpreters)
        return;
    pthread_mutex_lock(&interpreters->readings_lock);
    readings_add(&interpreters->readings, span,
                 (struct script_stack){.frames = frames->items, .count = frames->count});
    pthread_mutex_unlock(&interpreters->readings_lock);
}

void interpreters_capture(struct interpreters *interpreters, struct task_id task, uint64_t stopped_ns)
{
    script_frames frames = {0};
    if (interpreters_read(interpreters, task, &frames))
        interpreters_keep(interpreters, (struct reading_span){task.tid, stopped_ns, stopped_ns}, &frames);
    vector_free(&frames);
}

const char *interpreters_lock_name(struct interpreters *interpreters, uint32_t pid, uint64_t address)
{
    if (!interpreters)
        return NULL;
    pthread_rwlock_rdlock(&interpreters->processes_lock);
    const struct running_interpreter *process = find_process(interpreters, pid);
    const struct interpreter *interpreter = process ? &process->interpreter : NULL;
    const char *name =
        interpreter && address_range_holds(interpreter->build.globals, address - interpreter->bias)
            ? interpreter->build.language->lock_name
            : NULL;
    pthread_rwlock_unlock(&interpreters->processes_lock);
    return name;
}

void interpreters_listen(struct interpreters *interpreters, struct interpreter_listener *listener)
{
    if (!interpreters)
        return;
    interpreters->listener = listener;
    if (listener)
        vector_each(process, &interpreters->processes)
            listener->started(listener, (*process)->pid, 0);
}

static void add_process(struct interpreters *interpreters, uint32_t pid, uint32_t parent_pid,
                        const struct interpreter_build *build, uint64_t bias)
{
    struct running_interpreter *process = memory_new(1, sizeof *process);
    process->pid = pid;
    process->interpreter = (struct interpreter){
        .build = *build, .bias = bias, .host = interpreters->host, .lines = interpreters->lines};
    pthread_mutex_init(&process->lock, NULL);
    pthread_rwlock_wrlock(&interpreters->processes_lock);
    id_map_put(&interpreters->by_pid, pid, (uint32_t)interpreters->processes.count);
    vector_push(&interpreters->processes, process);
    pthread_rwlock_unlock(&interpreters->processes_lock);
    if (interpreters->listener)
        interpreters->listener->started(interpreters->listener, pid, parent_pid);
}

static struct interpreter_build recognize(struct interpreters *interpreters, struct image *image)
{
    CLEANUP(elf_file_release) struct elf_file *file = NULL;
    error_free(elf_file_from_fd(image_fd(image), image->record.path, &file));
    struct interpreter_build build = {0};
    for (size_t i = 0; file && i < COUNT_OF(languages) && !build.language; i++) {
        AUTO_FREE char *obstacle = NULL;
        if (languages[i]->recognize(file, &build, &obstacle))
            build.language = languages[i];
        if (obstacle)
            vector_push(&interpreters->notes, text_format("The stacks of %s have no %s frames: %s.",
                                                          image->record.path, languages[i]->name, obstacle));
    }
    return build;
}

static bool may_hold_interpreter(const struct image *image)
{
    for (size_t i = 0; i < COUNT_OF(languages); i++)
        if (strstr(text_basename(image->record.path), languages[i]->file_mark))
            return true;
    return false;
}

static bool switches_stacks(const struct image *image)
{
    for (size_t i = 0; i < COUNT_OF(languages); i++)
        if (strstr(text_basename(image->record.path), languages[i]->stack_switcher_mark))
            return true;
    return false;
}

static void check_permission(struct interpreters *interpreters, uint32_t pid, const struct language *language,
                             uint64_t address)
{
    const struct remote remote = remote_of_thread(pid);
    uint8_t byte;
    if (!remote_read(&remote, &byte, address, 1) && (errno == EPERM || errno == ENOSYS))
        vector_push(&interpreters->notes,
                    text_format("%s frames could not be read, because this user may not read the process's "
                                "memory. Start the program under prec, or record with sudo.",
                                language->name));
}

void interpreters_map(struct interpreters *interpreters, uint32_t pid, struct image *image,
                      const struct mapping_report *mapping, bool is_executable)
{
    if (!interpreters || !image || !image_traits(&image->record)->is_file)
        return;
    if (switches_stacks(image))
        id_map_put(&interpreters->stack_switchers, pid, 0);
    if (find_process(interpreters, pid) || !(is_executable || may_hold_interpreter(image)))
        return;
    const struct identity_text identity = identity_text(&image->record.identity);
    const uint32_t id =
        id_map_intern(&interpreters->build_by_identity, interner_hash(identity.text, strlen(identity.text)),
                      interpreters->builds.count);
    if (id == interpreters->builds.count)
        vector_push(&interpreters->builds, recognize(interpreters, image));
    const struct interpreter_build *build = &interpreters->builds.items[id];
    uint64_t loop_offset;
    if (!build->layout || !identity_offset(&image->record.identity, build->loop.start, &loop_offset) ||
        loop_offset - mapping->offset >= mapping->size)
        return;
    const uint64_t loop_address = mapping->start + loop_offset - mapping->offset;
    check_permission(interpreters, pid, build->language, loop_address);
    add_process(interpreters, pid, 0, build, loop_address - build->loop.start);
}

void interpreters_fork(struct interpreters *interpreters, uint32_t parent_pid, uint32_t child_pid)
{
    interpreters_forget(interpreters, child_pid);
    const struct running_interpreter *parent = find_process(interpreters, parent_pid);
    if (!parent)
        return;
    add_process(interpreters, child_pid, parent_pid, &parent->interpreter.build, parent->interpreter.bias);
    if (id_map_get(&interpreters->stack_switchers, parent_pid) != NO_ID)
        id_map_put(&interpreters->stack_switchers, child_pid, 0);
}

void interpreters_forget(struct interpreters *interpreters, uint32_t pid)
{
    if (!interpreters)
        return;
    id_map_remove(&interpreters->stack_switchers, pid);
    struct running_interpreter *process = find_process(interpreters, pid);
    if (!process)
        return;
    const uint32_t id = id_map_get(&interpreters->by_pid, pid);
    pthread_rwlock_wrlock(&interpreters->processes_lock);
    struct running_interpreter *last = interpreters->processes.items[--interpreters->processes.count];
    interpreters->processes.items[id] = last;
    id_map_put(&interpreters->by_pid, last->pid, id);
    id_map_remove(&interpreters->by_pid, pid);
    pthread_rwlock_unlock(&interpreters->processes_lock);
    process->interpreter.build.language->free_caches(process->interpreter.caches);
    free(process);
    if (interpreters->listener)
        interpreters->listener->ended(interpreters->listener, pid);
}

struct unwound_stack interpreters_weave(struct interpreters *interpreters, const struct raw_sample *sample,
                                        const struct unwound_stack *native)
{
    const struct running_interpreter *process = find_process(interpreters, sample->task.pid);
    if (!process)
        return *native;
    if (interpreters->listener)
        interpreters->listener->sampled(interpreters->listener);
    struct script_stack script = {.may_lack_callers =
                                      id_map_get(&interpreters->stack_switchers, sample->task.pid) != NO_ID};
    pthread_mutex_lock(&interpreters->readings_lock);
    const bool is_read = readings_find(&interpreters->readings, sample->task.tid, sample->time_ns, &script);
    const struct unwound_stack stack =
        weave(&process->interpreter, native, is_read ? &script : NULL, interpreters->woven);
    pthread_mutex_unlock(&interpreters->readings_lock);
    return stack;
}

void interpreters_note(struct interpreters *interpreters, const char *text)
{
    if (interpreters)
        vector_push(&interpreters->notes, text_copy(text));
}

/* A process is kept for one more sweep after its end, since its last samples may still be on their way. */
static void forget_ended(struct interpreters *interpreters)
{
    for (size_t i = interpreters->processes.count; i-- > 0;) {
        struct running_interpreter *process = interpreters->processes.items[i];
        if (process->was_gone)
            interpreters_forget(interpreters, process->pid);
        else
            process->was_gone = kill((pid_t)process->pid, 0) != 0 && errno == ESRCH;
    }
}

void interpreters_sweep(struct interpreters *interpreters, text_vector *notes)
{
    if (!interpreters)
        return;
    forget_ended(interpreters);
    if (interpreters->listener)
        interpreters->listener->swept(interpreters->listener);
    vector_each(note, &interpreters->notes)
        vector_push(notes, *note);
    interpreters->notes.count = 0;
    pthread_mutex_lock(&interpreters->readings_lock);
    readings_sweep(&interpreters->readings);
    pthread_mutex_unlock(&interpreters->readings_lock);
}
