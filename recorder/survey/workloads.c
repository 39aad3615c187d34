#include "recorder/survey/workloads.h"

#include "base/clock.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#define SPLIT_NS (500 * NS_PER_MS)
/* This is for ptrace-clock, which may give only 100 samples a second. */
#define LONG_SPLIT_NS (1500 * NS_PER_MS)
#define STACKS_NS (250 * NS_PER_MS)
#define CACHE_TURNS 10
#define CACHE_TURN_NS (10 * NS_PER_MS)
#define LINE_BYTES 64
#define MISSING_LINES (1U << 18)
#define HITTING_LINES 16
#define READS_PER_CALL 20000

/* Each part has a section of its own, whose ends the linker names, so it can be found in a stripped prec too.
 * It starts a cache line, because a loop that straddles two is slower. */
#define PART(name)                                                                                           \
    extern const char __start_prec_##name[], __stop_prec_##name[];                                           \
    static __attribute__((noinline, used, aligned(64), section("prec_" #name),                               \
                          no_sanitize("address", "thread")))
#define BOUNDS(name)                                                                                         \
    {                                                                                                        \
        __start_prec_##name, __stop_prec_##name                                                              \
    }
#define INLINED static inline __attribute__((always_inline, no_sanitize("address", "thread")))
/* Keeps the compiler from dropping the work that gave the value, or turning the call before it into a jump.
 */
#define USE(value) __asm__ volatile("" : "+r"(value) : : "memory")

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

INLINED uint32_t next_random(uint32_t random)
{
    return random * 1664525 + 1013904223;
}

/* Each step waits for the one before, so that every copy of this loop has the same speed. */
INLINED uint32_t compute(uint32_t value, uint32_t steps)
{
    for (uint32_t step = 0; step < steps; step++) {
        value = next_random(value);
        USE(value);
    }
    return value;
}

PART(sixty) uint32_t sixty(uint32_t value, uint32_t steps)
{
    return compute(value, 6 * steps);
}

PART(thirty) uint32_t thirty(uint32_t value, uint32_t steps)
{
    return compute(value, 3 * steps);
}

PART(ten) uint32_t ten(uint32_t value, uint32_t steps)
{
    return compute(value, steps);
}

/* The rounds are short, so that a change of the CPU's speed falls on all three functions alike. Their lengths
 * vary, so that they cannot lock step with the sampling. */
PART(nest) uint32_t nest(uint32_t depth, uint64_t length_ns) /* NOLINT(misc-no-recursion) */
{
    uint32_t random = 1;
    if (depth > 1) {
        random = nest(depth - 1, length_ns);
        USE(random);
        return random;
    }
    for (const uint64_t end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + length_ns;
         clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns;) {
        const uint32_t steps = 50000 + (random >> 16);
        random = ten(thirty(sixty(random, steps), steps), steps);
    }
    return random;
}

INLINED void touch(volatile char *memory, size_t count, size_t stride)
{
    for (size_t i = 0; i < count; i++)
        memory[i * stride] = 1;
}

PART(many_faults) void many_faults(char *pages, size_t page_bytes)
{
    touch(pages, 3 * (size_t)WORKLOAD_FAULTS, page_bytes);
}

PART(few_faults) void few_faults(char *pages, size_t page_bytes)
{
    touch(pages, WORKLOAD_FAULTS, page_bytes);
}

/* A server's last cache holds more than we care to allocate, so each line is also thrown out after use. */
INLINED void evict(const volatile char *line)
{
#if defined(__x86_64__)
    __asm__ volatile("clflush (%0)" : : "r"(line));
#elif defined(__aarch64__)
    __asm__ volatile("dc civac, %0" : : "r"(line));
#else
    (void)line;
#endif
}

INLINED uint32_t read_lines(const volatile char *lines, uint32_t count, uint32_t random, bool evicts)
{
    for (int i = 0; i < READS_PER_CALL; i++) {
        const volatile char *line = lines + (size_t)((random >> 8) & (count - 1)) * LINE_BYTES;
        random = next_random(random + (uint8_t)*line);
        if (evicts)
            evict(line);
    }
    return random;
}

PART(missing) uint32_t missing(const char *lines, uint32_t random, bool evicts)
{
    return read_lines(lines, MISSING_LINES, random, evicts);
}

PART(hitting) uint32_t hitting(const char *lines, uint32_t random)
{
    return read_lines(lines, HITTING_LINES, random, false);
}

PART(countdown) bool countdown(uintptr_t steps)
{
#if defined(__x86_64__) || defined(__i386__)
    __asm__ volatile("1: dec %0\n jnz 1b" : "+r"(steps) : : "cc");
#elif defined(__aarch64__) || defined(__arm__)
    __asm__ volatile("1: subs %0, %0, #1\n bne 1b" : "+r"(steps) : : "cc");
#endif
    return !steps;
}

static const struct {
    const char *start, *end;
} bounds[PART_NONE] = {BOUNDS(sixty),   BOUNDS(thirty),      BOUNDS(ten),
                       BOUNDS(nest),    BOUNDS(many_faults), BOUNDS(few_faults),
                       BOUNDS(missing), BOUNDS(hitting),     BOUNDS(countdown)};

/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

/* The memory lasts until the process ends. */
static char *fresh_pages(size_t bytes)
{
    char *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        memory_exhausted();
    madvise(pages, bytes, MADV_NOHUGEPAGE);
    return pages;
}

static void run_faults(void)
{
    const size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    many_faults(fresh_pages(page_bytes * 3 * WORKLOAD_FAULTS), page_bytes);
    few_faults(fresh_pages(page_bytes * WORKLOAD_FAULTS), page_bytes);
}

static void run_cache(bool evicts)
{
    char *lines = fresh_pages((size_t)MISSING_LINES * LINE_BYTES);
    touch(lines, MISSING_LINES, LINE_BYTES);
    uint32_t random = 1;
    for (int turn = 0; turn < 2 * CACHE_TURNS; turn++)
        for (const uint64_t end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + CACHE_TURN_NS;
             clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns;)
            random = turn % 2 ? hitting(lines, random) : missing(lines, random, evicts);
}

bool workload_run(const char *name)
{
    if (strcmp(name, "split") == 0) {
        nest(WORKLOAD_DEPTH, SPLIT_NS);
    } else if (strcmp(name, "long-split") == 0) {
        nest(WORKLOAD_DEPTH, LONG_SPLIT_NS);
    } else if (strcmp(name, "stacks") == 0) {
        nest(WORKLOAD_DEPTH, STACKS_NS);
    } else if (strcmp(name, "faults") == 0) {
        run_faults();
    } else if (strcmp(name, "cache") == 0) {
        run_cache(true);
    } else if (strcmp(name, "simulated") == 0) {
        workload_count_down();
        run_cache(false);
    } else {
        return false;
    }
    return true;
}

bool workload_count_down(void)
{
    return countdown(WORKLOAD_STEPS);
}

/* The first object that is reported is the executable. */
static int take_load_bias(struct dl_phdr_info *object, size_t size, void *bias)
{
    (void)size;
    *(uintptr_t *)bias = object->dlpi_addr;
    return 1;
}

enum workload_part workload_part_at(uint64_t address)
{
    uintptr_t bias = 0;
    dl_iterate_phdr(take_load_bias, &bias);
    enum workload_part part = 0;
    while (part < PART_NONE &&
           !(address + bias >= (uintptr_t)bounds[part].start && address + bias < (uintptr_t)bounds[part].end))
        part++;
    return part;
}
