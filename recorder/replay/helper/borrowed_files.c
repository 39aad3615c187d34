#include "recorder/replay/helper/borrowed_files.h"

#include "recorder/replay/wire.h"

#include <sys/param.h>
#include <unistd.h>

/* A larger read would fill a window with the kernel's time. */
#define MOST_READ_BYTES (256 << 10)
/* This keeps the pause short where a program does little but read. */
#define MOST_BURST_BYTES (32 << 20)

/* NULL if prec does not lend it. */
static struct borrowed_file *find_file(struct borrowed_files *files, int32_t descriptor)
{
    struct borrowed_file *file = files->items;
    for (; file < files->items + files->count; file++)
        if (file->descriptor == descriptor)
            return file;
    if (descriptor < 0 || files->count == REPLAY_MOST_FILES ||
        !wire_send(files->socket, &(struct replay_question){descriptor}, sizeof(struct replay_question),
                   WIRE_NO_DESCRIPTOR) ||
        !wire_receive(files->socket, &file->state, sizeof file->state, &file->fd) ||
        file->fd == WIRE_NO_DESCRIPTOR)
        return NULL;
    file->descriptor = descriptor;
    files->count++;
    return file;
}

int64_t borrowed_files_read(struct borrowed_files *files, const struct file_read *read, uint64_t heap_end)
{
    struct borrowed_file *file = find_file(files, read->descriptor);
    if (!file)
        return -1;
    const uint64_t offset = read->has_offset ? read->offset : file->state.offset;
    const uint64_t size = offset < file->state.size ? MIN(read->size, file->state.size - offset) : 0;
    files->bytes_read += size;
    if (size > MOST_READ_BYTES || files->bytes_read > MOST_BURST_BYTES)
        return -1;
    void *const buffer = mirror_fetch_buffer(files->mirror, read->address, size, heap_end);
    if (!buffer || pread(file->fd, buffer, size, (off_t)offset) != (ssize_t)size)
        return -1;
    if (!read->has_offset)
        file->state.offset += size;
    return (int64_t)size;
}

bool borrowed_files_return(struct borrowed_files *files)
{
    while (files->count)
        close(files->items[--files->count].fd);
    files->bytes_read = 0;
    return wire_send(files->socket, &(struct replay_question){-1}, sizeof(struct replay_question),
                     WIRE_NO_DESCRIPTOR);
}
