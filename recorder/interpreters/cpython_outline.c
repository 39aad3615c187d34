#include "recorder/interpreters/cpython_outline.h"

#include "base/id_map.h"
#include "base/sorted.h"
#include "base/text.h"

/* Python itself allows no more levels of indentation. */
#define MOST_DEPTH 100

/* Passes one character, or one line ending of any system's. */
static void pass(const char **at, uint32_t *line)
{
    *line += **at == '\n' || (**at == '\r' && (*at)[1] != '\n');
    ++*at;
}

static void pass_string(const char **at, uint32_t *line)
{
    const char quotes[] = {**at, **at, **at, '\0'};
    const size_t length = text_starts_with(*at, quotes) ? 3 : 1;
    for (*at += length; **at && strncmp(*at, quotes, length) != 0; pass(at, line))
        if (**at == '\\' && (*at)[1])
            pass(at, line);
    *at += strnlen(*at, length);
}

/* A statement goes on over several lines inside brackets and strings, and after a backslash. */
static void pass_statement(const char **at, uint32_t *line)
{
    for (size_t depth = 0; **at && (depth || !strchr("\r\n", **at));) {
        if (**at == '#') {
            *at += strcspn(*at, "\r\n");
        } else if (**at == '"' || **at == '\'') {
            pass_string(at, line);
        } else {
            depth += strchr("([{", **at) != NULL;
            depth -= depth && strchr(")]}", **at);
            if (**at == '\\' && (*at)[1])
                *at += text_starts_with(*at, "\\\r\n") ? 2 : 1;
            pass(at, line);
        }
    }
}

static bool take_keyword(const char **at, const char *keyword)
{
    const size_t blanks = text_starts_with(*at, keyword) ? strspn(*at + strlen(keyword), " \t") : 0;
    if (blanks)
        *at += strlen(keyword) + blanks;
    return blanks;
}

void cpython_outline_read(cpython_outline *outline, const char *text)
{
    uint32_t open[MOST_DEPTH], depth = 0, line = 1, decorator_line = 0;
    for (const char *at = text_starts_with(text, "\xef\xbb\xbf") ? text + 3 : text; *at;) {
        const uint32_t indent = (uint32_t)strspn(at, " \t\f");
        at += indent;
        if (!strchr("#\r\n", *at)) {
            while (depth && outline->items[open[depth - 1]].indent >= indent)
                outline->items[open[--depth]].last_line = line - 1;
            const uint32_t first_line = decorator_line ? decorator_line : line;
            decorator_line = *at == '@' ? first_line : 0;
            take_keyword(&at, "async");
            const bool is_class = take_keyword(&at, "class");
            if ((is_class || take_keyword(&at, "def")) && depth < MOST_DEPTH) {
                vector_push(outline, (struct outline_entry){first_line, UINT32_MAX, indent,
                                                            depth ? open[depth - 1] : NO_ID, is_class,
                                                            memory_copy(at, strcspn(at, " \t(:\\\r\n"))});
                open[depth++] = (uint32_t)outline->count - 1;
            }
        }
        pass_statement(&at, &line);
        if (*at)
            pass(&at, &line);
    }
}

void cpython_outline_free(cpython_outline *outline)
{
    vector_each(entry, outline)
        free(entry->name);
    vector_free(outline);
}

/* The definition that directly holds the code, or NO_ID. */
static uint32_t find_holder(const cpython_outline *outline, const char *name, uint32_t first_line)
{
    uint32_t index = (uint32_t)sorted_first_above(outline, first_line, first_line) - 1;
    if (index == NO_ID || !strcmp(name, "<module>"))
        return NO_ID;
    const struct outline_entry *nearest = &outline->items[index];
    if (name[0] != '<')
        return nearest->first_line == first_line && !strcmp(nearest->name, name) ? nearest->parent : NO_ID;
    /* A lambda or a comprehension has no definition of its own. */
    while (index != NO_ID && outline->items[index].last_line < first_line)
        index = outline->items[index].parent;
    return index;
}

char *cpython_outline_qualify(const cpython_outline *outline, const char *name, uint32_t first_line)
{
    char *qualified = text_copy(name);
    for (uint32_t index = find_holder(outline, name, first_line); index != NO_ID;
         index = outline->items[index].parent) {
        const struct outline_entry *holder = &outline->items[index];
        AUTO_FREE char *inner = qualified;
        qualified = text_format("%s.%s%s", holder->name, holder->is_class ? "" : "<locals>.", inner);
    }
    return qualified;
}
