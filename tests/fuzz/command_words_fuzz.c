/* Whatever words a command is split into, quoting them and splitting again gives the same words. */
#include "base/text.h"
#include "recorder/command/compare_words.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    AUTO_FREE char *text = memory_copy(bytes, size);
    CLEANUP(command_words_free) struct command_words first = {0};
    struct error *error = command_words_split(&first, text);
    if (error) {
        error_free(error);
        return 0;
    }
    AUTO_FREE char *quoted = text_shell_words((const char *const *)first.words.items, first.words.count);
    CLEANUP(command_words_free) struct command_words second = {0};
    if (command_words_split(&second, quoted) || second.words.count != first.words.count)
        abort();
    for (size_t i = 0; i < first.words.count; i++)
        if (strcmp(first.words.items[i], second.words.items[i]) != 0)
            abort();
    return 0;
}
