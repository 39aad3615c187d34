#include "reporter/browse/sheet_words.h"

#include "base/text.h"
#include "listing/width.h"
#include "profile/quality/heading.h"
#include "reporter/browse/display.h"

#include <sys/param.h>

/* For the cursor's mark, and the dash that starts a warning. */
#define WARNING_MARGIN_COLUMNS 4
#define WIDEST_PROSE_COLUMNS 76

void sheet_of_events(struct sheet *sheet, const struct snapshot *snapshot)
{
    sheet->subject = text_copy("Enter shows only that event");
    sheet_add_words(sheet, "all events");
    vector_each(event, &snapshot->narrowing.whole.events)
        sheet_add_words(sheet, "%s", event->record.name);
}

static void add_paragraphs(struct sheet *sheet, const text_vector *paragraphs)
{
    const unsigned columns = MAX(display_size().columns, 2 * WARNING_MARGIN_COLUMNS) - WARNING_MARGIN_COLUMNS;
    vector_each(paragraph, paragraphs) {
        AUTO_FREE char *safe = width_escape(*paragraph, strlen(*paragraph));
        CLEANUP(text_vector_free) text_vector lines = {0};
        width_wrap(safe, MIN(columns, WIDEST_PROSE_COLUMNS), &lines);
        vector_each(line, &lines)
            sheet_add_words(sheet, "%c %s", line == lines.items ? '-' : ' ', *line);
    }
}

void sheet_of_warnings(struct sheet *sheet, const struct snapshot *snapshot)
{
    const struct quality *quality = &snapshot->quality;
    sheet->subject = text_copy("What limits trust in these samples");
    sheet->command = choice_command(snapshot->request, (const char *const[]){"prep", "--info", NULL});
    if (!quality->warnings.count && !quality->trifles.count)
        sheet_add_words(sheet, "There are no warnings.");
    add_paragraphs(sheet, &quality->warnings);
    add_paragraphs(sheet, &quality->trifles);
    sheet_add_words(sheet, "%s", "");
    add_paragraphs(sheet, &quality->notices);
    CLEANUP(text_vector_free) text_vector heading = {0};
    heading_lines(snapshot->profile, &heading);
    add_paragraphs(sheet, &heading);
}

void sheet_of_help(struct sheet *sheet)
{
    static const char *const keys[][2] = {
        {"Enter, Right", "the source at its hottest line, and from there the instructions"},
        {"Esc, Left, b", "back, which also undoes a choice of samples"},
        {"Up, Down, j, k", "move; also PgUp, PgDn, Space, Home, End, g and G"},
        {"<, >", "scroll a listing's long lines sideways"},
        {"Tab, Shift-Tab", "the next hot line, and the one before"},
        {"/, n, N", "search; the next match, and the one before"},
        {"c", "callers and callees of this function"},
        {"t, u", "the call tree; the tree of callers, upside down"},
        {"l, L", "the hot functions; the hot lines"},
        {"s", "sort those by total, or by their own samples again"},
        {"f, i", "focus on this function; ignore it"},
        {"o", "charge everything to your own code, or stop doing so"},
        {"T, e", "choose a thread; choose an event"},
        {"a", "all samples again: undo focus, ignore, own, thread and event"},
        {"E, v", "open $EDITOR at this line"},
        {"w", "all warnings"},
        {"?, h", "this help"},
        {"q", "quit"},
    };
    sheet->subject = text_copy("Keys");
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        sheet_add_words(sheet, "%-15s%s", keys[i][0], keys[i][1]);
}
