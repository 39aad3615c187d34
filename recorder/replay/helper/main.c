/* The replay helper, which prec starts for --simulate=fast. Its first process runs nothing of the program's:
 * it only forks a worker whenever prec asks for one, and kills the one before. See protocol.h. */
#include "base/memory.h"
#include "base/system.h"
#include "recorder/replay/cache_model.h"
#include "recorder/replay/helper/borrowed_files.h"
#include "recorder/replay/helper/machine.h"
#include "recorder/replay/helper/mirror.h"
#include "recorder/replay/helper/sandbox.h"
#include "recorder/replay/wire.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

struct worker {
    int socket;
    struct machine machine;
    struct mirror *mirror;
    struct borrowed_files files;
    struct cache_model *model;
    uint64_t code_version;
    struct replay_request request;
    struct replay_sample samples[REPLAY_MOST_SAMPLES];
};

static size_t read_code(void *context, uint64_t ip, uint8_t *bytes, size_t size)
{
    return mirror_read_code(((struct worker *)context)->mirror, ip, bytes, size);
}

static int64_t read_file(void *context, const struct file_read *read)
{
    struct worker *worker = context;
    return borrowed_files_read(&worker->files, read, worker->machine.arena->heap_end);
}

static bool fetch(void *context, uint64_t address, enum replay_end *end)
{
    struct worker *worker = context;
    return mirror_fetch(worker->mirror, address, worker->machine.arena->heap_end, end);
}

static bool take_log(void *context, const uint64_t *words, size_t count)
{
    return cache_model_add(((struct worker *)context)->model, words, count);
}

/* NULL, or the step that failed, with errno. */
static const char *prepare(struct worker *worker, const struct replay_setup *setup)
{
    errno = EPROTO;
    if (setup->protocol != REPLAY_PROTOCOL)
        return "work with this version of prec";
    worker->mirror = mirror_new();
    worker->files = (struct borrowed_files){worker->socket, .mirror = worker->mirror};
    worker->model = cache_model_new(setup);
    if (!machine_open(&worker->machine,
                      &(struct machine_client){read_code, read_file, fetch, take_log, worker}))
        return "make executable memory";
    if (!mirror_note_own_memory(worker->mirror))
        return "read /proc/self/maps";
    return sandbox_enter(worker->socket);
}

static enum replay_end replay(struct worker *worker, int memory_fd)
{
    const struct replay_request *request = &worker->request;
    struct translator *translator = worker->machine.translator;
    if (request->code_version != worker->code_version || worker->mirror->has_read_changing_code ||
        translator_is_crowded(translator))
        translator_forget(translator);
    worker->code_version = request->code_version;
    worker->mirror->has_read_changing_code = false;
    cache_model_begin(worker->model, request, translator_blocks(translator));
    return mirror_begin(worker->mirror, request->region_count, memory_fd)
               ? machine_run(&worker->machine, &request->thread)
               : END_COLLISION;
}

static bool serve_burst(struct worker *worker)
{
    const int socket = worker->socket;
    struct replay_request *request = &worker->request;
    AUTO_CLOSE int memory_fd = -1;
    if (!wire_receive(socket, request, sizeof *request, &memory_fd) ||
        request->region_count > REPLAY_MOST_REGIONS ||
        !wire_receive(socket, worker->mirror->regions, request->region_count * sizeof(struct replay_region),
                      NULL))
        return false;
    struct replay_reply reply = {.end = replay(worker, memory_fd)};
    if (!borrowed_files_return(&worker->files))
        return false;
    cache_model_finish(worker->model, &reply, worker->samples);
    const bool is_sent = wire_send(socket, &reply, sizeof reply, WIRE_NO_DESCRIPTOR) &&
                         wire_send(socket, worker->samples, reply.sample_count * sizeof *worker->samples,
                                   WIRE_NO_DESCRIPTOR) &&
                         wire_send(socket, worker->model->stack.calls,
                                   reply.call_count * sizeof(struct replay_call), WIRE_NO_DESCRIPTOR);
    mirror_end(worker->mirror);
    return is_sent;
}

static void work(int socket)
{
    struct worker *worker = memory_new(1, sizeof *worker);
    struct replay_setup setup;
    worker->socket = socket;
    if (!wire_receive(socket, &setup, sizeof setup, NULL))
        return;
    const char *failed_step = prepare(worker, &setup);
    struct replay_greeting greeting = {.errnum = failed_step ? errno : 0};
    if (failed_step)
        snprintf(greeting.failed_step, sizeof greeting.failed_step, "%s", failed_step);
    if (wire_send(socket, &greeting, sizeof greeting, WIRE_NO_DESCRIPTOR) && !failed_step)
        while (serve_burst(worker))
            continue;
}

static void end_worker(pid_t pid)
{
    if (pid > 0) {
        kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);
    }
}

int main(void)
{
    system_close_from(STDIN_FILENO + 1);
    pid_t worker = 0;
    int socket;
    for (char request; wire_receive(STDIN_FILENO, &request, sizeof request, &socket); close(socket)) {
        end_worker(worker);
        worker = fork();
        if (worker == 0) {
            close(STDIN_FILENO);
            work(socket);
            _exit(0);
        }
    }
    end_worker(worker);
    return 0;
}
