#include "format/sample_rows.h"

#include "format/column_reader.h"

#include <sys/param.h>

#define EXTRA_COLUMNS (SAMPLE_COLUMNS - SAMPLE_USUAL_COLUMNS)

static bool decode_extras(struct sample_rows *rows, struct cursor *in)
{
    struct column_reader columns[EXTRA_COLUMNS];
    column_batch values[SAMPLE_COLUMNS];
    columns_take(in, columns, EXTRA_COLUMNS);
    uint64_t offset = 0;
    for (size_t count; (count = columns_read(columns, EXTRA_COLUMNS, rows->samples.count - rows->extras.count,
                                             values + SAMPLE_USUAL_COLUMNS));) {
        for (size_t row = 0; row < count; row++) {
            offset += zigzag_decode(values[SAMPLE_OFFSET][row]);
            const uint64_t burst = values[SAMPLE_BURST][row], object = values[SAMPLE_OBJECT][row],
                           level = values[SAMPLE_LEVEL][row];
            if (object > SCOPE_MOST_ENTRIES)
                return false;
            vector_push(&rows->extras, (struct stored_extras){
                                           offset, (uint32_t)(burst >> 1), (uint32_t)object - 1,
                                           (uint32_t)values[SAMPLE_LATENCY][row],
                                           level < LEVEL_COUNT ? (uint8_t)level : LEVEL_UNKNOWN, burst & 1});
        }
    }
    return columns_are_sound(in, columns, EXTRA_COLUMNS);
}

static bool decode_samples(struct sample_rows *rows, struct cursor *in, uint32_t *nodes_sampled)
{
    struct column_reader columns[SAMPLE_USUAL_COLUMNS];
    column_batch values[SAMPLE_USUAL_COLUMNS];
    size_t left = columns_open(in, columns, SAMPLE_USUAL_COLUMNS, BLOCK_MOST_ROWS);
    vector_reserve(&rows->samples, left);
    struct stored_sample *sample = rows->samples.items;
    uint64_t time_us = 0, weights[RUN_MAX_EVENTS] = {0}, first_new_node = *nodes_sampled;
    uint64_t highest_thread = 0, highest_event = 0, highest_node = 0;
    for (size_t count; (count = columns_read(columns, SAMPLE_USUAL_COLUMNS, left, values)); left -= count) {
        for (size_t row = 0; row < count; row++) {
            time_us += zigzag_decode(values[SAMPLE_TIME][row]);
            const uint64_t thread = values[SAMPLE_THREAD][row], cpu = values[SAMPLE_CPU][row],
                           event = values[SAMPLE_EVENT][row], node_code = values[SAMPLE_NODE][row];
            const uint64_t node = (node_code >> 1) + (node_code & 1) * first_new_node;
            if (time_us > MOST_TIME_US || cpu > CPU_MAX_NUMBER + 1 || event >= RUN_MAX_EVENTS ||
                !values[SAMPLE_COUNT][row])
                return false;
            first_new_node = node_code & 1 ? node + 1 : first_new_node;
            highest_thread = MAX(highest_thread, thread);
            highest_event = MAX(highest_event, event);
            highest_node = MAX(highest_node, node);
            weights[event] += zigzag_decode(values[SAMPLE_WEIGHT][row]);
            *sample++ = (struct stored_sample){time_us,          values[SAMPLE_COUNT][row], weights[event],
                                               (uint32_t)thread, (uint32_t)cpu - 1,         (uint32_t)event,
                                               (uint32_t)node};
        }
    }
    *nodes_sampled = (uint32_t)first_new_node;
    rows->samples.count = (size_t)(sample - rows->samples.items);
    rows->highest_thread = highest_thread;
    rows->highest_event = highest_event;
    rows->highest_node = highest_node;
    return columns_are_sound(in, columns, SAMPLE_USUAL_COLUMNS) && (!in->left || decode_extras(rows, in));
}

void sample_rows_decode(struct sample_rows *rows, struct cursor payload, uint32_t *nodes_sampled)
{
    rows->samples.count = rows->extras.count = 0;
    rows->is_sound = false;
    while (payload.left) {
        const uint64_t section = cursor_varint(&payload) >> 1;
        struct cursor body = cursor_blob(&payload);
        if (section == SECTION_SAMPLES) {
            rows->is_sound = decode_samples(rows, &body, nodes_sampled);
            return;
        }
    }
}

void sample_rows_free(struct sample_rows *rows)
{
    vector_free(&rows->samples);
    vector_free(&rows->extras);
}
