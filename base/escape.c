#include "base/escape.h"

#include "base/memory.h"

#include <locale.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

#define NOT_UTF8 UINT32_MAX

static locale_t utf8;

static void load_utf8(void)
{
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

/* Reads one character, whatever the user's locale, and returns its length. */
static size_t decode(const char *bytes, size_t size, uint32_t *code)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    *code = (unsigned char)*bytes;
    if (*code < 0x80)
        return 1;
    pthread_once(&once, load_utf8);
    const locale_t previous = uselocale(utf8);
    wchar_t wide = 0;
    const size_t length = mbrtowc(&wide, bytes, size, &(mbstate_t){0});
    uselocale(previous);
    *code = length <= 4 && (uint32_t)wide <= 0x10ffff ? (uint32_t)wide : NOT_UTF8;
    return *code == NOT_UTF8 ? 1 : length;
}

/* Bidirectional overrides count as control characters, because they reorder what a reader sees. */
static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

static bool is_one_of(uint32_t code, const char *characters)
{
    return code && code < 0x80 && strchr(characters, (int)code);
}

static bool passes(FILE *out, enum escape_style style, uint32_t code)
{
    if (style == ESCAPE_SOURCE && code >= 0x80)
        return (code != NOT_UTF8 && !is_control(code)) || !isatty(fileno(out));
    if (code == NOT_UTF8)
        return false;
    switch (style) {
    case ESCAPE_TERMINAL:
        return !is_control(code);
    case ESCAPE_SOURCE:
        return code == '\t' || !is_control(code);
    case ESCAPE_JSON:
        return !is_control(code) && !is_one_of(code, "\"\\<");
    case ESCAPE_MARKUP:
        return !is_control(code) && !is_one_of(code, "<>&\"'") && code != 0xfffe && code != 0xffff;
    case ESCAPE_UTF8:
        break;
    }
    return true;
}

static void substitute(FILE *out, enum escape_style style, uint32_t code, const char *bytes, size_t length)
{
    if (style == ESCAPE_TERMINAL || style == ESCAPE_SOURCE)
        for (size_t i = 0; i < length; i++)
            fprintf(out, "\\x%02x", (unsigned char)bytes[i]);
    else if (style == ESCAPE_JSON && code != NOT_UTF8)
        fprintf(out, is_one_of(code, "\"\\") ? "\\%c" : "\\u%04x", code);
    else if (is_one_of(code, "<>&\"'\t\n"))
        fprintf(out, "&#%u;", code);
    else
        fputs("\xef\xbf\xbd", out);
}

void escape_bytes(FILE *out, enum escape_style style, const char *bytes, size_t size)
{
    size_t written = 0;
    for (size_t at = 0, length; at < size; at += length) {
        uint32_t code;
        length = decode(bytes + at, size - at, &code);
        if (passes(out, style, code))
            continue;
        fwrite(bytes + written, 1, at - written, out);
        substitute(out, style, code, bytes + at, length);
        written = at + length;
    }
    if (size > written)
        fwrite(bytes + written, 1, size - written, out);
}

void escape_text(FILE *out, enum escape_style style, const char *text)
{
    escape_bytes(out, style, text, strlen(text));
}

char *escape_copy(enum escape_style style, const char *text)
{
    char *copy = NULL;
    size_t size;
    FILE *out = open_memstream(&copy, &size);
    if (!out)
        memory_exhausted();
    escape_text(out, style, text);
    fclose(out);
    return copy;
}

void escape_csv_field(FILE *out, const char *text)
{
    AUTO_FREE char *field = escape_copy(ESCAPE_TERMINAL, text);
    const char *quote = strpbrk(field, "\",; ") ? "\"" : "";
    fputs(quote, out);
    if (is_one_of((unsigned char)field[strspn(field, " ")], "=+-@"))
        fputc('\'', out);
    for (const char *at = field; *at; at++) {
        if (*at == '"')
            fputc('"', out);
        fputc(*at, out);
    }
    fputs(quote, out);
}
