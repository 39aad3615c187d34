/* Keeps copies of sampled binaries, their debug files and their sampled sources in RECORDING.images, within
 * a size limit, for as long as the ring holds samples of them. Binaries are copied on a thread of their own.
 * One that belongs to the distribution is copied only if it has been replaced or deleted. */
#pragma once

#include "base/vector.h"
#include "format/records.h"
#include "recorder/host/host.h"

struct keeper;

/* The folder is made when first needed. Copies already in it count towards most_bytes. The arguments must
 * outlive the keeper. */
struct keeper *keeper_new(const struct host *host, int parent_fd, const char *folder_name,
                          uint64_t most_bytes);
/* Waits for the copies of binaries, and then copies the sources. NULL is allowed. */
void keeper_free(struct keeper *keeper);

/* Has the image copied from fd, which stays the caller's, unless it is kept already. pid is a process that
 * sees the image's path, or 0 for us. False for a file of the distribution's, which is left in place. */
bool keeper_want(struct keeper *keeper, const struct image_record *image, int fd, uint32_t pid);

/* Notes the sample's addresses, whose source files are to be kept. keeper may be NULL. */
void keeper_note_sample(struct keeper *keeper, const struct sample *sample);

/* Notes that this segment of the ring refers to the image. */
void keeper_note_use(struct keeper *keeper, const struct image_record *image, uint64_t segment);
/* Deletes the copies that no segment from this one on uses. Call it right after a flush, and after
 * freeing any image. */
void keeper_evict(struct keeper *keeper, uint64_t oldest_segment);

void keeper_wait(struct keeper *keeper);
/* Appends a sentence for each copy that has failed since the last call. */
void keeper_take_notes(struct keeper *keeper, text_vector *notes);
