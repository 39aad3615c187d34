#include "reporter/browse/keys.h"

#include "base/text.h"
#include "profile/model/function_names.h"
#include "reporter/browse/display.h"
#include "reporter/browse/editor.h"

#include <inttypes.h>
#include <sys/param.h>

#define SHIFT_COLUMNS 16

/* The argument tells apart the keys that share an action. */
typedef struct error *action(struct browser *browser, int argument);

static void put_cursor(struct browser *browser, size_t entry)
{
    browser_visit(browser)->cursor = entry;
    browser_visit(browser)->has_moved = true;
}

static struct error *move(struct browser *browser, int entries)
{
    const struct visit *visit = browser_visit(browser);
    const int64_t last = (int64_t)visit->sheet->entries.count - 1, target = (int64_t)visit->cursor + entries;
    put_cursor(browser, (size_t)MAX(MIN(target, last), 0));
    return NULL;
}

static struct error *move_page(struct browser *browser, int step)
{
    struct visit *visit = browser_visit(browser);
    const size_t page = browser->page_entries;
    visit->top = step > 0 ? visit->top + page : visit->top - MIN(visit->top, page);
    return move(browser, step * (int)page);
}

static struct error *shift(struct browser *browser, int step)
{
    size_t *columns = &browser_visit(browser)->sheet->shift;
    *columns = step > 0 ? *columns + SHIFT_COLUMNS : *columns - MIN(*columns, SHIFT_COLUMNS);
    return NULL;
}

static struct error *next_hot(struct browser *browser, int step)
{
    const struct visit *visit = browser_visit(browser);
    const size_t entry = sheet_next_hot(visit->sheet, browser->snapshot->profile, visit->cursor, step);
    if (entry == SIZE_MAX)
        return error_new("nothing here has samples");
    put_cursor(browser, entry);
    return NULL;
}

/* Before the first search, n and N go by heat. */
static struct error *next_match(struct browser *browser, int step)
{
    if (!browser->searched)
        return next_hot(browser, step);
    const size_t entry =
        sheet_search(browser_visit(browser)->sheet, browser->searched, browser_visit(browser)->cursor, step);
    if (entry == SIZE_MAX)
        return error_new("'%s' is not found here", browser->searched);
    put_cursor(browser, entry);
    return NULL;
}

static struct error *begin_search(struct browser *browser, int unused)
{
    (void)unused;
    browser->is_typing = true;
    browser->typed.count = 0;
    vector_push(&browser->typed, 0);
    return NULL;
}

static struct error *type(struct browser *browser, int key)
{
    byte_buffer *typed = &browser->typed;
    browser->is_typing = key != PRESS_ENTER && key != PRESS_ESCAPE;
    if (key == PRESS_ENTER) {
        browser->searched =
            typed->count > 1 ? interner_keep(&browser->texts, (const char *)typed->items) : browser->searched;
        return browser->searched ? next_match(browser, 1) : NULL;
    }
    typed->count--;
    while (key == PRESS_BACKSPACE && typed->count && (typed->items[--typed->count] & 0xc0) == 0x80)
        continue;
    if (key >= ' ' && key < PRESS_NOTHING)
        vector_push(typed, (uint8_t)key);
    vector_push(typed, 0);
    return NULL;
}

/* A new place with the present choice of samples. */
static struct place place_from_here(const struct browser *browser, enum place_kind kind)
{
    return (struct place){.kind = kind, .choice = browser_visit(browser)->place.choice};
}

static struct error *find_function_here(const struct browser *browser, uint32_t *function)
{
    *function = browser_entry(browser) ? browser_entry(browser)->function : NO_ID;
    return *function == NO_ID ? error_new("move to a function first") : NULL;
}

static const struct view *const views[] = {&functions_view, &lines_view, &callees_view, &callers_view};
enum {
    FUNCTIONS,
    LINES,
    CALLEES,
    CALLERS
};

static struct error *show_view(struct browser *browser, int index)
{
    struct place place = place_from_here(browser, PLACE_VIEW);
    place.view = views[index];
    return browser_visit(browser)->place.view == place.view ? NULL : browser_change(browser, &place);
}

static struct error *show_kind(struct browser *browser, int kind)
{
    if (browser_visit(browser)->place.kind == (enum place_kind)kind) {
        browser_back(browser);
        return NULL;
    }
    const struct place place = place_from_here(browser, (enum place_kind)kind);
    return browser_go(browser, &place);
}

static struct error *show_threads(struct browser *browser, int unused)
{
    (void)unused;
    struct place place = place_from_here(browser, PLACE_VIEW);
    place.view = &thread_view;
    place.choice.thread_spec = NULL;
    return browser_visit(browser)->place.view == place.view ? NULL : browser_go(browser, &place);
}

