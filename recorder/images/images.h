/* The files that processes have mapped. Each is opened as soon as it is heard of, and checked to be the
 * file that was mapped, so that deleting or replacing it, or the end of its namespace, changes nothing. */
#pragma once

#include "base/id_map.h"
#include "recorder/host/mapping.h"
#include "recorder/images/image.h"

/* Start with (struct images){.host = ...}. */
struct images {
    const struct host *host;
    VECTOR(struct image *) all;
    struct id_map by_key;
    struct open_images open;
};

/* NULL for code that no ELF file backs. pid may be that of any thread of the process. */
struct image *images_find(struct images *images, uint32_t pid, const struct mapping_report *mapping);

/* The file that is at this path now. It is never swept. */
struct image *images_pin(struct images *images, const char *path);

/* Frees the images that were not marked or found since the last sweep. */
void images_sweep(struct images *images);
void images_free(struct images *images);
