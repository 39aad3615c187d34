#include "reporter/formats.h"

#include "base/options.h"
#include "reporter/compare/markdown.h"
#include "reporter/export/export.h"

/* Gives a writer that needs only its subject the type of its place in the table. */
#define ADAPTER(name, writer, subject_type, extra_type)                                                      \
    static void name(subject_type subject, extra_type extra, FILE *out)                                      \
    {                                                                                                        \
        (void)extra;                                                                                         \
        writer(subject, out);                                                                                \
    }

ADAPTER(write_text, table_write_text, const struct table *, const struct quality *)
ADAPTER(write_csv, table_write_csv, const struct table *, const struct quality *)
ADAPTER(write_folded, folded_write, struct profile *, const char *)
ADAPTER(write_svg, svg_write, struct profile *, const char *)
ADAPTER(write_svg_comparison, svg_write_comparison, const struct comparison *, const char *)
ADAPTER(write_pprof, pprof_write, struct profile *, const char *)
ADAPTER(write_callgrind, callgrind_write, struct profile *, const char *)
ADAPTER(write_firefox, firefox_write, struct profile *, const char *)

static const struct format formats[] = {
    {"text", .write_table = write_text, .is_text = true},
    {"json", .write_table = table_write_json},
    {"csv", .write_table = write_csv},
    {"markdown", .write_table = markdown_write, .is_text = true},
    {"folded", .prepare = folded_prepare, write_folded, .first_event_only = true},
    {"svg", .prepare = svg_prepare, write_svg, write_svg_comparison, .first_event_only = true},
    {"html", .prepare = html_prepare, html_write, html_write_comparison},
    {"pprof", .prepare = pprof_prepare, write_pprof, .is_binary = true},
    {"callgrind", .prepare = callgrind_prepare, write_callgrind},
    {"firefox", .prepare = firefox_prepare, write_firefox},
};

const struct format *const format_text = &formats[0];

struct error *format_find(const char *name, const struct format **format)
{
    const char *names[COUNT_OF(formats) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        names[i] = formats[i].name;
    size_t index;
    TRY(option_choose(name, names, &index));
    *format = &formats[index];
    return NULL;
}
