/* RECORDING.images, the folder of kept copies. A copy's name starts with the identity of its binary, followed
 * by nothing for the binary itself, and by a suffix for its debug file and its sources. */
#pragma once

#include "base/error.h"
#include "base/identity.h"
#include "base/vector.h"

struct kept_folder {
    int parent_fd;
    const char *name;
    int fd; /* -1 until the folder exists */
};

/* Adds the names in the folder that a keeper may have written. */
void kept_folder_list(const struct kept_folder *folder, text_vector *names);

/* Copies a file of the identity's size and modification time, and makes the folder if need be. A copy that
 * fails leaves nothing behind. */
MUST_CHECK struct error *kept_folder_write(struct kept_folder *folder, int from,
                                           const struct identity *identity, const char *name);

/* Deletes the copies that belong to one binary. Finding its sources takes a pass over the whole folder. */
void kept_folder_drop(const struct kept_folder *folder, const char *binary_name, bool has_sources);

/* Deletes a folder of copies, but no file in it that a keeper would not have written. */
void kept_folder_remove(int parent_fd, const char *folder_name);
