#include "base/options.h"

#include "base/quantity.h"
#include "base/text.h"

#define HELP_COLUMN 30
#define HELP_WIDTH 100

struct parser {
    const struct command_line *line;
    char **rest;
    bool answered;
};

struct match {
    const struct option_row *row;
    void *field;
};

static void print_row(const struct option_row *row)
{
    int column =
        row->letter ? printf("  -%c, --%s", row->letter, row->name) : printf("      --%s", row->name);
    if (row->argument)
        column += printf(*row->argument == '[' ? "%s" : " %s", row->argument);
    bool fresh_line = column >= HELP_COLUMN - 1;
    for (const char *word = row->help; *word; word += strspn(word, " ")) {
        const int length = (int)strcspn(word, " ");
        if (fresh_line || column + length >= HELP_WIDTH) {
            putchar('\n');
            column = 0;
            fresh_line = false;
        }
        column += printf("%*s%.*s", column < HELP_COLUMN ? HELP_COLUMN - column : 1, "", length, word);
        word += length;
    }
    putchar('\n');
}

static void print_help(const struct command_line *line)
{
    fputs(line->usage, stdout);
    for (size_t i = 0; i < line->group_count; i++) {
        if (line->groups[i].title)
            printf("\n%s:\n", line->groups[i].title);
        for (const struct option_row *row = line->groups[i].rows; row->name; row++)
            if (row->help && row->set)
                print_row(row);
    }
    putchar('\n');
    print_row(&(struct option_row){'h', "help", .help = "show this help"});
    print_row(&(struct option_row){'v', "version", .help = "show the version"});
    printf("\nExamples:\n%s", line->examples);
}

/* Finds an option by its name, or by its letter if no name is given. With a tolerance above 0, the first name
 * within that many typing mistakes counts as a match. */
static struct match find(const struct command_line *line, const char *name, char letter, size_t tolerance)
{
    for (size_t i = 0; i < line->group_count; i++) {
        for (const struct option_row *row = line->groups[i].rows; row->name; row++) {
            const bool near =
                name && tolerance && row->set &&
                (text_starts_with(row->name, name) || text_distance(row->name, name) <= tolerance);
            if (near || (name ? strcmp(row->name, name) == 0 : row->letter == letter))
                return (struct match){row, (char *)line->groups[i].settings + row->offset};
        }
    }
    return (struct match){0};
}

static bool needs_value(const struct option_row *row)
{
    return row->argument && *row->argument != '[';
}

static struct error *apply(struct parser *parser, struct match match, const char *value)
{
    const struct option_row *row = match.row;
    if (!row->set)
        return error_new("--%s is not supported: %s", row->name, row->help);
    if (value && !row->argument)
        return error_new("--%s takes no value", row->name);
    if (!value && needs_value(row)) {
        if (!*parser->rest)
            return error_new("--%s needs a value: --%s %s", row->name, row->name, row->argument);
        value = *parser->rest++;
    }
    return error_prefix(row->set(match.field, value), "--%s", row->name);
}

static bool answer(struct parser *parser, bool help, bool version)
{
    if (help)
        print_help(parser->line);
    else if (version)
        printf("%s %s\n", parser->line->tool, PREC_VERSION);
    parser->answered = help || version;
    return parser->answered;
}

static struct error *parse_long(struct parser *parser, const char *word)
{
    const char *equals = strchr(word, '=');
    AUTO_FREE char *name = memory_copy(word, strcspn(word, "="));
    struct match match = find(parser->line, name, 0, 0);
    if (match.row)
        return apply(parser, match, equals ? equals + 1 : NULL);
    if (answer(parser, !strcmp(name, "help") || !strcmp(name, "usage"), !strcmp(name, "version")))
        return NULL;
    for (size_t tolerance = 1; tolerance <= 2; tolerance++) {
        match = find(parser->line, name, 0, tolerance);
        if (match.row)
            return error_new("unknown option --%s. Did you mean --%s?", name, match.row->name);
    }
    return error_new("unknown option --%s. See %s --help", name, parser->line->tool);
}

static struct error *parse_letters(struct parser *parser, const char *letters)
{
    for (; *letters; letters++) {
        const struct match match = find(parser->line, NULL, *letters, 0);
        if (!match.row) {
            if (answer(parser, strchr("h?u", *letters) != NULL, *letters == 'v'))
                return NULL;
            return error_new("unknown option -%c. See %s --help", *letters, parser->line->tool);
        }
        if (match.row->argument && letters[1] == '=')
            return apply(parser, match, letters + 2);
        if (needs_value(match.row))
            return apply(parser, match, letters[1] ? letters + 1 : NULL);
        TRY(apply(parser, match, NULL));
    }
    return NULL;
}

struct error *options_parse(const struct command_line *line, int argc, char **argv, struct operands *operands)
{
    *operands = (struct operands){.words = argv + (argc > 0)};
    struct parser parser = {line, operands->words, false};
    bool only_operands = false;
    while (*parser.rest && !parser.answered) {
        char *word = *parser.rest++;
        if (only_operands || word[0] != '-' || !word[1]) {
            operands->words[operands->count++] = word;
            only_operands |= line->stops_at_operand;
        } else if (strcmp(word, "--") == 0) {
            only_operands = true;
        } else {
            TRY(word[1] == '-' ? parse_long(&parser, word + 2) : parse_letters(&parser, word + 1));
        }
    }
    operands->words[operands->count] = NULL;
    operands->answered = parser.answered;
    return NULL;
}
