#include "recorder/interpreters/cpython.h"

#include "recorder/host/procfs.h"
#include "recorder/interpreters/cpython_binary.h"
#include "recorder/interpreters/cpython_code.h"
#include "recorder/interpreters/cpython_layout.h"

#define MOST_THREAD_STATES 8192
#define MOST_INTERPRETERS 256
/* A thread that runs no Python is not sought at every sample if that would read more thread states than this.
 */
#define STATES_PER_SAMPLE 16
#define PAGE_BYTES 4096
/* From 3.14, the lowest bit of a reference on a frame says whether it is counted. */
#define REFERENCE_TAG UINT64_C(1)

/* Where glibc and musl keep a thread's id in the struct that a pthread_t points to. */
#ifdef __aarch64__
static const uint16_t pthread_tid_offsets[] = {0xd0, 0x20};
#else
static const uint16_t pthread_tid_offsets[] = {0x2d0, 0x30};
#endif

struct known_thread {
    uint32_t own_tid; /* in the process's own PID namespace */
    bool is_leader;
    uint64_t state; /* 0 until it has been seen to run Python */
    size_t searches_to_skip;
};

/* A frame whose code object is still to be read. */
struct pending_frame {
    uint64_t code, instruction;
    bool is_first_in_loop;
};

struct caches {
    struct cpython_codes codes;
    VECTOR(struct known_thread) threads;
    struct id_map thread_by_tid;
    VECTOR(struct pending_frame) pending;
};

/* The reading of one thread's frames. */
struct reading {
    const struct interpreter *interpreter;
    const struct cpython_layout *layout;
    const struct remote *remote;
    struct caches *caches;
    uint64_t page_address; /* frames mostly lie side by side, so a whole page is read at once */
    uint8_t page[PAGE_BYTES];
};

/* 0 if the thread is running no Python code. */
static uint64_t innermost_frame(const struct reading *reading, const uint8_t *state)
{
    const uint64_t frame = cpython_word(state, reading->layout->thread_frame);
    return frame && reading->layout->has_c_frame
               ? remote_word(reading->remote, frame + reading->layout->c_frame_frame)
               : frame;
}

static bool is_state_of(const struct reading *reading, const uint8_t *state,
                        const struct known_thread *thread)
{
    const struct cpython_layout *layout = reading->layout;
    if (layout->thread_tid && cpython_word(state, layout->thread_tid) == thread->own_tid)
        return true;
    /* Versions before 3.11 keep no id, and some later ones keep the parent's after a fork. */
    if (layout->thread_tid && !thread->is_leader)
        return false;
    const uint64_t pthread = cpython_word(state, layout->thread_pthread);
    for (size_t i = 0; i < COUNT_OF(pthread_tid_offsets); i++)
        if ((uint32_t)remote_word(reading->remote, pthread + pthread_tid_offsets[i]) == thread->own_tid)
            return true;
    return false;
}

/* Looks through the threads of all interpreters. Sets *frame to 0 if none of them is ours and running Python
 * code. False if the lists cannot be followed to their ends. */
static bool search_thread(const struct reading *reading, struct known_thread *thread, uint64_t *frame)
{
    const struct cpython_layout *layout = reading->layout;
    const struct remote *remote = reading->remote;
    const uint64_t runtime = reading->interpreter->build.globals.start + reading->interpreter->bias;
    uint64_t first_interpreter = layout->first_interpreter, next_interpreter = layout->next_interpreter,
             first_thread = layout->first_thread;
    if (layout->has_offset_table) {
        first_interpreter = remote_word(remote, runtime + CPYTHON_TABLE_FIRST_INTERPRETER);
        next_interpreter = remote_word(remote, runtime + CPYTHON_TABLE_NEXT_INTERPRETER);
        first_thread = remote_word(remote, runtime + CPYTHON_TABLE_FIRST_THREAD);
    }
    uint64_t interpreter;
    if (!remote_read(remote, &interpreter, runtime + first_interpreter, sizeof interpreter))
        return false;
    size_t states = 0;
    for (size_t interpreters = 0; interpreter && interpreters < MOST_INTERPRETERS; interpreters++) {
        uint8_t state[CPYTHON_THREAD_BYTES];
        for (uint64_t address = remote_word(remote, interpreter + first_thread); address;
             address = cpython_word(state, CPYTHON_THREAD_NEXT)) {
            thread->searches_to_skip = ++states / STATES_PER_SAMPLE;
            if (states > MOST_THREAD_STATES || !remote_read(remote, state, address, sizeof state))
                return false;
            if (is_state_of(reading, state, thread) && (*frame = innermost_frame(reading, state))) {
                thread->state = address;
                thread->searches_to_skip = 0;
                return true;
            }
        }
        interpreter = remote_word(remote, interpreter + next_interpreter);
    }
    *frame = 0;
    return !interpreter;
}

static struct known_thread *known_thread(const struct reading *reading)
{
    struct caches *caches = reading->caches;
    const uint32_t tid = reading->remote->tid;
    /* We do not hear of threads that end, so the list starts again when it is too long. */
    if (caches->threads.count >= MOST_THREAD_STATES) {
        caches->threads.count = 0;
        id_map_clear(&caches->thread_by_tid);
    }
    const uint32_t id = id_map_intern(&caches->thread_by_tid, tid, caches->threads.count);
    const struct host *host = reading->interpreter->host;
    if (id == caches->threads.count)
        vector_push(&caches->threads,
                    (struct known_thread){.own_tid = procfs_status_number(host, tid, "NSpid:", tid),
                                          .is_leader = procfs_status_number(host, tid, "Tgid:", tid) == tid});
    return &caches->threads.items[id];
}

