#include "recorder/simulate/callgrind.h"

#include "base/interner.h"
#include "recorder/simulate/scan.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

#define MOST_POSITIONS 3
#define MOST_COLUMNS 64
#define NO_COUNTER COST_COUNTERS

static const char *const counter_names[COST_COUNTERS] = {
    "Ir", "Dr", "Dw", "I1mr", "D1mr", "D1mw", "ILmr", "DLmr", "DLmw", "Bc", "Bcm", "Bi", "Bim",
};

struct parser {
    const struct callgrind_handler *handler;
    struct callgrind_part part;
    char *trigger, *creator;
    bool in_header, in_body;

    size_t position_count, column_count;
    bool has_addresses; /* the first position on a cost line is an address */
    enum cost_counter columns[MOST_COLUMNS];
    uint64_t positions[MOST_POSITIONS]; /* of the last cost line, which the next may be relative to */
    bool after_call;                    /* the next line has the cost of the callee, not its own */

    struct interner objects;
    struct id_map object_by_number;
    const char *object;
};

/* Skips blanks, and returns whether the line has more. */
static bool skip_blanks(const char **at)
{
    *at += strspn(*at, " \t");
    return **at;
}

static bool take_number(const char **at, uint64_t *number)
{
    const bool is_hexadecimal = text_starts_with(*at, "0x");
    if (is_hexadecimal ? !isxdigit((unsigned char)(*at)[2]) : !isdigit((unsigned char)**at))
        return false;
    char *end;
    errno = 0;
    *number = strtoull(*at, &end, is_hexadecimal ? 16 : 10);
    *at = end;
    return !errno;
}

static bool is_word_end(const char *at)
{
    return !*at || isblank((unsigned char)*at);
}

static struct error *parse_costs(const struct parser *parser, const char *at, struct costs *costs)
{
    *costs = (struct costs){0};
    for (size_t column = 0; skip_blanks(&at); column++) {
        uint64_t count;
        if (column == parser->column_count)
            return error_new("more counts than events");
        if (!take_number(&at, &count) || !is_word_end(at))
            return error_new("a count is not a 64-bit number");
        if (parser->columns[column] != NO_COUNTER)
            costs->of[parser->columns[column]] = count;
    }
    return NULL;
}

/* Reads a position: a number, or +N, -N or * for one relative to the previous line's. */
static bool take_position(const char **at, uint64_t *position)
{
    uint64_t step = 0;
    skip_blanks(at);
    const char sign = **at;
    if (sign != '+' && sign != '-' && sign != '*')
        return take_number(at, position) && is_word_end(*at);
    ++*at;
    if (sign != '*' && !take_number(at, &step))
        return false;
    *position += sign == '-' ? 0 - step : step;
    return is_word_end(*at);
}

static struct error *parse_cost_line(struct parser *parser, const char *at)
{
    for (size_t index = 0; index < parser->position_count; index++)
        if (!take_position(&at, &parser->positions[index]))
            return error_new("a position is missing or is not a number");
    struct costs costs;
    TRY(parse_costs(parser, at, &costs));
    if (parser->after_call) {
        parser->after_call = false;
        return NULL;
    }
    for (size_t counter = 0; counter < COST_COUNTERS; counter++) {
        uint64_t *total = &parser->part.totals.of[counter];
        if (__builtin_add_overflow(*total, costs.of[counter], total))
            return error_new("the counts add up to more than 64 bits");
    }
    if (parser->handler->cost)
        parser->handler->cost(parser->handler->context, parser->object,
                              parser->has_addresses ? parser->positions[0] : 0, &costs);
    return NULL;
}

