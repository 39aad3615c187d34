/* Streams runs and samples into a ring-file. One thread at a time may call it. The disk is written by a
 * thread of the writer's own, so a call waits for it only when megabytes are queued. Memory is bounded by
 * a segment. After the first error all calls do nothing and return none, except writer_close, which
 * returns it again; what was written stays readable. */
#pragma once

#include "base/error.h"
#include "format/records.h"

#define RING_LEAST_BYTES (UINT64_C(1) << 20)
#define RING_MOST_BYTES (UINT64_C(1) << 40)

enum name_answer {
    NAME_FOUND,
    NAME_NONE,
    NAME_LATER, /* ask again at the next flush; when the run ends, this means none */
};

/* Asked at a flush, once a segment, for each sampled offset of an image with stored names. The image is
 * the writer's copy: know it by kind, path and instance. The name's texts are copied at once. */
typedef enum name_answer name_finder(void *context, const struct image_record *image, uint64_t offset,
                                     struct name_record *name);

/* Told of each image as it is first used in a segment, with the segment's number. The image is needed
 * until writer_oldest_segment passes the last number that it was told with. */
typedef void image_observer(void *context, const struct image_record *image, uint64_t segment);

struct writer_options {
    uint64_t ring_bytes;        /* an appended file keeps its own */
    bool append;                /* otherwise fd is emptied */
    name_finder *find_name;     /* may be NULL */
    image_observer *image_used; /* may be NULL */
    void *context;
};

struct writer;

/* Takes the lock that keeps other recorders from fd's file, for as long as fd is open. errnum is EAGAIN
 * if one has it. writer_open does this too; call it earlier to guard a rename. */
MUST_CHECK struct error *writer_lock(int fd);

/* fd is open for reading and writing, and stays the caller's, to close after writer_close. Messages do
 * not name the file. Appending to a damaged file is refused. */
MUST_CHECK struct error *writer_open(int fd, const struct writer_options *options, struct writer **writer);

/* Refuses to mix runs of different methods in one file. Ask before the work of a run begins. */
MUST_CHECK struct error *writer_check_method(const struct writer *writer, enum event_method method);

/* Copies the run, and refuses it as writer_check_method does. */
MUST_CHECK struct error *writer_begin_run(struct writer *writer, const struct run_record *run);

/* Keeps no pointer into the sample: its thread, object and images may be freed at any time after the call.
 * Updates their `written`. An exact run fails here where any other would wrap. */
MUST_CHECK struct error *writer_add_sample(struct writer *writer, const struct sample *sample);

/* Writes a process that has changed, as at its exit, without waiting for a sample of it. */
void writer_add_process(struct writer *writer, struct process_record *process);

/* Every burst of a modelled run is written, also one that has no samples. */
void writer_add_burst(struct writer *writer, const struct burst_record *burst);

/* A whole sentence on something that limits trust in this run, with its remedy. Every report repeats it.
 * A repeated note is stored once. Past 1,000 in a run, one note says that the rest are left out. */
void writer_add_note(struct writer *writer, const char *text);

/* Writes what is pending. Call it at least every second. */
MUST_CHECK struct error *writer_flush(struct writer *writer, const struct run_status *status);

/* The last flush of a run; sets RUN_FINISHED. */
MUST_CHECK struct error *writer_end_run(struct writer *writer, const struct run_status *status);

uint64_t writer_file_bytes(const struct writer *writer);
/* The number of the oldest segment still in the ring: above 0 once it has wrapped. */
uint64_t writer_oldest_segment(const struct writer *writer);

/* Marks the file as finished if no run is open, syncs it and frees the writer. NULL is allowed. */
MUST_CHECK struct error *writer_close(struct writer *writer);
