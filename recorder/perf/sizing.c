#include "recorder/perf/sizing.h"

#include "base/quantity.h"

#define LEAST_WANTED_BYTES (512 * KIB)
#define MOST_WANTED_BYTES (8 * MIB)
#define MOST_BYTES_IN_ALL (256 * MIB)
#define WANTED_MS 250
#define LEAST_DEFAULT_STACK_BYTES (8 * KIB)
#define LEAST_SAMPLES_HELD 3
/* Without dense samples short tasks are missed for certain, so a greater risk of loss is accepted for them.
 */
#define LEAST_DENSE_MS 5

static uint64_t bytes_in(struct sample_flow flow, uint64_t time_ms)
{
    return flow.rate_hz * (flow.stack_size + flow.other_bytes) * time_ms / 1000;
}

size_t sizing_wanted_bytes(struct sample_flow flow, size_t cpu_count)
{
    uint64_t bytes = LEAST_WANTED_BYTES;
    while (bytes < MOST_WANTED_BYTES && bytes < bytes_in(flow, WANTED_MS) &&
           2 * bytes * cpu_count <= MOST_BYTES_IN_ALL)
        bytes *= 2;
    while (bytes < MOST_BYTES_IN_ALL && bytes < bytes_in(flow, SIZING_LEAST_MS))
        bytes *= 2;
    return (size_t)bytes;
}

uint32_t sizing_stack_size(struct sample_flow flow, size_t ring_bytes, bool is_chosen)
{
    const uint32_t step = (uint32_t)KIB;
    while (!is_chosen && flow.stack_size > LEAST_DEFAULT_STACK_BYTES &&
           bytes_in(flow, SIZING_LEAST_MS) > ring_bytes)
        flow.stack_size -= step;
    while (flow.stack_size > 2 * step &&
           LEAST_SAMPLES_HELD * (flow.stack_size + flow.other_bytes) > ring_bytes)
        flow.stack_size -= step;
    return flow.stack_size;
}

bool sizing_is_tight(struct sample_flow flow, size_t ring_bytes)
{
    return ring_bytes < LEAST_WANTED_BYTES / 2 || ring_bytes < bytes_in(flow, SIZING_LEAST_MS);
}

uint64_t sizing_ring_ms(struct sample_flow flow, size_t ring_bytes)
{
    return (uint64_t)ring_bytes * 1000 / (bytes_in(flow, 1000) + 1);
}

uint64_t sizing_dense_hz(struct sample_flow flow, size_t ring_bytes)
{
    return (uint64_t)ring_bytes * 1000 / LEAST_DENSE_MS / (flow.stack_size + flow.other_bytes);
}
