#include "reporter/browse/display.h"

#include "base/text.h"
#include "listing/width.h"

#define NCURSES_NOMACROS
#include <curses.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#define LIBRARY_NAME "libncursesw.so.6"
/* How long to wait for the rest of a key's escape sequence before taking it for the Escape key. */
#define ESCAPE_DELAY_MS 25
#define ESCAPE_BYTE 27
#define DELETE_BYTE 127

/* clang-format off */
#define CURSES_FUNCTIONS(X) \
    X(newterm) X(delscreen) X(endwin) X(newwin) X(cbreak) X(noecho) X(keypad) X(nodelay) X(curs_set) \
    X(set_escdelay) X(has_colors) X(start_color) X(use_default_colors) X(init_pair) X(getmaxx) X(getmaxy) \
    X(wmove) X(wclrtoeol) X(wattr_set) X(waddnstr) X(wrefresh) X(wgetch)
/* clang-format on */

#define DECLARE(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
static struct {
    CURSES_FUNCTIONS(DECLARE)
} curses;

static struct {
    SCREEN *screen;
    WINDOW *window;
    bool has_colour;
    int real_stderr;
} display;

static const int ending_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
static const int crash_signals[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV};
static volatile sig_atomic_t ending_signal;

static const struct {
    attr_t attributes;
    short colour; /* -1 for the terminal's own */
} looks[STYLE_COUNT] = {
    [STYLE_PLAIN] = {A_NORMAL, -1},
    [STYLE_DIM] = {A_DIM, -1},
    [STYLE_TITLE] = {A_BOLD, -1},
    [STYLE_BAR] = {A_REVERSE, -1},
    [STYLE_WARM] = {A_NORMAL, COLOR_YELLOW},
    [STYLE_HOT] = {A_BOLD, COLOR_RED},
    [STYLE_WARNING] = {A_BOLD, COLOR_YELLOW},
};

static struct error *load_curses(void)
{
    void *library = dlopen(LIBRARY_NAME, RTLD_LAZY);
    bool is_complete = library;
#define LOAD(name) is_complete = is_complete && (curses.name = dlsym(library, #name));
    CURSES_FUNCTIONS(LOAD)
    return is_complete
               ? NULL
               : error_new("--browse needs ncurses: %s. Install libncursesw6 or ncurses-libs", dlerror());
}

static void note_ending(int number)
{
    ending_signal = number;
}

/* endwin is not safe in a handler, but the program is lost anyway, and the terminal need not be. */
static void restore_and_crash(int number)
{
    curses.endwin();
    raise(number);
}

/* A signal that is ignored, as under nohup, stays so. */
static void catch_signals(const int *numbers, size_t count, void (*handler)(int), unsigned flags)
{
    for (size_t i = 0; i < count; i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaction(numbers[i], &(struct sigaction){.sa_handler = handler, .sa_flags = (int)flags}, NULL);
    }
}

/* Loading a recording shows its progress on stderr, which would be drawn over the screen. */
static void discard_stderr(void)
{
    AUTO_CLOSE int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(nowhere, STDERR_FILENO);
}

static void choose_colours(void)
{
    display.has_colour = terminal_wants_colour(stdout) && curses.has_colors() && curses.start_color() == OK &&
                         curses.use_default_colors() == OK;
    for (short style = 0; display.has_colour && style < STYLE_COUNT; style++)
        if (looks[style].colour >= 0)
            curses.init_pair(style, looks[style].colour, -1);
}

