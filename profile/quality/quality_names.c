#include "profile/quality/quality_names.h"

#include "base/text.h"
#include "profile/quality/jit_advice.h"
#include "profile/sums/shares.h"

/* A system-wide recording has many images with few samples, and a warning about each would bury the rest. */
#define NOTABLE_PERCENT 1.0

/* Nobody has the distribution's sources at hand, so their absence matters only where they are hot. */
#define NOTABLE_SYSTEM_SOURCE_PERCENT 10.0

static const char *explain_unnamed(const struct profile_image *image, bool has_debug_info)
{
    switch (image->record.kind) {
    case IMAGE_KERNEL:
    case IMAGE_MODULE:
        return "the kernel's names could not be read. Record as root, or record or import with -k VMLINUX";
    case IMAGE_UNMAPPED:
        return "the addresses were in no known mapping";
    case IMAGE_VDSO:
        return "the kernel exports only some of its functions";
    case IMAGE_SCRIPT:
    case IMAGE_WAIT:
        return "the recording ended before their names were written";
    case IMAGE_FILE:
    case IMAGE_JIT:
    case IMAGE_KIND_COUNT:
        break;
    }
    return has_debug_info ? "no symbol covers them"
                          : "it is stripped. Install its debug package, set DEBUGINFOD_URLS, or build it "
                            "with -g and do not strip it";
}

static void check_image(struct quality *quality, const struct profile *profile,
                        const struct profile_image *image, double percent, double unnamed_percent)
{
    const bool has_debug_info = image->binary && binary_has_debug_info(image->binary);
    AUTO_FREE char *advice =
        image->record.kind == IMAGE_JIT && unnamed_percent >= NOTABLE_PERCENT ? jit_advice(profile) : NULL;
    if (image->missing && (percent >= NOTABLE_PERCENT || !image->is_system))
        quality_add(&quality->warnings, "%.1f%% of the samples, in %s, have no names: %s", percent,
                    image->name, image->missing);
    else if (unnamed_percent >= NOTABLE_PERCENT)
        quality_add(&quality->warnings, "%.1f%% of the samples, in %s, have no names: %s", unnamed_percent,
                    image->name, advice ? advice : explain_unnamed(image, has_debug_info));
    else if (image->binary && !has_debug_info && percent >= NOTABLE_PERCENT &&
             image_traits(&image->record)->is_file && profile_needs_dwarf(profile, image))
        quality_add(&quality->warnings,
                    "%s (%.1f%% of the samples) has no debug info, so it has no lines or inlined functions. "
                    "Build it with -g, or install its debug package",
                    image->name, percent);
    if (!image->binary || (image->is_system && percent < NOTABLE_PERCENT))
        return;
    for (size_t i = 0; binary_problem(image->binary, i); i++)
        quality_add(&quality->warnings, "%s", binary_problem(image->binary, i));
}

static void check_sources(struct quality *quality, const struct profile *profile)
{
    AUTO_FREE double *percents = memory_new(profile->files.count, sizeof *percents);
    vector_each(cell, &profile->cells)
        if (cell_position(profile, cell)->file != NO_ID)
            percents[cell_position(profile, cell)->file] += share_of_cell(profile, cell);
    size_t hottest = 0, missing = 0;
    for (size_t id = 0; id < profile->files.count; id++) {
        const struct profile_file *file = &profile->files.items[id];
        if (file->edited && (!file->is_system || percents[id] >= NOTABLE_PERCENT))
            quality_add(&quality->warnings,
                        "%s is newer than %s, so its lines may be off. Build and record again",
                        file->source->path, profile->images.items[file->image].name);
        if (!file->missing || percents[id] <= (file->is_system ? NOTABLE_SYSTEM_SOURCE_PERCENT : 0))
            continue;
        if (!missing++ || percents[id] > percents[hottest])
            hottest = id;
    }
    if (missing)
        quality_add(&quality->warnings, "%s", profile->files.items[hottest].missing);
    if (missing > 1)
        quality_add(&quality->warnings, "%zu more source file%s not found", missing - 1,
                    missing == 2 ? " was" : "s were");
}

void quality_check_names(struct quality *quality, const struct profile *profile)
{
    if (profile->request->naming == NAME_IMAGES || !profile->cells.count)
        return;
    AUTO_FREE double *shares = shares_of_images(profile);
    AUTO_FREE double *unnamed_shares = memory_new(profile->images.count, sizeof *unnamed_shares);
    vector_each(cell, &profile->cells) {
        if (profile->functions.items[cell_position(profile, cell)->function].unknown) {
            unnamed_shares[cell_location(profile, cell)->image] += share_of_cell(profile, cell);
            quality->unnamed += cell->amount.samples;
        }
    }
    for (size_t id = 0; id < profile->images.count; id++)
        check_image(quality, profile, &profile->images.items[id], shares[id], unnamed_shares[id]);
    check_sources(quality, profile);
}
