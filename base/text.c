#include "base/text.h"

#include "base/buffer.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/param.h>

char *text_copy(const char *text)
{
    return text ? memory_copy(text, strlen(text)) : NULL;
}

char *text_format_list(const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        memory_exhausted();
    return text;
}

char *text_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_format_list(format, arguments);
    va_end(arguments);
    return text;
}

void text_append(char **text, const char *separator, const char *format, ...)
{
    TEXT_FORMAT_ARGUMENTS(part, format);
    AUTO_FREE char *before = *text;
    *text = before && *before ? text_format("%s%s%s", before, separator, part) : text_copy(part);
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    const size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

const char *text_basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *text_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

void text_split(const char *text, char separator, text_vector *parts)
{
    CLEANUP(buffer_free) byte_buffer part = {0};
    for (;; text++) {
        if (text[0] == '\\' && text[1] == separator) {
            buffer_bytes(&part, ++text, 1);
        } else if (*text && *text != separator) {
            buffer_bytes(&part, text, 1);
        } else {
            vector_push(parts, memory_copy(part.items, part.count));
            part.count = 0;
            if (!*text)
                return;
        }
    }
}

static bool needs_quotes(const char *word)
{
    for (const char *at = word; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("_-+=:,./@%", *at))
            return true;
    return !*word;
}

char *text_shell_words(const char *const *words, size_t count)
{
    CLEANUP(buffer_free) byte_buffer line = {0};
    for (size_t i = 0; i < count; i++) {
        const size_t quotes = needs_quotes(words[i]) ? 1 : 0;
        buffer_bytes(&line, " ", i ? 1 : 0);
        buffer_bytes(&line, "'", quotes);
        for (const char *at = words[i]; *at; at++)
            buffer_bytes(&line, *at == '\'' ? "'\\''" : at, *at == '\'' ? 4 : 1);
        buffer_bytes(&line, "'", quotes);
    }
    return memory_copy(line.items, line.count);
}

static bool same_letter(char left, char right)
{
    return tolower((unsigned char)left) == tolower((unsigned char)right);
}

size_t text_distance(const char *left, const char *right)
{
    const size_t height = strlen(left) + 1, width = strlen(right) + 1;
    AUTO_FREE size_t *rows = memory_new(3 * width, sizeof *rows);
    for (size_t i = 0; i < height; i++) {
        size_t *row = rows + i % 3 * width;
        const size_t *above = rows + (i + 2) % 3 * width, *two_above = rows + (i + 1) % 3 * width;
        for (size_t j = 0; j < width; j++) {
            if (!i || !j) {
                row[j] = i + j;
                continue;
            }
            row[j] =
                MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + !same_letter(left[i - 1], right[j - 1]));
            if (i > 1 && j > 1 && same_letter(left[i - 1], right[j - 2]) &&
                same_letter(left[i - 2], right[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[(height - 1) % 3 * width + width - 1];
}
