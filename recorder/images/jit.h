/* Follows the /tmp/perf-PID.map files of processes that run generated code, and names that code. */
#pragma once

#include "base/vector.h"
#include "format/writer.h"
#include "recorder/host/host.h"

struct jit;

/* Start with (struct jits){.host = ...}. */
struct jits {
    const struct host *host;
    VECTOR(struct jit *) all;
    uint64_t last_instance;
};

/* Looks in the process's own /tmp, also after it has gone, for the pid that it knows itself by. Only a
 * file that root or the process's user owns, and that was written since the process started, is believed. */
struct jit *jits_add(struct jits *jits, uint32_t pid);

/* The image for the code that was at this address at that time. It lives as long as the jit. */
struct image_record *jit_image(struct jit *jit, uint64_t address, uint64_t time_ns);

/* The process is done with it. It answers for names until the next sweep. NULL is allowed. */
void jit_release(struct jit *jit);

enum name_answer jits_find_name(struct jits *jits, const struct image_record *image, uint64_t address,
                                struct name_record *name);

/* A note on a file that was not believed, for the caller to free; or NULL. */
char *jits_refusal(const struct jits *jits);

/* Call it after each flush of the writer. */
void jits_sweep(struct jits *jits);
void jits_free(struct jits *jits);
