#include "annotate/invocation.h"

#include "base/quantity.h"
#include "base/terminal.h"
#include "base/text.h"
#include "profile/narrow/request_options.h"

#define TERMINAL_CONTEXT 5

static struct error *set_context(void *field, const char *value)
{
    struct annotate_settings *settings = field;
    uint64_t lines = WHOLE_CONTEXT;
    if (strcmp(value, "all") != 0)
        TRY(error_advise(quantity_parse_number(value, &lines), "Give a number of lines, or all"));
    settings->context = lines < WHOLE_CONTEXT ? (uint32_t)lines : WHOLE_CONTEXT;
    settings->has_context = true;
    return NULL;
}

static struct error *set_threshold(void *field, const char *value)
{
    TRY(option_percent(field, value));
    return *(double *)field <= 100 ? NULL : error_new("%s is over 100 percent", value);
}

static struct error *set_format(void *field, const char *value)
{
    static const char *const names[] = {"text", "json", NULL};
    size_t index;
    TRY(error_advise(option_choose(value, names, &index), "prep --format has more, such as html"));
    *(bool *)field = index == 1;
    return NULL;
}

static struct error *add_words(void *field, const char *value)
{
    text_vector *words = field;
    for (size_t length; *(value += strspn(value, " \t")); value += length) {
        length = strcspn(value, " \t");
        vector_push(words, (char *)memory_copy(value, length));
    }
    return NULL;
}

/* A listing always merges these, so the names are only checked. */
static struct error *check_merge(void *field, const char *value)
{
    static const char *const names[] = {"cpu", "lib", "library", "tid", "tgid", "unitmask", "all", NULL};
    (void)field;
    CLEANUP(text_vector_free) text_vector parts = {0};
    text_split(value, ',', &parts);
    size_t index;
    vector_each(part, &parts)
        TRY(option_choose(*part, names, &index));
    return NULL;
}

#define SETTING(field) offsetof(struct invocation, settings.field)
#define SOURCES(field) offsetof(struct invocation, request.sources.field)

static const struct option_row listing_options[] = {
    {'s', "source", NULL, "source files (the default)", option_flag, SETTING(source)},
    {'a', "assembly", NULL, "instructions; with -s, under their source lines", option_flag,
     SETTING(assembly)},
    {0, "total", NULL, "charge each call with what runs beneath it too (needs prec -g)", option_flag,
     SETTING(total)},
    {0, "diff", NULL, "the edits from OLD to NEW with both sides' counts; by default, previous to current",
     option_flag, SETTING(diff)},
    {0, "context", "N|all", "only N lines around sampled ones (default: 5 on a terminal, else all)",
     set_context, offsetof(struct invocation, settings)},
    {'t', "threshold", "PERCENT", "only files, or with -a functions, that have this share", set_threshold,
     SETTING(threshold)},
    {0, "include-file", "GLOBS", "only files whose path, name or one of whose folders matches", option_list,
     SETTING(include_files)},
    {0, "exclude-file", "GLOBS", "no files that match in that way", option_list, SETTING(exclude_files)},
    {'o', "output-dir", "DIR", "write each annotated source to DIR/its/path", option_text,
     SETTING(output_dir)},
    {0, "format", "text|json", "the form of the output (default: text)", set_format, SETTING(json)},
    {0, "objdump", "PATH", "the disassembler (default: objdump, or the usual cross objdump)", option_text,
     SETTING(objdump.program)},
    {0, "objdump-params", "WORDS", "more arguments for it, such as '-M intel'", add_words,
     SETTING(objdump.parameters)},
    {'m', "merge", "LIST", "for opannotate's scripts: threads, CPUs and libraries are always merged",
     check_merge, 0},
    {'d', "search-dirs", "DIRS", NULL, option_list, SOURCES(search_dirs)},
    {'b', "base-dirs", "DIRS", NULL, option_list, SOURCES(base_dirs)},
    {'V', "verbose", "LIST", "prep --info tells what was recorded and how good it is", NULL, 0},
    {0},
};

static const char usage[] =
    "Usage: pannotate [-s] [-a] [OPTIONS] [RECORDING...] [SPEC...]\n"
    "       pannotate --diff [OPTIONS] [OLD [NEW]] [SPEC...]\n"
    "Prints source code or instructions with their samples in the margin, hottest "
    "first.\n\n" PROFILE_OPERANDS_HELP "\nAs in opannotate, -d is --search-dirs and -b is --base-dirs.\n";

static const char examples[] =
    "  pannotate --context 3 ./matmul          the hot lines of one executable\n"
    "  pannotate -s -a -i mat_mul              one function's lines and instructions\n"
    "  pannotate --total -t 5                  each call with the time spent inside it\n"
    "  pannotate --diff                        what an edit did to each line\n"
    "  pannotate --search-dirs ~/src/app       after the sources have moved\n"
    "  pannotate -o annotated                  a copy of each file, with the same line numbers\n";

static struct error *check_diff(struct invocation *invocation)
{
    if (invocation->settings.assembly || invocation->settings.output_dir)
        return error_new("--diff lists source lines on stdout, so it does not go with %s",
                         invocation->settings.assembly ? "--assembly" : "--output-dir");
    return sides_take_recordings(&invocation->request, invocation->sides);
}

static struct error *complete(struct invocation *invocation)
{
    struct annotate_settings *settings = &invocation->settings;
    if (settings->output_dir && (settings->assembly || settings->json))
        return error_new("--output-dir takes source files as text, so it does not go with %s. Redirect the "
                         "output with > FILE",
                         settings->assembly ? "--assembly" : "--format json");
    if (settings->diff)
        TRY(check_diff(invocation));
    settings->source |= !settings->assembly;
    settings->on_screen = terminal_is_interactive(stdout) && !settings->output_dir && !settings->json;
    if (settings->on_screen)
        profile_request_prefer_short_names(&invocation->request);
    if (!settings->has_context)
        settings->context = settings->on_screen ? TERMINAL_CONTEXT : WHOLE_CONTEXT;
    invocation->request.naming = NAME_LINES;
    invocation->request.keep = settings->total ? KEEP_STACKS : 0;
    return profile_request_check(&invocation->request);
}

struct error *invocation_parse(struct invocation *invocation, int argc, char **argv)
{
    AUTO_FREE char *arguments = text_shell_words((const char *const *)argv + 1, argc ? (size_t)argc - 1 : 0);
    invocation->settings.command_line = text_format("pannotate%s%s", *arguments ? " " : "", arguments);
    const struct option_group groups[] = {
        {"The listing", listing_options, invocation},
        {"What to read", profile_request_options, &invocation->request},
    };
    const struct command_line line = {"pannotate", usage, examples, groups, COUNT_OF(groups), false};
    struct operands operands;
    TRY(options_parse(&line, argc, argv, &operands));
    invocation->answered = operands.answered;
    for (size_t i = 0; i < operands.count; i++)
        vector_push(&invocation->request.operands, operands.words[i]);
    return operands.answered ? NULL : complete(invocation);
}

void invocation_free(struct invocation *invocation)
{
    struct annotate_settings *settings = &invocation->settings;
    text_vector_free(&settings->include_files);
    text_vector_free(&settings->exclude_files);
    text_vector_free(&settings->objdump.parameters);
    free(settings->command_line);
    for (size_t side = 0; side < SIDE_COUNT; side++)
        vector_free(&invocation->sides[side]);
    profile_request_free(&invocation->request);
}
