/* many_calls SEED ROUNDS SIGNALS: between short spins, makes system calls of many kinds in a seeded order.
 * They are calls that a signal or a tracer can end early, and none is retried. Prints "ready PID", then the
 * sum of each kind's results, and last how many SIGRTMIN it got, once it has had that many; that signal must
 * be blocked. With an odd seed, two threads make the calls, and with every other such seed the first thread
 * is one of them. */
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define BYTES 300000
#define MOST_SPINS 200000

static const char *const kinds[] = {
    "write",           "writev",       "send",         "sendmsg",      "sendmmsg",  "sendfile",
    "copy_file_range", "read zero",    "readv zero",   "read urandom", "getrandom", "recv",
    "recvmsg",         "recv timeout", "epoll_wait",   "poll",         "select",    "nanosleep",
    "futex",           "semtimedop",   "sigtimedwait", "io_getevents", "fork",
};
#define KIND_COUNT (sizeof kinds / sizeof kinds[0])

struct caller {
    unsigned seed;
    long rounds, sums[KIND_COUNT];
    int pipe_out, socket_out, socket_in, silent, zero, noise, file, copy, poller;
    unsigned long io_context;
    char bytes[BYTES];
};

/* While the first thread blocks signals, as pthread_create and fork do, even an ignored one can end another
 * thread's call. So the calls start only after pthread_create, and use no fork. */
static pthread_barrier_t started;
static int semaphore;
static char peer_bytes[1 << 16];

/* Returns our end. A child reads or writes the other until we have gone. */
static int connect_peer(int is_pipe, int peer_writes)
{
    int ends[2];
    if (is_pipe ? pipe(ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
        exit(2);
    if (fork() == 0) {
        dup2(ends[0], 0);
        for (int fd = 1; fd < 64; fd++)
            close(fd);
        while ((peer_writes ? write(0, peer_bytes, sizeof peer_bytes)
                            : read(0, peer_bytes, sizeof peer_bytes)) > 0)
            continue;
        _exit(0);
    }
    close(ends[0]);
    return ends[1];
}

static void prepare(struct caller *caller)
{
    caller->pipe_out = connect_peer(1, 0);
    caller->socket_out = connect_peer(0, 0);
    caller->socket_in = connect_peer(0, 1);
    caller->silent = connect_peer(0, 0);
    setsockopt(caller->silent, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 1}, sizeof(struct timeval));
    caller->zero = open("/dev/zero", O_RDONLY);
    caller->noise = open("/dev/urandom", O_RDONLY);
    caller->file = memfd_create("file", 0);
    caller->copy = memfd_create("copy", 0);
    caller->poller = epoll_create1(0);
    syscall(SYS_io_setup, 1, &caller->io_context);
    if (write(caller->file, caller->bytes, BYTES) != BYTES)
        exit(2);
}

static long transfer(struct caller *caller, size_t kind)
{
    char *bytes = caller->bytes;
    struct iovec halves[] = {{bytes, BYTES / 2}, {bytes + BYTES / 2, BYTES / 2}};
    struct mmsghdr message = {.msg_hdr = {.msg_iov = halves, .msg_iovlen = 2}};
    switch (kind) {
    case 0:
        return write(caller->pipe_out, bytes, BYTES);
    case 1:
        return writev(caller->pipe_out, halves, 2);
    case 2:
        return send(caller->socket_out, bytes, BYTES, 0);
    case 3:
        return sendmsg(caller->socket_out, &message.msg_hdr, 0);
    case 4:
        return sendmmsg(caller->socket_out, &message, 1, 0) == 1 ? (long)message.msg_len : -1;
    case 5:
        return sendfile(caller->socket_out, caller->file, &(off_t){0}, BYTES);
    case 6:
        return copy_file_range(caller->file, &(loff_t){0}, caller->copy, &(loff_t){0}, BYTES, 0);
    case 7:
        return read(caller->zero, bytes, BYTES);
    case 8:
        return readv(caller->zero, halves, 2);
    case 9:
        return read(caller->noise, bytes, BYTES / 4);
    case 10:
        return getrandom(bytes, BYTES / 4, 0);
    case 11:
        return recv(caller->socket_in, bytes, BYTES, MSG_WAITALL);
    default:
        return recvmsg(caller->socket_in, &message.msg_hdr, MSG_WAITALL);
    }
}

static long fork_and_wait(void)
{
    const pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child == 0)
        _exit(7);
    int status;
    return waitpid(child, &status, 0) == child ? status : -1;
}

