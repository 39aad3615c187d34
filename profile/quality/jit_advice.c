#include "profile/quality/jit_advice.h"

#include "base/text.h"
#include "symbols/runtime/runtimes.h"

/* The application with the most unnamed samples in generated code. */
static uint32_t find_application(const struct profile *profile)
{
    AUTO_FREE uint64_t *samples = memory_new(profile->applications.count, sizeof *samples);
    uint32_t most = NO_ID;
    vector_each(cell, &profile->cells) {
        const struct profile_function *function =
            &profile->functions.items[cell_position(profile, cell)->function];
        const uint32_t application = cell_context(profile, cell)->application;
        if (!function->unknown || profile->images.items[function->image].record.kind != IMAGE_JIT ||
            application == NO_ID)
            continue;
        samples[application] += cell->amount.samples;
        most = most == NO_ID || samples[application] > samples[most] ? application : most;
    }
    return most;
}

/* A launcher may have any name, and then the runtime's library tells. */
static const struct runtime *find_runtime(const struct profile *profile)
{
    const uint32_t application = find_application(profile);
    const struct runtime *runtime =
        application == NO_ID ? NULL : runtime_of_image(profile->applications.items[application].name);
    vector_each(cell, &profile->cells)
        if (!runtime && cell_context(profile, cell)->application == application)
            runtime = runtime_of_image(profile->images.items[cell_location(profile, cell)->image].name);
    return runtime;
}

char *jit_advice(const struct profile *profile)
{
    const struct runtime *runtime = find_runtime(profile);
    if (!runtime)
        return text_copy(
            "it was made at run time. Have the JIT write /tmp/perf-PID.map or a jitdump. For Java, "
            "Node and .NET, prec --runtime-flags does that");
    bool was_launched = true;
    vector_each(run, &profile->runs)
        was_launched &= run->record.mode == RUN_COMMAND;
    char *advice = text_format("%s made it at run time. ", runtime->name);
    if (!was_launched && runtime->when_running)
        text_append(&advice, "", "Run %s just before the recording ends, or start it with %s",
                    runtime->when_running, runtime->flags);
    else if (was_launched && runtime->settings[0].variable)
        text_append(&advice, "", "Record with prec --runtime-flags, or start it with %s", runtime->flags);
    else
        text_append(&advice, "", "Start it with %s", runtime->flags);
    return advice;
}
