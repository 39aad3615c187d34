/* Puts the page together: its markup, styles and script, which the build embeds, around the data. */
#include "base/escape.h"
#include "profile/compare/comparison.h"
#include "reporter/export/export.h"
#include "reporter/export/notes.h"
#include "reporter/html/code.h"
#include "reporter/html/data.h"
#include "reporter/html/functions.h"
#include "reporter/html/packing.h"

#define TIMELINE_STEPS 400

/* The page starts with this much detail, and has less at each try for as long as its data is too large. */
#define MOST_NODES 300000
#define MOST_FUNCTIONS 20000
#define MOST_DATA_BYTES 10000000
#define MOST_TRIES 4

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

static void write_recording(struct json *json, struct profile *profile, const char *objdump,
                            struct page_detail detail)
{
    CLEANUP(call_tree_free) struct call_tree tree = {0};
    CLEANUP(page_tree_free) struct page_tree kept;
    call_tree_build(&tree, profile, CALLS_DOWN);
    page_tree_build(&kept, profile, &tree, detail);
    functions_write(json, profile, &kept);
    data_write_samples(json, profile, &kept, detail.steps_joined);
    code_write(json, profile, &kept, objdump);
}

static void write_changes(struct json *json, const char *key, const struct change *changes, size_t count)
{
    json_array_begin(json, key);
    for (const struct change *change = changes; change < changes + count; change++) {
        json_object_begin(json, NULL);
        json_real(json, "old", change_cost(change, SIDE_OLD), 3);
        json_real(json, "new", change_cost(change, SIDE_NEW), 3);
        json_text(json, "verdict", statistics_verdict_name(change->verdict));
        json_real(json, "low", change->low, 4);
        json_real(json, "high", change->high, 4);
        if (change->lacks_samples)
            json_bool(json, "lacksSamples", true);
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

/* What a page is made of: one profile, or the two of a comparison. */
struct page {
    struct profile *const *profiles;
    size_t profile_count;
    const struct comparison *comparison;
    const char *objdump;
};

static struct packed_data pack_samples(const struct page *page, struct page_detail detail)
{
    char *text;
    size_t size;
    struct json json = {.out = open_memstream(&text, &size)};
    json_object_begin(&json, NULL);
    json_array_begin(&json, "recordings");
    for (size_t i = 0; i < page->profile_count; i++) {
        json_object_begin(&json, NULL);
        write_recording(&json, page->profiles[i], page->objdump, detail);
        json_object_end(&json);
    }
    json_array_end(&json);
    if (page->comparison)
        write_comparison(&json, page->comparison);
    json_object_end(&json);
    fclose(json.out);
    return packing_pack(text, size);
}

static struct packed_data pack_within_limit(const struct page *page)
{
    struct page_detail detail = {MOST_NODES, MOST_FUNCTIONS, .steps_joined = 1};
    for (int tries = 1;; tries++) {
        const struct packed_data data = pack_samples(page, detail);
        if (data.size <= MOST_DATA_BYTES || tries == MOST_TRIES)
            return data;
        free(data.text);
        detail =
            (struct page_detail){detail.most_nodes / 8, detail.most_functions / 4, detail.steps_joined * 2};
    }
}

/* This comes before any source is read, since one that is missing or edited is said beside its lines. */
static void write_descriptions(const struct page *page, FILE *out)
{
    struct json json = {.out = out};
    fputs("<script type=\"application/json\" id=\"descriptions\">", out);
    json_array_begin(&json, NULL);
    for (size_t i = 0; i < page->profile_count; i++) {
        json_object_begin(&json, NULL);
        data_write_description(&json, page->profiles[i]);
        json_object_end(&json);
    }
    json_array_end(&json);
    fputs("</script>\n", out);
}

static void write_page(const struct page *page, FILE *out)
{
    fputs("<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"" CONTENT_POLICY "\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
          "<meta name=\"generator\" content=\"prep " PREC_VERSION "\">\n"
          "<link rel=\"icon\" href=\"data:,\">\n<title>",
          out);
    escape_text(out, ESCAPE_MARKUP, notes_subject(page->profiles[page->profile_count - 1]));
    fprintf(out, " - prec</title>\n<style>\n%s</style>\n%s", style, body);
    write_descriptions(page, out);
    const struct packed_data data = pack_within_limit(page);
    fprintf(out, "<script type=\"%s\" id=\"data\">%s</script>\n", data.type, data.text);
    fprintf(out, "<script type=\"module\">\n%s</script>\n</html>\n", script);
    free(data.text);
}

void html_write(struct profile *profile, const char *objdump, FILE *out)
{
    write_page(&(struct page){&profile, 1, .objdump = objdump}, out);
}

void html_write_comparison(const struct comparison *comparison, const char *objdump, FILE *out)
{
    write_page(&(struct page){comparison->profiles, SIDE_COUNT, comparison, objdump}, out);
}
