/* Puts the page together: its markup, styles and script, which the build embeds, around the data. */
#include "base/escape.h"
#include "profile/compare/comparison.h"
#include "reporter/export/export.h"
#include "reporter/export/notes.h"
#include "reporter/html/code.h"
#include "reporter/html/data.h"

#define TIMELINE_STEPS 400

/* Nothing is fetched, and no text can become markup. */
#define CONTENT_POLICY                                                                                       \
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; "             \
    "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"

static const char body[] = {
#include "page_body.inc"
};
static const char style[] = {
#include "page_style.inc"
};
static const char script[] = {
#include "page_script.inc"
};

void html_prepare(struct profile_request *request)
{
    request->keep |= KEEP_STACKS | KEEP_THREADS | KEEP_TIME;
    request->naming = NAME_LINES;
    profile_request_prefer_short_names(request);
    request->time_steps = TIMELINE_STEPS;
}

static void page_begin(struct json *json, const struct profile *profile)
{
    fputs("<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"" CONTENT_POLICY "\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
          "<meta name=\"generator\" content=\"prep " PREC_VERSION "\">\n"
          "<link rel=\"icon\" href=\"data:,\">\n<title>",
          json->out);
    escape_text(json->out, ESCAPE_MARKUP, notes_subject(profile));
    fprintf(json->out, " - prec</title>\n<style>\n%s</style>\n%s", style, body);
    fputs("<script type=\"application/json\" id=\"data\">", json->out);
    json_object_begin(json, NULL);
}

static void page_end(struct json *json)
{
    json_object_end(json);
    fprintf(json->out, "</script>\n<script type=\"module\">\n%s</script>\n</html>\n", script);
}

static void write_recordings(struct json *json, struct profile *const *profiles, size_t count,
                             const char *objdump)
{
    json_array_begin(json, "recordings");
    for (size_t i = 0; i < count; i++) {
        json_object_begin(json, NULL);
        /* First, since a source that is missing or edited is said beside its lines and not at the top. */
        data_write_description(json, profiles[i]);
        code_write(json, profiles[i], objdump);
        data_write_samples(json, profiles[i]);
        json_object_end(json);
    }
    json_array_end(json);
}

static void write_changes(struct json *json, const char *key, const struct change *changes, size_t count)
{
    json_array_begin(json, key);
    for (const struct change *change = changes; change < changes + count; change++) {
        json_object_begin(json, NULL);
        json_real(json, "old", change->costs[SIDE_OLD], 3);
        json_real(json, "new", change->costs[SIDE_NEW], 3);
        json_text(json, "verdict", statistics_verdict_name(change->verdict));
        json_object_end(json);
    }
    json_array_end(json);
}

static void write_side(struct json *json, const struct comparison *comparison, enum comparison_side side,
                       size_t event_count)
{
    json_object_begin(json, NULL);
    json_array_begin(json, "events");
    for (size_t event = 0; event < event_count; event++)
        json_unsigned(json, NULL, comparison->events[side][event]);
    json_array_end(json);
    json_array_begin(json, "exposures");
    for (size_t event = 0; event < event_count; event++)
        json_real(json, NULL, comparison->exposures[side][event], 9);
    json_array_end(json);
    data_write_ids(json, "functionRows", &comparison->function_rows[side]);
    json_object_end(json);
}

static void write_comparison(struct json *json, const struct comparison *comparison)
{
    const size_t event_count = comparison->profiles[SIDE_NEW]->events.count;
    json_object_begin(json, "comparison");
    json_text(json, "noise", statistics_noise_name(comparison->noise));
    json_bool(json, "perSecond", comparison->per_second);
    data_write_texts(json, "warnings", &comparison->warnings);
    write_changes(json, "totals", comparison->totals, event_count);
    json_array_begin(json, "rows");
    vector_each(row, &comparison->rows)
        write_changes(json, NULL, row->changes, event_count);
    json_array_end(json);
    json_array_begin(json, "sides");
    write_side(json, comparison, SIDE_OLD, event_count);
    write_side(json, comparison, SIDE_NEW, event_count);
    json_array_end(json);
    json_object_end(json);
}

void html_write(struct profile *profile, const char *objdump, FILE *out)
{
    struct json json = {.out = out};
    page_begin(&json, profile);
    write_recordings(&json, &profile, 1, objdump);
    page_end(&json);
}

void html_write_comparison(const struct comparison *comparison, const char *objdump, FILE *out)
{
    struct json json = {.out = out};
    page_begin(&json, comparison->profiles[SIDE_NEW]);
    write_recordings(&json, comparison->profiles, SIDE_COUNT, objdump);
    write_comparison(&json, comparison);
    page_end(&json);
}
