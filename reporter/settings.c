#include "reporter/settings.h"

#include "base/terminal.h"
#include "listing/screen_width.h"
#include "profile/narrow/request_options.h"
#include "reporter/browse/browse.h"
#include "reporter/comparing.h"
#include "reporter/options.h"
#include "reporter/output.h"

#include <unistd.h>

#define USUAL_TIME_STEPS 40

static struct error *misplaced_braces(void)
{
    return error_new("a comparison is written { OLD } { NEW }, with blanks around each brace");
}

/* Sorts the words into those of each pair of braces and those outside. */
static struct error *read_operands(struct settings *settings, const struct operands *operands)
{
    size_t closed = 0;
    bool inside = false;
    for (size_t i = 0; i < operands->count; i++) {
        const char *word = operands->words[i];
        const bool both = !strcmp(word, "{}"), opens = both || !strcmp(word, "{");
        const bool closes = both || !strcmp(word, "}");
        if (opens ? inside || closed == SIDE_COUNT : closes && !inside)
            return misplaced_braces();
        if (opens || closes) {
            inside = !closes;
            closed += closes;
        } else if (inside) {
            vector_push(&settings->sides[closed], word);
        } else {
            vector_push(&settings->request.operands, word);
        }
    }
    if (inside || closed == 1)
        return misplaced_braces();
    settings->layout.share_changes = closed && !settings->diff;
    if (closed && !settings->sides[SIDE_OLD].count)
        vector_push(&settings->sides[SIDE_OLD], "session:previous");
    settings->diff |= closed > 0;
    return NULL;
}

static struct error *check_comparison(struct settings *settings)
{
    if (!settings->sides[SIDE_OLD].count)
        TRY(error_advise(sides_take_recordings(&settings->request, settings->sides),
                         "To merge several on a side, write { A B } { C D }"));
    TRY(comparing_check(settings));
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        const struct profile_request request = {
            .operands = {settings->sides[side].items, settings->sides[side].count, 0}};
        TRY(profile_request_check(&request));
    }
    return NULL;
}

static struct error *check_browsing(const struct settings *settings)
{
    if (settings->diff || settings->archive || settings->output || settings->format != format_text)
        return error_new(
            "--browse shows one recording on the terminal. Leave out --diff, --archive, -o and --format");
    if (!browse_has_view(settings->view))
        return error_new("--browse cannot open on %s. It opens on -l, --lines, --tree or --by thread",
                         settings->view->option);
    if (!settings->on_screen || !isatty(STDIN_FILENO))
        return error_new(
            "--browse needs a terminal for its input and output, as ssh -t gives. Without one, use -l, "
            "--lines or --tree");
    return NULL;
}

static struct error *check_mix(const struct settings *settings)
{
    const bool to_stdout = output_is_stdout(settings->archive ?: settings->output);
    TRY(diff_options_check(&settings->diff_options, settings->diff));
    if (settings->window_ns && !settings->follow_ns && !settings->browse)
        return error_new(
            "--window goes with --follow. To see the end of a recording once, write time:-10s..");
    if (settings->follow_ns &&
        (settings->diff || settings->archive || settings->output || !settings->format->write_table))
        return error_new("--follow refreshes one view on stdout. Leave out --diff, --archive and -o, and use "
                         "--format text, json or csv");
    if (settings->archive && (settings->diff || settings->output))
        return error_new("--archive writes no report. Run prep again for that");
    if (to_stdout && (settings->archive || settings->format->is_binary) && isatty(STDOUT_FILENO))
        return error_new("%s is not for a terminal. Name a file, or redirect it",
                         settings->archive ? "an archive" : settings->format->name);
    return NULL;
}

static bool sorts_by(const struct layout *layout, enum sort_key key)
{
    vector_each(chosen, &layout->sort_keys)
        if (*chosen == key)
            return true;
    return false;
}

/* With no view given, images are listed, unless an option such as -g makes sense only for functions. */
static const struct view *implied_view(const struct settings *settings)
{
    const struct layout *layout = &settings->layout;
    const bool functions = settings->diff || settings->browse || layout->debug_info || layout->show_address ||
                           sorts_by(layout, SORT_ADDRESS) || sorts_by(layout, SORT_DEBUG) ||
                           sorts_by(layout, SORT_TOTAL);
    return functions ? &functions_view : &images_view;
}

static void prepare_request(struct settings *settings)
{
    struct profile_request *request = &settings->request;
    if (settings->format->prepare) {
        settings->format->prepare(request);
    } else {
        const bool lines = settings->layout.debug_info || sorts_by(&settings->layout, SORT_DEBUG);
        request->keep = settings->diff ? 0 : settings->view->keep;
        request->naming = lines ? NAME_LINES : settings->view->naming;
        request->time_steps = USUAL_TIME_STEPS;
    }
    if (settings->diff)
        request->keep |= KEEP_RUNS;
}

void settings_fit_screen(struct settings *settings)
{
    struct layout *layout = &settings->layout;
    /* Markdown is the other format whose tables are for people. */
    if (settings->on_screen || (layout->is_text && settings->format != format_text))
        profile_request_prefer_short_names(&settings->request);
    layout->folds_trees = settings->on_screen && settings->request.name_length == NAMES_SHORT;
    layout->columns =
        settings->format == format_text ? screen_columns(&settings->request, settings->on_screen) : 0;
}

struct error *settings_parse(struct settings *settings, int argc, char **argv)
{
    *settings = (struct settings){.layout.threshold = -1, .format = format_text};
    struct operands operands;
    TRY(options_read(settings, argc, argv, &operands));
    settings->answered = operands.answered;
    if (settings->answered)
        return NULL;
    TRY(read_operands(settings, &operands));
    settings->view = settings->view ?: implied_view(settings);
    settings->layout.is_text = settings->format->is_text;
    settings->on_screen = settings->format == format_text && output_is_stdout(settings->output) &&
                          terminal_is_interactive(stdout);
    settings_fit_screen(settings);
    if (settings->browse)
        TRY(check_browsing(settings));
    if (settings->diff)
        TRY(check_comparison(settings));
    TRY(check_mix(settings));
    if (!settings->archive)
        prepare_request(settings);
    return profile_request_check(&settings->request);
}

void settings_free(struct settings *settings)
{
    profile_request_free(&settings->request);
    vector_free(&settings->layout.sort_keys);
    free(settings->screen_notice);
    for (size_t side = 0; side < SIDE_COUNT; side++)
        vector_free(&settings->sides[side]);
}
