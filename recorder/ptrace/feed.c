#include "recorder/ptrace/feed.h"

#include "base/clock.h"
#include "base/terminal.h"
#include "recorder/unwind/architecture.h"

#include <errno.h>
#include <sys/eventfd.h>

#define WAKING_BYTES MIB
#define MOST_QUEUED_BYTES (64 * MIB)
#define ALIGNMENT _Alignof(struct message)

enum message_kind {
    MESSAGE_FORK,
    MESSAGE_EXEC,
    MESSAGE_RENAME,
    MESSAGE_EXIT,
    MESSAGE_MAP,
    MESSAGE_SAMPLE,
    MESSAGE_NOTE,
    MESSAGE_WARNING,
    MESSAGE_CALL,
};

/* It is followed by a text, or by a sample's registers, chain and stack. */
struct message {
    enum message_kind kind;
    size_t size; /* with what follows */
    uint64_t time_ns;
    struct task_id task;
    union {
        struct task_id parent;
        struct mapping_report mapping;
        struct raw_sample sample;
        struct {
            feed_function *function;
            void *argument;
        } call;
    };
};

struct part {
    const void *bytes;
    size_t size;
};

struct error *feed_open(struct feed *feed)
{
    *feed = (struct feed){.fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), .lock = PTHREAD_MUTEX_INITIALIZER};
    return feed->fd < 0 ? error_system(errno, "cannot make an event descriptor") : NULL;
}

void feed_close(struct feed *feed)
{
    descriptor_release(&feed->fd);
    buffer_free(&feed->queued);
    buffer_free(&feed->taken);
}

void feed_wake(struct feed *feed)
{
    eventfd_write(feed->fd, 1);
}

static void put(struct feed *feed, struct message message, const struct part *parts, size_t count)
{
    message.size = sizeof message;
    for (size_t i = 0; i < count; i++)
        message.size += parts[i].size;
    message.size += -message.size % ALIGNMENT;

    pthread_mutex_lock(&feed->lock);
    message.time_ns = clock_ns(CLOCK_MONOTONIC);
    const size_t before = feed->queued.count;
    if (message.kind == MESSAGE_SAMPLE && before > MOST_QUEUED_BYTES) {
        feed->lost_samples++;
    } else {
        buffer_bytes(&feed->queued, &message, sizeof message);
        for (size_t i = 0; i < count; i++)
            if (parts[i].size)
                buffer_bytes(&feed->queued, parts[i].bytes, parts[i].size);
        vector_resize(&feed->queued, before + message.size);
    }
    pthread_mutex_unlock(&feed->lock);
    /* The main thread reads more of /proc for a new task, which must still be there by then. */
    const bool is_urgent =
        message.kind == MESSAGE_FORK || message.kind == MESSAGE_EXEC || message.kind == MESSAGE_EXIT;
    if (is_urgent || (before < WAKING_BYTES && before + message.size >= WAKING_BYTES))
        feed_wake(feed);
}

static void put_text(struct feed *feed, struct message message, const char *text)
{
    put(feed, message, &(struct part){text, strlen(text) + 1}, 1);
}

void feed_fork(struct feed *feed, struct task_id parent, struct task_id child)
{
    put(feed, (struct message){.kind = MESSAGE_FORK, .task = child, .parent = parent}, NULL, 0);
}

void feed_exec(struct feed *feed, uint32_t pid, const char *name)
{
    put_text(feed, (struct message){.kind = MESSAGE_EXEC, .task.pid = pid}, name);
}

void feed_rename(struct feed *feed, struct task_id task, const char *name)
{
    put_text(feed, (struct message){.kind = MESSAGE_RENAME, .task = task}, name);
}

void feed_exit(struct feed *feed, struct task_id task)
{
    put(feed, (struct message){.kind = MESSAGE_EXIT, .task = task}, NULL, 0);
}

void feed_map(struct feed *feed, uint32_t pid, const struct mapping_report *mapping)
{
    put_text(feed, (struct message){.kind = MESSAGE_MAP, .task.pid = pid, .mapping = *mapping},
             mapping->path);
}

void feed_sample(struct feed *feed, const struct raw_sample *sample)
{
    const struct part parts[] = {
        {sample->registers, sample->registers ? REGISTER_COUNT * sizeof *sample->registers : 0},
        {sample->chain, sample->chain_count * sizeof *sample->chain},
        {sample->stack, sample->stack_size},
    };
    put(feed, (struct message){.kind = MESSAGE_SAMPLE, .sample = *sample}, parts, COUNT_OF(parts));
}

void feed_note(struct feed *feed, const char *text)
{
    put_text(feed, (struct message){.kind = MESSAGE_NOTE}, text);
}

void feed_warning(struct feed *feed, const char *text)
{
    put_text(feed, (struct message){.kind = MESSAGE_WARNING}, text);
}

void feed_call(struct feed *feed, feed_function *function, void *argument)
{
    put(feed, (struct message){.kind = MESSAGE_CALL, .call = {function, argument}}, NULL, 0);
    feed_wake(feed);
}

static void deliver_sample(struct pipeline *pipeline, struct raw_sample *sample, const uint64_t *words)
{
    if (sample->registers) {
        sample->registers = words;
        words += REGISTER_COUNT;
    }
    sample->chain = words;
    sample->stack = (const uint8_t *)(words + sample->chain_count);
    pipeline_sample(pipeline, sample);
}

static void deliver(struct message *message, struct pipeline *pipeline)
{
    const void *rest = message + 1;
    if (message->kind == MESSAGE_WARNING)
        terminal_say("%s", (const char *)rest);
    if (pipeline)
        pipeline_advance(pipeline, message->time_ns);
    else if (message->kind != MESSAGE_CALL)
        return;
    switch (message->kind) {
    case MESSAGE_FORK:
        pipeline_fork(pipeline, message->parent, message->task);
        break;
    case MESSAGE_EXEC:
        pipeline_exec(pipeline, message->task.pid, rest);
        break;
    case MESSAGE_RENAME:
        pipeline_rename(pipeline, message->task, rest);
        break;
    case MESSAGE_EXIT:
        pipeline_exit(pipeline, message->task);
        break;
    case MESSAGE_MAP:
        message->mapping.path = rest;
        pipeline_map(pipeline, message->task.pid, &message->mapping);
        break;
    case MESSAGE_SAMPLE:
        if (!message->sample.time_ns)
            message->sample.time_ns = message->time_ns;
        deliver_sample(pipeline, &message->sample, rest);
        break;
    case MESSAGE_NOTE:
    case MESSAGE_WARNING:
        pipeline_note(pipeline, rest);
        break;
    case MESSAGE_CALL:
        message->call.function(message->call.argument, pipeline);
        break;
    }
}

void feed_deliver(struct feed *feed, struct pipeline *pipeline)
{
    eventfd_t wakings;
    eventfd_read(feed->fd, &wakings);
    pthread_mutex_lock(&feed->lock);
    const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    const byte_buffer taken = feed->queued;
    feed->queued = feed->taken;
    feed->queued.count = 0;
    feed->taken = taken;
    const uint64_t lost_samples = feed->lost_samples;
    feed->lost_samples = 0;
    pthread_mutex_unlock(&feed->lock);

    for (size_t at = 0; at < taken.count;) {
        struct message *message = (void *)(taken.items + at);
        deliver(message, pipeline);
        at += message->size;
    }
    if (pipeline) {
        pipeline_lose_samples(pipeline, lost_samples);
        pipeline_advance(pipeline, now_ns);
    }
}
