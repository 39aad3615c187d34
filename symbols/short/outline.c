#include "symbols/short/outline.h"

#include "base/buffer.h"
#include "base/interner.h"
#include "base/text.h"
#include "symbols/short/tokens.h"
#include "symbols/standard_types.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#define LEFT_OUT "..."
#define ANONYMOUS "(anonymous namespace)::"
#define NEW_ABI "__cxx11::"
#define ABI_KIND 'b'
#define CALL_OPERATOR "::operator()"
#define RUST_HASH_SIZE (sizeof "::h0123456789abcdef" - 1)
/* Parts of a name that are nested deeper are written as they are, which bounds the recursion. */
#define MOST_NESTING 48

struct writing {
    const struct outline *outline;
    byte_buffer text;
    name_details *left_out;
    unsigned nesting;
};

/* One name or type that is being written: the whole name, or an argument within it. */
struct span {
    uint32_t start, end;
    uint64_t key;
    uint32_t kept; /* how many tokens have been written so far that no detail affects */
};

static void write_span(struct writing *writing, uint32_t start, uint32_t end, uint64_t key);

static uint64_t key_within(uint64_t outer, uint32_t place, char kind)
{
    const uint64_t parts[] = {outer, id_pair(place, (unsigned char)kind)};
    return interner_hash(parts, sizeof parts);
}

static bool has_at(const struct writing *writing, uint32_t at, const char *text)
{
    return writing->outline->name[at] == *text && text_starts_with(writing->outline->name + at, text);
}

static void put(struct writing *writing, const char *text)
{
    buffer_bytes(&writing->text, text, strlen(text));
}

static void put_part(struct writing *writing, uint32_t start, uint32_t end)
{
    buffer_bytes(&writing->text, writing->outline->name + start, end - start);
}

/* Whether the detail is to be written. If it is not, it is noted as left out. */
static bool offer(struct writing *writing, struct name_detail detail)
{
    if (id_map_get(&writing->outline->shown, detail.key) != NO_ID)
        return true;
    if (writing->left_out)
        vector_push(writing->left_out, detail);
    return false;
}

/* Writes a detail that is in no list, such as " const", if it was asked for. Returns its end. */
static uint32_t write_word(struct writing *writing, const struct span *span, char kind, uint32_t start,
                           uint32_t end)
{
    const uint64_t key = key_within(span->key, span->kept, kind);
    if (end > start && offer(writing, (struct name_detail){key, key, start, end, kind == ABI_KIND}))
        put_part(writing, start, end);
    return end;
}

/* Writes the template arguments or parameters in the brackets at open, if any of them was asked for. The
 * others become an ellipsis, unless they are no longer than that. */
static void write_list(struct writing *writing, const struct span *span, const char *prefix, uint32_t open)
{
    const struct outline *outline = writing->outline;
    const uint32_t close = outline->token_ends[open] - 1;
    const uint64_t list_key = key_within(span->key, span->kept, outline->name[open]);
    const bool is_open = id_map_get(&outline->shown, list_key) != NO_ID;
    if (is_open) {
        put(writing, prefix);
        put_part(writing, open, open + 1);
    }
    bool after_ellipsis = false;
    for (uint32_t start = open + 1, end, index = 0; start <= close; start = end + 1, index++) {
        start += outline->name[start] == ' ';
        for (end = start; end < close && outline->name[end] != ',';)
            end = outline->token_ends[end];
        const uint64_t key = key_within(list_key, index, ',');
        const bool is_shown = offer(writing, (struct name_detail){key, list_key, start, end, false}) ||
                              end - start <= strlen(LEFT_OUT);
        if (!is_open || (after_ellipsis && !is_shown))
            continue;
        put(writing, index ? ", " : "");
        if (is_shown)
            write_span(writing, start, end, key);
        else
            put(writing, LEFT_OUT);
        after_ellipsis = !is_shown;
    }
    if (is_open)
        put_part(writing, close, close + 1);
}

/* The end of the qualifiers that follow a method's parameters. */
static uint32_t skip_qualifiers(const struct writing *writing, uint32_t at)
{
    static const char *const qualifiers[] = {" const", " volatile", " &&", " &"};
    for (size_t i = 0; i < COUNT_OF(qualifiers); i++)
        if (has_at(writing, at, qualifiers[i]))
            at += (uint32_t)strlen(qualifiers[i]);
    return at;
}

/* The offset of the first text in the span, from at on, that is in no brackets; the span's end if none is. */
static uint32_t find_outside_brackets(const struct writing *writing, uint32_t at, uint32_t end,
                                      const char *text)
{
    while (at < end && !has_at(writing, at, text))
        at = writing->outline->token_ends[at];
    return at < end ? at : end;
}

