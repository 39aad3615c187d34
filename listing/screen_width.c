#include "listing/screen_width.h"

#include "base/buffer.h"
#include "base/terminal.h"
#include "base/text.h"
#include "listing/width.h"

#include <sys/param.h>

#define COMMENT_MARGIN " * "

struct fitted_stream {
    size_t columns;
    byte_buffer line; /* so far */
};

unsigned screen_columns(const struct profile_request *request, bool on_screen)
{
    if (request->name_length != NAMES_SHORT)
        return 0;
    if (on_screen)
        return terminal_size(stdout).columns;
    const long columns = strtol(getenv("COLUMNS") ?: "", NULL, 10);
    return columns > 0 && columns <= UINT16_MAX ? (unsigned)columns : 0;
}

/* Writes the line up to the end of its last colour sequence, and returns the rest. The writers have escaped
 * every other escape byte. */
static const char *write_margin(const char *line, size_t *columns)
{
    for (const char *start, *end; (start = strchr(line, '\033')) && (end = strchr(start, 'm'));
         line = end + 1) {
        *columns -= MIN(*columns, (size_t)(start - line));
        fwrite(line, 1, (size_t)(end + 1 - line), stdout);
    }
    return line;
}

static void write_fitted(const char *line, size_t columns)
{
    line = write_margin(line, &columns);
    AUTO_FREE char *text = width_escape(line, strlen(line));
    if (!text_starts_with(text, COMMENT_MARGIN) || width_of(text) <= columns) {
        AUTO_FREE char *cut = width_cut_middle(text, columns, 0);
        puts(cut);
        return;
    }
    CLEANUP(text_vector_free) text_vector parts = {0};
    width_wrap(text + strlen(COMMENT_MARGIN), columns - MIN(columns, strlen(COMMENT_MARGIN)), &parts);
    vector_each(part, &parts)
        printf(COMMENT_MARGIN "%s\n", *part);
}

static ssize_t take_bytes(void *cookie, const char *bytes, size_t size)
{
    struct fitted_stream *stream = cookie;
    for (size_t i = 0; i < size; i++) {
        vector_push(&stream->line, bytes[i] == '\n' ? 0 : (uint8_t)bytes[i]);
        if (bytes[i] == '\n') {
            write_fitted((const char *)stream->line.items, stream->columns);
            stream->line.count = 0;
        }
    }
    return (ssize_t)size;
}

static int close_fitted(void *cookie)
{
    struct fitted_stream *stream = cookie;
    if (stream->line.count)
        take_bytes(stream, "\n", 1);
    buffer_free(&stream->line);
    free(stream);
    return 0;
}

FILE *screen_open_fitted(unsigned columns)
{
    struct fitted_stream *stream = memory_new(1, sizeof *stream);
    stream->columns = columns;
    FILE *out = fopencookie(stream, "w", (cookie_io_functions_t){.write = take_bytes, .close = close_fitted});
    if (!out)
        abort();
    return out;
}
