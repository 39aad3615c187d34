/* One file that processes have mapped, and what is read from it while recording.
 *
 * Its descriptor is held so that deleting or replacing the file changes nothing. Descriptors are limited, so
 * beyond half of the limit the oldest are closed, and opened again by path when they are needed. */
#pragma once

#include "base/vector.h"
#include "format/records.h"
#include "recorder/host/host.h"
#include "recorder/unwind/tables.h"

#include <sys/queue.h>

struct image;
struct inference;

/* The images that hold a descriptor, in the order in which they were opened. All zero is empty. */
struct open_images {
    TAILQ_HEAD(, image) queue;
    size_t count;
};

struct image {
    struct image_record record;
    const struct host *host;
    struct open_images *open_images;
    TAILQ_ENTRY(image) in_queue;
    char *found_at; /* the path by which it was first opened */
    int fd;         /* -1 while it is closed: ask image_fd */
    int errnum;     /* why it could not be opened */
    bool is_read;   /* its file was opened, and has not been lost since */
    uint64_t device, inode;
    uint32_t pid; /* the last to map it */
    bool is_marked, is_pinned;
    bool is_sampled;       /* since the last sweep */
    bool is_left_in_place; /* sampled, and not copied because the distribution has it */
    uint64_t key;
    struct unwind_tables *tables;
    struct inference *inference;
    struct fingerprints *fingerprints;
};

struct image *image_new(const struct host *host, struct open_images *open_images, enum image_kind kind,
                        const char *path);
void image_free(struct image *image);

/* Opens a file that may be the image's, and closes those of other images to make room. -1 with errno. */
int image_open_path(struct image *image, const char *path);

/* Makes *fd the image's descriptor, and sets *fd to -1. path and identity are the file's. */
void image_adopt(struct image *image, int *fd, const char *path, const struct identity *identity);

/* A descriptor of the image's file, or -1. It stays the image's, and is valid until the next call on any
 * image. */
int image_fd(struct image *image);

/* Whether the file can be opened, and has not been written to since it was adopted. */
bool image_is_unchanged(struct image *image);

/* Reads the image as it was mapped. Returns how many bytes there were. */
size_t image_read(struct image *image, uint64_t offset, uint8_t *bytes, size_t size);

/* Each is made on first use. NULL if the image has no file or contents. */
struct unwind_tables *image_tables(struct image *image);
struct inference *image_inference(struct image *image);
