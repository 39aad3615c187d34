/* shorten < NAMES: reads a symbol from each line, and prints its short name among them all, a tab, and its
 * demangled name. */
#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/short/short_names.h"

#include <stdio.h>

int main(void)
{
    VECTOR(struct name_to_shorten) names = {0};
    AUTO_FREE char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, stdin) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        vector_push(&names, (struct name_to_shorten){.name = demangle(line, DEMANGLE_NORMAL)});
    }
    short_names_choose(names.items, names.count);
    vector_each(name, &names) {
        printf("%s\t%s\n", name->short_name, name->name);
        free(name->short_name);
        free((char *)name->name);
    }
    vector_free(&names);
    return 0;
}
