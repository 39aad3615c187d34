/* ordeal FIRST_SEED SEEDS ROUNDS PROFILER...: for each seed, runs ./many_calls alone and then under the
 * profiler, and prints the lines that differ. Both jobs are sent signals at random moments. The profiler
 * is killed at a random moment, or just as it has attached to the command, or not at all. The last line
 * counts the differences and the kills, and the status is 1 after a difference. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define COUNTED_SIGNALS 10
#define TEXT(number) #number
#define TEXT_OF(macro) TEXT(macro)

enum fate {
    FATE_SPARED,
    FATE_KILLED,
    FATE_KILLED_ATTACHED
};

struct job {
    pid_t leader;
    int output_fd, status_fd;
    char output[2048];
    size_t size;
    long signal_moments; /* how many there were before its output ended */
};

static int kills, kills_attached;

static void start(struct job *job, char **words)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0 || (job->leader = fork()) < 0)
        exit(2);
    if (job->leader == 0) {
        setpgid(0, 0);
        dup2(ends[1], STDOUT_FILENO);
        execvp(words[0], words);
        _exit(127);
    }
    close(ends[1]);
    job->output_fd = ends[0];
    char line[32] = "", path[64];
    for (size_t i = 0; i + 1 < sizeof line && read(ends[0], line + i, 1) == 1 && line[i] != '\n'; i++)
        continue;
    snprintf(path, sizeof path, "/proc/%d/status", atoi(line + strlen("ready")));
    job->status_fd = open(path, O_RDONLY | O_CLOEXEC);
}

/* Waits that long for output. False at its end. */
static int read_output(struct job *job, long wait_ns)
{
    if (ppoll(&(struct pollfd){job->output_fd, POLLIN, 0}, 1, &(struct timespec){0, wait_ns}, NULL) <= 0)
        return 1;
    const ssize_t count = read(job->output_fd, job->output + job->size, sizeof job->output - job->size - 1);
    job->size += count > 0 ? (size_t)count : 0;
    return count > 0;
}

/* Watches the command's first thread for a while. */
static int becomes_traced(const struct job *job)
{
    char text[512] = "";
    for (int look = 0; look < 100 && pread(job->status_fd, text, sizeof text - 1, 0) > 0; look++)
        if (!strstr(text, "TracerPid:\t0\n"))
            return 1;
    return 0;
}

static void run(struct job *job, char **words, unsigned seed, enum fate fate, long kill_moment)
{
    static const int ignored[] = {SIGWINCH, SIGCHLD, SIGURG};
    start(job, words);
    for (int counted = 0; read_output(job, rand_r(&seed) % 2000000); job->signal_moments++) {
        kill(-job->leader, ignored[rand_r(&seed) % 3]);
        if (counted < COUNTED_SIGNALS && rand_r(&seed) % 4 == 0)
            counted += kill(-job->leader, SIGRTMIN) == 0;
        if (fate != FATE_SPARED && job->signal_moments >= kill_moment &&
            (fate == FATE_KILLED || becomes_traced(job))) {
            kill(job->leader, SIGKILL);
            kills++;
            kills_attached += fate == FATE_KILLED_ATTACHED;
            fate = FATE_SPARED;
        }
    }
    waitpid(job->leader, NULL, 0);
    close(job->output_fd);
    close(job->status_fd);
}

static void print_missing(const char *title, const char *output, const char *other)
{
    for (const char *line = output, *end; (end = strchr(line, '\n')); line = end + 1)
        if (!memmem(other, strlen(other), line, (size_t)(end - line + 1)))
            printf("  %s: %.*s\n", title, (int)(end - line), line);
}

int main(int argc, char **argv)
{
    if (argc < 5)
        return 2;
    sigset_t counted;
    sigemptyset(&counted);
    sigaddset(&counted, SIGRTMIN);
    sigprocmask(SIG_BLOCK, &counted, NULL);
    char seed_text[16], **words = calloc((size_t)argc + 1, sizeof *words), **command = words + argc - 4;
    memcpy(words, argv + 4, (size_t)(argc - 4) * sizeof *words);
    memcpy(command, (char *[]){"./many_calls", seed_text, argv[3], TEXT_OF(COUNTED_SIGNALS)},
           4 * sizeof *words);

    int differences = 0;
    for (unsigned seed = (unsigned)atoi(argv[1]), end = seed + (unsigned)atoi(argv[2]); seed < end; seed++) {
        snprintf(seed_text, sizeof seed_text, "%u", seed);
        struct job plain = {0}, profiled = {0};
        run(&plain, command, seed, FATE_SPARED, 0);
        const enum fate fate = seed % 4 == 0  ? FATE_KILLED_ATTACHED
                               : seed % 8 < 6 ? FATE_KILLED
                                              : FATE_SPARED;
        const long moments = fate == FATE_KILLED ? plain.signal_moments : plain.signal_moments / 2;
        run(&profiled, words, seed, fate, rand_r(&(unsigned){seed}) % (moments + 1));
        if (!strstr(plain.output, "signals: " TEXT_OF(COUNTED_SIGNALS) "\n") ||
            strcmp(plain.output, profiled.output) != 0) {
            printf("seed %u differs\n", seed);
            print_missing("alone", plain.output, profiled.output);
            print_missing("profiled", profiled.output, plain.output);
            differences++;
        }
    }
    printf("%d differences, %d kills, %d while attached\n", differences, kills, kills_attached);
    return differences > 0;
}
