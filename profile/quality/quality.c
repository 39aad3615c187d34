#include "profile/quality/quality.h"

#include "base/quantity.h"
#include "base/text.h"
#include "profile/quality/quality_estimates.h"
#include "profile/quality/quality_names.h"
#include "profile/quality/quality_narrowing.h"
#include "profile/quality/quality_recording.h"
#include "profile/quality/quality_scripts.h"
#include "profile/quality/quality_waits.h"
#include "profile/sums/interval.h"
#include "profile/sums/shares.h"

#include <inttypes.h>

/* With fewer samples than this, a share near one half is uncertain by more than 7 points. */
#define ENOUGH_SAMPLES 200
#define NOTABLE_LOG_PERCENT 5.0
#define NOTABLE_SKID_PERCENT 1.0
/* A cause that cuts a smaller share of the stacks is a trifle. --tree leaves out such branches too. */
#define NOTABLE_CUT_PERCENT 0.5

static uint64_t count_samples(const struct profile *profile)
{
    uint64_t samples = 0;
    vector_each(event, &profile->events)
        samples += event->total.samples;
    return samples;
}

static char *explain_cut(enum stack_end end, uint32_t stack_size)
{
    switch (end) {
    case STACK_CUT_COPY_FULL:
        return text_format("deeper than the %s of stack that was copied. %s with -fno-omit-frame-pointer",
                           quantity_size(stack_size).text,
                           stack_size < 60 * KIB ? "Record with --stack-size 64K, or build" : "Build");
    case STACK_CUT_COPY_SHORT:
        return text_copy("behind a stack page that was never touched, as under a large local array. Build "
                         "with -fno-omit-frame-pointer or -fstack-clash-protection");
    case STACK_CUT_NO_RULE:
        return text_copy("in code with no unwind tables. Build it with -fasynchronous-unwind-tables, or have "
                         "the JIT keep frame pointers");
    case STACK_CUT_INVALID:
        return text_copy("where the registers, stack or unwind tables made no sense, as in hand-written "
                         "assembly. Give such code .cfi directives");
    case STACK_CUT_DEPTH:
        return text_copy(
            "at the limit on frames. For frame-pointer chains, raise kernel.perf_event_max_stack");
    case STACK_CUT_CHAIN:
        if (stack_size)
            return text_copy("where the frame pointers end, between Go and C. Build the C code with "
                             "-fno-omit-frame-pointer (in CGO_CFLAGS)");
        return text_copy("where the frame pointers end. Record with --callgraph=dwarf, or build everything "
                         "with -fno-omit-frame-pointer");
    case STACK_CUT_NO_USER:
        return text_copy(
            "in the kernel while a process was starting or exiting, when it has no stack of its own");
    default:
        return text_copy("for a cause that a newer prec can name");
    }
}

static void check_stacks(struct quality *quality, const struct profile *profile)
{
    const uint64_t samples = count_samples(profile);
    uint32_t stack_size = 0;
    bool has_flat_run = false;
    vector_each(run, &profile->runs) {
        stack_size = stack_size ? stack_size : run->record.stack_size;
        has_flat_run |= run->record.stacks == STACKS_NONE;
    }
    for (enum stack_end end = STACK_WHOLE + 1; end < STACK_END_COUNT; end++) {
        const uint64_t cut = profile->samples_by_end[end];
        quality->cut_stacks += cut;
        const double percent = cut ? 100.0 * (double)cut / (double)samples : 0;
        if (!cut || (percent >= NOTABLE_CUT_PERCENT && !(profile->request->keep & KEEP_STACKS)))
            continue;
        AUTO_FREE char *cause = explain_cut(end, stack_size);
        text_vector *lines = percent < NOTABLE_CUT_PERCENT ? &quality->trifles : &quality->warnings;
        if (profile_is_modelled(profile))
            quality_add(lines, "%.2f%% of the estimated events have stacks that are cut %s", percent, cause);
        else
            quality_add(lines, "%" PRIu64 " of %" PRIu64 " stacks (%.2f%%) are cut %s", cut, samples, percent,
                        cause);
    }
    if (has_flat_run && profile->has_stacks && profile->samples_by_end[STACK_FLAT] &&
        profile->request->keep & KEEP_STACKS)
        quality_add(
            &quality->warnings,
            "%" PRIu64 " of %" PRIu64
            " samples were recorded without -g, and count towards no caller. Choose the others with run:",
            profile->samples_by_end[STACK_FLAT], samples);
}

