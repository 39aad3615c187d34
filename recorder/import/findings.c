#include "recorder/import/findings.h"

#include "base/quantity.h"
#include "base/text.h"

#define MOST_LISTED_BINARIES 3
/* Every PMU that we know of can count this many events at once. */
#define SURE_COUNTERS 4
#define SAMPLE_AUX (UINT64_C(1) << 20)

void missing_binaries_collect(struct missing_binaries *missing, const struct images *images)
{
    vector_each(each, &images->all) {
        const struct image *image = *each;
        if (image->is_sampled && image->fd < 0 && !image->record.contents &&
            image_traits(&image->record)->is_file)
            interner_add_text(image->record.identity.build_id_size ? &missing->with_build_id
                                                                   : &missing->without_build_id,
                              image->record.path);
    }
}

void missing_binaries_free(struct missing_binaries *missing)
{
    interner_free(&missing->with_build_id);
    interner_free(&missing->without_build_id);
}

char *import_damage(const struct perf_file *file)
{
    vector_each(stream, &file->streams)
        if (stream->damage)
            return text_copy(stream->damage);
    return NULL;
}

static uint64_t count_malformed(const struct import_outcome *outcome)
{
    return outcome->malformed_records + outcome->samples->malformed + outcome->rounds->unreadable_records;
}

bool import_is_partial(const struct import_outcome *outcome)
{
    const struct perf_file *file = outcome->rounds->file;
    AUTO_FREE char *damage = import_damage(file);
    return !outcome->is_complete || file->is_unfinished || damage || file->description.has_damage ||
           count_malformed(outcome) || outcome->samples->left_out;
}

PRINTF_LIKE(2) static void add_note(text_vector *notes, const char *format, ...)
{
    TEXT_FORMAT_ARGUMENTS(note, format);
    vector_push(notes, text_copy(note));
}

static void note_reading(const struct import_outcome *outcome, text_vector *notes)
{
    const struct perf_file *file = outcome->rounds->file;
    AUTO_FREE char *damage = import_damage(file);
    if (!outcome->is_complete)
        add_note(notes,
                 "This is a partial result: the import was stopped before the end of perf's recording.");
    else if (file->is_unfinished)
        add_note(
            notes,
            "This is a partial result: perf was killed or is still running, so its file lacks the last "
            "samples, the build-ids and the description of the machine. It was read as far as it goes%s%s.",
            damage ? ": " : "", damage ? damage : "");
    else if (damage)
        add_note(notes,
                 "This is a partial result: perf's recording is damaged. Nothing was read after the place "
                 "where %s.",
                 damage);
    if (file->description.has_damage)
        add_note(notes,
                 "Some of what perf's file says about the machine, the events or the build-ids is damaged "
                 "or cut short, and was left out.");
    const uint64_t malformed = count_malformed(outcome);
    if (malformed)
        add_note(notes, "This is a partial result: %s damaged record%s of perf's could not be read.",
                 quantity_grouped(malformed).text, text_plural(malformed));
    if (outcome->has_unlisted_maps)
        add_note(notes,
                 "perf gave up listing the mappings of a process that was already running, so some of its "
                 "samples have no image. Record with a larger --proc-map-timeout.");
    if (outcome->late_records)
        add_note(
            notes,
            "%s record%s of mappings or tasks came too late in perf's file to be put in time order, so some "
            "samples may have the wrong image or name. Record with a smaller --mmap-pages.",
            quantity_grouped(outcome->late_records).text, text_plural(outcome->late_records));
}

static void note_events(const struct import_outcome *outcome, text_vector *notes)
{
    const struct imported_samples *samples = outcome->samples;
    if (samples->left_out)
        add_note(
            notes,
            "This is a partial result: %s sample%s of other events had to be left out. A recording holds the "
            "first %d events that perf described before its first sample.",
            quantity_grouped(samples->left_out).text, text_plural(samples->left_out), RUN_MAX_EVENTS);
    const size_t counters = event_table_most_counters(&samples->events, samples->description);
    if (counters > SURE_COUNTERS)
        add_note(
            notes,
            "perf sampled %zu hardware events at once, and does not store whether they had to take turns on "
            "the counters. If they did, their totals are too low.",
            counters);
    if (samples->has_foreign_stacks)
        add_note(
            notes,
            "Some stacks end at their first user frame: prec unwinds perf's copies of the stack only for "
            "64-bit programs, on x86-64 or aarch64, and only on the architecture that recorded them. "
            "Import the file on such a machine, or record with perf record -g.");
}

static char *list_binaries(const struct interner *paths)
{
    char *text = NULL;
    for (size_t i = 0; i < paths->entries.count && i < MOST_LISTED_BINARIES; i++)
        text_append(&text, ", ", "%s", paths->entries.items[i].bytes);
    if (paths->entries.count > MOST_LISTED_BINARIES)
        text_append(&text, " ", "and %zu more", paths->entries.count - MOST_LISTED_BINARIES);
    return text;
}

static void note_binaries(const struct import_outcome *outcome, text_vector *notes)
{
    AUTO_FREE char *known = list_binaries(&outcome->missing->with_build_id);
    AUTO_FREE char *unknown = list_binaries(&outcome->missing->without_build_id);
    if (known)
        add_note(
            notes,
            "The import did not find the recorded build of %s. To fetch the binaries, run perf archive where "
            "the file was recorded, and unpack that into ~/.debug here.%s",
            known,
            outcome->stacks == STACKS_DWARF ? " Then import again, since stacks are unwound with them." : "");
    if (unknown)
        add_note(
            notes,
            "perf stored no build-id for %s, and no file here could be shown to be the same. Import the file "
            "where it was recorded, or add the build-ids there with perf inject -b.",
            unknown);
}

void import_list_notes(const struct import_outcome *outcome, text_vector *notes)
{
    note_reading(outcome, notes);
    note_events(outcome, notes);
    note_binaries(outcome, notes);
}

char *import_skipped(const struct import_outcome *outcome)
{
    uint64_t fields = 0;
    bool has_switches = false;
    vector_each(event, &outcome->samples->description->events) {
        fields |= event->attr.sample_type;
        has_switches |= event->attr.context_switch;
    }
    const struct {
        bool is_present;
        const char *name;
    } kinds[] = {
        {fields & PERF_SAMPLE_BRANCH_STACK, "branch stacks"},
        {fields & SAMPLE_AUX || outcome->rounds->has_aux_data, "AUX trace data"},
        {fields & PERF_SAMPLE_RAW, "raw payloads"},
        {fields & PERF_SAMPLE_REGS_INTR, "interrupt registers"},
        {has_switches, "context-switch records"},
        {outcome->has_deferred_chains, "deferred user call chains"},
        {outcome->rounds->has_unknown_records, "records of unknown types"},
    };
    AUTO_FREE char *list = NULL;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i].is_present)
            text_append(&list, ", ", "%s", kinds[i].name);
    return list ? text_format("skipped what prec does not use: %s", list) : NULL;
}
