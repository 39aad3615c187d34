/* prec --list-events. */
#include "base/escape.h"
#include "base/text.h"
#include "recorder/events/costs.h"
#include "recorder/events/names.h"
#include "recorder/events/probe.h"
#include "recorder/events/vendor.h"
#include "recorder/survey/survey.h"

#include <strings.h>

#define NAME_WIDTH 32

struct lister {
    FILE *out;
    const char *word;
    struct pmus pmus;
    vendor_names vendors;
    const char *heading; /* still to be printed, above its first row */
    size_t rows;
};

static void add_row(struct lister *lister, const char *name, const char *description)
{
    if (lister->word && !strcasestr(name, lister->word) && !strcasestr(description, lister->word))
        return;
    if (lister->heading)
        fprintf(lister->out, "%s%s:\n", lister->rows ? "\n" : "", lister->heading);
    lister->heading = NULL;
    lister->rows++;
    fprintf(lister->out, "  %-*s ", NAME_WIDTH, name);
    escape_text(lister->out, ESCAPE_TERMINAL, description);
    fputc('\n', lister->out);
}

/* Whether the event opens. If not, and reason is not NULL, *reason says why, for the caller to free. */
static bool opens(const struct lister *lister, const char *name, char **reason)
{
    const struct event_request request = {.use = USE_COUNTING};
    CLEANUP(event_free) struct event event;
    const int errnum = event_probe_name(name, &request, &lister->pmus, &event);
    if (errnum && reason) {
        const struct diagnosis diagnosis = event_diagnose(&event, &request, false, errnum);
        *reason = diagnosis_text(&diagnosis);
    }
    return !errnum;
}

static void list_generic(struct lister *lister, const char *heading, uint32_t type)
{
    lister->heading = heading;
    for (const struct generic_event *row = generic_events; row->name; row++) {
        if (row->type != type || !opens(lister, row->name, NULL))
            continue;
        AUTO_FREE char *description = row->synonym
                                          ? text_format("%s (also %s)", row->description, row->synonym)
                                          : text_copy(row->description);
        add_row(lister, row->name, description);
    }
}

static void list_portable(struct lister *lister)
{
    lister->heading = "OProfile's and PAPI's names";
    for (const struct portable_event *row = portable_events; row->name; row++)
        if (opens(lister, row->name, NULL))
            add_row(lister, row->name, row->description);
}

/* sysfs has no descriptions, but libpfm4 may know the name. */
static const char *vendor_description(const struct lister *lister, const char *name)
{
    vector_each(entry, &lister->vendors)
        if (!entry->mask && strcasecmp(entry->event, name) == 0)
            return entry->description;
    return NULL;
}

static void list_pmu(struct lister *lister, const struct pmu *pmu)
{
    AUTO_FREE char *heading = text_format(pmu->is_core ? "Events that the kernel names for %s"
                                                       : "Events of the device %s (for pcount)",
                                          pmu->name);
    lister->heading = heading;
    CLEANUP(text_vector_free) text_vector names = {0};
    pmu_event_names(pmu, &names);
    vector_each(name, &names) {
        AUTO_FREE char *spec = text_format("%s/%s/", pmu->name, *name);
        AUTO_FREE char *terms = pmu_event_text(pmu, *name, "");
        const char *description = pmu->is_core ? vendor_description(lister, *name) : NULL;
        if (terms)
            add_row(lister, spec, description ? description : terms);
    }
    lister->heading = NULL;
}

static void list_vendor(struct lister *lister)
{
    AUTO_FREE char *heading = NULL;
    const char *pmu = NULL;
    vector_each(entry, &lister->vendors) {
        if (entry->pmu != pmu) {
            pmu = entry->pmu;
            free(heading);
            lister->heading = heading = text_format("The vendor's events (libpfm4's %s)", pmu);
        }
        AUTO_FREE char *name =
            entry->mask ? text_format("%s:%s", entry->event, entry->mask) : text_copy(entry->event);
        add_row(lister, name, entry->description ? entry->description : "");
    }
    lister->heading = NULL;
}

static void list_all(struct lister *lister, bool allowed)
{
    if (allowed && lister->pmus.core_count) {
        vendor_list(&lister->vendors);
        list_generic(lister, "Hardware events", PERF_TYPE_HARDWARE);
        list_generic(lister, "Cache events", PERF_TYPE_HW_CACHE);
        list_portable(lister);
    }
    if (allowed) {
        list_generic(lister, "Software events", PERF_TYPE_SOFTWARE);
        vector_each(pmu, &lister->pmus.list)
            list_pmu(lister, pmu);
        list_vendor(lister);
    }
    lister->heading = "Without perf_event_open";
    add_row(lister, PTRACE_CLOCK_NAME, "CPU time, sampled by tracing the command");
    lister->heading = "Simulated events (with --simulate)";
    for (size_t i = 0; i < SIMULATED_EVENT_COUNT; i++)
        add_row(lister, simulated_events[i].name, simulated_events[i].description);
}

struct error *survey_list_events(FILE *out, const char *word)
{
    struct lister lister = {.out = out, .word = word};
    pmus_read(&lister.pmus);
    AUTO_FREE char *reason = NULL;
    const bool allowed = opens(&lister, "cpu-clock", &reason);
    if (allowed)
        opens(&lister, "cycles", &reason);
    list_all(&lister, allowed);
    vector_free(&lister.vendors);
    pmus_free(&lister.pmus);

    const char *missing = allowed ? "hardware" : "hardware or software";
    if (!lister.rows && reason)
        return error_new("no event here matches '%s'. There are no %s events: %s", word, missing, reason);
    if (!lister.rows)
        return error_new("no event here matches '%s'", word);
    if (reason)
        fprintf(out, "\nNo %s events: %s.\n", missing, reason);
    return NULL;
}