static long wait_briefly(struct caller *caller, size_t kind)
{
    struct timespec moment = {0, 30000};
    sigset_t none;
    sigemptyset(&none);
    switch (kind) {
    case 13:
        return recv(caller->silent, caller->bytes, 1, 0);
    case 14:
        return epoll_wait(caller->poller, &(struct epoll_event){0}, 1, 1);
    case 15:
        return ppoll(NULL, 0, &moment, NULL);
    case 16:
        return select(0, NULL, NULL, NULL, &(struct timeval){0, 30});
    case 17:
        return nanosleep(&moment, NULL);
    case 18:
        return syscall(SYS_futex, &(int){0}, FUTEX_WAIT_PRIVATE, 0, &moment, NULL, 0);
    case 19:
        return semtimedop(semaphore, &(struct sembuf){.sem_op = -1}, 1, &moment);
    case 20:
        return sigtimedwait(&none, NULL, &moment);
    case 21:
        return syscall(SYS_io_getevents, caller->io_context, 1, 1, caller->bytes, &moment);
    default:
        return fork_and_wait();
    }
}

static void *make_calls(void *argument)
{
    struct caller *caller = argument;
    pthread_barrier_wait(&started);
    for (long round = 0; round < caller->rounds; round++) {
        for (volatile int spins = rand_r(&caller->seed) % MOST_SPINS; spins; spins--)
            continue;
        const size_t kind = (size_t)rand_r(&caller->seed) % KIND_COUNT;
        const long result = kind < 13 ? transfer(caller, kind) : wait_briefly(caller, kind);
        caller->sums[kind] += result < 0 ? -errno : result;
    }
    return NULL;
}

static int count_signals(int expected)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGRTMIN);
    int count = 0;
    while (sigtimedwait(&set, NULL, &(struct timespec){count < expected ? 60 : 0}) == SIGRTMIN)
        count++;
    return count;
}

static void call_in_threads(struct caller *callers, unsigned count, unsigned first_thread_calls)
{
    /* A profiler can spare the first thread only once it knows that signals are coming. */
    kill(0, SIGWINCH);
    pthread_t threads[2];
    pthread_barrier_init(&started, NULL, count + !first_thread_calls);
    for (unsigned i = first_thread_calls; i < count; i++)
        pthread_create(&threads[i], NULL, make_calls, &callers[i]);
    if (first_thread_calls)
        make_calls(callers);
    else
        pthread_barrier_wait(&started);
    for (unsigned i = first_thread_calls; i < count; i++)
        pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    static struct caller callers[2];
    const unsigned seed = (unsigned)atoi(argv[1]), count = 1 + seed % 2;
    semaphore = semget(IPC_PRIVATE, 1, 0600);
    for (unsigned i = 0; i < count; i++) {
        callers[i].seed = 2 * seed + i;
        callers[i].rounds = atol(argv[2]) / count;
        prepare(&callers[i]);
    }
    printf("ready %d\n", getpid());
    fflush(stdout);
    call_in_threads(callers, count, seed % 4 != 1);
    semctl(semaphore, 0, IPC_RMID);
    for (size_t kind = 0; kind < KIND_COUNT; kind++)
        printf("%s: %ld\n", kinds[kind], callers[0].sums[kind] + callers[1].sums[kind]);
    printf("signals: %d\n", count_signals(atoi(argv[3])));
    return 0;
}
