/* The terminal, through ncurses. The library is loaded when the display is opened, so that a plain report
 * does not pay for it. There is one display, as there is one terminal. */
#pragma once

#include "base/terminal.h"

/* The keys that are not bytes. */
enum key {
    PRESS_NOTHING = 256, /* the wait timed out */
    PRESS_RESIZE,
    PRESS_HANG_UP, /* the terminal is gone, or a signal asks the program to end */
    PRESS_UP,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_ENTER,
    PRESS_BACKSPACE,
    PRESS_BACK_TAB,
    PRESS_ESCAPE,
};

enum style {
    STYLE_PLAIN,
    STYLE_DIM,
    STYLE_TITLE,
    STYLE_BAR,
    STYLE_WARM,
    STYLE_HOT,
    STYLE_WARNING,
    STYLE_COUNT,
};

/* Takes over the terminal. Until it is closed, stderr is discarded, and a crash restores the terminal. */
MUST_CHECK struct error *display_open(void);
/* Restores the terminal. If a signal asked the program to end, this then ends it by that signal. */
void display_close(void);

/* Hands the terminal to another program, and takes it back. */
void display_suspend(void);
void display_resume(void);

struct terminal_size display_size(void);

/* Replaces a row with escaped text, as much of it as fits. */
void display_put(unsigned row, enum style style, const char *text);
void display_flush(void);

/* A byte or an enum key. */
int display_read_key(int timeout_ms);
