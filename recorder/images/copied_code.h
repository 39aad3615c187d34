/* Recognises code that a process has copied from one of its own binaries into anonymous memory. Loaders do
 * that to put text on huge pages, and V8 to bring its built-in functions near the code that it generates. */
#pragma once

#include "recorder/images/images.h"
#include "recorder/unwind/inference.h"

/* The addresses from start to end hold the bytes of the image from offset on. */
struct copied_code {
    uint64_t start, end, offset;
    struct image *image;
};

/* One process's search. Start with pid, read and context set, and the rest zero. */
struct copy_search {
    uint32_t pid;
    code_reader *read;
    void *context;
    struct id_map failed_pages;
    VECTOR(struct image *) sources;
    bool has_sources;
};

/* Looks for a copy that holds the address, within the mapping from start to end. A page in which that has
 * failed is not searched again. */
bool copy_search_find(struct copy_search *search, struct images *images, uint64_t address, uint64_t start,
                      uint64_t end, struct copied_code *copy);

/* Has later searches fail in the page of this address. */
void copy_search_pass_over(struct copy_search *search, uint64_t address);
bool copy_search_has_passed_over(const struct copy_search *search, uint64_t address);

/* Call it whenever the images have been swept. */
void copy_search_sweep(struct copy_search *search);
void copy_search_free(struct copy_search *search);
