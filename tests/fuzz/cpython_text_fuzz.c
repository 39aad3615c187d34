/* Any bytes are accepted as a script, as a line table of each format, and as the code of the interpreter's
 * loop. */
#include "base/text.h"
#include "recorder/interpreters/cpython_binary.h"
#include "recorder/interpreters/cpython_lines.h"
#include "recorder/interpreters/cpython_outline.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    AUTO_FREE char *script = memory_copy(bytes, size);
    CLEANUP(cpython_outline_free) cpython_outline outline = {0};
    cpython_outline_read(&outline, script);
    vector_each(entry, &outline) {
        AUTO_FREE char *own = cpython_outline_qualify(&outline, entry->name, (uint32_t)entry->first_line);
        AUTO_FREE char *lambda =
            cpython_outline_qualify(&outline, "<lambda>", (uint32_t)entry->first_line + 1);
        if (!text_ends_with(own, entry->name) || !text_ends_with(lambda, "<lambda>"))
            abort();
    }
    for (enum cpython_line_format format = LINES_BY_INCREMENTS; format <= LINES_BY_LOCATIONS; format++)
        for (uint32_t offset = 1; offset; offset <<= 4)
            if (cpython_line(format, cursor_over(bytes, size), offset, offset) > INT32_MAX)
                abort();
    CLEANUP(range_index_free) struct range_index functions = {0};
    range_index_add(&functions, 0x110000, 0x120000, 0);
    range_index_sort(&functions);
    const struct address_range cold =
        cpython_find_cold_part(bytes, (struct address_range){0x100000, 0x100000 + size}, &functions);
    if (cold.end && (cold.start != 0x110000 || cold.end != 0x120000))
        abort();
    return 0;
}
