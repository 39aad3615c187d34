#include "recorder/events/resolve.h"

#include "base/text.h"
#include "recorder/events/names.h"
#include "recorder/events/suggest.h"
#include "recorder/events/vendor.h"

#include <inttypes.h>
#include <strings.h>

/* On a hybrid CPU, a generic event's config carries its PMU's type from this bit up. */
#define PMU_TYPE_SHIFT 32
/* ARM fixes the meaning of the event numbers below this; the rest differ between cores. */
#define ARM_COMMON_EVENTS 0x40

/* pmu may be NULL, for the kernel to pick. */
static void add_encoding(struct event *event, const struct pmu *pmu, uint32_t type, const uint64_t config[3])
{
    struct event_encoding encoding = {.type = type, .config = {config[0], config[1], config[2]}};
    if (pmu) {
        encoding.pmu = text_copy(pmu->name);
        vector_each(cpu, &pmu->cpus)
            vector_push(&encoding.cpus, *cpu);
    }
    vector_push(&event->encodings, encoding);
}

static void add_on_every_core(struct event *event, const struct pmus *pmus, const uint64_t config[3])
{
    if (pmus->core_count <= 1) {
        add_encoding(event, NULL, PERF_TYPE_RAW, config);
        return;
    }
    vector_each(pmu, &pmus->list)
        if (pmu->is_core)
            add_encoding(event, pmu, pmu->type, config);
}

/* False if the PMU has no usable event of that name. */
static bool add_named(struct event *event, const struct pmu *pmu, const char *name)
{
    AUTO_FREE char *terms = name ? pmu_event_text(pmu, name, "") : NULL;
    if (!terms)
        return false;
    uint64_t config[3] = {0};
    struct error *error = pmu_encode(pmu, name, config);
    const bool usable = !error;
    error_free(error);
    if (usable)
        add_encoding(event, pmu, pmu->type, config);
    return usable;
}

static void describe(struct event *event, const char *description)
{
    if (!event->description)
        event->description = text_copy(description);
}

static void classify(struct event *event, uint32_t type, uint64_t config)
{
    if (type == PERF_TYPE_SOFTWARE) {
        event->kind = config <= PERF_COUNT_SW_TASK_CLOCK ? KIND_CLOCK : KIND_SOFTWARE;
        event->kernel_only =
            config == PERF_COUNT_SW_CONTEXT_SWITCHES || config == PERF_COUNT_SW_CPU_MIGRATIONS;
    } else if (type == PERF_TYPE_TRACEPOINT) {
        event->kind = KIND_SOFTWARE;
    } else if (type != PERF_TYPE_HARDWARE && type != PERF_TYPE_HW_CACHE) {
        event->kind = KIND_DEVICE;
    }
}

/* Older ARM kernels do not take a PMU type in a generic event's config, but do name the event in sysfs. */
static void encode_generic(const struct generic_event *row, const struct pmus *pmus, struct event *event)
{
    classify(event, row->type, row->config);
    describe(event, row->description);
    if (event->kind != KIND_HARDWARE || pmus->core_count <= 1) {
        add_encoding(event, NULL, row->type, (uint64_t[3]){row->config});
        return;
    }
    vector_each(pmu, &pmus->list)
        if (pmu->is_core && !add_named(event, pmu, row->arm_name))
            add_encoding(event, pmu, row->type,
                         (uint64_t[3]){row->config | (uint64_t)pmu->type << PMU_TYPE_SHIFT});
}

static void take_device_unit(struct event *event, const struct pmu *pmu, const char *name)
{
    AUTO_FREE char *scale = pmu_event_text(pmu, name, ".scale");
    event->kind = KIND_DEVICE;
    event->unit = pmu_event_text(pmu, name, ".unit");
    event->scale = scale ? strtod(scale, NULL) : 1;
}

static bool encode_sysfs_name(const char *name, const struct pmus *pmus, struct event *event)
{
    vector_each(pmu, &pmus->list)
        if (pmu->is_core)
            add_named(event, pmu, name);
    if (event->encodings.count)
        return true;
    /* Devices that share a name, such as memory controllers, are added up. */
    vector_each(pmu, &pmus->list)
        if (add_named(event, pmu, name) && event->encodings.count == 1)
            take_device_unit(event, pmu, name);
    return event->encodings.count;
}

