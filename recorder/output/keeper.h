/* Keeps copies of sampled binaries and their debug files in RECORDING.images, on a thread of its own and
 * within a size, for as long as the ring holds samples of them. What the distribution owns is copied only
 * once it is no longer in place. */
#pragma once

#include "base/vector.h"
#include "format/records.h"
#include "recorder/host/host.h"

struct keeper;

/* The folder is made when it is first needed; what it holds already counts. The arguments must outlive
 * the keeper. */
struct keeper *keeper_new(const struct host *host, int parent_fd, const char *folder_name,
                          uint64_t most_bytes);
/* Waits for the copies. NULL is allowed. */
void keeper_free(struct keeper *keeper);

/* Has the image copied from fd, which stays the caller's, unless it is kept already. pid is a process that
 * sees the image's path, or 0 for us. False for a file of the distribution's, which is left in place. */
bool keeper_want(struct keeper *keeper, const struct image_record *image, int fd, uint32_t pid);

/* As the writer's image_observer says. */
void keeper_note_use(struct keeper *keeper, const struct image_record *image, uint64_t segment);
/* Deletes the copies that no segment from this one on uses. Call it right after a flush. */
void keeper_evict(struct keeper *keeper, uint64_t oldest_segment);

void keeper_wait(struct keeper *keeper);
/* Moves the sentences on copies that failed to notes. */
void keeper_take_notes(struct keeper *keeper, text_vector *notes);

/* Deletes a folder of kept images, but no file in it that a keeper would not have written. */
void keeper_remove_folder(int parent_fd, const char *folder_name);
