/* Shortening stays within each name, and different names, one on each line, get different short names. */
#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/short/short_names.h"
#include "symbols/standard_types.h"

#define MOST_NAMES 16

static void shorten_together(const char *text)
{
    CLEANUP(text_vector_free) text_vector lines = {0};
    text_split(text, '\n', &lines);
    struct name_to_shorten names[MOST_NAMES];
    size_t count = 0;
    for (; count < lines.count && count < MOST_NAMES; count++)
        names[count] = (struct name_to_shorten){lines.items[count], 7, NULL};
    short_names_choose(names, count);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < i; j++)
            if (strcmp(names[i].name, names[j].name) != 0 &&
                strcmp(names[i].short_name, names[j].short_name) == 0)
                abort();
    while (count)
        free(names[--count].short_name);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    AUTO_FREE char *name = memory_copy(bytes, size);
    shorten_together(name);
    standard_types_simplify(name);
    if (name_length_without_clones(name) > size)
        abort();
    return 0;
}
