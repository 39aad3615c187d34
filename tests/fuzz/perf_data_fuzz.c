/* Whatever a file holds, importing it ends, in an error or in a recording. */
#include "base/file.h"
#include "base/text.h"
#include "recorder/import/import.h"
#include "recorder/output/recording.h"

#include <sys/mman.h>
#include <unistd.h>

/* Waiting for the disk would take most of the time. */
int fdatasync(int fd)
{
    return fd < 0 ? -1 : 0;
}

int fsync(int fd)
{
    return fd < 0 ? -1 : 0;
}

static struct error *replay(struct import *import, struct recording *recording, struct pipeline *pipeline)
{
    struct sample_source *source = import_source(import, pipeline, &recording->images);
    struct error *error = NULL;
    while (!error && !source->is_exhausted) {
        error = source->work(source);
        if (!error && pipeline_has_begun(pipeline))
            error = pipeline_flush(pipeline, &source->status, false);
    }
    struct run_status status = source->status;
    source->close(source);
    return error || !pipeline_has_begun(pipeline) ? error : pipeline_flush(pipeline, &status, true);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    AUTO_CLOSE int fd = memfd_create("perf.data", 0);
    if (fd < 0 || file_write_at(fd, bytes, size, 0))
        abort();
    AUTO_FREE char *path = text_format("/proc/self/fd/%d", fd);
    struct import *import;
    struct error *error = import_open(path, NULL, &import);
    if (!error) {
        const struct recording_options options = {
            .host = &absent_host, .session.output = "imported.prec", .ring_bytes = RING_LEAST_BYTES};
        struct recording recording;
        if (recording_open(&recording, &options))
            abort();
        recording.foreign_kernel = import_kernel(import);
        struct pipeline *pipeline = pipeline_new(&recording, import_stacks(import));
        error = replay(import, &recording, pipeline);
        pipeline_free(pipeline);
        error_free(recording_close(&recording));
        unlink(options.session.output);
    }
    error_free(error);
    import_free(import);
    return 0;
}
