#include "reporter/follow.h"

#include "base/escape.h"
#include "base/quantity.h"
#include "base/terminal.h"
#include "base/text.h"
#include "profile/load/load.h"
#include "profile/narrow/request_options.h"
#include "reporter/browse/browse.h"
#include "reporter/output.h"
#include "reporter/report.h"

#include <time.h>

#define USUAL_WINDOW_US (10 * US_PER_S)
#define CURSOR_HOME "\033[H"
#define CLEAR_BELOW "\033[J"
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"

struct follower {
    struct settings *settings;
    bool redraws; /* one screen in place, and not one report after another */
    size_t frames;
    struct interner said; /* what stderr has had already */
};

static bool is_live(const struct profile *profile)
{
    vector_each(recording, &profile->recordings)
        if (recording->live)
            return true;
    return false;
}

/* Finds out whether a recorder is still writing, and whether it runs until it is stopped, as prec -s and -p
 * do. */
static struct error *peek(const struct settings *settings, bool *live, bool *endless)
{
    const struct profile_request *asked = &settings->request;
    struct profile_request request = {.session_dir = asked->session_dir, .last_us = 1};
    vector_each(word, &asked->operands)
        if (profile_operand_is_recording(*word))
            vector_push(&request.operands, *word);
    struct profile *profile = NULL;
    struct error *error = profile_load(&request, &profile);
    if (!error) {
        *live = is_live(profile);
        *endless = profile->runs.count && vector_last(&profile->runs)->record.mode != RUN_COMMAND;
    }
    profile_free(profile);
    vector_free(&request.operands);
    return error;
}

static bool has_time_spec(const struct profile_request *request)
{
    vector_each(word, &request->operands)
        if (text_starts_with(*word, "time:"))
            return true;
    return false;
}

/* A recorder that has no end of its own, such as prec -s, is shown by its recent past. */
static struct error *choose_window(struct settings *settings, bool *live)
{
    bool endless;
    TRY(peek(settings, live, &endless));
    settings->request.last_us = settings->window_ns / NS_PER_US;
    if (!settings->window_ns && *live && endless && !has_time_spec(&settings->request))
        settings->request.last_us = USUAL_WINDOW_US;
    return NULL;
}

/* Writes at most that many lines of the text, and returns how many are still free. */
static size_t draw_lines(const char *text, size_t room)
{
    for (; *text && room; room--) {
        const size_t size = strcspn(text, "\n");
        escape_bytes(stdout, ESCAPE_SOURCE, text, size);
        putchar('\n');
        text += size + (text[size] == '\n');
    }
    return room;
}

/* The remarks get up to a third of the screen. The last line stays empty, so that nothing scrolls. */
static void draw(const char *report, const text_vector *remarks)
{
    const size_t rows = terminal_size(stdout).rows - 1;
    const size_t shown = remarks->count < rows / 3 ? remarks->count : rows / 3;
    fputs(CURSOR_HOME CLEAR_BELOW WRAP_OFF, stdout);
    draw_lines(report, rows - shown);
    for (size_t i = 0; i < shown; i++) {
        escape_text(stdout, ESCAPE_TERMINAL, remarks->items[i]);
        putchar('\n');
    }
    fputs(WRAP_ON, stdout);
}

static void print(struct follower *follower, const char *report, const text_vector *remarks)
{
    if (*report && follower->frames++ && follower->settings->layout.is_text)
        putchar('\n');
    fputs(report, stdout);
    fflush(stdout);
    vector_each(remark, remarks) {
        const size_t known = follower->said.entries.count;
        if (interner_add_text(&follower->said, *remark) == known)
            terminal_say("%s", *remark);
    }
}

/* A selection that is still empty may fill while the recording grows, so it is a remark and not an error. */
static struct error *show_frame(struct follower *follower, bool live)
{
    struct settings *settings = follower->settings;
    settings_fit_screen(settings);
    CLEANUP(report_release) struct profile *profile = NULL;
    struct error *error = report_load(settings, &profile);
    if (error && (!live || profile))
        return error;

    CLEANUP(quality_free) struct quality quality = {0};
    AUTO_FREE char *report = NULL;
    size_t size;
    FILE *out = open_memstream(&report, &size);
    if (!out)
        abort();
    if (error)
        vector_push(&quality.notices, text_copy(error->message));
    else
        report_write(settings, profile, out, &quality);
    fclose(out);
    error_free(error);

    CLEANUP(text_vector_free) text_vector remarks = {0};
    if (settings->request.last_us)
        vector_push(&remarks, text_format("showing the last %s. Change that with --window",
                                          quantity_time(settings->request.last_us * NS_PER_US).text));
    vector_each(line, &quality.warnings)
        vector_push(&remarks, text_copy(*line));
    vector_each(line, &quality.notices)
        vector_push(&remarks, text_copy(*line));
    if (follower->redraws)
        draw(report, &remarks);
    else
        print(follower, report, &remarks);
    fflush(stdout);
    return NULL;
}

static struct error *follow(struct follower *follower)
{
    struct settings *settings = follower->settings;
    const struct timespec interval = {(time_t)(settings->follow_ns / NS_PER_S),
                                      (long)(settings->follow_ns % NS_PER_S)};
    bool live, endless;
    TRY(choose_window(settings, &live));
    follower->redraws = live && settings->layout.is_text && terminal_is_interactive(stdout);
    for (;;) {
        TRY(show_frame(follower, live));
        if (!live || ferror(stdout))
            return output_close(NULL, stdout);
        nanosleep(&interval, NULL);
        TRY(peek(settings, &live, &endless));
    }
}

struct error *follow_run(struct settings *settings)
{
    /* A frame reaches the terminal in one piece, so it does not flicker. */
    static char frame[1 << 16];
    setvbuf(stdout, frame, _IOFBF, sizeof frame);
    struct follower follower = {.settings = settings};
    struct error *error = follow(&follower);
    interner_free(&follower.said);
    return error;
}

struct error *follow_browse(struct settings *settings)
{
    bool live;
    TRY(choose_window(settings, &live));
    return browse_run(&(struct browse_settings){&settings->request, &settings->layout, settings->view,
                                                settings->objdump, settings->follow_ns ?: NS_PER_S});
}