/* An object is written as "NAME", as "(N) NAME", which also gives it a number, or later as just "(N)". */
static struct error *parse_object(struct parser *parser, const char *at, const char **object)
{
    uint64_t number = 0;
    const bool is_numbered = at[0] == '(' && isdigit((unsigned char)at[1]);
    if (is_numbered && !(take(&at, "(") && take_number(&at, &number) && take(&at, ")")))
        return error_new("an object's number is malformed");
    uint32_t id;
    if (skip_blanks(&at)) {
        id = interner_add_text(&parser->objects, at);
        if (is_numbered)
            id_map_put(&parser->object_by_number, number, id);
    } else if (!is_numbered || (id = id_map_get(&parser->object_by_number, number)) == NO_ID) {
        return error_new("an object was never named");
    }
    const char *name = parser->objects.entries.items[id].bytes;
    *object = strcmp(name, "???") == 0 ? NULL : name;
    return NULL;
}

static struct error *end_part(struct parser *parser, const char *at)
{
    struct costs stated;
    TRY(parse_costs(parser, at, &stated));
    for (size_t counter = 0; counter < COST_COUNTERS; counter++)
        if (stated.of[counter] != parser->part.totals.of[counter])
            return error_new("the total of %s is %" PRIu64 ", but its lines add up to %" PRIu64,
                             counter_names[counter], stated.of[counter], parser->part.totals.of[counter]);
    parser->handler->end_part(parser->handler->context, &parser->part);
    parser->in_body = false;
    parser->part.thread = 1;
    memory_release(&parser->trigger);
    return NULL;
}

static struct error *parse_body_line(struct parser *parser, const char *at)
{
    /* Names come from the binaries themselves, and jumps are not counted. */
    static const char *const ignored[] = {
        "fn=", "fl=", "fi=", "fe=", "cfn=", "cfi=", "cfl=", "jump=", "jcnd=", "jfi=", "jfn=", "summary:"};
    if (isdigit((unsigned char)*at) || strchr("+-*", *at))
        return parse_cost_line(parser, at);
    if (parser->after_call)
        return error_new("a call has no cost line");
    const char *callee;
    if (take(&at, "ob="))
        return parse_object(parser, at, &parser->object);
    if (take(&at, "cob="))
        return parse_object(parser, at, &callee);
    if (take(&at, "totals:"))
        return end_part(parser, at);
    parser->after_call = take(&at, "calls=");
    if (parser->after_call)
        return NULL;
    for (size_t index = 0; index < COUNT_OF(ignored); index++)
        if (take(&at, ignored[index]))
            return NULL;
    return error_new("expected a name, a cost line or the totals");
}

static struct error *parse_positions(struct parser *parser, const char *at)
{
    skip_blanks(&at);
    parser->has_addresses = text_starts_with(at, "instr");
    for (parser->position_count = 0; skip_blanks(&at); parser->position_count++)
        if (parser->position_count == MOST_POSITIONS ||
            !(take(&at, "instr") || take(&at, "bb") || take(&at, "line")))
            return error_new("unknown kind of position");
    return parser->position_count ? NULL : error_new("no kind of position");
}

static enum cost_counter take_counter(const char **at)
{
    const size_t length = strcspn(*at, " \t");
    enum cost_counter counter = 0;
    while (counter < COST_COUNTERS &&
           (strlen(counter_names[counter]) != length || !text_starts_with(*at, counter_names[counter])))
        counter++;
    *at += length;
    return counter;
}

/* Reads the "events:" line, which ends a header. */
static struct error *parse_events(struct parser *parser, const char *at)
{
    bool seen[COST_COUNTERS + 1] = {0};
    for (parser->column_count = 0; skip_blanks(&at); parser->column_count++) {
        if (parser->column_count == MOST_COLUMNS)
            return error_new("more than %d events", MOST_COLUMNS);
        const enum cost_counter counter = take_counter(&at);
        if (counter != NO_COUNTER && seen[counter])
            return error_new("event %s is there twice", counter_names[counter]);
        seen[counter] = true;
        parser->columns[parser->column_count] = counter;
    }
    for (size_t counter = 0; counter < COST_COUNTERS; counter++)
        if (!seen[counter])
            return error_new("event %s is missing", counter_names[counter]);

