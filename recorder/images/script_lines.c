#include "recorder/images/script_lines.h"

#include "base/clock.h"
#include "base/interner.h"
#include "base/quantity.h"

#include <pthread.h>
#include <unistd.h>

/* A program that keeps compiling code under new names must not make us grow without end. */
#define MOST_BYTES (256 * MIB)
/* Roughly what the interner needs for each entry, besides the entry's own bytes. */
#define ENTRY_OVERHEAD_BYTES 64

struct stored_line {
    uint32_t function, file; /* ids in texts */
    uint32_t line, function_line;
};

struct script_lines {
    struct image_record image;
    pthread_mutex_t lock; /* guards the rest */
    struct interner texts, lines;
    size_t bytes;
};

struct script_lines *script_lines_new(void)
{
    struct script_lines *lines = memory_new(1, sizeof *lines);
    /* Recordings of other runs and hosts are read together, and must not share an instance. */
    const uint64_t origin[] = {clock_ns(CLOCK_REALTIME), (uint64_t)getpid()};
    lines->image = (struct image_record){
        .kind = IMAGE_SCRIPT, .path = "[python]", .instance = interner_hash(origin, sizeof origin)};
    pthread_mutex_init(&lines->lock, NULL);
    _Static_assert(SCRIPT_UNREAD_OFFSET == 0, "the first line that is added must get this id");
    script_lines_add(lines, &(struct script_line){.function = "[python frames not read]", .file = ""});
    return lines;
}

void script_lines_free(struct script_lines *lines)
{
    if (!lines)
        return;
    interner_free(&lines->texts);
    interner_free(&lines->lines);
    free(lines);
}

/* Once the limit is reached, this gives NO_ID for bytes that are new. */
static uint32_t intern(struct script_lines *lines, struct interner *interner, const void *bytes, size_t size)
{
    const uint32_t id = interner_find(interner, bytes, size);
    if (id != NO_ID || lines->bytes > MOST_BYTES)
        return id;
    lines->bytes += size + ENTRY_OVERHEAD_BYTES;
    return interner_add(interner, bytes, size);
}

uint32_t script_lines_add(struct script_lines *lines, const struct script_line *line)
{
    pthread_mutex_lock(&lines->lock);
    struct stored_line stored = {.line = line->line, .function_line = line->function_line};
    stored.function = intern(lines, &lines->texts, line->function, strlen(line->function));
    stored.file = intern(lines, &lines->texts, line->file, strlen(line->file));
    const uint32_t id = intern(lines, &lines->lines, &stored, sizeof stored);
    pthread_mutex_unlock(&lines->lock);
    return id;
}

struct frame script_lines_frame(struct script_lines *lines, uint64_t id)
{
    return (struct frame){.image = &lines->image, .offset = id};
}

enum name_answer script_lines_find_name(struct script_lines *lines, uint64_t id, struct name_record *name)
{
    pthread_mutex_lock(&lines->lock);
    const bool is_known = id < lines->lines.entries.count;
    if (is_known) {
        struct stored_line stored;
        memcpy(&stored, lines->lines.entries.items[id].bytes, sizeof stored);
        *name = (struct name_record){.start = id,
                                     .size = 1,
                                     .text = lines->texts.entries.items[stored.function].bytes,
                                     .file = lines->texts.entries.items[stored.file].bytes,
                                     .line = stored.line,
                                     .declared_line = stored.function_line};
    }
    pthread_mutex_unlock(&lines->lock);
    return is_known ? NAME_FOUND : NAME_NONE;
}
