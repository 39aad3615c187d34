#include "symbols/short/tokens.h"

#include "base/text.h"

#include <ctype.h>

bool tokens_is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || byte == '$' || (unsigned char)byte >= 0x80;
}

/* The length of the name of an operator that is spelled with brackets, or 0 if none starts at this offset. */
static uint32_t operator_size(const char *name, uint32_t at)
{
    /* A demangler puts a blank between operator< and its template arguments. */
    static const char *const signs[] = {
        "()", "[]",  " new[]", " delete[]", " new []", " delete []", "<=>", "<<=", ">>=", "<<", ">>", "<=",
        ">=", "->*", "->",     "<",         ">",       "==",         "!=",  "&&",  "||",  "++", "--"};
    if (name[at] != 'o' || !text_starts_with(name + at, "operator") ||
        (at && tokens_is_word_byte(name[at - 1])))
        return 0;
    const char *sign = name + at + strlen("operator");
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (text_starts_with(sign, signs[i]))
            return (uint32_t)(strlen("operator") + strlen(signs[i]));
    if (!*sign || !strchr("+-*/%^&|~!=,", *sign))
        return 0;
    return (uint32_t)strlen("operator+") + (sign[1] == '=');
}

/* Expressions in template arguments are written as (a)<(b), (a)<<(b) and a::value<(3). */
static bool is_comparison(const char *name, uint32_t at, uint32_t operator_end)
{
    if (!at || at == operator_end)
        return false;
    return name[at + 1] == '=' || name[at - 1] == ')' ||
           (at > 1 && name[at - 1] == '<' && name[at - 2] == ')');
}

static void close_group(const char *name, uint32_t at, id_vector *open, uint32_t *ends)
{
    const int opener = name[at] == ')' ? '(' : name[at] == ']' ? '[' : name[at] == '}' ? '{' : '<';
    /* An angle bracket that is still open inside other brackets was a comparison. */
    while (opener != '<' && open->count && name[*vector_last(open)] == '<')
        open->count--;
    if (open->count && name[*vector_last(open)] == opener)
        ends[open->items[--open->count]] = at + 1;
}

uint32_t *tokens_find_ends(const char *name, uint32_t size)
{
    uint32_t *ends = memory_new((size_t)size + 1, sizeof *ends);
    for (uint32_t at = 0; at <= size; at++)
        ends[at] = at + 1;
    CLEANUP(id_vector_free) id_vector open = {0};
    uint32_t operator_end = 0;
    for (uint32_t at = 0; at < size; at++) {
        const char byte = name[at];
        const uint32_t operator_bytes = operator_size(name, at);
        if (operator_bytes) {
            operator_end = ends[at] = at + operator_bytes;
            at = operator_end - 1;
        } else if (byte == '(' || byte == '[' || byte == '{' ||
                   (byte == '<' && !is_comparison(name, at, operator_end))) {
            vector_push(&open, at);
        } else if (byte == ')' || byte == ']' || byte == '}' ||
                   (byte == '>' && at && name[at - 1] != '-' && name[at + 1] != '=')) {
            close_group(name, at, &open, ends);
        }
    }
    return ends;
}
