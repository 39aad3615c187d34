/* The code that processes run from memory which no file backs: its names, from a perf map or a jitdump, and
 * its instructions, from the process itself. */
#pragma once

#include "format/writer.h"
#include "recorder/images/copied_code.h"
#include "recorder/images/process_memory.h"

struct jit;

/* Start with (struct jits){.host = ...}. */
struct jits {
    const struct host *host;
    VECTOR(struct jit *) all;
    uint64_t last_instance;
    struct process_memory memory;
    bool is_finishing;
};

struct jit *jits_add(struct jits *jits, uint32_t pid);

/* Call it for each executable mapping that has no image, since one of them may be the process's jitdump. */
void jit_note_mapping(struct jit *jit, const struct mapping_report *mapping);

/* Works out frames from the process's code, by address. It lives as long as the jit. */
struct inference *jit_inference(struct jit *jit);

/* The same, if neither that call nor jit_find_copy has anything left to do for the address. Otherwise NULL,
 * as for a NULL jit. */
const struct inference *jit_settled_inference(const struct jit *jit, uint64_t address);

/* As copy_search_find, for code that the JIT has not named. */
bool jit_find_copy(struct jit *jit, struct images *images, uint64_t address, uint64_t start, uint64_t end,
                   struct copied_code *copy);

/* The image for the code that was at this address at that time. It is valid until the next sample. */
struct image_record *jit_image(struct jit *jit, uint64_t address, uint64_t time_ns);

/* The process is done with it. It answers for names until the next sweep. NULL is allowed. */
void jit_release(struct jit *jit);

/* Says that the next flush is the last of the run, so that no name may wait any longer. */
void jits_finish(struct jits *jits);

enum name_answer jits_find_name(struct jits *jits, const struct image_record *image, uint64_t address,
                                struct name_record *name);

/* A note on a file that was not believed, for the caller to free; or NULL. */
char *jits_refusal(const struct jits *jits);

/* Call it after each flush of the writer, and after sweeping the images. */
void jits_sweep(struct jits *jits);
void jits_free(struct jits *jits);
