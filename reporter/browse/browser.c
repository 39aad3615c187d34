#include "reporter/browse/browser.h"

#include "base/text.h"
#include "reporter/browse/display.h"
#include "reporter/browse/sheet_words.h"

#include <sys/param.h>

/* Only the sheets of the last few places are kept for going back. Earlier ones are built again. */
#define MOST_KEPT_SHEETS 8
/* A view of a profile this large takes about as long as a user can notice. */
#define SLOW_NODES_AND_CELLS 300000

const struct entry *browser_entry(const struct browser *browser)
{
    const struct visit *visit = browser_visit(browser);
    return visit->sheet->entries.count ? &visit->sheet->entries.items[visit->cursor] : NULL;
}

/* On a large recording a key gets an answer at once, though its result may take some tenths of a second. */
static void say_if_slow(const struct browser *browser)
{
    const struct profile *whole = &browser->snapshot->narrowing.whole;
    if (!browser->visits.count || whole->nodes.count + whole->cells.count < SLOW_NODES_AND_CELLS)
        return;
    display_put(display_size().rows - 1, STYLE_BAR, "working...");
    display_flush();
}

static struct error *choose(struct snapshot *snapshot, const struct place *place)
{
    const unsigned keep = place->kind == PLACE_VIEW ? place->view->keep : 0;
    return snapshot_choose(snapshot, &place->choice, keep | KEEP_STACKS);
}

static struct error *fill(struct sheet *sheet, const struct browser *browser, struct snapshot *snapshot,
                          const struct place *place)
{
    TRY(choose(snapshot, place));
    switch (place->kind) {
    case PLACE_VIEW:
    case PLACE_CALLS:
        return sheet_of_view(sheet, place, snapshot, browser->settings->layout);
    case PLACE_SOURCE:
        return sheet_of_source(sheet, place, snapshot);
    case PLACE_INSTRUCTIONS:
        return sheet_of_instructions(sheet, place, snapshot, browser->settings->objdump);
    case PLACE_EVENTS:
        sheet_of_events(sheet, snapshot);
        break;
    case PLACE_WARNINGS:
        sheet_of_warnings(sheet, snapshot);
        break;
    case PLACE_HELP:
        sheet_of_help(sheet);
        break;
    }
    return NULL;
}

static struct error *build(const struct browser *browser, struct snapshot *snapshot,
                           const struct place *place, struct sheet **sheet)
{
    *sheet = memory_new(1, sizeof **sheet);
    (*sheet)->kind = place->kind;
    struct error *error = fill(*sheet, browser, snapshot, place);
    if (error) {
        sheet_free(*sheet);
        *sheet = NULL;
    }
    return error;
}

static bool lists_functions(const struct place *place)
{
    return place->kind == PLACE_CALLS || (place->kind == PLACE_VIEW && place->view != &lines_view);
}

/* Puts the cursor on the marked function's entry that is nearest to it, if the sheet has one. */
static void settle_cursor(struct visit *visit, const struct profile *profile)
{
    const size_t count = visit->sheet->entries.count, before = visit->cursor;
    const uint32_t function =
        lists_functions(&visit->place) ? place_find_function(profile, &visit->marked) : NO_ID;
    size_t least_distance = SIZE_MAX;
    for (size_t i = 0; function != NO_ID && i < count; i++) {
        const size_t distance = i > before ? i - before : before - i;
        if (visit->sheet->entries.items[i].function == function && distance < least_distance) {
            least_distance = distance;
            visit->cursor = i;
        }
    }
    visit->cursor = MIN(visit->cursor, count - (count > 0));
}

/* A cursor that has not been moved from the top of a view stays at the top. */
static struct function_mark mark_cursor(struct browser *browser, const struct visit *visit)
{
    const bool is_marked =
        (visit->has_moved || visit->place.kind != PLACE_VIEW) && visit->sheet->entries.count;
    return place_mark_function(browser->snapshot->profile,
                               is_marked ? visit->sheet->entries.items[visit->cursor].function : NO_ID,
                               &browser->texts);
}

static void drop_sheet(struct browser *browser, struct visit *visit)
{
    if (!visit->sheet)
        return;
    visit->marked = mark_cursor(browser, visit);
    sheet_free(visit->sheet);
    visit->sheet = NULL;
}

struct error *browser_go(struct browser *browser, const struct place *place)
{
    say_if_slow(browser);
    struct visit visit = {.place = *place, .top = SIZE_MAX};
    struct error *error = build(browser, browser->snapshot, place, &visit.sheet);
    if (error) {
        /* This choice was accepted before, so it cannot fail. */
        if (browser->visits.count)
            error_free(choose(browser->snapshot, &browser_visit(browser)->place));
        return error;
    }
    visit.cursor = visit.sheet->first_cursor;
    settle_cursor(&visit, browser->snapshot->profile);
    vector_push(&browser->visits, visit);
    if (browser->visits.count > MOST_KEPT_SHEETS)
        drop_sheet(browser, browser_visit(browser) - MOST_KEPT_SHEETS);
    return NULL;
}

struct error *browser_change(struct browser *browser, const struct place *place)
{
    const struct function_mark marked = mark_cursor(browser, browser_visit(browser));
    TRY(browser_go(browser, place));
    struct visit *visit = browser_visit(browser);
    visit->marked = marked;
    visit->has_moved = marked.name != NULL;
    settle_cursor(visit, browser->snapshot->profile);
    return NULL;
}

static struct error *reopen(struct browser *browser, struct visit *visit)
{
    if (visit->sheet)
        return choose(browser->snapshot, &visit->place);
    TRY(build(browser, browser->snapshot, &visit->place, &visit->sheet));
    settle_cursor(visit, browser->snapshot->profile);
    return NULL;
}

/* A place that a newer snapshot no longer has, such as a function that has left the window, is passed over.
 */
void browser_back(struct browser *browser)
{
    say_if_slow(browser);
    for (size_t target = browser->visits.count - 1; target-- > 0;) {
        struct error *error = reopen(browser, &browser->visits.items[target]);
        if (!error) {
            while (browser->visits.count > target + 1)
                sheet_free(browser->visits.items[--browser->visits.count].sheet);
            return;
        }
        browser_report(browser, error);
    }
    error_free(choose(browser->snapshot, &browser_visit(browser)->place));
}

struct error *browser_refresh(struct browser *browser, struct snapshot *snapshot)
{
    struct sheet *sheet;
    struct error *error = build(browser, snapshot, &browser_visit(browser)->place, &sheet);
    if (error) {
        snapshot_free(snapshot);
        return error;
    }
    sheet->shift = browser_visit(browser)->sheet->shift;
    vector_each(visit, &browser->visits)
        drop_sheet(browser, visit);
    snapshot_free(browser->snapshot);
    browser->snapshot = snapshot;
    browser_visit(browser)->sheet = sheet;
    settle_cursor(browser_visit(browser), snapshot->profile);
    return NULL;
}

void browser_report(struct browser *browser, struct error *error)
{
    if (!error)
        return;
    free(browser->message);
    browser->message = text_copy(error->message);
    error_free(error);
}

void browser_free(struct browser *browser)
{
    vector_each(visit, &browser->visits)
        sheet_free(visit->sheet);
    vector_free(&browser->visits);
    snapshot_free(browser->snapshot);
    interner_free(&browser->texts);
    buffer_free(&browser->typed);
    free(browser->message);
}
