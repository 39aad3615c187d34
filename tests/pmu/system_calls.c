/* The made-up kernel's side of each call that the tools make about events. The linker's --wrap sends the
 * calls here, and whatever is not about an event goes on to the real function.
 *
 * The program is played while the main thread waits and has nothing left to read. So no ring overflows, and
 * the result does not depend on the speed of this machine. */
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "recorder/host/host.h"
#include "tests/pmu/kernel.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#define MOST_DESCRIPTORS 65536
#define FREE_LOCKED_BYTES_PER_CPU (516 * KIB)
/* Of Arm's architectural events, only this one is played. */
#define ARM_BR_RETIRED 0x21

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker gives these names */
long __real_syscall(long number, ...);
int __real_ioctl(int fd, unsigned long request, ...);
ssize_t __real_read(int fd, void *bytes, size_t size);
int __real_close(int fd);
void *__real_mmap64(void *address, size_t size, int protection, int flags, int fd, off_t offset);
int __real_ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask);
int __real_uname(struct utsname *system);
char *__real_host_read_text(const struct host *host, const char *format, ...);

struct made_up_kernel kernel;
static struct made_up_event *by_fd[MOST_DESCRIPTORS]; /* other threads look here too */
static int command_input;

/* The command reads our standard input, and ends at the first byte. */
static __attribute__((constructor)) void make_command_input(void)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0 || dup2(ends[0], STDIN_FILENO) < 0)
        err(2, "pipe");
    command_input = ends[1];
}

static struct made_up_event *find_event(int fd)
{
    return fd >= 0 && fd < MOST_DESCRIPTORS ? __atomic_load_n(&by_fd[fd], __ATOMIC_RELAXED) : NULL;
}

uint32_t kernel_core_type(uint64_t cpu)
{
    vector_each(core, &script.cores)
        if (core->cpu == cpu)
            return (uint32_t)core->type;
    return 0;
}

uint64_t kernel_rate_limit(void)
{
    return kernel.runs_played && script.later_limit ? script.later_limit : script.limit;
}

static int refusal(const struct made_up_event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    if (attr->freq && attr->sample_freq > kernel_rate_limit())
        return EINVAL;
    if (!event->is_hardware)
        return 0;
    if (attr->type == PERF_TYPE_HARDWARE ? event->kind + 1 == script.unknown : attr->config != ARM_BR_RETIRED)
        return ENOENT;
    vector_each(core, &script.cores)
        if (core->type == event->core_type && core->lacks == event->kind + 1)
            return ENOENT;
    if (event->cpu >= 0 && event->core_type != kernel_core_type((uint64_t)event->cpu))
        return ENOENT;
    return attr->precise_ip > script.precise ? EOPNOTSUPP : 0;
}

static uint64_t count_pinned(void)
{
    uint64_t pinned = 0;
    vector_each(event, &kernel.events)
        pinned += (*event)->is_hardware && (*event)->attr.pinned && !(*event)->has_no_counter;
    return pinned;
}

static int open_event(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
    struct made_up_event event = {.attr = *attr, .pid = pid, .cpu = cpu, .id = ++kernel.last_id};
    event.is_enabled = !attr->disabled;
    event.is_hardware = attr->type != PERF_TYPE_SOFTWARE;
    event.kind =
        attr->type == PERF_TYPE_HARDWARE ? (uint32_t)attr->config : PERF_COUNT_HW_BRANCH_INSTRUCTIONS;
    event.core_type = event.is_hardware ? (uint32_t)(attr->config >> 32) : 0;
    event.has_no_counter = attr->pinned && count_pinned() >= script.counters;
    errno = refusal(&event);
    if (errno)
        return -1;
    event.fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (event.fd < 0 || event.fd >= MOST_DESCRIPTORS)
        errx(2, "too many events");
    vector_push(&kernel.events, memory_copy(&event, sizeof event));
    __atomic_store_n(&by_fd[event.fd], *vector_last(&kernel.events), __ATOMIC_RELAXED);
    if (pid > 0)
        kernel.command = pid;
    return event.fd;
}

/* It reads all six arguments, however many were passed. */
__attribute__((no_sanitize("address"))) long __wrap_syscall(long number, ...)
{
    long word[6];
    va_list arguments;
    va_start(arguments, number);
    for (size_t i = 0; i < COUNT_OF(word); i++)
        word[i] = va_arg(arguments, long);
    va_end(arguments);
    if (number != SYS_perf_event_open)
        return __real_syscall(number, word[0], word[1], word[2], word[3], word[4], word[5]);
    errno = EINVAL;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return word[0] ? open_event((const struct perf_event_attr *)word[0], (pid_t)word[1], (int)word[2]) : -1;
}

int __wrap_close(int fd)
{
    struct made_up_event *event = find_event(fd);
    if (event) {
        size_t kept = 0;
        vector_each(other, &kernel.events)
            if (*other != event)
                kernel.events.items[kept++] = *other;
        kernel.events.count = kept;
        __atomic_store_n(&by_fd[fd], NULL, __ATOMIC_RELAXED);
        free(event);
    }
    return __real_close(fd);
}

int __wrap_ioctl(int fd, unsigned long request, void *argument)
{
    struct made_up_event *event = find_event(fd);
    if (!event)
        return __real_ioctl(fd, request, argument);
    if (request == PERF_EVENT_IOC_ID)
        *(uint64_t *)argument = event->id;
    else if (request == PERF_EVENT_IOC_SET_OUTPUT)
        event->output = find_event((int)(intptr_t)argument);
    else if (request == PERF_EVENT_IOC_ENABLE || request == PERF_EVENT_IOC_DISABLE)
        event->is_enabled = request == PERF_EVENT_IOC_ENABLE;
    else
        errx(2, "the made-up kernel lacks the ioctl 0x%lx", request);
    return 0;
}

