/* The files that processes have mapped. Each is opened as soon as it is heard of, and checked to be the
 * file that was mapped, so that deleting or replacing it, or the end of its namespace, changes nothing. */
#pragma once

#include "base/id_map.h"
#include "base/vector.h"
#include "format/records.h"
#include "recorder/host/host.h"
#include "recorder/host/mapping.h"
#include "recorder/unwind/tables.h"

struct image {
    struct image_record record;
    int fd;       /* -1 if there is no file, or it could not be opened */
    int errnum;   /* why not */
    uint32_t pid; /* the last to map it */
    bool is_marked, is_pinned;
    bool is_sampled;       /* since the last sweep */
    bool is_left_in_place; /* sampled, and not copied because the distribution has it */
    uint64_t key;
    struct unwind_tables *tables;
};

/* Start with (struct images){.host = ...}. */
struct images {
    const struct host *host;
    VECTOR(struct image *) all;
    struct id_map by_key;
};

/* NULL for code that no ELF file backs. pid may be that of any thread of the process. */
struct image *images_find(struct images *images, uint32_t pid, const struct mapping_report *mapping);

/* The file that is at this path now. It is never swept. */
struct image *images_pin(struct images *images, const char *path);

/* A descriptor of the image's file, or -1. It stays the image's, and is valid until the next call on any
 * image. */
int image_fd(struct image *image);

/* Read on first use. NULL if the image has no file or contents. */
struct unwind_tables *image_tables(struct image *image);

/* Frees the images that were not marked or found since the last sweep. */
void images_sweep(struct images *images);
void images_free(struct images *images);