static struct error *encode_terms(const char *text, const struct pmus *pmus, struct event *event)
{
    AUTO_FREE char *pmu_name = memory_copy(text, strcspn(text, "/"));
    const char *start = text + strlen(pmu_name) + 1;
    AUTO_FREE char *terms = memory_copy(start, strcspn(start, "/"));
    const struct pmu *named = pmus_find(pmus, pmu_name);
    /* On every machine, cpu/ means the cores, whatever their PMUs are called. */
    if (!named && strcasecmp(pmu_name, "cpu") != 0)
        return error_new("this machine has no PMU called '%s'. See prec --list-events", pmu_name);
    vector_each(pmu, &pmus->list) {
        if (named ? pmu != named : !pmu->is_core)
            continue;
        uint64_t config[3] = {0};
        TRY(pmu_encode(pmu, terms, config));
        add_encoding(event, pmu, pmu->type, config);
        if (!pmu->is_core) {
            take_device_unit(event, pmu, terms);
            classify(event, pmu->type, config[0]);
        }
    }
    return NULL;
}

static bool encode_raw(const char *name, const struct pmus *pmus, struct event *event)
{
    if (*name != 'r' && *name != 'R')
        return false;
    const char *digits = name + (strncasecmp(name + 1, "0x", 2) == 0 ? 3 : 1);
    const size_t length = strspn(digits, "0123456789abcdefABCDEF");
    if (!length || length > 16 || digits[length])
        return false;
    describe(event, "raw hardware event");
    add_on_every_core(event, pmus, (uint64_t[3]){strtoull(digits, NULL, 16)});
    return true;
}

/* The PMU that takes what libpfm4 encoded. If libpfm4 names no PMU, its encoding is for the core type of CPU
 * 0. */
static const struct pmu *vendor_pmu(const struct pmus *pmus, const struct vendor_encoding *encoding)
{
    vector_each(pmu, &pmus->list)
        if (pmu->type == encoding->type)
            return pmu;
    vector_each(pmu, &pmus->list)
        if (encoding->is_core && pmu->is_core && pmu->cpus.count && pmu->cpus.items[0] == 0)
            return pmu;
    return NULL;
}

static struct error *encode_vendor(const char *text, const struct pmus *pmus, struct event *event)
{
    vendor_encodings found = {0};
    TRY(vendor_encode(text, &found));
    vector_each(encoding, &found) {
        const struct pmu *pmu = vendor_pmu(pmus, encoding);
        describe(event, encoding->description);
        event->user &= encoding->user;
        event->kernel &= encoding->kernel;
        if (!encoding->is_core)
            classify(event, encoding->type, encoding->config[0]);
        if (encoding->is_core && pmus->vendor == VENDOR_ARM && encoding->config[0] < ARM_COMMON_EVENTS)
            add_on_every_core(event, pmus, encoding->config);
        else if (encoding->is_core && pmus->core_count <= 1)
            add_encoding(event, NULL, encoding->type, encoding->config);
        else
            add_encoding(event, pmu, pmu ? pmu->type : encoding->type, encoding->config);
        if (pmus->core_count <= 1 || pmus->vendor == VENDOR_ARM)
            break;
    }
    vector_free(&found);
    return NULL;
}

static void encode_portable(const struct portable_event *row, const struct pmus *pmus, struct event *event)
{
    event->generic = row->generic;
    describe(event, row->description);
    const char *names = row->candidates[pmus->vendor];
    CLEANUP(text_vector_free) text_vector candidates = {0};
    text_split(names ? names : row->generic, ' ', &candidates);
    for (size_t i = 0; i < candidates.count && !event->encodings.count; i++) {
        const char *name = candidates.items[i];
        const struct generic_event *generic = generic_event_find(name);
        if (generic)
            encode_generic(generic, pmus, event);
        else if (*name && !encode_sysfs_name(name, pmus, event))
            error_free(encode_vendor(name, pmus, event));
    }
}

