#include "profile/quality/quality_recording.h"

#include "base/quantity.h"
#include "base/text.h"

#include <inttypes.h>

/* The kernel splits CPU time by ticks, so less system time than this may be none at all. */
#define NOTABLE_SYSTEM_NS (10 * NS_PER_MS)
#define NOTABLE_SYSTEM_PERCENT 5

static void check_file(struct quality *quality, const struct profile *profile, uint32_t id)
{
    const struct profile_recording *file = &profile->recordings.items[id];
    uint64_t unread = 0, from_unix_us = 0;
    vector_each(run, &profile->runs) {
        if (run->recording != id)
            continue;
        unread += run->status.samples > run->samples_read ? run->status.samples - run->samples_read : 0;
        from_unix_us = from_unix_us ? from_unix_us : run->from_unix_us;
        quality->complete &= (run->status.flags & (RUN_FINISHED | RUN_PARTLY_IMPORTED)) == RUN_FINISHED;
        if (file->finished && !file->damaged_bytes && !(run->status.flags & RUN_FINISHED))
            quality_add(&quality->warnings,
                        "run %u of %s is incomplete: its recorder was stopped short. Leave it out with run:",
                        run->number, file->path);
    }
    quality->complete &= file->finished && !file->damaged_bytes && !file->lapped;
    quality->wrapped |= file->wrapped;
    quality->damaged_bytes += file->damaged_bytes;

    if (file->damaged_bytes)
        quality_add(&quality->warnings,
                    "%s is cut off or damaged: %s could not be read, and only the rest is shown. Copy or "
                    "record it again",
                    file->path, quantity_size(file->damaged_bytes).text);
    else if (file->live)
        quality_add(&quality->notices, "%s is still being recorded", file->path);
    else if (file->was_live)
        quality_add(&quality->notices, "%s was archived while it was still being recorded", file->path);
    else if (!file->finished)
        quality_add(&quality->warnings,
                    "%s is incomplete: its recorder was killed or could not write, so its end is missing. "
                    "Record again for the whole run",
                    file->path);
    if (file->lapped)
        quality_add(&quality->warnings,
                    "the recorder overwrote the oldest part of %s while it was being read, so that part is "
                    "left out. Read it again, or record with a larger --ring-size",
                    file->path);
    if (file->wrapped && !profile->request->last_us && !profile->has_time_range)
        quality_add(&quality->warnings,
                    "%s has wrapped: it holds what happened since %s, and at least %s older samples were "
                    "overwritten. Record with a larger --ring-size to keep more",
                    file->path, time_format(from_unix_us).text, quantity_grouped(unread).text);
}

static void check_losses(struct quality *quality, const struct profile *profile)
{
    uint64_t written = 0, lost_side_band = 0, throttles = 0;
    vector_each(run, &profile->runs) {
        written += run->status.samples;
        quality->lost += run->status.lost_samples;
        lost_side_band += run->status.lost_side_band;
        throttles += run->status.throttles;
        vector_each(note, &run->notes)
            quality_add(&quality->warnings, "%s", *note);
    }
    if (quality->lost)
        quality_add(
            &quality->warnings,
            "%" PRIu64
            " sample%s lost (%.2f%%): they came faster than the kernel or prec could take them. Lower -F or "
            "--stack-size, or raise ulimit -l",
            quality->lost, quality->lost == 1 ? " was" : "s were",
            100.0 * (double)quality->lost / ((double)written + (double)quality->lost));
    if (lost_side_band)
        quality_add(&quality->warnings,
                    "%" PRIu64 " record%s of mappings and processes lost, so names from around then may be "
                    "missing or wrong. Lower -F, or raise ulimit -l",
                    lost_side_band, lost_side_band == 1 ? " was" : "s were");
    if (throttles)
        quality_add(&quality->warnings,
                    "the kernel throttled sampling %" PRIu64
                    " time%s, and those gaps are in no row. Lower -F, or raise the event's count",
                    throttles, text_plural(throttles));
}

static void check_cpu_time(struct quality *quality, const struct profile *profile)
{
    uint64_t wall_ns = 0, user_ns = 0, system_ns = 0, samples = 0;
    bool kernel_denied = false, are_times_known = true, are_commands = true, counts_time = false;
    vector_each(event, &profile->events) {
        kernel_denied |= (event->record.flags & EVENT_KERNEL_DENIED) != 0;
        counts_time |=
            event->record.measure == MEASURE_CPU_TIME || strcmp(event->record.generic, "cycles") == 0;
        samples += event->whole.samples;
    }
    vector_each(run, &profile->runs) {
        wall_ns += run->status.wall_ns;
        user_ns += run->status.user_ns;
        system_ns += run->status.system_ns;
        are_times_known &= (run->status.flags & RUN_CPU_TIMES) != 0;
        are_commands &= run->record.mode == RUN_COMMAND && !(run->status.flags & RUN_PARTIAL);
    }
    const uint64_t cpu_ns = user_ns + system_ns;
    const double system_percent = cpu_ns ? 100.0 * (double)system_ns / (double)cpu_ns : 0;
    const char *kernel_remedy = "To see it, record as root or set kernel.perf_event_paranoid to 1";
    if (kernel_denied && !are_times_known)
        quality_add(&quality->warnings, "time in the kernel could not be sampled, and is in no row. %s",
                    kernel_remedy);
    else if (kernel_denied && system_ns >= NOTABLE_SYSTEM_NS && system_percent >= NOTABLE_SYSTEM_PERCENT)
        quality_add(&quality->warnings,
                    "%.0f%% of the CPU time (%s of %s) was spent in the kernel, could not be sampled, and is "
                    "in no row. %s",
                    system_percent, quantity_time(system_ns).text, quantity_time(cpu_ns).text, kernel_remedy);

    /* An incomplete recording has its own warning, and may lack the samples and times of a busy command. */
    if (!counts_time || (!samples && !quality->complete))
        return;
    if (are_times_known && are_commands && wall_ns > 100 * NS_PER_MS && cpu_ns < wall_ns / 10)
        quality_add(&quality->warnings,
                    "%sthe command used only %s of CPU time in %s, and waiting is not sampled. To see what "
                    "it waits for, record with prec --wall",
                    samples ? "" : "no samples: ", quantity_time(cpu_ns).text, quantity_time(wall_ns).text);
    else if (!samples && are_times_known && are_commands)
        quality_add(
            &quality->warnings,
            "no samples: the command used only %s of CPU time. Give it more work, or record it with --repeat",
            quantity_time(cpu_ns).text);
    else if (!samples)
        quality_add(&quality->warnings,
                    "no samples: what was watched used next to no CPU time in %s. Record while it is busy",
                    quantity_time(wall_ns).text);
}

void quality_check_recording(struct quality *quality, const struct profile *profile)
{
    for (uint32_t id = 0; id < profile->recordings.count; id++)
        check_file(quality, profile, id);
    check_losses(quality, profile);
    if (profile->has_times && !profile_has_wall_time(profile))
        check_cpu_time(quality, profile);
}
