/* What pannotate was asked to show, and what all of its views share. */
#pragma once

#include "annotate/margin.h"
#include "listing/lines.h"
#include "listing/objdump.h"
#include "profile/sums/amounts.h"

#define WHOLE_CONTEXT UINT32_MAX

struct annotate_settings {
    bool source, assembly, total, diff, json;
    uint32_t context; /* lines or instructions either side of one with counts */
    bool on_screen;   /* text goes to a terminal */
    bool has_context; /* it was given, and is no default */
    double threshold; /* percent */
    text_vector include_files, exclude_files;
    const char *output_dir;
    struct objdump_options objdump;
    char *command_line;
};

struct annotation {
    const struct annotate_settings *settings;
    struct profile *profile;
    struct margin margin;
    struct tally functions; /* keyed by id */
    struct amount left_out; /* by the threshold and the choice of files, for the first event */
};

void annotation_init(struct annotation *annotation, const struct annotate_settings *settings,
                     struct profile *profile, bool colour);
void annotation_free(struct annotation *annotation);

/* Which of a row's amounts are shown: total under --total, and otherwise self. NULL if those are all 0. */
const struct amount *annotation_shown(const struct annotation *annotation, const struct amount *self,
                                      const struct amount *total);

/* Whether --include-file and --exclude-file admit the path, which is NULL for code without lines. */
bool annotation_chooses_path(const struct annotate_settings *settings, const char *path);

/* Whether a file, or a function in it, has counts and passes the threshold and the choice of files. file may
 * be NO_ID. What does not pass is added to left_out. */
bool annotation_admits(struct annotation *annotation, uint32_t file, const struct amount *self,
                       const struct amount *total);

/* Writes the comment that gives a function's name and counts. */
void annotation_print_total(const struct annotation *annotation, FILE *out, uint32_t function);
