#include "reporter/options.h"

#include "base/quantity.h"
#include "base/text.h"
#include "profile/narrow/request_options.h"

#define USUAL_FOLLOW_NS NS_PER_S

#define SETTING(field) offsetof(struct settings, field)
#define LAYOUT(field) offsetof(struct layout, field)

static bool is_part_of_offsets_view(const struct view *view)
{
    return view == &data_view || view == &details_view || view == &data_offsets_view;
}

/* Only one view can be chosen, but -l may accompany another, as in OProfile's -ld. The other one wins. */
static struct error *choose_view(struct settings *settings, const struct view *view)
{
    const struct view *earlier = settings->view;
    if (earlier && earlier != view && is_part_of_offsets_view(earlier) && is_part_of_offsets_view(view)) {
        settings->view = &data_offsets_view;
        return NULL;
    }
    if (earlier && earlier != view && earlier != &functions_view && view != &functions_view)
        return error_new("it cannot be shown together with %s. Run prep once for each", earlier->option);
    if (!earlier || view != &functions_view)
        settings->view = view;
    return NULL;
}

#define VIEW_SETTER(name, view)                                                                              \
    static struct error *name(void *settings, const char *value)                                             \
    {                                                                                                        \
        (void)value;                                                                                         \
        return choose_view(settings, &(view));                                                               \
    }

VIEW_SETTER(set_symbols, functions_view)
VIEW_SETTER(set_details, details_view)
VIEW_SETTER(set_lines, lines_view)
VIEW_SETTER(set_call_graph, call_graph_view)
VIEW_SETTER(set_info, info_view)

static struct error *set_tree(void *settings, const char *value)
{
    size_t index = 0;
    if (value)
        TRY(option_choose(value, (const char *const[]){"callees", "callers", NULL}, &index));
    return choose_view(settings, index ? &callers_view : &callees_view);
}

static struct error *parse_interval(const char *text, uint64_t *time_ns)
{
    TRY(quantity_parse_time(text, time_ns));
    return *time_ns < NS_PER_MS ? error_new("'%s' is too short: the least is 1ms", text) : NULL;
}

static struct error *set_by(void *field, const char *value)
{
    static const char *const names[] = {"process", "thread", "cpu",  "cgroup", "file",
                                        "time",    "state",  "wait", "data",   NULL};
    static const struct view *const views[] = {&process_view, &thread_view, &cpu_view,
                                               &cgroup_view,  &file_view,   &time_view,
                                               &state_view,   &wait_view,   &data_view};
    struct settings *settings = field;
    if (text_starts_with(value, "time=")) {
        uint64_t step_ns;
        TRY(parse_interval(value + strlen("time="), &step_ns));
        settings->request.time_step_us = step_ns / NS_PER_US;
        return choose_view(settings, &time_view);
    }
    size_t index;
    TRY(option_choose(value, names, &index));
    return choose_view(settings, views[index]);
}

static struct error *set_interval(void *field, const char *value)
{
    *(uint64_t *)field = USUAL_FOLLOW_NS;
    return value ? parse_interval(value, field) : NULL;
}

static struct error *set_format(void *field, const char *value)
{
    return format_find(value, field);
}

static struct error *set_threshold(void *field, const char *value)
{
    TRY(option_percent(field, value));
    return *(double *)field > 100 ? error_new("'%s' is over 100", value) : NULL;
}

/* Appends the index among names of each word of a list. */
static struct error *choose_each(const char *list, const char *const *names, id_vector *indexes)
{
    CLEANUP(text_vector_free) text_vector words = {0};
    text_split(list, ',', &words);
    vector_each(word, &words) {
        size_t index;
        TRY(option_choose(*word, names, &index));
        vector_push(indexes, (uint32_t)index);
    }
    return NULL;
}

static struct error *set_sort(void *field, const char *value)
{
    return choose_each(value, sort_key_names, field);
}

/* OProfile's other words are accepted and change nothing: threads, CPUs and unit masks are always merged. */
static struct error *set_merge(void *field, const char *value)
{
    static const char *const names[] = {"lib", "library", "all", "cpu", "tid", "tgid", "unitmask", NULL};
    CLEANUP(id_vector_free) id_vector chosen = {0};
    TRY(choose_each(value, names, &chosen));
    vector_each(index, &chosen)
        *(bool *)field |= *index < 3;
    return NULL;
}

