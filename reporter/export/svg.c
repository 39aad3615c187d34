/* Draws a flame graph as one SVG file. It is complete as a picture; its script adds zoom and search. */
#include "base/escape.h"
#include "base/text.h"
#include "profile/quality/quality.h"
#include "reporter/export/export.h"
#include "reporter/export/flame.h"
#include "reporter/export/notes.h"

#include <inttypes.h>

/* In pixels. The script reads what it needs of these from the picture. */
#define PAGE_WIDTH 1200
#define MARGIN 16
#define GRAPH_WIDTH (PAGE_WIDTH - 2 * MARGIN)
#define BAR_HEIGHT 84
#define ROW_HEIGHT 18
#define LABEL_INSET 4
#define CHARACTER_WIDTH 6.7 /* of the labels' monospace font; the proportional one is narrower */
#define TITLE_CHARACTERS 80
#define NOTE_CHARACTERS 165

static const char style[] = {
#include "svg_style.inc"
};
static const char script[] = {
#include "svg_script.inc"
};

void svg_prepare(struct profile_request *request)
{
    request->keep |= KEEP_STACKS;
    request->naming = NAME_FUNCTIONS;
    profile_request_prefer_short_names(request);
}

/* How many bytes make up at most that many characters of UTF-8. */
static size_t prefix_size(const char *text, size_t characters)
{
    size_t size = 0;
    while (text[size] && ((text[size] & 0xc0) == 0x80 || characters--))
        size++;
    return size;
}

static void write_fitted(const char *text, size_t characters, FILE *out)
{
    const bool fits = !text[prefix_size(text, characters)];
    escape_bytes(out, ESCAPE_MARKUP, text, prefix_size(text, fits ? characters : characters - 1));
    fputs(fits ? "" : "\u2026", out);
}

static void write_frame(const struct flame_frame *frame, unsigned top, FILE *out)
{
    const double x = MARGIN + frame->left * GRAPH_WIDTH, width = frame->width * GRAPH_WIDTH;
    const unsigned y = top + frame->depth * ROW_HEIGHT;
    fprintf(out, "<g%s data-span=\"%" PRIu32 " %.9f %.9f\"><title>",
            frame->inlined ? " class=\"inlined\"" : "", frame->depth, frame->left, frame->width);
    escape_text(out, ESCAPE_MARKUP, frame->name);
    fputc('\n', out);
    escape_text(out, ESCAPE_MARKUP, frame->detail);
    fprintf(out,
            "</title><rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%u\" rx=\"2\" fill=\"#%06" PRIx32
            "\"/>",
            x, y, width > 2 ? width - 1 : width, ROW_HEIGHT - 1, frame->colour);
    fprintf(out, "<text x=\"%.2f\" y=\"%.1f\">", x + LABEL_INSET, y + 12.5);
    const double characters = (width - 2 * LABEL_INSET) / CHARACTER_WIDTH;
    if (characters >= 3)
        write_fitted(frame->name, (size_t)characters, out);
    fputs("</text></g>\n", out);
}

static void write_bar(const struct flame *flame, const char *subject, FILE *out)
{
    fprintf(out, "<g id=\"bar\"><rect class=\"paper\" width=\"100%%\" height=\"%u\"/>\n", BAR_HEIGHT - 2);
    fprintf(out, "<text id=\"subject\" x=\"%u\" y=\"28\">", MARGIN);
    write_fitted(subject, TITLE_CHARACTERS, out);
    fprintf(out, "</text>\n<text x=\"%u\" y=\"49\">", MARGIN);
    escape_text(out, ESCAPE_MARKUP, flame->summary);
    fprintf(out, "</text>\n<text id=\"status\" x=\"%u\" y=\"72\">%s</text>\n", MARGIN,
            flame->frames.count ? "Callers are above their callees. Width is cost, not the passing of time."
                                : "There are no samples to draw.");
    fprintf(out, "<g id=\"corner\" transform=\"translate(%u)\">", PAGE_WIDTH - MARGIN);
    double x = 0;
    for (size_t i = flame->legend.count; i--;) {
        const struct flame_swatch *swatch = &flame->legend.items[i];
        x -= 20 + CHARACTER_WIDTH * (double)strlen(swatch->label);
        fprintf(out,
                "<rect x=\"%.0f\" y=\"40\" width=\"10\" height=\"10\" rx=\"2\" fill=\"#%06" PRIx32 "\"/>"
                "<text x=\"%.0f\" y=\"49\">%s</text>",
                x, swatch->colour, x + 14, swatch->label);
        x -= 6;
    }
    fputs("</g></g>\n", out);
}

