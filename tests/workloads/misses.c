/* Programs with different patterns of cache misses. Usage: misses PATTERN ROUNDS
 * A round takes roughly 10 ms. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define MIB (1 << 20)

static long rounds;

static uint64_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return *state >> 33;
}

static void *filled(size_t bytes)
{
    return memset(malloc(bytes), 1, bytes);
}

/* Follows a shuffled list of 32 MiB. */
static uint64_t list(void)
{
    enum {
        NODES = 1 << 19
    };
    struct node {
        struct node *next;
        uint64_t value[7];
    } *nodes = filled(NODES * sizeof *nodes);
    uint64_t state = 1, sum = 0;
    for (size_t i = 0; i < NODES; i++)
        nodes[i].next = &nodes[i];
    for (size_t i = NODES - 1; i > 0; i--) {
        struct node *other = &nodes[next_random(&state) % i], *next = other->next;
        other->next = nodes[i].next;
        nodes[i].next = next;
    }
    struct node *node = nodes;
    for (long step = 0; step < rounds * 100000; step++) {
        node = node->next;
        sum += (uintptr_t)node >> 6 & 1;
    }
    return sum != 0;
}

/* Counts keys in a hash table of 64 MiB, with linear probing. */
static uint64_t table(void)
{
    enum {
        SLOTS = 1 << 22
    };
    struct slot {
        uint64_t key, count;
    } *slots = filled(SLOTS * sizeof *slots);
    const uint64_t empty = slots[0].key;
    uint64_t state = 1, probes = 0;
    for (long step = 0; step < rounds * 200000; step++) {
        const uint64_t key = next_random(&state) % (SLOTS * 3 / 4);
        uint64_t at = (key * key * 0x9e3779b97f4a7c15u) >> 42;
        while (slots[at].key != key && slots[at].key != empty) {
            at = (at + 1) % SLOTS;
            probes++;
        }
        slots[at].key = key;
        slots[at].count++;
    }
    return probes;
}

/* Reads one word of each 64 bytes, so that each read misses a cache that is smaller than the array. */
static NOINLINE uint64_t sweep(const volatile uint64_t *words, size_t bytes)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < bytes / sizeof *words; i += 8)
        sum += words[i];
    return sum;
}

/* Its 4 KiB fit any first-level cache. */
static NOINLINE uint64_t stir(uint64_t steps)
{
    static volatile uint64_t small[512];
    uint64_t state = 1;
    for (uint64_t step = 0; step < steps; step++)
        small[next_random(&state) % 512] += step;
    return small[0];
}

static NOINLINE uint64_t scatter(uint64_t *words, size_t count, uint64_t steps)
{
    static uint64_t state = 1;
    for (uint64_t step = 0; step < steps; step++)
        words[next_random(&state) & (count - 1)] += step;
    return words[0];
}

/* Takes turns at arithmetic, at scattered updates of 32 MiB, and at sweeping the same 2 MiB. */
static uint64_t phases(void)
{
    uint64_t *large = filled(32 * MIB), *small = filled(2 * MIB), sum = 0;
    for (long round = 0; round < rounds; round += 10) {
        sum += stir(10000000);
        sum += scatter(large, 32 * MIB / sizeof *large, 5000000);
        for (int i = 0; i < 400; i++)
            sum += sweep(small, 2 * MIB);
    }
    return sum;
}

static NOINLINE uint64_t thrice(const uint64_t *words)
{
    return sweep(words, 3 * MIB) + 1;
}

static NOINLINE uint64_t once(const uint64_t *words)
{
    return sweep(words, MIB) + 2;
}

/* Has 75% of its first-level misses under thrice, and 25% under once: 8,388,608 a round. */
static uint64_t callers(void)
{
    uint64_t *words = filled(4 * MIB), sum = 0;
    for (long turn = 0; turn < rounds * 128; turn++)
        sum += thrice(words) + once(words + 3 * MIB / sizeof *words);
    free(words);
    return sum;
}