/* The end of a lambda or closure as GCC, clang, LLVM's demangler or rustc spell it; 0 if none starts here. */
static uint32_t lambda_end(const struct writing *writing, uint32_t at)
{
    static const char *const bracketed[] = {"{lambda", "<lambda(", "{{closure}}", "{closure#",
                                            "{closure_env#"};
    const struct outline *outline = writing->outline;
    for (size_t i = 0; i < COUNT_OF(bracketed); i++)
        if (has_at(writing, at, bracketed[i]) && outline->token_ends[at] > at + 1)
            return outline->token_ends[at];
    if (at && tokens_is_word_byte(outline->name[at - 1]))
        return 0;
    const bool is_clang = has_at(writing, at, "$_") && isdigit((unsigned char)outline->name[at + 2]);
    if (!is_clang && !has_at(writing, at, "'lambda"))
        return 0;
    at += (uint32_t)strlen(is_clang ? "$_" : "'lambda");
    at += (uint32_t)strspn(outline->name + at, "0123456789");
    return is_clang ? at : has_at(writing, at, "'(") ? outline->token_ends[at + 1] : 0;
}

/* Writes {lambda}, with its line if it is the function that the whole name stands for. Its number among the
 * lambdas of the enclosing function is a detail, and so is the compiler's own spelling. Returns where the
 * name goes on. */
static uint32_t write_lambda(struct writing *writing, struct span *span, uint32_t start, uint32_t end)
{
    const struct outline *outline = writing->outline;
    uint32_t digits_end = end - (outline->name[end - 1] == '}'), digits = digits_end;
    while (digits > start && isdigit((unsigned char)outline->name[digits - 1]))
        digits--;
    const uint64_t spelling_key = key_within(span->key, span->kept++, 'l');
    if (offer(writing, (struct name_detail){spelling_key, spelling_key, start, end, true})) {
        put_part(writing, start, end);
        return end;
    }
    put(writing, "{lambda");
    const uint64_t key = key_within(span->key, span->kept, '#');
    if (digits < digits_end && offer(writing, (struct name_detail){key, key, digits, digits_end, false})) {
        put(writing, "#");
        put_part(writing, digits, digits_end);
    } else if (digits == digits_end && outline->name[start] == '<') {
        write_list(writing, span, "", start + (uint32_t)strlen("<lambda"));
    }
    span->kept++;
    if (has_at(writing, end, CALL_OPERATOR))
        end += (uint32_t)strlen(CALL_OPERATOR);
    const uint32_t next = find_outside_brackets(writing, end, span->end, "::");
    const bool is_last =
        next == span->end || has_at(writing, next, "::<") || next + RUST_HASH_SIZE == span->end;
    char line[16] = "";
    if (outline->line && writing->nesting == 1 && is_last)
        snprintf(line, sizeof line, ":%" PRIu32, outline->line);
    put(writing, line);
    put(writing, "}");
    return end;
}

/* Writes Rust's <Type as Trait> or <Type>. A type with a path stands alone, and its trait is a detail. A type
 * such as &T or usize says little by itself, so it keeps its trait. */
static void write_qualified_type(struct writing *writing, struct span *span, uint32_t open)
{
    const uint32_t close = writing->outline->token_ends[open] - 1;
    const uint32_t as = find_outside_brackets(writing, open + 1, close, " as ");
    const bool has_path = tokens_is_word_byte(writing->outline->name[open + 1]) &&
                          find_outside_brackets(writing, open + 1, as, "::") < as;
    const uint64_t key = key_within(span->key, span->kept, 'a');
    const uint32_t trait = as + (uint32_t)strlen(" as ");
    const bool shows_trait =
        trait <= close && (!has_path || offer(writing, (struct name_detail){key, key, trait, close, false}));
    const bool has_brackets = shows_trait || !has_path;
    put(writing, has_brackets ? "<" : "");
    write_span(writing, open + 1, as, span->key);
    span->key = key_within(span->key, span->kept, 't');
    if (shows_trait) {
        put(writing, " as ");
        write_span(writing, trait, close, key);
    }
    put(writing, has_brackets ? ">" : "");
}

static bool is_rust_hash(const struct writing *writing, const struct span *span, uint32_t at)
{
    return at + RUST_HASH_SIZE == span->end && has_at(writing, at, "::h") &&
           strspn(writing->outline->name + at + strlen("::h"), "0123456789abcdef") >=
               RUST_HASH_SIZE - strlen("::h");
}

/* Writes what starts at this offset if it is a detail, and returns its end; otherwise returns 0. after_name
 * says that a name ends here, so that brackets hold its arguments. */
