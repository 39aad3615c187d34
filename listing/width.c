#include "listing/width.h"

#include "base/escape.h"
#include "base/text.h"

#include <locale.h>
#include <pthread.h>
#include <sys/param.h>
#include <wchar.h>

#define GAP "..."
#define TAB_COLUMNS 4
/* With fewer columns than this, the three pieces between two gaps would be too short to read. */
#define LEAST_COLUMNS_FOR_TWO_GAPS 24

static locale_t utf8;

static void load_utf8(void)
{
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

/* Returns the size of the character at the start, and sets its columns. */
static size_t measure_character(const char *text, size_t *columns)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    *columns = 1;
    if ((unsigned char)*text < 0x80)
        return 1;
    pthread_once(&once, load_utf8);
    const locale_t previous = uselocale(utf8);
    wchar_t wide;
    const size_t size = mbrtowc(&wide, text, strnlen(text, 4), &(mbstate_t){0});
    if (size <= 4 && wcwidth(wide) >= 0)
        *columns = (size_t)wcwidth(wide);
    uselocale(previous);
    return size <= 4 ? size : 1;
}

size_t width_of(const char *text)
{
    size_t width = 0;
    for (size_t columns; *text; width += columns)
        text += measure_character(text, &columns);
    return width;
}

size_t width_prefix_size(const char *text, size_t room)
{
    size_t size = 0;
    for (size_t columns; text[size]; room -= columns) {
        const size_t next = measure_character(text + size, &columns);
        if (columns > room)
            break;
        size += next;
    }
    return size;
}

/* The offset of the longest end of the text that fits into the columns. */
static size_t suffix_start(const char *text, size_t room)
{
    size_t start = 0;
    for (size_t width = width_of(text), columns; width > room; width -= columns)
        start += measure_character(text + start, &columns);
    return start;
}

char *width_cut_middle(const char *text, size_t columns, size_t must_show)
{
    const size_t gap = strlen(GAP);
    if (width_of(text) <= columns)
        return text_copy(text);
    if (columns <= gap)
        return memory_copy(text, width_prefix_size(text, columns));
    /* The end of a qualified name or a path says more than its start. */
    const size_t head_columns = (columns - gap) * 2 / 5, head = width_prefix_size(text, head_columns);
    const size_t tail = suffix_start(text, columns - gap - head_columns);
    if (must_show < head || must_show >= tail || columns < LEAST_COLUMNS_FOR_TWO_GAPS)
        return text_format("%.*s" GAP "%s", (int)head, text, text + tail);

    const size_t third = (columns - 2 * gap) / 3, first = width_prefix_size(text, third);
    size_t middle = must_show - MIN(must_show - first, third / 3);
    while (((unsigned char)text[middle] & 0xc0) == 0x80)
        middle--;
    const size_t last = suffix_start(text, columns - 2 * gap - 2 * third);
    const size_t middle_size = MIN(width_prefix_size(text + middle, third), last - middle);
    return text_format("%.*s%s%.*s%s%s", (int)first, text, middle > first ? GAP : "", (int)middle_size,
                       text + middle, middle + middle_size < last ? GAP : "", text + last);
}

char *width_cut_end(const char *text, size_t columns)
{
    if (width_of(text) <= columns || columns <= strlen(GAP))
        return memory_copy(text, width_prefix_size(text, columns));
    return text_format("%.*s" GAP, (int)width_prefix_size(text, columns - strlen(GAP)), text);
}

void width_wrap(const char *text, size_t columns, text_vector *lines)
{
    do {
        size_t size = width_prefix_size(text, MAX(columns, 2));
        const char *blank = text[size] ? memrchr(text, ' ', size + 1) : NULL;
        if (blank && blank > text)
            size = (size_t)(blank - text);
        vector_push(lines, memory_copy(text, size));
        text += size + strspn(text + size, " ");
    } while (*text);
}

char *width_escape(const char *bytes, size_t size)
{
    size_t plain = 0;
    while (plain < size && bytes[plain] >= ' ' && bytes[plain] <= '~')
        plain++;
    if (plain == size)
        return memory_copy(bytes, size);
    char *text = NULL;
    size_t written;
    FILE *out = open_memstream(&text, &written);
    if (!out)
        abort();
    for (const char *tab; (tab = memchr(bytes, '\t', size));
         size -= (size_t)(tab + 1 - bytes), bytes = tab + 1) {
        escape_bytes(out, ESCAPE_TERMINAL, bytes, (size_t)(tab - bytes));
        fprintf(out, "%*s", TAB_COLUMNS - (int)(ftell(out) % TAB_COLUMNS), "");
    }
    escape_bytes(out, ESCAPE_TERMINAL, bytes, size);
    fclose(out);
    return text;
}
