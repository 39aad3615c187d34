/* A recording made by perf, as a replayed source of samples. */
#pragma once

#include "base/vector.h"
#include "recorder/images/foreign_kernel.h"
#include "recorder/images/images.h"
#include "recorder/pipeline/pipeline.h"
#include "recorder/pipeline/source.h"

struct import;

/* Reads the file as far as its first records, and refuses what cannot be imported. path may be "-" for stdin,
 * and vmlinux NULL. Free the import also after an error. */
MUST_CHECK struct error *import_open(const char *path, const char *vmlinux, struct import **import);
/* NULL is allowed. The pipeline and the recording's last flush need the import, so free it after them. */
void import_free(struct import *import);

/* What to make the pipeline with. */
enum stack_mode import_stacks(const struct import *import);
/* What the recording is to use in place of the running kernel. */
struct foreign_kernel *import_kernel(struct import *import);

/* The pipeline's recording must have the absent host, and images are that recording's. The source begins the
 * run at the first sample, and fails if there is none. */
struct sample_source *import_source(struct import *import, struct pipeline *pipeline,
                                    const struct images *images);

/* These are known once the source is closed: the run, and the lines that the user should be told. */
const struct run_record *import_run(const struct import *import);
const text_vector *import_messages(const struct import *import);
