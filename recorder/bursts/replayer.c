#include "recorder/bursts/replayer.h"

#include "base/text.h"
#include "recorder/bursts/lending.h"
#include "recorder/host/host.h"
#include "recorder/replay/wire.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/personality.h>
#include <sys/socket.h>
#include <unistd.h>

#define HELPER_FROM_BIN "/../libexec/prec/replay"
/* No count of a burst comes near this. */
#define MOST_COUNT UINT32_MAX

void replayed_free(struct replayed *replayed)
{
    free(replayed->samples);
    free(replayed->calls);
    *replayed = (struct replayed){0};
}

static bool holds_together(const struct replayed *replayed)
{
    const struct replay_reply *reply = &replayed->reply;
    for (size_t window = 0; window < REPLAY_MOST_WINDOWS; window++)
        for (size_t counter = 0; counter < REPLAY_COUNTERS; counter++)
            if (reply->windows[window].counts.of[counter] > MOST_COUNT)
                return false;
    for (uint32_t i = 0; i < reply->call_count; i++)
        if (replayed->calls[i].caller >= i && replayed->calls[i].caller != CALL_NONE_YET)
            return false;
    for (const struct replay_sample *sample = replayed->samples;
         sample < replayed->samples + reply->sample_count; sample++)
        if (sample->counter >= REPLAY_COUNTERS ||
            (sample->call >= reply->call_count && sample->call < CALL_UNKNOWN))
            return false;
    return reply->end < END_COUNT && reply->window_count <= REPLAY_MOST_WINDOWS;
}

bool replayed_receive(struct replayed *replayed, int socket)
{
    *replayed = (struct replayed){0};
    const struct replay_reply *reply = &replayed->reply;
    if (wire_receive(socket, &replayed->reply, sizeof *reply, NULL) &&
        reply->sample_count <= REPLAY_MOST_SAMPLES && reply->call_count <= REPLAY_MOST_CALLS) {
        replayed->samples = memory_new(reply->sample_count, sizeof *replayed->samples);
        replayed->calls = memory_new(reply->call_count, sizeof *replayed->calls);
        if (wire_receive(socket, replayed->samples, reply->sample_count * sizeof *replayed->samples, NULL) &&
            wire_receive(socket, replayed->calls, reply->call_count * sizeof *replayed->calls, NULL) &&
            holds_together(replayed))
            return true;
    }
    replayed_free(replayed);
    return false;
}

/* For the caller to free. */
static char *helper_path(void)
{
    AUTO_FREE char *self = host_read_link(&this_host, "/proc/self/exe");
    return text_format("%.*s" HELPER_FROM_BIN, self ? (int)(text_basename(self) - self - 1) : 0,
                       self ? self : "");
}

/* The helper gets none of the job's signals, and none of its environment but what finds its libraries. Its
 * addresses must be random even if the program's are not, or the two would overlap. */
static _Noreturn void become_helper(char *path, char *library_path, int socket)
{
    sigset_t none;
    sigemptyset(&none);
    setpgid(0, 0);
    personality(PER_LINUX);
    if (sigprocmask(SIG_SETMASK, &none, NULL) == 0 && dup2(socket, STDIN_FILENO) >= 0 &&
        fcntl(STDIN_FILENO, F_SETFD, 0) == 0)
        execve(path, (char *[]){path, NULL}, (char *[]){library_path, NULL});
    _exit(EXIT_FAILURE);
}

static struct error *greet_worker(const struct replay_setup *setup, int socket)
{
    struct replay_greeting greeting;
    if (!wire_send(socket, setup, sizeof *setup, WIRE_NO_DESCRIPTOR) ||
        !wire_receive(socket, &greeting, sizeof greeting, NULL))
        return error_new(
            "the replay helper did not start. It may lack its library, Zydis, or memory for the caches");
    if (greeting.errnum)
        return error_advise(error_system(greeting.errnum, "the replay helper cannot %.*s",
                                         (int)sizeof greeting.failed_step, greeting.failed_step),
                            "Use --simulate");
    const struct timeval timeout = {.tv_sec = REPLAYER_TIMEOUT_S};
    if (setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) != 0 ||
        setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) != 0)
        return error_system(errno, "cannot set a timeout for the replay helper");
    return NULL;
}

/* If the helper has gone, the other end is simply closed, and the greeting fails. */
static struct error *start_worker(struct replayer *replayer)
{
    descriptor_release(&replayer->worker_fd);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_system(errno, "cannot make a socket for the replay helper");
    wire_send(replayer->helper.fd, "", 1, ends[1]);
    close(ends[1]);
    replayer->worker_fd = ends[0];
    replayer->is_worker_new = true;
    struct error *error = greet_worker(&replayer->setup, replayer->worker_fd);
    if (error)
        descriptor_release(&replayer->worker_fd);
    return error;
}

struct error *replayer_open(struct replayer *replayer, const struct replay_setup *setup)
{
    *replayer = (struct replayer){.setup = *setup, .helper = {-1, -1}, .worker_fd = -1};
    AUTO_FREE char *path = helper_path();
    if (access(path, X_OK) != 0)
        return error_advise(
            error_system(errno, "--simulate=fast needs the helper %s", path),
            "It is built only where Zydis 4 is installed (libzydis-dev, or zydis-devel): install that and "
            "run make again, or use --simulate");
    const char *libraries = getenv("LD_LIBRARY_PATH");
    AUTO_FREE char *library_path = libraries ? text_format("LD_LIBRARY_PATH=%s", libraries) : NULL;
    replayer->helper = child_fork();
    if (replayer->helper.pid < 0)
        return error_system(errno, "cannot start the replay helper");
    if (replayer->helper.pid == 0)
        become_helper(path, library_path, replayer->helper.fd);
    return start_worker(replayer);
}

void replayer_close(struct replayer *replayer)
{
    descriptor_release(&replayer->worker_fd);
    descriptor_release(&replayer->helper.fd);
    if (replayer->helper.pid > 0)
        child_reap(replayer->helper.pid);
    replayer->helper.pid = -1;
}

void replayer_prepare(struct replayer *replayer)
{
    if (replayer->worker_fd < 0)
        error_free(start_worker(replayer));
}

bool replayer_replay(struct replayer *replayer, struct task_id task, const struct snapshot *snapshot,
                     struct replayed *replayed)
{
    AUTO_CLOSE int memory_fd = host_open(&this_host, O_RDONLY, "/proc/%" PRIu32 "/mem", task.tid);
    struct stat owner;
    if (memory_fd < 0 || fstat(memory_fd, &owner) != 0)
        return false;
    /* A worker that has run one user's code is never given another's memory. */
    if (!replayer->is_worker_new && owner.st_uid != replayer->worker_user)
        error_free(start_worker(replayer));
    replayer->worker_user = owner.st_uid;
    replayer->is_worker_new = false;
    const int socket = replayer->worker_fd;
    if (wire_send(socket, &snapshot->request, sizeof snapshot->request, memory_fd) &&
        wire_send(socket, snapshot->regions.items, snapshot->regions.count * sizeof *snapshot->regions.items,
                  WIRE_NO_DESCRIPTOR) &&
        lending_serve(socket, task) && replayed_receive(replayed, socket))
        return true;
    descriptor_release(&replayer->worker_fd);
    return false;
}
