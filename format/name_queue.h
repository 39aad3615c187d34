/* The sampled offsets of kernel, module and JIT images whose names have yet to be written. It outlives
 * scopes, since a name may arrive after its segment has closed. All zero is empty. */
#pragma once

#include "base/id_map.h"
#include "base/vector.h"
#include "format/writer.h"

struct naming_image {
    struct image_record record; /* a copy, which owns its texts */
    VECTOR(uint64_t) offsets;
    struct id_map written_starts; /* the names that the scope starts_scope has */
    struct id_map written_code;   /* the functions whose code it has, by their starts */
    uint64_t starts_scope;
};

struct name_queue {
    VECTOR(struct naming_image) images;
    size_t waiting;
};

void name_queue_add(struct name_queue *queue, const struct frame *frame);

/* Writes a name, and the image first if the scope lacks it. May start a new scope. */
typedef void name_sink(void *context, struct image_record *image, const struct name_record *name);

/* Asks for every waiting name. *scope is the writer's current scope, which the sink may advance. */
void name_queue_resolve(struct name_queue *queue, const struct writer_options *options, const uint64_t *scope,
                        name_sink *sink, void *context);

void name_queue_free(struct name_queue *queue);
