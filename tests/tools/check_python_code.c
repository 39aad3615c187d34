/* Reads what tests/python/list_code.py prints, and checks our line tables and qualified names against it. */
#include "base/file.h"
#include "base/quantity.h"
#include "base/text.h"
#include "recorder/interpreters/cpython_lines.h"
#include "recorder/interpreters/cpython_outline.h"

#include <stdio.h>

enum field {
    VERSION,
    FILE_PATH,
    NAME,
    QUALIFIED_NAME,
    FIRST_LINE,
    TABLE,
    FIRST_OFFSET
};

static size_t line_count, name_count, wrong_count;

static uint32_t number(const char *text)
{
    return (uint32_t)strtoul(text, NULL, 10);
}

static void check_lines(const text_vector *fields)
{
    char *const *field = fields->items;
    CLEANUP(buffer_free) byte_buffer table = {0};
    for (const char *at = field[TABLE] + 1; *at; at += 2)
        vector_push(&table, (uint8_t)strtoul((char[]){at[0], at[1], 0}, NULL, 16));
    for (size_t i = FIRST_OFFSET; i + 1 < fields->count; i += 2, line_count++) {
        const uint32_t line =
            cpython_line(cpython_layout(number(field[VERSION]))->line_format,
                         cursor_over(table.items, table.count), number(field[FIRST_LINE]), number(field[i]));
        if (line != number(field[i + 1]) && ++wrong_count)
            printf("%s, offset %s: line %u, not %s\n", field[QUALIFIED_NAME], field[i], line, field[i + 1]);
    }
}

/* Lambdas and comprehensions are left out, since the outline does not know when one lies inside another. */
static void check_name(char *const *field, const cpython_outline *outline)
{
    if (field[NAME][0] == '<')
        return;
    AUTO_FREE char *name = cpython_outline_qualify(outline, field[NAME], number(field[FIRST_LINE]));
    name_count++;
    if (strcmp(name, field[QUALIFIED_NAME]) != 0 && ++wrong_count)
        printf("%s: %s, not %s\n", field[FILE_PATH], name, field[QUALIFIED_NAME]);
}

static void read_outline(cpython_outline *outline, const char *path)
{
    AUTO_CLOSE int fd = file_open_regular(path);
    CLEANUP(buffer_free) byte_buffer text = {0};
    if (file_read_all(fd, MIB, &text))
        abort();
    cpython_outline_free(outline);
    cpython_outline_read(outline, (const char *)text.items);
}

int main(void)
{
    AUTO_FREE char *line = NULL, *path = NULL;
    CLEANUP(cpython_outline_free) cpython_outline outline = {0};
    for (size_t size = 0; getline(&line, &size, stdin) > 0;) {
        CLEANUP(text_vector_free) text_vector fields = {0};
        line[strcspn(line, "\n")] = '\0';
        text_split(line, ' ', &fields);
        if (fields.count < FIRST_OFFSET)
            return 1;
        if (!path || strcmp(path, fields.items[FILE_PATH]) != 0) {
            free(path);
            path = text_copy(fields.items[FILE_PATH]);
            read_outline(&outline, path);
        }
        check_lines(&fields);
        check_name(fields.items, &outline);
    }
    printf("%zu lines and %zu names, %zu wrong\n", line_count, name_count, wrong_count);
    return wrong_count || !line_count || !name_count;
}