/* SVG does not wrap text, so a note becomes as many lines as it needs. */
static void add_note(text_vector *lines, const char *prefix, const char *note)
{
    AUTO_FREE char *whole = text_format("%s%s", prefix, note);
    for (const char *rest = whole; *rest; rest += *rest == ' ') {
        size_t size = prefix_size(rest, NOTE_CHARACTERS);
        const char *blank = rest[size] ? memrchr(rest, ' ', size) : NULL;
        size = blank && blank > rest ? (size_t)(blank - rest) : size;
        vector_push(lines, memory_copy(rest, size));
        rest += size;
    }
}

static void add_quality(text_vector *lines, const char *prefix, const struct profile *profile)
{
    CLEANUP(quality_free) struct quality quality = {0};
    quality_assess(&quality, profile);
    vector_each(notice, &quality.notices)
        add_note(lines, prefix, *notice);
    vector_each(warning, &quality.warnings)
        add_note(lines, prefix, *warning);
}

static void write_picture(const struct flame *flame, const char *subject, const text_vector *notes, FILE *out)
{
    const unsigned top = BAR_HEIGHT + (notes->count ? (unsigned)notes->count * ROW_HEIGHT + 8 : 0);
    const unsigned bottom = top + flame->depth * ROW_HEIGHT, height = bottom + 2 * MARGIN;
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%u\" height=\"%u\" viewBox=\"0 0 %u "
            "%u\">\n<title>",
            PAGE_WIDTH, height, PAGE_WIDTH, height);
    escape_text(out, ESCAPE_MARKUP, subject);
    fprintf(out, "</title>\n<style><![CDATA[\n%s]]></style>\n", style);
    fputs("<rect class=\"paper\" width=\"100%\" height=\"100%\"/>\n", out);
    for (unsigned i = 0; i < notes->count; i++) {
        fprintf(out, "<text class=\"note\" x=\"%u\" y=\"%u\">", MARGIN, BAR_HEIGHT + 12 + i * ROW_HEIGHT);
        escape_text(out, ESCAPE_MARKUP, notes->items[i]);
        fputs("</text>\n", out);
    }
    fprintf(out, "<g id=\"frames\" data-metrics=\"%u %u %.1f\">\n", MARGIN, LABEL_INSET, CHARACTER_WIDTH);
    vector_each(frame, &flame->frames)
        write_frame(frame, top, out);
    fputs("</g>\n", out);
    if (flame->least_part > 0)
        fprintf(
            out,
            "<text x=\"%u\" y=\"%u\">Frames under %.2f%% of the whole are not drawn or searched.</text>\n",
            MARGIN, bottom + 20, 100 * flame->least_part);
    write_bar(flame, subject, out);
    fprintf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", script);
}

void svg_write(const struct profile *profile, FILE *out)
{
    CLEANUP(flame_free) struct flame flame = {0};
    CLEANUP(text_vector_free) text_vector notes = {0};
    flame_build(&flame, profile, NULL);
    add_quality(&notes, "", profile);
    write_picture(&flame, notes_subject(profile), &notes, out);
}

void svg_write_comparison(const struct comparison *comparison, FILE *out)
{
    const struct profile *profile = comparison->profiles[SIDE_NEW];
    CLEANUP(flame_free) struct flame flame = {0};
    CLEANUP(text_vector_free) text_vector notes = {0};
    flame_build(&flame, profile, comparison);
    vector_each(warning, &comparison->warnings)
        add_note(&notes, "", *warning);
    add_quality(&notes, "old: ", comparison->profiles[SIDE_OLD]);
    add_quality(&notes, "new: ", profile);
    write_picture(&flame, notes_subject(profile), &notes, out);
}