static void *run_callers(void *sum)
{
    *(uint64_t *)sum = callers();
    return NULL;
}

static uint64_t threads(void)
{
    uint64_t sum;
    pthread_t other;
    pthread_create(&other, NULL, run_callers, &sum);
    const uint64_t own = callers();
    pthread_join(other, NULL);
    return own + sum;
}

/* Calls the kernel every few thousand instructions. */
static uint64_t calls(void)
{
    uint64_t *words = filled(MIB), sum = 0;
    for (long turn = 0; turn < rounds * 10000; turn++)
        sum += sweep(words + turn % 16 * 8192, 65536) + (getppid() < 0);
    return sum;
}

/* Reads its input 4 KiB at a time, and has 16,384 first-level misses for each piece. Gives a sum of the bytes
 * that depends on their order. Each piece also updates a word of its own, which a breakpoint can wait for. */
static uint64_t filter(void)
{
    volatile uint64_t *words = filled(MIB), *tallies = filled(MIB);
    uint64_t sum = 0;
    uint8_t piece[4096];
    for (ssize_t count, turn = 0; (count = read(STDIN_FILENO, piece, sizeof piece)) > 0; turn++) {
        sum = 31 * sum + piece[count - 1] + sweep(words, MIB);
        tallies[turn * 8 % (MIB / sizeof *tallies)] += sum;
    }
    return sum;
}

/* Fills blocks and frees them, so that malloc moves the heap's end every few microseconds. */
static uint64_t grow(void)
{
    enum {
        BLOCKS = 2000,
        WORDS = 500
    };
    static uint64_t *blocks[BLOCKS];
    uint64_t state = 1, sum = 0;
    for (long round = 0; round < rounds; round++) {
        for (int i = 0; i < BLOCKS; i++) {
            blocks[i] = malloc(WORDS * sizeof **blocks);
            for (int word = 0; word < WORDS; word++)
                blocks[i][word] = next_random(&state);
        }
        for (int i = 0; i < BLOCKS; i++) {
            sum += blocks[i][0];
            free(blocks[i]);
        }
    }
    return sum;
}

/* Looks keys up in a sorted array of 64 MiB, and multiplies a sparse matrix by a vector. */
static uint64_t search(void)
{
    enum {
        KEYS = 1 << 23,
        COLUMNS = 1 << 21,
        ENTRIES = 1 << 20
    };
    uint64_t *keys = malloc(KEYS * sizeof *keys), *vector = filled(COLUMNS * sizeof *vector), state = 1,
             sum = 0;
    uint32_t *columns = malloc(ENTRIES * sizeof *columns);
    for (size_t i = 0; i < KEYS; i++)
        keys[i] = 3 * i;
    for (size_t i = 0; i < ENTRIES; i++)
        columns[i] = next_random(&state) % COLUMNS;
    for (long round = 0; round < rounds; round++) {
        for (int i = 0; i < 20000; i++) {
            const uint64_t wanted = next_random(&state) % (3 * KEYS);
            size_t low = 0, high = KEYS - 1;
            while (low < high) {
                const size_t middle = (low + high) / 2;
                if (keys[middle] < wanted)
                    low = middle + 1;
                else
                    high = middle;
            }
            sum += low;
        }
        for (size_t i = 0; i < ENTRIES; i++) {
            const uint32_t column = columns[i];
            sum += vector[column];
        }
    }
    return sum;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        uint64_t (*run)(void);
    } patterns[] = {{"list", list},       {"table", table},     {"phases", phases},
                    {"callers", callers}, {"threads", threads}, {"calls", calls},
                    {"search", search},   {"grow", grow},       {"filter", filter}};
    for (size_t i = 0; argc == 3 && i < sizeof patterns / sizeof *patterns; i++) {
        if (strcmp(argv[1], patterns[i].name) == 0) {
            rounds = atol(argv[2]);
            printf("%llu\n", (unsigned long long)patterns[i].run());
            return 0;
        }
    }
    return 2;
}