static uint32_t write_detail(struct writing *writing, struct span *span, uint32_t at, bool after_name)
{
    const struct outline *outline = writing->outline;
    const uint32_t end = outline->token_ends[at];
    if (has_at(writing, at, ANONYMOUS))
        return write_word(writing, span, 'n', at, at + (uint32_t)strlen(ANONYMOUS));
    if (has_at(writing, at, "::" NEW_ABI))
        return write_word(writing, span, 'n', at, at + (uint32_t)strlen(NEW_ABI));
    if (has_at(writing, at, " [abi:") && outline->token_ends[at + 1] > at + 2)
        return write_word(writing, span, ABI_KIND, at, outline->token_ends[at + 1]);
    if (has_at(writing, at, " [clone ") && outline->token_ends[at + 1] > at + 2)
        return write_word(writing, span, 'c', at, outline->token_ends[at + 1]);
    if (is_rust_hash(writing, span, at))
        return write_word(writing, span, 'h', at, span->end);
    const char *prefix = has_at(writing, at, "::<")                ? "::"
                         : after_name && has_at(writing, at, " <") ? " "
                                                                   : "";
    const uint32_t open = at + (uint32_t)strlen(prefix);
    if (outline->name[open] == '<' && outline->token_ends[open] > open + 1 && (after_name || *prefix) &&
        !lambda_end(writing, open) && (*prefix != ' ' || strchr("<>", outline->name[at - 1]))) {
        write_list(writing, span, prefix, open);
        return outline->token_ends[open];
    }
    if (outline->name[at] == '(' && end > at + 1 && after_name &&
        (end == span->end || strchr(" :@", outline->name[end]))) {
        write_list(writing, span, "", at);
        return write_word(writing, span, 'q', end, skip_qualifiers(writing, end));
    }
    return 0;
}

static void write_span(struct writing *writing, uint32_t start, uint32_t end, uint64_t key)
{
    const struct outline *outline = writing->outline;
    if (writing->nesting == MOST_NESTING) {
        put_part(writing, start, end);
        return;
    }
    writing->nesting++;
    struct span span = {start, end, key, 0};
    bool after_name = false;
    for (uint32_t at = start, next; at < end; at = next) {
        const char byte = outline->name[at];
        const uint32_t token_end = outline->token_ends[at];
        if ((next = lambda_end(writing, at))) {
            next = write_lambda(writing, &span, at, next);
            after_name = true;
        } else if (!tokens_is_word_byte(byte) && (next = write_detail(writing, &span, at, after_name))) {
            continue;
        } else if (byte == '<' && token_end > at + 1 && has_at(writing, token_end, "::")) {
            write_qualified_type(writing, &span, at);
            next = token_end;
        } else {
            next = byte == 'o' ? token_end : at + 1;
            put_part(writing, at, next);
            span.kept++;
            after_name = tokens_is_word_byte(byte);
        }
    }
    writing->nesting--;
}

/* Where the qualified name starts. Only a function template has a return type in front of it. */
static uint32_t skip_return_type(const struct writing *writing)
{
    const struct outline *outline = writing->outline;
    uint32_t start = 0;
    bool in_operator = false;
    for (uint32_t at = 0, next; at < outline->size; at = next) {
        next = outline->token_ends[at];
        if (outline->name[at] == '<' && outline->name[next] == '(' && next > at + 1)
            return start;
        in_operator |=
            has_at(writing, at, "operator") && !tokens_is_word_byte(outline->name[at + strlen("operator")]);
        if (outline->name[at] == '(' && has_at(writing, skip_qualifiers(writing, next), "::"))
            next = skip_qualifiers(writing, next);
        else if (outline->name[at] == ' ' && !in_operator)
            start = next;
    }
    return 0;
}

static char *finish(struct writing *writing)
{
    vector_push(&writing->text, 0);
    return (char *)writing->text.items;
}

char *outline_write(const struct outline *outline, name_details *left_out)
{
    struct writing writing = {.outline = outline, .left_out = left_out};
    if (left_out)
        left_out->count = 0;
    const uint32_t start = skip_return_type(&writing);
    const struct name_detail return_type = {1, 1, 0, start, true};
    if (start && id_map_get(&outline->shown, return_type.key) != NO_ID)
        write_span(&writing, 0, start, return_type.key);
    write_span(&writing, start, outline->size, 0);
    if (start)
        offer(&writing, return_type);
    return finish(&writing);
}

char *outline_write_detail(const struct outline *outline, const struct name_detail *detail)
{
    struct writing writing = {.outline = outline, .nesting = 1};
    write_span(&writing, detail->start, detail->end, detail->key);
    return finish(&writing);
}

void outline_show(struct outline *outline, const struct name_detail *detail)
{
    id_map_put(&outline->shown, detail->key, 0);
    id_map_put(&outline->shown, detail->list_key, 0);
}

bool outline_is_needed(const char *name)
{
    return strpbrk(name, "<([{:$") != NULL;
}

void outline_init(struct outline *outline, const char *name, uint32_t line)
{
    *outline = (struct outline){.name = text_copy(name), .line = line};
    standard_types_simplify(outline->name);
    /* That removed the marks of the ABI, which are all that tells some functions of libstdc++ apart. */
    const char *tag = strstr(name, "[abi:") ?: (strstr(name, "std::" NEW_ABI) ? "[abi:cxx11]" : "");
    if (strchr(tag, ']'))
        text_append(&outline->name, " ", "%.*s", (int)strcspn(tag, "]") + 1, tag);
    outline->size = (uint32_t)strlen(outline->name);
    outline->token_ends = tokens_find_ends(outline->name, outline->size);
}

void outline_free(struct outline *outline)
{
    memory_release(&outline->name);
    memory_release(&outline->token_ends);
    id_map_free(&outline->shown);
}
