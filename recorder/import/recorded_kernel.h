/* The kernel that a perf.data file was recorded on: its modules and generated code, from the file's records,
 * and the names of its functions, if a list of them can be shown to be that kernel's. */
#pragma once

#include "recorder/images/foreign_kernel.h"
#include "recorder/images/kallsyms.h"
#include "recorder/import/perf_file.h"

/* A module, or one generated function. */
struct kernel_part {
    struct image_record image;
    uint64_t start, end;
    const char *function; /* NULL for a module */
    bool is_listed;       /* the list of names has this module at this address */
};

/* A part that is loaded at the moment. */
struct kernel_range {
    uint64_t start;
    struct kernel_part *part;
};

struct recorded_kernel {
    struct foreign_kernel interface;
    const struct perf_file *file;
    struct image_record image;
    struct build_id build_id;
    /* perf stores where one symbol was, since the kernel is loaded at a random address. */
    const char *anchor_name;
    uint64_t anchor_address, end;

    VECTOR(struct kernel_part *) parts;
    struct id_map parts_by_instance;
    VECTOR(struct kernel_range) loaded; /* sorted, without overlaps */
    struct interner texts;

    struct kallsyms names;
    uint64_t slide; /* from the addresses in names to the recorded ones */
    bool has_looked_for_names, has_names, is_running, was_sampled;

    struct image_record vmlinux; /* of -k; its path is NULL without one */
    uint64_t vmlinux_text, vmlinux_head;
};

/* The file must outlive the kernel, which must not move. */
void recorded_kernel_init(struct recorded_kernel *kernel, const struct perf_file *file);
/* Safe on all zero. */
void recorded_kernel_free(struct recorded_kernel *kernel);

/* Gives addresses in the kernel's text as offsets in this vmlinux, which must have the recorded build-id. */
MUST_CHECK struct error *recorded_kernel_use_file(struct recorded_kernel *kernel, const char *path);

/* Takes the mapping of the kernel itself, or of a module. */
void recorded_kernel_map(struct recorded_kernel *kernel, const struct mapping_report *mapping);
void recorded_kernel_symbol(struct recorded_kernel *kernel, const struct symbol_report *symbol);

/* Whether it is the build that this machine runs. */
bool recorded_kernel_is_running(struct recorded_kernel *kernel);

/* If it was sampled and has no names, a note on what to fetch, for the caller to free. Otherwise NULL. */
char *recorded_kernel_advice(struct recorded_kernel *kernel);