ssize_t __wrap_read(int fd, void *bytes, size_t size)
{
    struct made_up_event *event = find_event(fd);
    if (!event)
        return __real_read(fd, bytes, size);
    if (event->has_no_counter)
        return 0;
    /* To an event on the tool itself, a millisecond like the program's first passes between readings. */
    if (event->pid == 0 && event->kind < PLAYED_EVENTS) {
        event->count += 1000 * (double)script.runs.items[0].per_us[event->kind];
        event->running_ns = event->enabled_ns += NS_PER_MS;
    }
    uint64_t words[4] = {(uint64_t)event->count};
    size_t count = 1;
    if (event->attr.read_format & PERF_FORMAT_TOTAL_TIME_ENABLED)
        words[count++] = event->enabled_ns;
    if (event->attr.read_format & PERF_FORMAT_TOTAL_TIME_RUNNING)
        words[count++] = event->running_ns;
    count += (event->attr.read_format & PERF_FORMAT_LOST) != 0;
    errno = ENOSPC;
    if (size < count * sizeof *words)
        return -1;
    memcpy(bytes, words, count * sizeof *words);
    return (ssize_t)(count * sizeof *words);
}

static uint64_t lockable_bytes(void)
{
    AUTO_FREE char *online = file_read_text("%s/devices/system/cpu/online", getenv("PREC_SYSFS"));
    CLEANUP(id_vector_free) id_vector cpus = {0};
    if (!online || quantity_parse_ids(online, &cpus))
        errx(2, "$PREC_SYSFS must list the online CPUs");
    return cpus.count * FREE_LOCKED_BYTES_PER_CPU + script.lock_kb * KIB;
}

void *__wrap_mmap64(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    struct made_up_event *event = find_event(fd);
    if (!event)
        return __real_mmap64(address, size, protection, flags, fd, offset);
    const size_t page_bytes = (size_t)getpagesize();
    /* The made-up machine's pages are of 4 KiB, whatever ours are. */
    uint64_t locked_bytes = size - page_bytes + 4 * KIB;
    vector_each(other, &kernel.events)
        locked_bytes += (*other)->ring ? (*other)->ring_bytes + 4 * KIB : 0;
    if (locked_bytes > lockable_bytes()) {
        errno = EPERM;
        return MAP_FAILED;
    }
    event->ring_bytes = size - page_bytes;
    return event->ring = __real_mmap64(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static bool has_command_started(void)
{
    AUTO_FREE char *theirs = host_read_link(&this_host, "/proc/%d/exe", (int)kernel.command);
    AUTO_FREE char *ours = host_read_link(&this_host, "/proc/self/exe");
    return theirs && ours && strcmp(theirs, ours) != 0;
}

/* Wakes the reader of each ring that holds something, and returns whether any does. */
static bool announce_records(void)
{
    bool has_records = false;
    vector_each(each, &kernel.events) {
        const struct perf_event_mmap_page *ring = (*each)->ring;
        if (ring && ring->data_head != __atomic_load_n(&ring->data_tail, __ATOMIC_ACQUIRE))
            has_records = eventfd_write((*each)->fd, 1) == 0;
    }
    return has_records;
}

static void play_until_there_is_work(struct pollfd *fds, nfds_t count)
{
    while (!announce_records() && kernel.command &&
           __real_ppoll(fds, count, &(struct timespec){0}, NULL) == 0) {
        if (playback_step())
            continue;
        kernel.command = 0;
        kernel.runs_played++;
        if (write(command_input, "\n", 1) != 1)
            err(2, "cannot end the command");
    }
}

int __wrap_ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask)
{
    if (__real_syscall(SYS_gettid) == getpid() && kernel.command && has_command_started())
        play_until_there_is_work(fds, count);
    const int ready = __real_ppoll(fds, count, timeout, mask);
    /* As with a real ring, the poll that reports it ready also clears that. */
    for (nfds_t i = 0; i < count; i++)
        if (find_event(fds[i].fd))
            eventfd_read(fds[i].fd, &(eventfd_t){0});
    return ready;
}

int __wrap_poll(struct pollfd *fds, nfds_t count, int timeout_ms)
{
    const struct timespec timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000000L};
    return __wrap_ppoll(fds, count, timeout_ms < 0 ? NULL : &timeout, NULL);
}

int __wrap_uname(struct utsname *system)
{
    const int result = __real_uname(system);
    snprintf(system->release, sizeof system->release, "%s", script.release);
    snprintf(system->machine, sizeof system->machine, "x86_64");
    return result;
}

/* The time that our children have spent in guests is the 44th field of our stat file. */
static char *own_stat(void)
{
    char *text = text_format("%d (tool) R", (int)getpid());
    for (int field = 4; field <= 52; field++)
        text_append(&text, " ", "%llu",
                    field == 44 ? (unsigned long long)(kernel.guest_ns / (10 * NS_PER_MS)) : 0);
    return text;
}

PRINTF_LIKE(2) char *__wrap_host_read_text(const struct host *host, const char *format, ...)
{
    TEXT_FORMAT_ARGUMENTS(path, format);
    if (strcmp(path, "/proc/sys/kernel/perf_event_max_sample_rate") == 0)
        return text_format("%llu", (unsigned long long)kernel_rate_limit());
    if (strcmp(path, "/proc/self/stat") == 0)
        return own_stat();
    if (text_starts_with(path, "/sys/devices/"))
        return file_read_text("%s%s", getenv("PREC_SYSFS"), path + strlen("/sys"));
    return __real_host_read_text(host, "%s", path);
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
