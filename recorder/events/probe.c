#include "recorder/events/probe.h"

#include "base/text.h"
#include "recorder/events/precision.h"
#include "recorder/events/resolve.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <unistd.h>

/* The level above this one has a single counter on Intel CPUs, which several events would have to share. */
#define PRECISE_BY_DEFAULT PRECISE_WITHOUT_SKID
#define TRIAL_PERIOD 1000000

static int try_open(const struct event *event, const struct event_encoding *encoding, bool system_wide)
{
    struct event_target target = {0, -1, false};
    if (system_wide)
        target = (struct event_target){
            -1, encoding->cpus.count ? (int)encoding->cpus.items[0] : sched_getcpu(), false};
    const int fd = event_open(event, encoding, &(struct perf_event_attr){.disabled = 1}, target);
    if (fd < 0)
        return errno;
    close(fd);
    return 0;
}

static unsigned wanted_precision(const struct event *event, const struct event_request *request,
                                 const struct pmus *pmus)
{
    /* ARM's driver accepts any level, and ignores it. */
    if (event->kind != KIND_HARDWARE || request->use != USE_SAMPLING || pmus->vendor == VENDOR_ARM)
        return 0;
    /* A precise address is older than the registers and stack that come with it, and would misguide the
     * unwinder. AMD's precise events go to IBS, which ordinary users cannot open and which picks other
     * instructions than a counter does, so a profile would depend on who recorded it. */
    const bool only_on_request = request->stacks || pmus->vendor == VENDOR_AMD;
    return event->precise || only_on_request ? event->precise : PRECISE_BY_DEFAULT;
}

/* PMUs disagree on the exclude bits: Apple's needs exclude_guest, and AMD's IBS and devices take none.
 * Samples from inside a guest have addresses that mean nothing here, but a count should include the guest's.
 */
static int probe_exclusions(const struct event *event, struct event_encoding *encoding,
                            const struct event_request *request)
{
    const bool is_hardware = event->kind == KIND_HARDWARE;
    encoding->exclude_guest = is_hardware && request->use == USE_SAMPLING;
    encoding->exclude_hypervisor = !event->user || !event->kernel;
    const int errnum = try_open(event, encoding, request->system_wide);
    if (errnum != EINVAL && errnum != EOPNOTSUPP)
        return errnum;
    if (is_hardware && !encoding->exclude_guest) {
        encoding->exclude_guest = true;
        if (try_open(event, encoding, request->system_wide) == 0)
            return 0;
    }
    encoding->exclude_guest = encoding->exclude_hypervisor = false;
    return try_open(event, encoding, request->system_wide) ? errnum : 0;
}

static int probe_encoding(const struct event *event, struct event_encoding *encoding,
                          const struct event_request *request, const struct pmus *pmus)
{
    int errnum;
    encoding->precise = wanted_precision(event, request, pmus) + 1;
    do {
        encoding->precise--;
        errnum = probe_exclusions(event, encoding, request);
    } while (errnum && encoding->precise);
    if (errnum == ENOENT && event_respell(event, pmus, encoding))
        errnum = probe_exclusions(event, encoding, request);
    encoding->is_exact =
        encoding->precise >= PRECISE_WITHOUT_SKID &&
        (pmus->vendor != VENDOR_INTEL || precision_is_real_on_intel(encoding->type, encoding->config[0]));
    return errnum;
}

/* Keeps the encodings that open, unless none does. */
static int probe_encodings(struct event *event, const struct event_request *request, const struct pmus *pmus)
{
    int errnum = ENOENT;
    size_t working = 0;
    vector_each(encoding, &event->encodings) {
        const int failure = probe_encoding(event, encoding, request, pmus);
        if (failure) {
            errnum = failure;
            continue;
        }
        const struct event_encoding displaced = event->encodings.items[working];
        event->encodings.items[working++] = *encoding;
        *encoding = displaced;
    }
    if (!working)
        return errnum;
    while (event->encodings.count > working)
        event_encoding_free(&event->encodings.items[--event->encodings.count]);
    return 0;
}

static void list_cpus(struct event *event)
{
    vector_each(encoding, &event->encodings) {
        const id_vector *cpus = &encoding->cpus;
        for (size_t first = 0, last = 0; first < cpus->count; first = ++last) {
            while (last + 1 < cpus->count && cpus->items[last + 1] == cpus->items[last] + 1)
                last++;
            text_append(&event->cpus, ",", "%" PRIu32, cpus->items[first]);
            if (last > first)
                text_append(&event->cpus, "-", "%" PRIu32, cpus->items[last]);
        }
    }
}

int event_probe(struct event *event, const struct event_request *request, const struct pmus *pmus)
{
    int errnum = probe_encodings(event, request, pmus);
    const bool can_do_without_kernel =
        event->user && event->kernel && !event->kernel_only && event->kind != KIND_DEVICE;
    if ((errnum == EACCES || errnum == EPERM) && can_do_without_kernel) {
        event->kernel = false;
        event->kernel_denied = true;
        errnum = probe_encodings(event, request, pmus);
    }
    event->lacks_core_types = event->kind == KIND_HARDWARE && event->encodings.count < pmus->core_count;
    if (event->lacks_core_types)
        list_cpus(event);
    return errnum;
}

int event_probe_name(const char *text, const struct event_request *request, const struct pmus *pmus,
                     struct event *event)
{
    *event = (struct event){0};
    CLEANUP(specs_free) event_specs specs = {0};
    struct error *error = specs_parse(text, request->use, &specs);
    if (!error)
        error = event_resolve(specs.items, pmus, event);
    if (error) {
        error_free(error);
        return ENOENT;
    }
    event->period = request->use == USE_SAMPLING ? TRIAL_PERIOD : 0;
    return event_probe(event, request, pmus);
}

struct diagnosis event_diagnose(const struct event *event, const struct event_request *request, bool foreign,
                                int errnum)
{
    struct machine_facts facts;
    machine_facts_read(&facts);
    const struct attempt attempt = {
        .hardware = event->kind == KIND_HARDWARE,
        .sampling = request->use == USE_SAMPLING,
        .kernel = event->kernel,
        .system_wide = request->system_wide,
        .foreign = foreign,
    };
    return diagnose_open(&facts, attempt, errnum);
}
