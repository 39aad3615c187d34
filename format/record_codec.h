/* The bytes of each record, both ways. A record is a blob, so that a reader passes over fields that a later
 * version has added. The encoders append one; the decoders read one, and fail the cursor if it is bad. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/interner.h"
#include "format/records.h"

/* What a thread's pointers become in the file. */
struct thread_links {
    uint32_t application; /* an image's id, or NO_ID */
    bool has_process;
    int64_t process_start_us;
};

struct stored_frame {
    uint64_t offset;
    uint32_t image;
    bool is_return;
};

typedef VECTOR(struct stored_frame) stored_frames;

void record_encode_run(byte_buffer *out, uint32_t number, const struct run_record *run);
void record_encode_event(byte_buffer *out, const struct event_record *event);
void record_encode_status(byte_buffer *out, const struct run_status *status);
void record_encode_note(byte_buffer *out, const char *text);
void record_encode_image(byte_buffer *out, const struct image_record *image);
void record_encode_thread(byte_buffer *out, const struct thread_record *thread, struct thread_links links);
void record_encode_process(byte_buffer *out, const struct process_record *process);
void record_encode_name(byte_buffer *out, uint32_t image, const struct name_record *name);
void record_encode_burst(byte_buffer *out, const struct burst_record *burst);
/* The images of its frames have been written. */
void record_encode_object(byte_buffer *out, const struct object_record *object);

/* Text and contents are kept in texts. A run's events are left alone. */
void record_decode_run(struct cursor *in, struct interner *texts, uint32_t *number, struct run_record *run);
/* Adds an event to the run, which must have room. Its unit, measure and method may be unknown values. */
void record_decode_event(struct cursor *in, struct interner *texts, struct run_record *run);
void record_decode_status(struct cursor *in, struct run_status *status);
const char *record_decode_note(struct cursor *in, struct interner *texts);
void record_decode_image(struct cursor *in, struct interner *texts, struct image_record *image);
void record_decode_thread(struct cursor *in, struct interner *texts, struct thread_record *thread,
                          struct thread_links *links);
void record_decode_process(struct cursor *in, struct interner *texts, struct process_record *process);
void record_decode_name(struct cursor *in, struct interner *texts, uint32_t *image, struct name_record *name);
void record_decode_burst(struct cursor *in, struct burst_record *burst);
/* Appends the object's frame_count frames to frames, and leaves its own pointer NULL. */
void record_decode_object(struct cursor *in, struct interner *texts, struct object_record *object,
                          stored_frames *frames);
