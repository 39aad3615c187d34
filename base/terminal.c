#include "base/terminal.h"

#include "base/clock.h"
#include "base/escape.h"
#include "base/text.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"

static atomic_bool status_shown;

void terminal_say(const char *format, ...)
{
    TEXT_FORMAT_ARGUMENTS(message, format);
    AUTO_FREE char *safe = escape_copy(ESCAPE_TERMINAL, message);
    terminal_clear_status();
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, safe);
}

int terminal_fail(struct error *error, int status)
{
    terminal_say("%s", error->message);
    error_free(error);
    return status;
}

void terminal_status(const char *format, ...)
{
    if (!terminal_is_interactive(stderr) || tcgetpgrp(STDERR_FILENO) != getpgrp())
        return;
    TEXT_FORMAT_ARGUMENTS(message, format);
    AUTO_FREE char *line = text_format("%s: %s", program_invocation_short_name, message);
    AUTO_FREE char *safe = escape_copy(ESCAPE_TERMINAL, line);
    fprintf(stderr, CLEAR_LINE "%.*s", (int)terminal_size(stderr).columns - 1, safe);
    status_shown = true;
}

void terminal_clear_status(void)
{
    if (atomic_exchange(&status_shown, false))
        fputs(CLEAR_LINE, stderr);
}

void terminal_progress(struct progress *progress, uint64_t done, uint64_t total)
{
    const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (!progress->next_ns)
        progress->next_ns = now_ns + 500 * NS_PER_MS;
    if (done >= total) {
        terminal_clear_status();
    } else if (now_ns >= progress->next_ns) {
        terminal_status("%s: %.0f%%", progress->action, 100.0 * (double)done / (double)total);
        progress->next_ns = now_ns + 100 * NS_PER_MS;
    }
}

bool terminal_is_interactive(FILE *stream)
{
    const char *kind = getenv("TERM");
    return isatty(fileno(stream)) && !(kind && strcmp(kind, "dumb") == 0);
}

bool terminal_wants_colour(FILE *stream)
{
    const char *refusal = getenv("NO_COLOR");
    return terminal_is_interactive(stream) && !(refusal && *refusal);
}

struct terminal_size terminal_size(FILE *stream)
{
    struct winsize size;
    if (ioctl(fileno(stream), TIOCGWINSZ, &size) != 0 || !size.ws_col || !size.ws_row)
        return (struct terminal_size){80, 24};
    return (struct terminal_size){size.ws_col, size.ws_row};
}

/* A broken pipe is not an error: it means that a reader such as head has seen enough. */
static struct error *write_failure(int errnum, const char *name)
{
    return errnum && errnum != EPIPE ? error_system(errnum, "cannot write %s", name) : NULL;
}

struct error *terminal_close_output(FILE *stream, const char *name)
{
    /* An earlier write failed and its errno is lost, so write once more to learn the cause. */
    const bool has_failed = ferror(stream);
    if (has_failed && fputc('\n', stream) == EOF) {
        const int errnum = errno;
        fclose(stream);
        return write_failure(errnum, name);
    }
    return write_failure(fclose(stream) != 0 ? errno : has_failed ? EIO : 0, name);
}
