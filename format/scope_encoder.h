/* Turns samples into the tables and columns of a scope: the blocks from one run block to the next, within
 * which ids hold. All zero is a scope with nothing in it. */
#pragma once

#include "base/id_map.h"
#include "format/payload.h"
#include "format/records.h"

struct scope_image {
    struct id_map frames[2]; /* by offset: exact addresses, and return addresses */
    uint64_t last_offset;
};

/* A frame of the last stack of a CPU, with its node. The next stack there mostly starts the same way, which
 * then takes no lookups. */
struct recent_frame {
    uint64_t offset;
    uint32_t image_code, node;
    uint32_t path_hash;
};

#define RECENT_STACKS 512

struct recent_stack {
    VECTOR(struct recent_frame) frames; /* the outermost first */
    enum stack_end end;
};

/* Nodes are placed by a hash of their whole path. Unlike a parent's id, that is known before any lookup, so
 * all the slots of a stack can be fetched from memory at once. */
struct node_slot {
    uint32_t path_hash;
    uint32_t index; /* into keys; NO_ID in a free slot */
};

struct node_table {
    VECTOR(uint64_t) keys; /* each node's parent and frame */
    struct node_slot *slots;
    size_t capacity;
};

struct scope_encoder {
    VECTOR(struct scope_image) images;
    struct node_table nodes;
    struct recent_stack recent[RECENT_STACKS];
    uint32_t thread_count, object_count, frame_count;
    uint32_t nodes_sampled; /* one more than the highest node that a sample has had, less STACK_END_COUNT */
    size_t record_bytes;
    uint32_t needs; /* enum need; said in every block from when it is known */

    /* What the next block will hold. */
    byte_buffer note_records, image_records, thread_records, name_records, process_records;
    byte_buffer burst_records, object_records;
    struct column frame_columns[FRAME_COLUMNS], node_columns[NODE_COLUMNS], sample_columns[SAMPLE_COLUMNS];
    size_t frame_rows, node_rows, sample_rows;
    uint64_t last_time_us, last_weights[RUN_MAX_EVENTS], last_data_offset;
    bool has_extras; /* some pending sample has a burst or data */
};

/* Each takes an encoded record, and returns its id. */
uint32_t scope_add_image(struct scope_encoder *scope, const byte_buffer *record);
uint32_t scope_add_thread(struct scope_encoder *scope, const byte_buffer *record);
uint32_t scope_add_object(struct scope_encoder *scope, const byte_buffer *record);

/* The most that scope_add_sample adds to scope_pending_bytes. */
size_t scope_sample_bound(const struct scope_encoder *scope, const struct sample *sample);

typedef void frame_observer(void *context, const struct frame *frame);

/* The sample's thread, object and images are in the scope already. new_frame is told of each frame that is
 * not. */
void scope_add_sample(struct scope_encoder *scope, const struct sample *sample, frame_observer *new_frame,
                      void *context);

size_t scope_pending_bytes(const struct scope_encoder *scope);
/* Whether the tables have reached the size that bounds the writer's memory. */
bool scope_is_full(const struct scope_encoder *scope);

/* These two move what is pending into the payload. The needs are a block's first section. */
void scope_take_needs(const struct scope_encoder *scope, struct payload *payload);
void scope_take_pending(struct scope_encoder *scope, struct payload *payload);

/* Leaves it all zero. */
void scope_free(struct scope_encoder *scope);
