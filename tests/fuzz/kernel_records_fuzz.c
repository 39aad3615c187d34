/* Whatever a ring holds, draining it ends, and a record that parses points only into itself. */
#include "base/interner.h"
#include "recorder/perf/order.h"
#include "recorder/perf/record.h"

#define STACK_TYPE                                                                                           \
    (RING_SAMPLE_TYPE | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |                 \
     PERF_SAMPLE_STACK_USER)

static void parse(void *layout, const struct queued *queued)
{
    /* A copy of its own, so that the sanitizer sees a read past the record. */
    AUTO_FREE struct queued *record = memory_copy(queued, sizeof *queued + queued->size);
    struct raw_sample sample;
    struct side_band parsed;
    if (record_sample_id(record) && record_parse_sample(record, layout, &sample)) {
        interner_hash(sample.chain_count ? (const void *)sample.chain : "", 8 * sample.chain_count);
        interner_hash(sample.stack_size ? (const void *)sample.stack : "", sample.stack_size);
    } else if (record_parse_side_band(record, true, &parsed) && parsed.mapping.path &&
               strlen(parsed.mapping.path) >= record->size) {
        abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static uint8_t data[4096];
    if (size < 2 || size - 2 > sizeof data)
        return 0;
    struct perf_event_mmap_page control = {.data_tail = 16U * bytes[1],
                                           .data_head = 16U * bytes[1] + size - 2};
    memset(data, 0, sizeof data);
    for (size_t i = 2; i < size; i++)
        data[(control.data_tail + i - 2) % sizeof data] = bytes[i];
    struct sample_layout layout = {.sample_type = bytes[0] & 4   ? UINT64_MAX
                                                  : bytes[0] & 1 ? STACK_TYPE
                                                                 : RING_SAMPLE_TYPE,
                                   .read_format = bytes[0] >> 3,
                                   .register_count = 2};
    struct queue queue = {.horizon_ns = UINT64_MAX};
    ring_drain(&(struct ring){&control, data, sizeof data, 0, bytes[0] & 2, 32}, &queue,
               (struct queue_room){.whole_bytes = 1024});
    CLEANUP(order_free) struct order order = {0};
    order_release(&order, &queue, parse, &layout);
    buffer_free(&queue.bytes);
    return 0;
}
