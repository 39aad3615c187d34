/* touchy MODE: makes system calls that a tracer can spoil, retries none of them, and prints what it saw. The
 * modes are in the table at the end. */
#include "spin.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define BLOCK_BYTES (4 << 20)
#define BLOCKS 10
#define HUGE_BYTES (60 << 20)

static unsigned char block[BLOCK_BYTES];
static volatile sig_atomic_t heard;

static void hear(int number)
{
    (void)number;
    heard++;
}

/* Goes in and out of epoll_wait all the time, so that interrupts meet it there. */
static void poll_timer(void)
{
    const int poller = epoll_create1(0), timer = timerfd_create(CLOCK_MONOTONIC, 0);
    struct epoll_event event = {.events = EPOLLIN};
    epoll_ctl(poller, EPOLL_CTL_ADD, timer, &event);
    signal(SIGUSR1, hear);
    int failures = 0;
    for (int round = 0; round < 2000; round++) {
        timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 20000}, NULL);
        failures += epoll_wait(poller, &event, 1, round % 2 ? -1 : 10000) != 1;
        if (round % 16 == 0)
            raise(SIGUSR1);
    }
    printf("%d failures, %d signals\n", failures, heard);
}

/* A signal that is ignored must neither end a wait nor prolong it for ever; one that is handled must end it.
 */
static void wait_through_signals(void)
{
    const int poller = epoll_create1(0);
    struct epoll_event event;
    const pid_t parent = getpid(), sender = fork();
    if (sender == 0) {
        while (kill(parent, SIGWINCH) == 0)
            usleep(20000);
        _exit(0);
    }
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    printf("ignored: %d\n", epoll_wait(poller, &event, 1, 200));
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("early: %d\n", (end.tv_sec - start.tv_sec) * 1000 + (end.tv_nsec - start.tv_nsec) / 1000000 < 199);
    signal(SIGWINCH, hear);
    printf("handled: %d\n", epoll_wait(poller, &event, 1, -1) < 0 && errno == EINTR);
    kill(sender, SIGKILL);
}

static void read_devices(void)
{
    const int zero = open("/dev/zero", O_RDONLY), noise = open("/dev/urandom", O_RDONLY);
    int short_reads = 0;
    for (int round = 0; round < BLOCKS; round++) {
        short_reads += read(zero, block, BLOCK_BYTES) != BLOCK_BYTES;
        short_reads += read(noise, block, BLOCK_BYTES / 8) != BLOCK_BYTES / 8;
        short_reads += getrandom(block, BLOCK_BYTES / 8, 0) != BLOCK_BYTES / 8;
    }
    printf("%d short reads\n", short_reads);
}

static void transfer(const int ends[2], int is_socket)
{
    for (size_t i = 0; i < BLOCK_BYTES; i++)
        block[i] = (unsigned char)(i % 251);
    if (fork() == 0) {
        for (int round = 0; round < BLOCKS; round++)
            if (write(ends[1], block, BLOCK_BYTES) != BLOCK_BYTES)
                _exit(1);
        _exit(0);
    }
    close(ends[1]);
    static unsigned char got[BLOCK_BYTES];
    long total = 0, wrong = 0;
    for (long count;; total += count) {
        const long at = total % BLOCK_BYTES;
        count =
            is_socket ? recv(ends[0], got, BLOCK_BYTES, MSG_WAITALL) : read(ends[0], got, BLOCK_BYTES - at);
        if (count <= 0)
            break;
        wrong += (is_socket && count != BLOCK_BYTES) || memcmp(got, block + at, count) != 0;
    }
    int status;
    wait(&status);
    printf("%ld bytes, %ld wrong, status %d\n", total, wrong, status);
}

static void fill_pipe(void)
{
    int ends[2];
    if (pipe(ends) == 0)
        transfer(ends, 0);
}

static void fill_socket(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0)
        transfer(ends, 1);
}

