#include "recorder/events/event.h"

#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

bool event_encoding_covers(const struct event_encoding *encoding, uint32_t cpu)
{
    vector_each(member, &encoding->cpus)
        if (*member == cpu)
            return true;
    return !encoding->cpus.count;
}

const struct event_encoding *event_encoding_on(const struct event *event, uint32_t cpu)
{
    vector_each(encoding, &event->encodings)
        if (event_encoding_covers(encoding, cpu))
            return encoding;
    return NULL;
}

void event_fill_attr(const struct event *event, const struct event_encoding *encoding,
                     struct perf_event_attr *attr)
{
    attr->size = sizeof *attr;
    attr->type = encoding->type;
    attr->config = encoding->config[0];
    attr->config1 = encoding->config[1];
    attr->config2 = encoding->config[2];
    attr->freq = event->frequency_hz && !event->period;
    attr->sample_period = event->period ? event->period : event->frequency_hz;
    attr->precise_ip = encoding->precise & 3;
    attr->exclude_user = !event->user;
    attr->exclude_kernel = !event->kernel;
    attr->exclude_hv = encoding->exclude_hypervisor;
    attr->exclude_guest = encoding->exclude_guest;
    /* Recent kernels refuse an unprivileged call chain that does not say this too. */
    if (!event->kernel)
        attr->exclude_callchain_kernel = 1;
}

int event_open_in_group(const struct perf_event_attr *attr, struct event_target target, int leader_fd)
{
    /* The kernel writes to an attr whose size it dislikes. */
    struct perf_event_attr copy = *attr;
    const unsigned long flags = PERF_FLAG_FD_CLOEXEC | (target.is_cgroup ? PERF_FLAG_PID_CGROUP : 0);
    return (int)TEMP_FAILURE_RETRY(
        syscall(SYS_perf_event_open, &copy, target.tid, target.cpu, leader_fd, flags));
}

int event_open_attr(const struct perf_event_attr *attr, struct event_target target)
{
    return event_open_in_group(attr, target, -1);
}

int event_open(const struct event *event, const struct event_encoding *encoding,
               const struct perf_event_attr *base, struct event_target target)
{
    struct perf_event_attr attr = *base;
    event_fill_attr(event, encoding, &attr);
    return event_open_attr(&attr, target);
}

static bool skids(const struct event *event)
{
    vector_each(encoding, &event->encodings)
        if (event->kind == KIND_HARDWARE && !encoding->is_exact)
            return true;
    return false;
}

struct event_record event_to_record(const struct event *event)
{
    const bool is_time = event->kind == KIND_CLOCK || event->kind == KIND_PTRACE;
    return (struct event_record){
        .name = event->name,
        .generic = event->generic,
        .description = event->description,
        .cpus = event->cpus,
        .period = event->frequency_hz ? 0 : event->period,
        .frequency_hz = event->frequency_hz,
        .unit_mask = event->unit_mask,
        .flags = (event->user ? EVENT_USER : 0U) | (event->kernel ? EVENT_KERNEL : 0U) |
                 (event->kernel_denied ? EVENT_KERNEL_DENIED : 0U) | (skids(event) ? EVENT_SKIDS : 0U),
        .unit = is_time ? UNIT_NANOSECONDS : UNIT_EVENTS,
        .measure = is_time ? MEASURE_CPU_TIME : MEASURE_OCCURRENCES,
    };
}

char *event_encodings_text(const struct event *event)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        memory_exhausted();
    vector_each(encoding, &event->encodings) {
        fputs(encoding == event->encodings.items ? "" : "; ", out);
        if (encoding->pmu)
            fprintf(out, "%s: ", encoding->pmu);
        fprintf(out, "type %" PRIu32 ", config 0x%" PRIx64, encoding->type, encoding->config[0]);
        for (size_t i = 1; i < COUNT_OF(encoding->config); i++)
            if (encoding->config[i])
                fprintf(out, ", config%zu 0x%" PRIx64, i, encoding->config[i]);
    }
    fputs(event->encodings.count ? "" : "no encoding on this machine", out);
    fclose(out);
    return text;
}

void event_encoding_free(struct event_encoding *encoding)
{
    free(encoding->pmu);
    id_vector_free(&encoding->cpus);
}

void event_free(struct event *event)
{
    vector_each(encoding, &event->encodings)
        event_encoding_free(encoding);
    vector_free(&event->encodings);
    free(event->name);
    free(event->description);
    free(event->unit);
    free(event->cpus);
    *event = (struct event){0};
}

void event_list_free(event_list *events)
{
    vector_each(event, events)
        event_free(event);
    vector_free(events);
}
