/* Puts into words what an import could not read, did not use or could not find. */
#pragma once

#include "recorder/images/images.h"
#include "recorder/import/rounds.h"
#include "recorder/import/samples.h"

/* The sampled binaries that were not found on this machine. All zero is empty. */
struct missing_binaries {
    struct interner with_build_id, without_build_id;
};

/* Adds those that have been sampled since the images were last swept. */
void missing_binaries_collect(struct missing_binaries *missing, const struct images *images);
void missing_binaries_free(struct missing_binaries *missing);

struct import_outcome {
    const struct rounds *rounds;
    const struct imported_samples *samples;
    const struct missing_binaries *missing;
    enum stack_mode stacks;
    uint64_t malformed_records, late_records;
    bool is_complete; /* the import was not stopped before the end of the file */
    bool has_deferred_chains, has_unlisted_maps;
};

/* Why the file could not be read to its end, for the caller to free; or NULL. */
char *import_damage(const struct perf_file *file);
/* Whether something that perf recorded, and that we use, may be missing from the recording. */
bool import_is_partial(const struct import_outcome *outcome);
/* Appends a whole sentence for each thing that limits trust in the recording. */
void import_list_notes(const struct import_outcome *outcome, text_vector *notes);
/* One line on what the file holds that we do not use, for the caller to free; or NULL. */
char *import_skipped(const struct import_outcome *outcome);