static bool find_innermost_frame(const struct reading *reading, uint64_t *frame)
{
    struct known_thread *thread = known_thread(reading);
    uint8_t state[CPYTHON_THREAD_BYTES];
    if (thread->state && remote_read(reading->remote, state, thread->state, sizeof state) &&
        is_state_of(reading, state, thread) && (*frame = innermost_frame(reading, state)))
        return true;
    if (thread->searches_to_skip) {
        thread->searches_to_skip--;
        return false;
    }
    return search_thread(reading, thread, frame);
}

static bool read_frame(struct reading *reading, uint8_t *frame, uint64_t address)
{
    const size_t size = reading->layout->frame_bytes, offset = address % PAGE_BYTES;
    if (offset + size > PAGE_BYTES || address < PAGE_BYTES)
        return remote_read(reading->remote, frame, address, size);
    if (reading->page_address != address - offset) {
        reading->page_address = address - offset;
        if (!remote_read(reading->remote, reading->page, reading->page_address, PAGE_BYTES))
            return false;
    }
    memcpy(frame, reading->page + offset, size);
    return true;
}

static bool walk_frames(struct reading *reading, uint64_t address)
{
    const struct cpython_layout *layout = reading->layout;
    struct caches *caches = reading->caches;
    caches->pending.count = 0;
    uint8_t frame[CPYTHON_FRAME_BYTES];
    for (size_t steps = 0; address; address = cpython_word(frame, layout->frame_caller)) {
        if (++steps > INTERPRETER_MOST_FRAMES || !read_frame(reading, frame, address))
            return false;
        if (layout->frame_owner && frame[layout->frame_owner] >= CPYTHON_OWNED_BY_LOOP) {
            if (caches->pending.count)
                vector_last(&caches->pending)->is_first_in_loop = true;
            continue;
        }
        const struct pending_frame pending = {
            .code = cpython_word(frame, layout->frame_code) & ~REFERENCE_TAG,
            .instruction = layout->code_instructions
                               ? cpython_word(frame, layout->frame_instruction)
                               : (uint64_t)cpython_int(frame, layout->frame_instruction),
            /* Before 3.11, every frame has a call of the loop to itself. */
            .is_first_in_loop =
                layout->frame_is_entry ? frame[layout->frame_is_entry] : !layout->frame_owner};
        vector_push(&caches->pending, pending);
    }
    return !caches->pending.count || vector_last(&caches->pending)->is_first_in_loop;
}

/* A frame that has not started points before its first instruction. */
static uint32_t instruction_offset(const struct cpython_layout *layout, const struct pending_frame *frame)
{
    const uint64_t offset = layout->code_instructions
                                ? frame->instruction - frame->code - layout->code_instructions
                                : frame->instruction * layout->instruction_index_bytes;
    return offset <= INT32_MAX ? (uint32_t)offset : 0;
}

/* One system call reads the code objects of all these frames. */
static bool name_frames(const struct reading *reading, const struct pending_frame *pending, size_t count,
                        script_frames *frames)
{
    uint8_t headers[REMOTE_MOST_SPANS][CPYTHON_CODE_BYTES];
    struct remote_span spans[REMOTE_MOST_SPANS];
    const uint8_t *header_of[REMOTE_MOST_SPANS];
    size_t span_count = 0;
    for (size_t i = 0; i < count; i++) {
        size_t span = 0;
        while (span < span_count && spans[span].address != pending[i].code)
            span++;
        if (span == span_count)
            spans[span_count++] = (struct remote_span){headers[span], pending[i].code, CPYTHON_CODE_BYTES};
        header_of[i] = headers[span];
    }
    if (!reading->remote->copy(reading->remote, spans, span_count))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct script_frame frame = {.is_first_in_loop = pending[i].is_first_in_loop};
        if (!cpython_codes_line(&reading->caches->codes, reading->interpreter, reading->remote, header_of[i],
                                instruction_offset(reading->layout, &pending[i]), &frame.line))
            return false;
        if (frame.line != NO_ID)
            vector_push(frames, frame);
    }
    return true;
}

static bool read_frames(struct interpreter *interpreter, const struct remote *remote, script_frames *frames)
{
    if (!interpreter->caches)
        interpreter->caches = memory_new(1, sizeof(struct caches));
    struct caches *caches = interpreter->caches;
    struct reading reading = {interpreter, interpreter->build.layout, remote, caches, .page_address = 0};
    uint64_t innermost;
    if (!find_innermost_frame(&reading, &innermost) || !walk_frames(&reading, innermost))
        return false;
    for (size_t first = 0; first < caches->pending.count; first += REMOTE_MOST_SPANS) {
        const size_t left = caches->pending.count - first;
        if (!name_frames(&reading, caches->pending.items + first,
                         left < REMOTE_MOST_SPANS ? left : REMOTE_MOST_SPANS, frames))
            return false;
    }
    return true;
}

static void free_caches(void *argument)
{
    struct caches *caches = argument;
    if (!caches)
        return;
    cpython_codes_free(&caches->codes);
    vector_free(&caches->threads);
    id_map_free(&caches->thread_by_tid);
    vector_free(&caches->pending);
    free(caches);
}

const struct language cpython_language = {.name = "Python",
                                          .file_mark = "libpython",
                                          .stack_switcher_mark = "_greenlet.",
                                          .lock_name = "the GIL",
                                          .recognize = cpython_recognize,
                                          .read_frames = read_frames,
                                          .free_caches = free_caches};
