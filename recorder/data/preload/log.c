#include "recorder/data/preload/log.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* MADV_POPULATE_WRITE, which came with Linux 5.14. */
#define POPULATE_WRITE 23
#define NAP_NS 200000
/* After this many naps in which prec has read nothing, it is taken to be dead. That is over two seconds. */
#define MOST_IDLE_NAPS 10000

static struct heap_segment *segment;
static bool has_tried, is_foreign;
/* In a page that every kind of fork wipes, so that not even a bare system call leaves the child this pid. */
static uint32_t *cached_pid;

static struct heap_segment *attach(const char *value)
{
    char *colon;
    const int id = (int)strtol(value, &colon, 10);
    struct shmid_ds status;
    if (*colon != ':' || shmctl(id, IPC_STAT, &status) != 0 || status.shm_segsz != sizeof *segment)
        return NULL;
    struct heap_segment *found = shmat(id, NULL, 0);
    if ((intptr_t)found == -1)
        return NULL;
    struct stat space;
    if (found->token == strtoull(colon + 1, NULL, 10) && stat("/proc/self/ns/pid", &space) == 0 &&
        space.st_ino == found->pid_namespace)
        return found;
    shmdt(found);
    return NULL;
}

static uint32_t *new_wiped_word(void)
{
    uint32_t *word = mmap(NULL, sizeof *word, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return word != MAP_FAILED && madvise(word, sizeof *word, MADV_WIPEONFORK) == 0 ? word : NULL;
}

void log_populate(void *memory, size_t size)
{
    const int errnum = errno;
    const size_t into_page = (uintptr_t)memory % (size_t)getpagesize();
    madvise((char *)memory - into_page, into_page + size, POPULATE_WRITE);
    errno = errnum;
}

static void open_log(void)
{
    const int errnum = errno;
    const char *value = secure_getenv(HEAP_LOG_VARIABLE);
    has_tried = true;
    cached_pid = value ? new_wiped_word() : NULL;
    segment = cached_pid ? attach(value) : NULL;
    if (segment) {
        log_populate(segment, sizeof *segment);
        *cached_pid = (uint32_t)getpid();
        log_event(HEAP_STARTED, log_time(), 0, 0, 0);
    }
    errno = errnum;
}

bool log_is_open(void)
{
    if (!has_tried && environ)
        open_log();
    if (!segment || __atomic_load_n(&segment->is_closed, __ATOMIC_RELAXED))
        return false;
    if (!log_pid()) {
        /* The first process of a new PID namespace is 1. It and its children would pass for others. */
        const uint32_t pid = (uint32_t)syscall(SYS_getpid);
        is_foreign |= pid == 1;
        __atomic_store_n(cached_pid, pid, __ATOMIC_RELAXED);
    }
    return !is_foreign;
}

uint32_t log_pid(void)
{
    return __atomic_load_n(cached_pid, __ATOMIC_RELAXED);
}

uint64_t log_time(void)
{
    if (segment->counts_ticks)
        return heap_log_ticks();
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* False if the log was closed meanwhile. The naps are bare system calls, at which no thread is cancelled. */
static __attribute__((noinline)) bool await_room(uint32_t number)
{
    const int errnum = errno;
    uint32_t read, last_read = 0, naps = 0;
    while (number - (read = __atomic_load_n(&segment->read, __ATOMIC_ACQUIRE)) >= HEAP_LOG_SLOTS) {
        naps = read == last_read ? naps + 1 : 0;
        last_read = read;
        if (naps == MOST_IDLE_NAPS)
            __atomic_store_n(&segment->is_closed, true, __ATOMIC_RELAXED);
        /* prec gives up on a slot whose thread stays stopped, and has then read past it. */
        if (__atomic_load_n(&segment->is_closed, __ATOMIC_RELAXED) || (int32_t)(number - read) < 0)
            break;
        syscall(SYS_nanosleep, (const long[]){0, NAP_NS}, NULL);
    }
    errno = errnum;
    return number - read < HEAP_LOG_SLOTS;
}

void log_event(enum heap_event_kind kind, uint64_t time, uintptr_t address, uint64_t size, uint32_t site)
{
    const uint32_t number = __atomic_fetch_add(&segment->reserved, 1, __ATOMIC_RELAXED);
    if (number - __atomic_load_n(&segment->read, __ATOMIC_ACQUIRE) >= HEAP_LOG_SLOTS && !await_room(number))
        return;
    struct heap_slot *slot = &segment->slots[number % HEAP_LOG_SLOTS];
    slot->pid = log_pid();
    slot->time = time;
    slot->address = address;
    slot->packed =
        ((size < HEAP_MOST_SIZE ? size : HEAP_MOST_SIZE) << HEAP_SITE_BITS | site) << HEAP_KIND_BITS | kind;
    __atomic_store_n(&slot->mark, number + 1, __ATOMIC_RELEASE);
}

uint32_t log_new_site(void)
{
    if (__atomic_load_n(&segment->site_count, __ATOMIC_RELAXED) >= HEAP_MOST_SITES)
        return 0;
    const uint32_t site = __atomic_add_fetch(&segment->site_count, 1, __ATOMIC_RELAXED);
    return site < HEAP_MOST_SITES ? site : 0;
}
