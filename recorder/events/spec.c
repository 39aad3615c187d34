#include "recorder/events/spec.h"

#include "base/quantity.h"
#include "base/text.h"
#include "format/records.h"

#include <ctype.h>

/* The numeric fields, in the order in which they are written. */
enum field {
    FIELD_COUNT,
    FIELD_MASK,
    FIELD_KERNEL,
    FIELD_USER,
    FIELD_END
};

struct parser {
    struct event_spec *spec;
    enum field next;
    bool said_user, said_kernel;
};

/* The first spec runs up to the first comma that is not inside pmu/.../. */
static size_t spec_length(const char *list)
{
    bool in_terms = false;
    size_t length = 0;
    for (; list[length] && (in_terms || list[length] != ','); length++)
        in_terms ^= list[length] == '/';
    return length;
}

static struct error *name_length(const char *text, size_t *length)
{
    *length = strcspn(text, ":/");
    if (text[*length] == '/') {
        const char *closing = strchr(text + *length + 1, '/');
        if (!closing)
            return error_new("the closing slash is missing, as in cpu/event=0x3c/");
        *length = (size_t)(closing + 1 - text);
    } else if (text_starts_with(text + *length, "::")) {
        *length += 2 + strcspn(text + *length + 2, ":");
    }
    return *length ? NULL : error_new("the name is missing");
}

static struct error *take_number(struct parser *parser, const char *word)
{
    struct event_spec *spec = parser->spec;
    uint64_t number;
    TRY(quantity_parse_number(word, &number));
    if (parser->next == FIELD_MASK && *spec->masks)
        parser->next++;
    switch (parser->next++) {
    case FIELD_COUNT:
        spec->period = number;
        return number && number <= INT64_MAX
                   ? NULL
                   : error_new("COUNT, the events per sample, must be from 1 to 2^63 - 1");
    case FIELD_MASK:
        spec->mask = number;
        return NULL;
    case FIELD_KERNEL:
        spec->kernel = number;
        return number <= 1 ? NULL : error_new("KERNEL must be 0 or 1, not %s", word);
    case FIELD_USER:
        spec->user = number;
        return number <= 1 ? NULL : error_new("USER must be 0 or 1, not %s", word);
    default:
        return error_new("it has too many fields");
    }
}

static void take_modifiers(struct parser *parser, const char *word)
{
    for (; *word; word++) {
        const int letter = tolower((unsigned char)*word);
        parser->said_user |= letter == 'u';
        parser->said_kernel |= letter == 'k';
        parser->spec->precise += letter == 'p' && parser->spec->precise < SPEC_MAX_PRECISE;
    }
}

/* Some mask names start with a digit, such as 4K. But in the place of COUNT, such a word is more likely a
 * mistyped number, as in 100K. */
static bool is_number(const struct parser *parser, const char *word)
{
    if (!isdigit((unsigned char)*word))
        return *word == '-';
    if (!word[strspn(word, "0123456789")] || tolower((unsigned char)word[1]) == 'x')
        return true;
    return parser->next == FIELD_COUNT && !*parser->spec->masks && strspn(word, "0123456789") > 1 &&
           !strchr(word, '_');
}

static struct error *take_field(struct parser *parser, const char *word)
{
    if (!*word)
        return error_new("one of its fields is empty");
    if (is_number(parser, word))
        return take_number(parser, word);
    if (!word[strspn(word, "ukpUKP")]) {
        take_modifiers(parser, word);
    } else {
        text_append(&parser->spec->masks, "", ":%s", word);
    }
    return NULL;
}

static struct error *parse_one(const char *text, enum event_use use, struct event_spec *spec)
{
    size_t length;
    TRY(name_length(text, &length));
    *spec = (struct event_spec){memory_copy(text, length), text_copy(""), .user = true, .kernel = true};

    struct parser parser = {spec, .next = use == USE_SAMPLING ? FIELD_COUNT : FIELD_MASK};
    CLEANUP(text_vector_free) text_vector words = {0};
    if (text[length])
        text_split(text + length + (text[length] == ':'), ':', &words);
    vector_each(word, &words)
        TRY(take_field(&parser, *word));

    if (parser.said_user || parser.said_kernel) {
        spec->user &= parser.said_user;
        spec->kernel &= parser.said_kernel;
    }
    return spec->user || spec->kernel ? NULL : error_new("it leaves out both user and kernel mode");
}

struct error *specs_parse(const char *list, enum event_use use, event_specs *specs)
{
    for (;; list++) {
        const size_t length = spec_length(list);
        if (length > SPEC_MAX_BYTES)
            return error_new("an event is over the limit of %d characters", SPEC_MAX_BYTES);
        if (specs->count == RUN_MAX_EVENTS)
            return error_new("at most %d events can be given", RUN_MAX_EVENTS);
        AUTO_FREE char *text = memory_copy(list, length);
        vector_resize(specs, specs->count + 1);
        TRY(error_prefix(parse_one(text, use, vector_last(specs)), "'%s'", text));
        list += length;
        if (!*list)
            return NULL;
    }
}

void specs_free(event_specs *specs)
{
    vector_each(spec, specs) {
        free(spec->name);
        free(spec->masks);
    }
    vector_free(specs);
}

struct error *option_sampled_events(void *field, const char *value)
{
    return specs_parse(value, USE_SAMPLING, field);
}

struct error *option_counted_events(void *field, const char *value)
{
    return specs_parse(value, USE_COUNTING, field);
}