static struct error *show_calls(struct browser *browser, int unused)
{
    (void)unused;
    uint32_t function;
    TRY(find_function_here(browser, &function));
    struct place place = place_from_here(browser, PLACE_CALLS);
    place.function = place_mark_function(browser->snapshot->profile, function, &browser->texts);
    return browser_go(browser, &place);
}

static struct error *toggle_sort(struct browser *browser, int unused)
{
    (void)unused;
    struct place place = browser_visit(browser)->place;
    if ((place.view != &functions_view && place.view != &lines_view) ||
        !browser->snapshot->profile->has_stacks)
        return error_new(
            "only the functions and lines of a recording with call stacks can be sorted by total");
    place.sorts_by_total = !place.sorts_by_total;
    return browser_go(browser, &place);
}

/* Shows the present place with other samples. Where it has nothing to show of those, shows their functions.
 */
static struct error *change_choice(struct browser *browser, struct choice choice)
{
    struct place place = browser_visit(browser)->place;
    if (choice_equals(&choice, &place.choice) && place.view != &thread_view)
        return NULL;
    place.choice = choice;
    struct error *error = browser_change(browser, &place);
    if (!error || place.kind == PLACE_VIEW)
        return error;
    error_free(error);
    return browser_go(browser,
                      &(struct place){.kind = PLACE_VIEW, .choice = choice, .view = &functions_view});
}

static struct error *narrow(struct browser *browser, int key)
{
    uint32_t function;
    TRY(find_function_here(browser, &function));
    const char *name = profile_short_name(browser->snapshot->profile, function);
    struct choice choice = browser_visit(browser)->place.choice;
    AUTO_FREE char *ignored = text_copy(choice.ignore);
    text_append(&ignored, ",", "%s", name);
    if (key == 'i')
        choice.ignore = interner_keep(&browser->texts, ignored);
    else
        choice.focus =
            choice.focus && strcmp(choice.focus, name) == 0 ? NULL : interner_keep(&browser->texts, name);
    return change_choice(browser, choice);
}

static struct error *toggle_own(struct browser *browser, int unused)
{
    (void)unused;
    struct choice choice = browser_visit(browser)->place.choice;
    choice.own = !choice.own;
    return change_choice(browser, choice);
}

static struct error *widen(struct browser *browser, int unused)
{
    (void)unused;
    return change_choice(browser, (struct choice){0});
}

/* Leaves the list of threads or events, and shows the place before it with the one under the cursor. */
static struct error *pick(struct browser *browser, const struct entry *entry)
{
    const struct visit *visit = browser_visit(browser);
    struct choice choice = visit->place.choice;
    const struct row *thread = entry->table_line.row;
    AUTO_FREE char *event = thread ? NULL : choice_escape_commas(entry->text);
    AUTO_FREE char *spec = thread ? text_format("tid:%" PRIu32, thread->tid) : text_format("event:%s", event);
    if (thread)
        choice.thread_spec = interner_keep(&browser->texts, spec);
    else
        choice.event_spec = visit->cursor ? interner_keep(&browser->texts, spec) : NULL;
    if (browser->visits.count == 1)
        return browser_go(browser,
                          &(struct place){.kind = PLACE_VIEW, .choice = choice, .view = &functions_view});
    browser_back(browser);
    return change_choice(browser, choice);
}

/* The listing of the entry under the cursor. A function's row opens at its hottest line, and any other at its
 * own. */
static struct error *find_listing_here(struct browser *browser, struct place *place)
{
    const struct profile *profile = browser->snapshot->profile;
    const struct place *here = &browser_visit(browser)->place;
    uint32_t function;
    TRY(find_function_here(browser, &function));
    const struct entry *entry = browser_entry(browser);
    *place = place_from_here(browser, PLACE_SOURCE);
    place->function = place_mark_function(profile, function, &browser->texts);
    if (entry->file != NO_ID && (!entry->table_line.row || here->view == &lines_view)) {
        place->file = interner_keep(&browser->texts, profile->files.items[entry->file].path);
        place->line = entry->line;
    }
    return NULL;
}

static bool is_no_code(const struct profile *profile, uint32_t function)
{
    if (function == NO_ID)
        return false;
    const struct image_record *image =
        &profile->images.items[profile->functions.items[function].image].record;
    return image_traits(image)->is_wait || image_is_label(image);
}

/* A function without source opens on its instructions, with a message that says why. A wait opens on its
 * callers. */
