/* Turns the payloads of a scope's blocks back into tables and rows, and checks every id in them. All zero
 * is a decoder before any scope. */
#pragma once

#include "base/interner.h"
#include "format/layout.h"
#include "format/record_codec.h"
#include "format/sample_rows.h"

struct stored_thread {
    struct thread_record record; /* without its pointers */
    struct thread_links links;
};

struct stored_object {
    struct object_record record; /* without its frames */
    size_t first_frame;          /* in object_frames */
};

struct stored_node {
    uint32_t frame, parent; /* parent is lower than the node's own id, or NO_ID at the outermost frame */
    uint16_t depth;
    uint8_t end; /* enum stack_end */
};

struct stored_name {
    uint32_t image;
    struct name_record record;
};

struct scope_decoder {
    /* These hold until the next scope begins. */
    uint32_t run_number;
    struct run_record run;
    VECTOR(struct image_record) images;
    VECTOR(struct stored_thread) threads;
    VECTOR(struct stored_object) objects;
    stored_frames frames, object_frames;
    VECTOR(struct stored_node) nodes;

    /* These are the latest block's. */
    bool begins_scope;
    struct run_status status;
    VECTOR(const char *) notes;
    VECTOR(struct stored_name) names;
    sample_vector samples;
    extras_vector extras; /* one for each sample, or none */
    VECTOR(struct process_record) processes;
    VECTOR(struct burst_record) bursts;

    struct interner texts, block_texts;
    VECTOR(uint64_t) last_offsets; /* by image */
    uint32_t frames_used;
    size_t record_bytes;
};

enum decoded {
    DECODED,
    DECODED_BADLY, /* malformed or past a limit; nothing more of the scope can be trusted */
    DECODED_TOO_NEW,
};

/* The rows are those of the payload. Their vectors are taken, in exchange for spent ones. */
enum decoded scope_decode(struct scope_decoder *scope, enum block_kind kind, struct cursor payload,
                          struct sample_rows *rows);

/* For a sample of the latest block. */
static inline struct stored_extras scope_extras(const struct scope_decoder *scope,
                                                const struct stored_sample *sample)
{
    return scope->extras.count ? scope->extras.items[sample - scope->samples.items]
                               : (struct stored_extras){.object = NO_ID};
}

/* Makes it a decoder before any scope, which keeps the memory of its largest tables. */
void scope_decoder_reset(struct scope_decoder *scope);

/* Leaves it all zero. */
void scope_decoder_free(struct scope_decoder *scope);