static void check_event(struct quality *quality, const struct profile *profile,
                        const struct profile_event *event)
{
    const char *name = event->record.name;
    if (*event->record.cpus)
        quality_add(&quality->notices,
                    "%s exists only on CPUs %s: what ran on others is not in its column, nor in its ratios",
                    name, event->record.cpus);
    if (event->total.samples < event->whole.samples && event_gives(event, &event->whole))
        quality_add(&quality->notices,
                    "the selection is %.2f%% of the recording's %s (%" PRIu64 " of %" PRIu64 " %s)",
                    amount_percent(&event->total, &event->whole), name, event->total.samples,
                    event->whole.samples,
                    profile_is_exact(profile)                    ? "counted"
                    : profile_is_modelled(profile)               ? "estimated"
                    : event->record.measure == MEASURE_WALL_TIME ? "ms"
                                                                 : "samples");
    if (event->record.measure == MEASURE_WALL_TIME)
        return;
    if (event->idle.weight && event->record.unit == UNIT_NANOSECONDS)
        quality_add(&quality->notices,
                    "the CPUs were idle for %s and busy for %s; idle time is in no percentage",
                    quantity_time(event->idle.weight).text, quantity_time(event->whole.weight).text);
    else if (event->idle.weight)
        quality_add(&quality->notices, "%s %s were counted on idle CPUs, and are in no percentage",
                    quantity_grouped(event->idle.weight).text, name);
    if (!profile_is_sampled(profile))
        return;
    /* Samples of very unequal weights, as while the kernel is finding a period, say less than their number.
     */
    const bool has_few_that_count = interval_effective_samples(&event->total) < ENOUGH_SAMPLES / 2.0;
    if (event->total.samples && (event->total.samples < ENOUGH_SAMPLES || has_few_that_count)) {
        const struct amount half = {.weight = event->total.weight / 2};
        quality_add(&quality->warnings,
                    "only %" PRIu64
                    " sample%s of %s%s, so a share may be off by %.0f points. Record a longer "
                    "run, add --repeat, or sample faster with -F",
                    event->total.samples, text_plural(event->total.samples), name,
                    event->total.samples < ENOUGH_SAMPLES ? "" : ", and a few have most of the weight",
                    interval_of_share(&half, &event->total).high - 50);
    } else if (!event->whole.samples && event->record.measure == MEASURE_OCCURRENCES) {
        quality_add(&quality->warnings,
                    "%s has no samples: it happened too rarely, or this CPU does not count it. Check with: "
                    "pcount -e %s COMMAND",
                    name, name);
    }
}

static void check_skid(struct quality *quality, const struct profile *profile)
{
    for (uint32_t id = 0; id < profile->images.count; id++) {
        if (!image_is_label(&profile->images.items[id].record) ||
            strcmp(profile->images.items[id].name, SKID_PATH) != 0)
            continue;
        AUTO_FREE double *shares = shares_of_images(profile);
        quality_add(shares[id] < NOTABLE_SKID_PERCENT ? &quality->trifles : &quality->warnings,
                    "%.1f%% of the samples, in " SKID_PATH
                    ", were taken just after the program had entered the kernel, so their "
                    "place in it is unknown. Record with -g to charge them to their functions",
                    shares[id]);
    }
}

static void check_heap_library(struct quality *quality, const struct profile *profile)
{
    for (uint32_t id = 0; profile->has_data && id < profile->images.count; id++) {
        if (!text_ends_with(profile->images.items[id].record.path, HEAP_LIBRARY_PATH))
            continue;
        AUTO_FREE double *shares = shares_of_images(profile);
        if (shares[id] >= NOTABLE_LOG_PERCENT)
            quality_add(&quality->warnings,
                        "%.0f%% of this is prec's own logging of allocations, under --data. Leave that out "
                        "with lib-image-exclude:%s",
                        shares[id], profile->images.items[id].name);
    }
}

void quality_assess(struct quality *quality, const struct profile *profile)
{
    *quality = (struct quality){.complete = true};
    quality_check_recording(quality, profile);
    vector_each(event, &profile->events)
        check_event(quality, profile, event);
    quality_check_estimates(quality, profile);
    check_stacks(quality, profile);
    check_skid(quality, profile);
    check_heap_library(quality, profile);
    quality_check_waits(quality, profile);
    quality_check_narrowing(quality, profile);
    quality_check_scripts(quality, profile);
    quality_check_names(quality, profile);
}