static struct error *enter(struct browser *browser, int unused)
{
    (void)unused;
    const struct place *here = &browser_visit(browser)->place;
    const enum place_kind kind = here->kind;
    if (!browser_entry(browser) || kind == PLACE_INSTRUCTIONS || kind == PLACE_HELP || kind == PLACE_WARNINGS)
        return NULL;
    if (kind == PLACE_EVENTS || here->view == &thread_view)
        return pick(browser, browser_entry(browser));
    if (is_no_code(browser->snapshot->profile, browser_entry(browser)->function))
        return kind == PLACE_CALLS ? error_new("this is not code. Move to one of its callers")
                                   : show_calls(browser, 0);
    struct place place;
    TRY(find_listing_here(browser, &place));
    struct error *no_source = NULL;
    if (kind != PLACE_SOURCE && !(no_source = browser_go(browser, &place)))
        return NULL;
    place.kind = PLACE_INSTRUCTIONS;
    struct error *no_instructions = browser_go(browser, &place);
    if (no_source)
        error_free(no_instructions);
    return no_source ?: no_instructions;
}

static struct error *edit(struct browser *browser, int unused)
{
    (void)unused;
    struct place place;
    TRY(find_listing_here(browser, &place));
    TRY(browser_go(browser, &place));
    const struct entry *entry = browser_entry(browser);
    const uint32_t line = entry ? entry->line : 0;
    const uint32_t file = entry ? entry->file : NO_ID;
    browser_back(browser);
    if (file == NO_ID)
        return error_new("that source file is empty");
    /* What the browser shows may be the recording's own copy, so the file is looked for anew. */
    const struct profile *profile = browser->snapshot->profile;
    struct source_search search = profile->request->sources;
    search.root = profile->request->root;
    struct source *source;
    TRY(source_find(&search, profile->files.items[file].path, &source));
    display_suspend();
    struct error *error = editor_run(source->path, line);
    display_resume();
    source_free(source);
    return error;
}

static struct error *go_back(struct browser *browser, int unused)
{
    (void)unused;
    if (browser->visits.count == 1)
        return error_new("this is the first view. q quits");
    browser_back(browser);
    return NULL;
}

static struct error *quit(struct browser *browser, int unused)
{
    (void)unused;
    browser->is_done = true;
    return NULL;
}

/* The help, in sheet_words.c, describes these. */
static const struct {
    int keys[4];
    action *act;
    int argument;
} bindings[] = {
    {{PRESS_UP, 'k'}, move, -1},
    {{PRESS_DOWN, 'j'}, move, 1},
    {{PRESS_HOME, 'g'}, move, -INT32_MAX},
    {{PRESS_END, 'G'}, move, INT32_MAX},
    {{PRESS_PAGE_UP}, move_page, -1},
    {{PRESS_PAGE_DOWN, ' '}, move_page, 1},
    {{PRESS_ENTER, PRESS_RIGHT}, enter, 0},
    {{PRESS_ESCAPE, PRESS_LEFT, PRESS_BACKSPACE, 'b'}, go_back, 0},
    {{'\t'}, next_hot, 1},
    {{PRESS_BACK_TAB}, next_hot, -1},
    {{'<'}, shift, -1},
    {{'>'}, shift, 1},
    {{'/'}, begin_search, 0},
    {{'n'}, next_match, 1},
    {{'N'}, next_match, -1},
    {{'c'}, show_calls, 0},
    {{'l'}, show_view, FUNCTIONS},
    {{'L'}, show_view, LINES},
    {{'t'}, show_view, CALLEES},
    {{'u'}, show_view, CALLERS},
    {{'s'}, toggle_sort, 0},
    {{'f'}, narrow, 'f'},
    {{'i'}, narrow, 'i'},
    {{'o'}, toggle_own, 0},
    {{'a'}, widen, 0},
    {{'T'}, show_threads, 0},
    {{'e'}, show_kind, PLACE_EVENTS},
    {{'w'}, show_kind, PLACE_WARNINGS},
    {{'?', 'h'}, show_kind, PLACE_HELP},
    {{'E', 'v'}, edit, 0},
    {{'q'}, quit, 0},
};

static struct error *obey(struct browser *browser, int key)
{
    if (browser->is_typing)
        return type(browser, key);
    for (size_t i = 0; key && i < COUNT_OF(bindings); i++)
        for (size_t j = 0; j < COUNT_OF(bindings[i].keys); j++)
            if (bindings[i].keys[j] == key)
                return bindings[i].act(browser, bindings[i].argument);
    return error_new("that key does nothing here. ? lists the keys");
}

void keys_obey(struct browser *browser, int key)
{
    memory_release(&browser->message);
    browser_report(browser, obey(browser, key));
}
