/* The running kernel and its modules as images, with their names. Reading the names takes the kernel tens
 * of milliseconds, so it starts in the background with the first kernel sample, and else not at all. */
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

/* Has the list of modules read again when it is next needed. Call it after each flush of the writer. */
void kernel_expire(struct kernel *kernel);
/* Code outside the kernel proper has come or gone. */
void kernel_note_change(struct kernel *kernel);

/* Waits for names that are being read. */
void kernel_await_names(struct kernel *kernel);
/* Whether names were read, and the kernel hid its addresses. */
bool kernel_is_hidden(const struct kernel *kernel);