/* Each call follows a spin, so that the thread has just been sampled. */
static void transfer_at_once(void)
{
    char *bytes = calloc(1, HUGE_BYTES);
    struct iovec whole = {bytes, HUGE_BYTES};
    const int file = memfd_create("file", 0), copy = memfd_create("copy", 0);
    int ends[2];
    if (ftruncate(file, HUGE_BYTES) != 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return;
    if (fork() == 0) {
        close(ends[0]);
        for (int round = 0; round < 2; round++)
            printf("recvmsg: %zd\n",
                   recvmsg(ends[1], &(struct msghdr){.msg_iov = &whole, .msg_iovlen = 1}, MSG_WAITALL));
        exit(0);
    }
    SPIN_MS(20);
    const ssize_t sent = sendfile(ends[0], file, &(off_t){0}, HUGE_BYTES);
    SPIN_MS(20);
    const ssize_t written = writev(ends[0], &whole, 1);
    close(ends[0]);
    wait(NULL);
    printf("sendfile: %zd\nwritev: %zd\n", sent, written);
    SPIN_MS(20);
    printf("copy_file_range: %zd\n", copy_file_range(file, NULL, copy, NULL, HUGE_BYTES, 0));
    SPIN_MS(20);
    printf("readv: %zd\n", readv(open("/dev/zero", O_RDONLY), &whole, 1));
}

/* They become the children of our parent, which gets their SIGCHLD. */
static void bear_children(void)
{
    for (;;) {
        if (syscall(SYS_clone, SIGCHLD | CLONE_PARENT, 0, 0, 0, 0) == 0)
            _exit(0);
        usleep(10000);
    }
}

/* The children never run out, so a timeout that starts again at each SIGCHLD never ends. */
static void time_out_among_children(void)
{
    const pid_t bearer = fork();
    if (bearer == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        bear_children();
    }
    const struct timespec timeout = {0, 100000000};
    int ends[2];
    sigset_t none;
    sigemptyset(&none);
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 100000}, sizeof(struct timeval));
    printf("recv timed out: %d\n", recv(ends[0], block, 1, 0) < 0 && errno == EAGAIN);
    printf("sigtimedwait timed out: %d\n", sigtimedwait(&none, NULL, &timeout) < 0 && errno == EAGAIN);
#ifdef SYS_epoll_pwait2
    printf("epoll_pwait2: %ld\n", syscall(SYS_epoll_pwait2, epoll_create1(0), block, 1, &timeout, NULL, 0));
#endif
    kill(bearer, SIGKILL);
}

/* The signals never stop, so a call that starts again at each of them never ends. */
static void get_random_among_signals(void)
{
    const pid_t parent = getpid(), sender = fork();
    if (sender == 0) {
        while (kill(parent, SIGWINCH) == 0)
            usleep(5000);
        _exit(0);
    }
    printf("getrandom: %zd\n", getrandom(malloc(HUGE_BYTES), HUGE_BYTES, 0));
    kill(sender, SIGKILL);
}

/* Test frameworks such as doctest look for a debugger in this way, and trap if they find one. */
static void look_for_debugger(void)
{
    int sightings = 0;
    for (const double end = thread_cpu_ms() + 200; thread_cpu_ms() < end;) {
        char text[512] = "";
        const int fd = open("/proc/self/status", O_RDONLY);
        sightings += read(fd, text, sizeof text - 1) < 0 || !strstr(text, "TracerPid:\t0\n");
        close(fd);
        for (volatile int step = 0; step < 20000; step++)
            continue;
    }
    printf("%d debuggers\n", sightings);
}

/* The kernel resumes an interrupted sleep through restart_syscall, which this filter answers with death. */
static void sleep_in_sandbox(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_restart_syscall, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog program = {sizeof filter / sizeof filter[0], filter};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
        return;
    if (fork() == 0) {
        usleep(10000);
        _exit(0);
    }
    int failures = poll(NULL, 0, 50) != 0;
    for (int round = 0; round < 500; round++) {
        for (volatile int step = 0; step < 100000; step++)
            continue;
        failures += usleep(10) != 0;
    }
    printf("%d failures\n", failures);
}

static void *replace_process(void *unused)
{
    execlp("echo", "echo", "replaced", NULL);
    return unused;
}

static void exec_from_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, replace_process, NULL);
    SPIN_MS(20000);
}

/* A parent must see its child stop and go on, and the child must do nothing in between. */
static void stop_child(void)
{
    const pid_t child = fork();
    if (child == 0)
        for (;;)
            SPIN_MS(1);
    int status;
    clockid_t clock;
    struct timespec before, after;
    clock_getcpuclockid(child, &clock);
    kill(child, SIGSTOP);
    printf("stopped: %d\n", waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
    clock_gettime(clock, &before);
    usleep(100000);
    clock_gettime(clock, &after);
    printf("still: %d\n", after.tv_sec == before.tv_sec && after.tv_nsec - before.tv_nsec < 2000000);
    kill(child, SIGCONT);
    printf("continued: %d\n", waitpid(child, &status, WCONTINUED) == child && WIFCONTINUED(status));
    kill(child, SIGTERM);
    printf("ended by: %d\n", waitpid(child, &status, 0) == child ? WTERMSIG(status) : 0);
}

static const struct {
    const char *name;
    void (*function)(void);
} modes[] = {
    {"epoll", poll_timer},
    {"ignored", wait_through_signals},
    {"devices", read_devices},
    {"pipe", fill_pipe},
    {"socket", fill_socket},
    {"huge", transfer_at_once},
    {"timeouts", time_out_among_children},
    {"random", get_random_among_signals},
    {"debugger", look_for_debugger},
    {"sandbox", sleep_in_sandbox},
    {"exec", exec_from_thread},
    {"stop", stop_child},
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 1 && i < sizeof modes / sizeof modes[0]; i++) {
        if (strcmp(argv[1], modes[i].name) == 0) {
            modes[i].function();
            return 0;
        }
    }
    return 2;
}
