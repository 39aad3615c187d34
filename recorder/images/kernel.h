/* The running kernel, its modules and the code that it generates, as images with their names. The names are
 * read in the background, from the first sample that the cache cannot name, and only kernel_await_names waits
 * for them. */
#pragma once

#include "format/writer.h"
#include "recorder/host/host.h"

struct kernel;

struct kernel *kernel_new(const struct host *host);
/* NULL is allowed. */
void kernel_free(struct kernel *kernel);

/* Gives addresses in the kernel's text as offsets in this vmlinux, so that reports can show their lines.
 * Refuses a file that is not the running kernel's. */
MUST_CHECK struct error *kernel_use_file(struct kernel *kernel, const char *path);

/* The frame's image is valid until the next kernel_expire. */
struct frame kernel_frame(struct kernel *kernel, uint64_t address);

enum name_answer kernel_find_name(struct kernel *kernel, const struct image_record *image, uint64_t address,
                                  struct name_record *name);

/* Call it after each flush of the writer. It has the list of modules read again when that is next needed, and
 * begins a reading of names that samples are waiting for. */
void kernel_expire(struct kernel *kernel);
/* The kernel has announced that it made, or removed, this piece of code. */
void kernel_note_code(struct kernel *kernel, const struct name_record *code, bool is_removed);

/* Call it before a run's last flush: it reads whatever names are still needed. */
void kernel_await_names(struct kernel *kernel);
/* Whether names were read, and the kernel hid its addresses. */
bool kernel_is_hidden(const struct kernel *kernel);
