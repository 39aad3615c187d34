/* prep's command line. */
#pragma once

#include "profile/compare/sides.h"
#include "reporter/compare/diff_options.h"
#include "reporter/formats.h"
#include "reporter/views/views.h"

enum exit_status {
    STATUS_OK = 0,
    STATUS_FAILED = 1,
    STATUS_WRONG_CALL = 2,
    STATUS_GREW = 3,      /* --fail-over */
    STATUS_UNDECIDED = 4, /* --strict */
};

struct settings {
    struct profile_request request; /* in a comparison, its operands are those that both sides share */
    struct layout layout;
    const struct view *view;
    const struct format *format;
    const char *output, *archive, *objdump;
    bool verbose, browse;
    bool on_screen;      /* a text report goes to a terminal */
    char *screen_notice; /* what was left out to fit it, or NULL */

    bool diff;
    side_operands sides[SIDE_COUNT];
    struct diff_options diff_options;

    uint64_t follow_ns; /* 0 unless following */
    uint64_t window_ns; /* 0 if none was given */
    bool answered;      /* --help or --version was printed, and there is no more to do */
};

/* An error is a wrong call. On success the request says what the view and format need. Free the settings
 * after a failure too. */
MUST_CHECK struct error *settings_parse(struct settings *settings, int argc, char **argv);
/* Sets the names and the width of the layout for where the report goes. Call it again after a terminal may
 * have changed its size. */
void settings_fit_screen(struct settings *settings);
void settings_free(struct settings *settings);
