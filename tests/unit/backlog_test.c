/* Thinning, and several threads that empty the same rings, on plain memory. */
#include "base/clock.h"
#include "recorder/perf/backlog.h"
#include "recorder/perf/order.h"
#include "tests/unit/support/check.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#define MOST_CPUS 64
#define RING_BYTES ((size_t)1 << 18)
/* The backlog of a small machine holds about 4,000 such samples before it thins them. */
#define LARGE_SAMPLE_BYTES 4096
#define SMALL_SAMPLE_BYTES 64

static struct machine {
    struct perf_event_mmap_page controls[MOST_CPUS];
    struct ring rings[MOST_CPUS];
    struct backlog *backlog;
    queue_vector queues;
    struct order order;
    atomic_bool is_done;
} * machine;

static void begin(size_t cpu_count)
{
    machine = memory_new(1, sizeof *machine);
    for (size_t cpu = 0; cpu < cpu_count; cpu++)
        machine->rings[cpu] = (struct ring){&machine->controls[cpu], memory_new(1, RING_BYTES), RING_BYTES};
    machine->backlog = backlog_new(machine->rings, cpu_count, cpu_count);
}

static int end(void **state)
{
    (void)state;
    backlog_free(machine->backlog);
    queue_vector_free(&machine->queues);
    order_free(&machine->order);
    for (size_t cpu = 0; cpu < MOST_CPUS; cpu++)
        free((void *)machine->rings[cpu].data);
    free(machine);
    return 0;
}

struct sample_start {
    struct perf_event_header header;
    uint64_t id, ip, task, time_ns;
};

/* The clock can be read before a merely released store is visible. The next sample would then have an earlier
 * time than a pass that missed this one. */
static void put_sample(size_t cpu, uint64_t ip, uint64_t time_ns, uint16_t size)
{
    const struct ring *ring = &machine->rings[cpu];
    const uint64_t head = ring->control->data_head;
    const struct sample_start sample = {{PERF_RECORD_SAMPLE, 0, size}, .ip = ip, .time_ns = time_ns};
    memcpy((uint8_t *)ring->data + head % RING_BYTES, &sample, sizeof sample);
    __atomic_store_n(&ring->control->data_head, head + size, __ATOMIC_SEQ_CST);
}

static uint64_t ip_of(const struct order_entry *entry)
{
    return ((const struct sample_start *)(entry->record + 1))->ip;
}

static bool take(void)
{
    if (!backlog_take(machine->backlog, &machine->queues, 0))
        return false;
    order_sort(&machine->order, machine->queues.items, machine->queues.count);
    vector_each(queue, &machine->queues)
        assert_int_equal(queue->dropped_samples, 0);
    return true;
}

struct cycle {
    uint64_t kept, weight, most_weight;
    uint64_t early_weight, odd_weight; /* of the first three quarters, and of every other sample */
};

/* That many samples come before the taker gets a turn. */
static struct cycle run_cycle(uint64_t count)
{
    for (uint64_t i = 0; i < count; i++) {
        put_sample(0, i, 7 * i, LARGE_SAMPLE_BYTES);
        if (i % 48 == 47)
            backlog_fill(machine->backlog, i % 5, clock_ns(CLOCK_MONOTONIC));
    }
    do
        backlog_fill(machine->backlog, 0, clock_ns(CLOCK_MONOTONIC));
    while (!take());
    struct cycle cycle = {.kept = machine->order.entries.count};
    vector_each(entry, &machine->order.entries) {
        const uint64_t weight = 1U + entry->record->left_out;
        cycle.weight += weight;
        cycle.most_weight = weight > cycle.most_weight ? weight : cycle.most_weight;
        cycle.early_weight += ip_of(entry) < count / 4 * 3 ? weight : 0;
        cycle.odd_weight += ip_of(entry) % 2 * weight;
    }
    return cycle;
}

static void expect_true_weights(struct cycle cycle, uint64_t count)
{
    assert_in_range(cycle.weight, count * 99 / 100, count * 101 / 100);
    assert_in_range(1000 * cycle.early_weight / cycle.weight, 745, 755);
    assert_in_range(1000 * cycle.odd_weight / cycle.weight, 480, 520);
}

TEST(a_taker_that_is_behind_gets_fewer_samples_with_the_same_weight)
{
    begin(1);
    assert_int_equal(run_cycle(3000).most_weight, 1);
    const struct cycle surprised = run_cycle(15000);
    expect_true_weights(surprised, 15000);
    assert_in_range(surprised.kept, 4000, 8200);

    const struct cycle steady = run_cycle(15000);
    expect_true_weights(steady, 15000);
    assert_int_equal(steady.most_weight, 4);
    assert_int_equal(steady.kept, 15000 / 4);

    run_cycle(100);
    assert_int_equal(run_cycle(3000).kept, 3000);
}

static void *fill_until_done(void *filler)
{
    while (!machine->is_done) {
        backlog_fill(machine->backlog, *(const size_t *)filler, clock_ns(CLOCK_MONOTONIC));
        sched_yield();
    }
    return NULL;
}

static void expect_next(uint64_t *next_ip, uint64_t *last_ns)
{
    vector_each(entry, &machine->order.entries) {
        assert_true(entry->time_ns > *last_ns);
        assert_int_equal(ip_of(entry), (*next_ip)++);
        *last_ns = entry->time_ns;
    }
}

/* No ring wraps here, since the kernel's overwriting would be a race in the eyes of ThreadSanitizer. */
TEST(fillers_that_race_deliver_each_record_once_and_in_order)
{
    begin(MOST_CPUS);
    static const size_t fillers[] = {0, 1, 2, BACKLOG_FILLERS - 1};
    pthread_t threads[COUNT_OF(fillers)];
    for (size_t i = 0; i < COUNT_OF(fillers); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, fill_until_done, (void *)&fillers[i]), 0);
    const uint64_t count = 200000;
    uint64_t next_ip = 0, last_ns = 0;
    for (uint64_t ip = 0, time_ns = 0; ip < count; ip++) {
        for (const uint64_t before_ns = time_ns; time_ns == before_ns;)
            time_ns = clock_ns(CLOCK_MONOTONIC);
        put_sample(ip * 7 % MOST_CPUS, ip, time_ns, SMALL_SAMPLE_BYTES);
        if (ip % 500 == 0 && take())
            expect_next(&next_ip, &last_ns);
    }
    machine->is_done = true;
    for (size_t i = 0; i < COUNT_OF(fillers); i++)
        pthread_join(threads[i], NULL);
    backlog_fill(machine->backlog, 0, UINT64_MAX);
    assert_true(take());
    expect_next(&next_ip, &last_ns);
    assert_int_equal(next_ip, count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_taker_that_is_behind_gets_fewer_samples_with_the_same_weight, end),
        cmocka_unit_test_teardown(fillers_that_race_deliver_each_record_once_and_in_order, end),
    };
    return cmocka_run_group_tests_name("backlog", tests, NULL, NULL);
}