    parser->in_header = false;
    parser->in_body = true;
    parser->object = NULL;
    memset(parser->positions, 0, sizeof parser->positions);
    parser->part.totals = (struct costs){0};
    parser->part.trigger = parser->trigger ? parser->trigger : "";
    parser->part.creator = parser->creator ? parser->creator : "callgrind";
    parser->handler->begin_part(parser->handler->context, &parser->part);
    return NULL;
}

/* Reads "32768 B, 64 B, 8-way associative". A cache with one way is called "direct-mapped". */
static struct error *parse_geometry(const char *at, struct cache_geometry *cache)
{
    cache->ways = 1;
    if (take_number(&at, &cache->size) && take(&at, " B, ") && take_number(&at, &cache->line_size) &&
        take(&at, " B, ") && (take(&at, "direct-mapped") || take_number(&at, &cache->ways)))
        return NULL;
    return error_new("a cache's geometry is malformed");
}

static struct error *parse_description(struct parser *parser, const char *at)
{
    struct callgrind_part *part = &parser->part;
    if (take(&at, "Trigger: ")) {
        free(parser->trigger);
        parser->trigger = text_copy(at);
    } else if (take(&at, "Timerange: Basic block ")) {
        if (!take_number(&at, &part->first_block) || !take(&at, " - ") ||
            !take_number(&at, &part->last_block))
            return error_new("the time range is malformed");
    } else {
        for (size_t level = 0; level < CACHE_LEVELS; level++)
            if (take(&at, cache_level_names[level]))
                return take(&at, " cache: ") ? parse_geometry(at, &part->caches.level[level]) : NULL;
    }
    return NULL;
}

static bool is_number(const char *at, uint64_t *number)
{
    return skip_blanks(&at) && take_number(&at, number) && !skip_blanks(&at);
}

static struct error *parse_header_line(struct parser *parser, const char *at)
{
    uint64_t number;
    parser->in_header = true;
    if (take(&at, "events:"))
        return parse_events(parser, at);
    if (take(&at, "positions:"))
        return parse_positions(parser, at);
    if (take(&at, "desc: "))
        return parse_description(parser, at);
    if (take(&at, "part:"))
        return is_number(at, &parser->part.number) ? NULL : error_new("the part has no number");
    if (take(&at, "version:"))
        return is_number(at, &number) && number == 1 ? NULL : error_new("the format's version is not 1");
    if (take(&at, "thread:")) {
        if (!is_number(at, &number) || !number || number > CALLGRIND_MAX_THREAD)
            return error_new("the thread's number is not from 1 to %d", CALLGRIND_MAX_THREAD);
        parser->part.thread = (uint32_t)number;
    } else if (take(&at, "creator: ")) {
        free(parser->creator);
        parser->creator = text_copy(at);
    } else if (!take(&at, "pid:") && !take(&at, "cmd:") && !take(&at, "event:")) {
        return error_new("expected a header line");
    }
    return NULL;
}

static struct error *parse_line(struct parser *parser, char *line, size_t length)
{
    if (strlen(line) != length)
        return error_new("a zero byte");
    if (line[length - 1] != '\n')
        return error_new("the file is cut short");
    line[length - 1] = '\0';
    if (!*line || *line == '#')
        return NULL;
    return parser->in_body ? parse_body_line(parser, line) : parse_header_line(parser, line);
}

static void parser_free(struct parser *parser)
{
    free(parser->trigger);
    free(parser->creator);
    interner_free(&parser->objects);
    id_map_free(&parser->object_by_number);
}

struct error *callgrind_parse(FILE *in, const struct callgrind_handler *handler)
{
    CLEANUP(parser_free) struct parser parser = {.handler = handler, .part.thread = 1, .position_count = 1};
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    uint64_t line_number = 0;
    struct error *error = NULL;
    for (ssize_t length; !error && (length = getline(&line, &capacity, in)) > 0; line_number++)
        error = parse_line(&parser, line, (size_t)length);
    if (!error && ferror(in))
        error = error_system(errno, "cannot read on");
    if (!error && (parser.in_header || parser.in_body))
        error = error_new("the file is cut short");
    return error_prefix(error, "line %" PRIu64, line_number);
}
