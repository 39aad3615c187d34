#include "recorder/perf/order.h"

static void index_records(struct order *order, const byte_buffer *bytes)
{
    for (size_t at = 0; at < bytes->count;) {
        const struct queued *record = (const void *)(bytes->items + at);
        vector_push(&order->entries, (struct order_entry){record->time_ns, record, order->entries.count});
        at += sizeof *record + record->size;
    }
}

static int compare_entries(const void *left_pointer, const void *right_pointer)
{
    const struct order_entry *left = left_pointer, *right = right_pointer;
    return left->time_ns != right->time_ns ? ORDER(left->time_ns, right->time_ns)
                                           : ORDER(left->position, right->position);
}

void order_sort(struct order *order, struct queue *queues, size_t count)
{
    order->entries.count = 0;
    index_records(order, &order->waiting);
    const size_t waited = order->entries.count;
    for (size_t i = 0; i < count; i++) {
        index_records(order, &queues[i].bytes);
        queues[i].bytes.count = 0;
    }
    vector_sort(&order->entries, compare_entries);

    byte_buffer later = order->spare;
    later.count = 0;
    size_t released = 0;
    vector_each(entry, &order->entries) {
        /* A record waits for one release at most, so that wrong times cannot fill the memory. */
        if (entry->time_ns < queues->horizon_ns || entry->position < waited)
            order->entries.items[released++] = *entry;
        else
            buffer_bytes(&later, entry->record, sizeof *entry->record + entry->record->size);
    }
    order->entries.count = released;
    order->spare = order->waiting;
    order->waiting = later;
}

void order_release(struct order *order, struct queue *queue, record_receiver *receive, void *context)
{
    order_sort(order, queue, 1);
    vector_each(entry, &order->entries)
        receive(context, entry->record);
}

void order_free(struct order *order)
{
    buffer_free(&order->waiting);
    buffer_free(&order->spare);
    vector_free(&order->entries);
}