struct error *display_open(void)
{
    TRY(load_curses());
    /* Names are UTF-8 in every report, whatever the user's locale. */
    setlocale(LC_CTYPE, "C.UTF-8");
    /* With these set, ncurses would not follow the terminal's size. */
    unsetenv("LINES");
    unsetenv("COLUMNS");
    catch_signals(ending_signals, COUNT_OF(ending_signals), note_ending, 0);
    display.screen = curses.newterm(NULL, stdout, stdin);
    if (!display.screen)
        return error_new(
            "ncurses does not know the terminal '%s'. Set TERM to one that it knows, such as xterm",
            getenv("TERM") ?: "");
    catch_signals(crash_signals, COUNT_OF(crash_signals), restore_and_crash, SA_RESETHAND);
    display.window = curses.newwin(0, 0, 0, 0);
    curses.cbreak();
    curses.noecho();
    curses.curs_set(0);
    curses.keypad(display.window, true);
    curses.nodelay(display.window, true);
    curses.set_escdelay(ESCAPE_DELAY_MS);
    choose_colours();
    display.real_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    discard_stderr();
    return NULL;
}

void display_suspend(void)
{
    curses.endwin();
    dup2(display.real_stderr, STDERR_FILENO);
}

/* A Ctrl-C or Ctrl-\ in the meantime was meant for the other program. */
void display_resume(void)
{
    if (ending_signal == SIGINT || ending_signal == SIGQUIT)
        ending_signal = 0;
    discard_stderr();
    curses.wrefresh(display.window);
}

void display_close(void)
{
    display_suspend();
    descriptor_release(&display.real_stderr);
    catch_signals(crash_signals, COUNT_OF(crash_signals), SIG_DFL, 0);
    catch_signals(ending_signals, COUNT_OF(ending_signals), SIG_DFL, 0);
    curses.delscreen(display.screen);
    if (ending_signal)
        raise(ending_signal);
}

struct terminal_size display_size(void)
{
    return (struct terminal_size){(unsigned)curses.getmaxx(display.window),
                                  (unsigned)curses.getmaxy(display.window)};
}

void display_put(unsigned row, enum style style, const char *text)
{
    const unsigned columns = display_size().columns;
    if (curses.wmove(display.window, (int)row, 0) != OK)
        return;
    curses.wclrtoeol(display.window);
    const short pair = (short)(display.has_colour && looks[style].colour >= 0 ? style : 0);
    curses.wattr_set(display.window, looks[style].attributes, pair, NULL);
    AUTO_FREE char *padded = text_format("%s%*s", text, style == STYLE_BAR ? (int)columns : 0, "");
    curses.waddnstr(display.window, padded, (int)width_prefix_size(padded, columns));
}

void display_flush(void)
{
    curses.wrefresh(display.window);
}

static int translate(int key)
{
    static const int keys[][2] = {
        {KEY_RESIZE, PRESS_RESIZE},       {KEY_UP, PRESS_UP},         {KEY_DOWN, PRESS_DOWN},
        {KEY_LEFT, PRESS_LEFT},           {KEY_RIGHT, PRESS_RIGHT},   {KEY_PPAGE, PRESS_PAGE_UP},
        {KEY_NPAGE, PRESS_PAGE_DOWN},     {KEY_HOME, PRESS_HOME},     {KEY_END, PRESS_END},
        {KEY_ENTER, PRESS_ENTER},         {'\n', PRESS_ENTER},        {'\r', PRESS_ENTER},
        {KEY_BACKSPACE, PRESS_BACKSPACE}, {'\b', PRESS_BACKSPACE},    {DELETE_BYTE, PRESS_BACKSPACE},
        {KEY_BTAB, PRESS_BACK_TAB},       {ESCAPE_BYTE, PRESS_ESCAPE}};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i][0] == key)
            return keys[i][1];
    return key >= 0 && key < PRESS_NOTHING ? key : PRESS_NOTHING;
}

int display_read_key(int timeout_ms)
{
    int key = curses.wgetch(display.window);
    if (key == ERR && !ending_signal) {
        struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
        if (poll(&input, 1, timeout_ms) > 0 && input.revents & (POLLHUP | POLLERR | POLLNVAL))
            return PRESS_HANG_UP;
        key = curses.wgetch(display.window);
    }
    return ending_signal ? PRESS_HANG_UP : translate(key);
}
