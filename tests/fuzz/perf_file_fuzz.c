/* Whatever a perf.data file holds, reading its description and its records ends. This leaves out the pipeline
 * and the writer, and so tries many more inputs than perf_data_fuzz.c can. */
#include "base/file.h"
#include "base/text.h"
#include "recorder/import/event_table.h"
#include "recorder/import/provenance.h"
#include "recorder/import/rounds.h"
#include "recorder/perf/memory_access.h"

#include <sys/mman.h>

static void parse(void *description, const struct queued *queued)
{
    /* A copy of its own, so that the sanitizer sees a read past the record. */
    AUTO_FREE struct queued *record = memory_copy(queued, sizeof *queued + queued->size);
    const struct described_event *event =
        description_event_of(description, cursor_over(record + 1, record->size));
    struct raw_sample sample;
    struct sample_details details;
    struct side_band parsed;
    if (record_parse_side_band(record, true, &parsed) && parsed.mapping.path)
        description_build_id(description, parsed.mapping.path);
    if (parsed.type != PERF_RECORD_SAMPLE || !event ||
        !record_parse_detailed_sample(record, &event->layout, &sample, &details))
        return;
    if (memory_access_of(&details).level >= LEVEL_COUNT)
        abort();
    for (size_t i = 0; i < details.counter_count; i++)
        record_counter(&details, &event->layout, i);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    AUTO_CLOSE int fd = memfd_create("perf.data", 0);
    if (fd < 0 || file_write_at(fd, bytes, size, 0))
        abort();
    AUTO_FREE char *path = text_format("/proc/self/fd/%d", fd);
    CLEANUP(perf_file_close) struct perf_file file;
    struct error *error = perf_file_open(&file, path);
    if (error) {
        error_free(error);
        return 0;
    }
    CLEANUP(rounds_free) struct rounds rounds;
    rounds_start(&rounds, &file, parse, &file.description);
    while (rounds_read(&rounds) != STREAM_ENDED)
        continue;
    rounds_finish(&rounds);

    struct run_record run = {0};
    event_table events = {0};
    provenance_describe(&file, "perf.data", 1, &run);
    event_table_fill(&events, &file.description, &run);
    event_table_most_counters(&events, &file.description);
    vector_free(&events);
    return 0;
}
