/* The kernel's modules. Each loading of one is an image of its own, also at the address of an earlier one. */
#pragma once

#include "format/records.h"
#include "recorder/host/host.h"

struct kernel_module {
    char *name;
    uint64_t start, end;
    uint64_t loading; /* the inode of its folder in /sys, which is new each time; 0 if that is hidden */
    struct image_record image;
    /* The epochs of kernel_names.h in which it was first seen, and found gone. The latter is UINT64_MAX so
     * far. */
    uint64_t first_epoch, gone_epoch;
    uint64_t checked_ns; /* when it was last seen to be there */
    bool is_sampled;
};

struct loaded_module {
    uint64_t start;
    struct kernel_module *module;
};

/* Set the first two, and leave the rest zero. */
struct kernel_modules {
    const struct host *host;
    uint64_t boot;                        /* tells this boot's modules from another's */
    VECTOR(struct kernel_module *) known; /* those that are loaded, and those that were sampled */
    VECTOR(struct loaded_module) loaded;  /* by address */
    bool is_listed;                       /* clear it to have /proc/modules read again */
};

/* The module that holds the address now, or NULL. It stays valid until kernel_modules_free. */
struct kernel_module *kernel_modules_sample(struct kernel_modules *modules, uint64_t address, uint64_t epoch);
/* The sampled module of which this image is a copy, or NULL. */
const struct kernel_module *kernel_modules_find(const struct kernel_modules *modules,
                                                const struct image_record *image);

void kernel_modules_free(struct kernel_modules *modules);
