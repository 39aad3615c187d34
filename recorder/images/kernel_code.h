/* Code that the kernel made at run time and announced, such as BPF programs. Each piece has an image of its
 * own, so that one which takes the place of another never gets its name. */
#pragma once

#include "base/vector.h"
#include "format/records.h"

struct announced_code {
    uint64_t start, size;
    char *name;
    struct image_record image;
    bool is_gone;
    /* For a piece that was there before we heard of it, and has gone: the epoch of kernel_names.h in which it
     * went, and so the last in which it was sampled as unannounced code. Otherwise UINT64_MAX. */
    uint64_t last_epoch;
};

/* All zero is empty. */
struct kernel_code {
    VECTOR(struct announced_code *) pieces;
};

/* The piece's image is a copy of the kernel's, with another instance. */
void kernel_code_add(struct kernel_code *code, const struct name_record *piece,
                     const struct image_record *kernel);
/* last_epoch is as above; UINT64_MAX if no unannounced code has been sampled in the present epoch. */
void kernel_code_remove(struct kernel_code *code, const struct name_record *piece, uint64_t last_epoch);

/* The image of the piece that holds the address now, or NULL. It is valid until the next sweep. */
struct image_record *kernel_code_sample(struct kernel_code *code, uint64_t address);

/* These name a sample by the instance of its image, and one of unannounced code by its epoch. */
bool kernel_code_find(const struct kernel_code *code, uint64_t instance, struct name_record *name);
bool kernel_code_find_removed(const struct kernel_code *code, uint64_t epoch, uint64_t address,
                              struct name_record *name);

/* Frees the pieces that have gone, except those of this epoch and later ones. With forgets_all it frees the
 * pieces that are still there too. */
void kernel_code_sweep(struct kernel_code *code, uint64_t first_epoch_kept, bool forgets_all);
void kernel_code_free(struct kernel_code *code);
