/* A recording being made: its file, its writer, and the images and names that go into it. An earlier
 * recording of that name stays untouched until the first run begins. */
#pragma once

#include "format/writer.h"
#include "recorder/images/foreign_kernel.h"
#include "recorder/images/images.h"
#include "recorder/images/jit.h"
#include "recorder/images/kernel.h"
#include "recorder/images/script_lines.h"
#include "recorder/output/session.h"

struct recording_options {
    const struct host *host; /* where the recorded processes run */
    struct session_options session;
    uint64_t ring_bytes, images_bytes;
    const char *vmlinux; /* or NULL */
    enum event_method method;
};

struct recording {
    const struct host *host;
    struct session session;
    struct writer *writer;
    struct keeper *keeper; /* NULL until a run has begun */
    uint64_t images_bytes;
    struct images images;
    struct kernel *kernel;
    struct foreign_kernel *foreign_kernel; /* an import sets this, and it then stands in for kernel */
    struct jits jits;
    struct script_lines *script_lines;
};

/* Close the recording also after an error. It must not move. */
MUST_CHECK struct error *recording_open(struct recording *recording, const struct recording_options *options);
/* Finishes the file, and gives the writer's error if it had one. */
MUST_CHECK struct error *recording_close(struct recording *recording);

/* Call it once the command has started, since the first call rotates the earlier recording away. */
MUST_CHECK struct error *recording_begin_run(struct recording *recording, const struct run_record *run);

/* The image that is at this path now, of which a copy is kept. It lives as long as the recording. Never
 * NULL: a file that cannot be read gives an image whose identity is unknown. */
struct image_record *recording_image(struct recording *recording, const char *path);

/* Call it for each sampled image, before the writer gets the sample. */
void recording_keep(struct recording *recording, struct image *image);

/* writer_flush or writer_end_run, with notes on the images and names that could not be had. */
MUST_CHECK struct error *recording_flush(struct recording *recording, const struct run_status *status,
                                         bool is_last);

/* Lets go of unmarked images, released JITs and copies that the ring has dropped. Call it after a flush. */
void recording_sweep(struct recording *recording);
