#include "reporter/browse/drawing.h"

#include "base/text.h"
#include "listing/width.h"
#include "reporter/browse/display.h"

#include <sys/param.h>

#define CURSOR_MARK "> "
#define NO_MARK "  "
/* As pannotate colours its margin. */
#define HOT_PERCENT 10
#define WARM_PERCENT 0.5
#define MOST_REMARK_ROWS 3
#define MOST_COMMAND_ROWS 2

/* Escapes the text and breaks it into at most that many lines. What does not fit is left out. */
static void break_into(const char *text, unsigned columns, size_t most, text_vector *lines)
{
    AUTO_FREE char *safe = width_escape(text, strlen(text));
    width_wrap(safe, columns, lines);
    if (lines->count <= most)
        return;
    while (lines->count > most)
        free(lines->items[--lines->count]);
    char *last = *vector_last(lines);
    last[width_prefix_size(last, columns - MIN(columns, strlen(" ...")))] = '\0';
    text_append(vector_last(lines), " ", "...");
}

/* A message, or else the notices and the first warning. The key w shows all of those in full. */
static char *choose_remark(const struct browser *browser, enum style *style)
{
    const struct quality *quality = &browser->snapshot->quality;
    const struct visit *visit = browser_visit(browser);
    *style = browser->message || quality->warnings.count ? STYLE_WARNING : STYLE_DIM;
    if (browser->message)
        return text_copy(browser->message);
    char *remark = NULL;
    if (visit->place.kind == PLACE_WARNINGS || visit->place.kind == PLACE_HELP)
        return NULL;
    if (!profile_is_sampled(browser->snapshot->profile))
        text_append(&remark, ". ", "these counts are %s",
                    profile_is_exact(browser->snapshot->profile) ? "simulated" : "estimates");
    vector_each(notice, &visit->sheet->notices)
        text_append(&remark, ". ", "%s", *notice);
    if (quality->warnings.count)
        text_append(&remark, ". ", "%zu warning%s (w): %s", quality->warnings.count,
                    text_plural(quality->warnings.count), quality->warnings.items[0]);
    vector_each(notice, &quality->notices)
        text_append(&remark, ". ", "%s", *notice);
    return remark;
}

static const char *hints_of(const struct place *place)
{
    switch (place->kind) {
    case PLACE_SOURCE:
        return "Enter instructions  Tab next hot line  E edit  Esc back  ? help  q quit";
    case PLACE_INSTRUCTIONS:
        return "Tab next hot instruction  / search  E edit  Esc back  ? help  q quit";
    case PLACE_CALLS:
        return "c calls of this one  Enter source  f focus  t tree  Esc back  ? help  q quit";
    case PLACE_VIEW:
        if (place->view != &thread_view)
            return "Enter source  c callers  t tree  / search  f focus  o own code  ? help  q quit";
        break;
    default:
        break;
    }
    return "Esc back  ? help  q quit";
}

static void draw_last_row(const struct browser *browser, unsigned row)
{
    if (!browser->is_typing) {
        display_put(row, STYLE_BAR, hints_of(&browser_visit(browser)->place));
        return;
    }
    AUTO_FREE char *typed = width_escape((const char *)browser->typed.items, browser->typed.count - 1);
    AUTO_FREE char *prompt = text_format("/%s_", typed);
    display_put(row, STYLE_PLAIN, prompt);
}

/* After a jump, the cursor is in the middle of the screen. After a step, the screen moves only as far as it
 * must. */
static void scroll(struct visit *visit, size_t room)
{
    const size_t count = visit->sheet->entries.count;
    if (visit->top == SIZE_MAX || visit->cursor + 1 < visit->top || visit->cursor > visit->top + room)
        visit->top = visit->cursor - MIN(visit->cursor, room / 2);
    visit->top = MIN(visit->top, visit->cursor);
    visit->top = MAX(visit->top + room, visit->cursor + 1) - room;
    visit->top = MIN(visit->top, count - MIN(count, room));
}

static enum style style_of(const struct browser *browser, size_t index)
{
    const struct visit *visit = browser_visit(browser);
    if (index == visit->cursor)
        return STYLE_BAR;
    const double heat = sheet_heat(visit->sheet, browser->snapshot->profile, index);
    return visit->sheet->entries.items[index].is_aside ? STYLE_DIM
           : heat >= HOT_PERCENT                       ? STYLE_HOT
           : heat >= WARM_PERCENT                      ? STYLE_WARM
                                                       : STYLE_PLAIN;
}

/* Fills the rows from first up to end. */
static void draw_sheet(struct browser *browser, unsigned first, unsigned end, unsigned columns)
{
    struct visit *visit = browser_visit(browser);
    const struct profile *profile = browser->snapshot->profile;
    columns = MAX(columns, (unsigned)sizeof CURSOR_MARK) - (unsigned)strlen(CURSOR_MARK);
    const size_t titles = sheet_title_count(visit->sheet);
    const size_t room = browser->page_entries = MAX((size_t)(end - first), titles + 1) - titles;
    scroll(visit, room);
    CLEANUP(text_vector_free) text_vector lines = {0};
    sheet_write(visit->sheet, profile, visit->top, MIN(visit->top + room, visit->sheet->entries.count),
                columns, &lines);
    for (size_t i = 0; first + i < end; i++) {
        const size_t index = visit->top + i - titles;
        const bool is_entry = i >= titles && i < lines.count;
        AUTO_FREE char *line = text_format("%s%s", is_entry && index == visit->cursor ? CURSOR_MARK : NO_MARK,
                                           i < lines.count ? lines.items[i] : "");
        display_put(first + (unsigned)i, is_entry ? style_of(browser, index) : STYLE_TITLE, line);
    }
}

void drawing_draw(struct browser *browser)
{
    const struct terminal_size size = display_size();
    CLEANUP(text_vector_free) text_vector command = {0};
    break_into(browser_visit(browser)->sheet->command ?: "prep --browse", size.columns,
               size.rows > 12 ? MOST_COMMAND_ROWS : 1, &command);
    enum style style;
    AUTO_FREE char *remark = choose_remark(browser, &style);
    CLEANUP(text_vector_free) text_vector remarks = {0};
    if (remark && size.rows >= 6)
        break_into(remark, size.columns,
                   MIN(MAX(size.rows / (browser->message ? 5 : 12), 1), MOST_REMARK_ROWS), &remarks);

    const unsigned first = (unsigned)command.count, end = MAX(size.rows - 1 - (unsigned)remarks.count, first);
    for (unsigned i = 0; i < command.count; i++)
        display_put(i, STYLE_BAR, command.items[i]);
    draw_sheet(browser, first, end, size.columns);
    for (unsigned i = 0; i < remarks.count; i++)
        display_put(end + i, style, remarks.items[i]);
    draw_last_row(browser, size.rows - 1);
    display_flush();
}