/* Tries the kinds of name that take no unit mask. Sets *spelling if it is one of them. */
static struct error *resolve_plain(const char *name, const struct pmus *pmus, struct event *event,
                                   const char **spelling)
{
    const struct generic_event *generic = generic_event_find(name);
    if (generic) {
        *spelling = strcasecmp(name, generic->name) == 0 ? generic->name : generic->synonym;
        event->generic = generic->name;
        encode_generic(generic, pmus, event);
    } else if (strcasecmp(name, PTRACE_CLOCK_NAME) == 0) {
        *spelling = PTRACE_CLOCK_NAME;
        event->kind = KIND_PTRACE;
        describe(event, "CPU time, with kernel time as one row");
    } else if (strchr(name, '/')) {
        *spelling = name;
        return encode_terms(name, pmus, event);
    } else if (encode_raw(name, pmus, event)) {
        *spelling = name;
    }
    return NULL;
}

static struct error *resolve_native(const struct event_spec *spec, const char *masks, const struct pmus *pmus,
                                    struct event *event)
{
    if (!*masks && encode_sysfs_name(spec->name, pmus, event))
        return NULL;
    AUTO_FREE char *text = text_format("%s%s", spec->name, masks);
    TRY(encode_vendor(text, pmus, event));
    if (!event->user && !event->kernel)
        return error_new("it leaves out both user and kernel mode");
    if (event->encodings.count)
        return NULL;
    if (portable_event_find(spec->name) || encode_sysfs_name(spec->name, pmus, event))
        return error_new("it has no unit mask '%s' on this CPU", masks + 1);
    return suggest_for_unknown(spec->name, pmus);
}

static const char *modes_suffix(const struct event *event)
{
    return event->user == event->kernel ? "" : event->user ? ":u" : ":k";
}

static struct error *resolve(const struct event_spec *spec, const struct pmus *pmus, struct event *event)
{
    AUTO_FREE char *masks =
        spec->mask ? text_format("%s:0x%" PRIx64, spec->masks, spec->mask) : text_copy(spec->masks);
    const struct portable_event *portable = portable_event_find(spec->name);
    const char *spelling = NULL;
    if (portable && !*spec->masks && (!spec->mask || spec->mask == portable->mask)) {
        spelling = portable->name;
        *masks = 0;
        encode_portable(portable, pmus, event);
    } else {
        TRY(resolve_plain(spec->name, pmus, event, &spelling));
        if (spelling && *spec->masks)
            return error_new("it takes no unit mask, and '%s' is none of the modifiers u, k and p",
                             spec->masks + 1);
        if (spelling && spec->mask)
            return error_new("it takes no unit mask, but was given %" PRIu64, spec->mask);
        if (!spelling)
            TRY(resolve_native(spec, masks, pmus, event));
    }
    event->name = text_format("%s%s%s", spelling ? spelling : spec->name, masks, modes_suffix(event));
    describe(event, event->kind == KIND_HARDWARE ? "hardware event" : "device event");
    return NULL;
}

struct error *event_resolve(const struct event_spec *spec, const struct pmus *pmus, struct event *event)
{
    *event = (struct event){
        .kind = KIND_HARDWARE,
        .period = spec->period,
        .unit_mask = spec->mask,
        .user = spec->user,
        .kernel = spec->kernel,
        .precise = spec->precise,
    };
    return error_prefix(resolve(spec, pmus, event), "event '%s'", spec->name);
}

/* Linux 6.1 maps branches to an event that Neoverse cores lack, although they have br_retired. */
bool event_respell(const struct event *event, const struct pmus *pmus, struct event_encoding *encoding)
{
    if (encoding->type != PERF_TYPE_HARDWARE && encoding->type != PERF_TYPE_HW_CACHE)
        return false;
    CLEANUP(event_free) struct event named = {0};
    const struct generic_event *row = event->generic ? generic_event_find(event->generic) : NULL;
    vector_each(pmu, &pmus->list) {
        if (!row || !pmu->is_core || pmus->core_count > 1 || !add_named(&named, pmu, row->arm_name))
            continue;
        encoding->type = pmu->type;
        memcpy(encoding->config, named.encodings.items->config, sizeof encoding->config);
        return true;
    }
    return false;
}