static const struct option_row view_options[] = {
    {'l', "symbols", NULL, "functions", set_symbols, 0},
    {'d', "details", NULL, "functions with their sampled addresses", set_details, 0},
    {0, "lines", NULL, "the hottest source lines, with their text", set_lines, 0},
    {0, "by", "KIND", "by process, thread, cpu, cgroup, file, time, time=STEP, state, wait or data", set_by,
     0},
    {'c', "callgraph", NULL, "each function with its callers and callees (needs prec -g)", set_call_graph, 0},
    {0, "tree", "[=callers]", "the call tree, or the callers of each hot function (needs prec -g)", set_tree,
     0},
    {0, "info", NULL, "what was recorded, where, and how good it is", set_info, 0},
    {0, "browse", NULL, "move through functions, callers, source and instructions on the terminal",
     option_flag, SETTING(browse)},
    {0, "diff", NULL, "compare OLD with NEW, by default the previous recording with the current", option_flag,
     SETTING(diff)},
    {0, "follow", "[=INTERVAL]", "refresh the view while the recording grows (default: every second)",
     set_interval, SETTING(follow_ns)},
    {0, "window", "TIME",
     "how much of the end --follow shows (default: 10s of prec -s or -p, all of a command)", set_interval,
     SETTING(window_ns)},
    {0},
};

static const struct option_row layout_options[] = {
    {'t', "threshold", "PERCENT", "leave out rows with a smaller share", set_threshold, LAYOUT(threshold)},
    {0, "limit", "N", "show at most N rows", option_count, LAYOUT(limit)},
    {'s', "sort", "KEYS", "by sample, total, image, app-name, symbol, debug or vma", set_sort,
     LAYOUT(sort_keys)},
    {'r', "reverse-sort", NULL, "reverse the order", option_flag, LAYOUT(reverse)},
    {'m', "merge", "lib", "sum each library over the applications that use it", set_merge,
     LAYOUT(merge_libraries)},
    {0, "ci", NULL, "add each share's 95% interval", option_flag, LAYOUT(intervals)},
    {'g', "debug-info", NULL, "add source file and line", option_flag, LAYOUT(debug_info)},
    {'w', "show-address", NULL, "add addresses", option_flag, LAYOUT(show_address)},
    {'a', "accumulated", NULL, "add running totals", option_flag, LAYOUT(accumulated)},
    {'%', "global-percent", NULL, "give nested rows as shares of everything", option_flag,
     LAYOUT(global_percent)},
    {'f', "long-filenames", NULL, "show whole paths", option_flag, LAYOUT(long_filenames)},
    {'n', "no-header", NULL, "leave out the heading and the titles", option_flag, LAYOUT(no_header)},
    {0},
};

static const struct option_row output_options[] = {
    {0, "format", "FORMAT",
     "text, markdown, json or csv for the view; folded, svg, html, pprof, callgrind or firefox for the "
     "whole profile",
     set_format, SETTING(format)},
    {'o', "output-file", "FILE", "write there and not to stdout", option_text, SETTING(output)},
    {0, "output", "FILE", NULL, option_text, SETTING(output)},
    {0, "archive", "FILE",
     "write one file with the recordings and the names, code and sources that they need (- for stdout)",
     option_text, SETTING(archive)},
    {0, "objdump", "PATH", "the disassembler for --format html", option_text, SETTING(objdump)},
    {'V', "verbose", "all", "say which recordings and images were read", option_flag, SETTING(verbose)},
    {'X', "xml", NULL, "use --format json or --format csv", NULL, 0},
    {0},
};

static const char usage[] = "Usage: prep [OPTIONS] [RECORDING...] [SPEC...]\n"
                            "       prep --diff [OPTIONS] [OLD [NEW]] [SPEC...]\n"
                            "       prep [OPTIONS] [SPEC...] { OLD... } { NEW... }\n"
                            "Reports where the samples that prec recorded fell: by default, in which "
                            "images.\n\n" PROFILE_OPERANDS_HELP;

static const char examples[] =
    "  prep -l ./matmul                     the hottest functions of that executable\n"
    "  prep --lines --limit 10              the ten hottest lines\n"
    "  prep --tree                          who calls what, after prec -g\n"
    "  prep --lines --own                   which of your own lines are to blame\n"
    "  prep --tree --focus parse            what happens under that function\n"
    "  prep --browse                        all of that with the arrow keys\n"
    "  prep --diff                          whether the last change helped\n"
    "  prep --by cgroup time:03:10..03:15   which container caused the spike\n"
    "  prep --format html -o profile.html   all of it on one page\n";

struct error *options_read(struct settings *settings, int argc, char **argv, struct operands *operands)
{
    const struct option_group groups[] = {
        {"Views", view_options, settings},
        {"Comparing", diff_option_rows, &settings->diff_options},
        {"Rows and columns", layout_options, &settings->layout},
        {"Samples and names", profile_request_options, &settings->request},
        {"Output", output_options, settings},
    };
    const struct command_line line = {"prep", usage, examples, groups, COUNT_OF(groups), false};
    return options_parse(&line, argc, argv, operands);
}
