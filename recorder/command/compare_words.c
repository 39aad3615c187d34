#include "recorder/command/compare_words.h"

#define BLANKS " \t\r\n"
#define SHELL_CHARACTERS "|&;<>$`*"
#define ESCAPED_IN_DOUBLE_QUOTES "\"\\$`\n"

/* Moves *text past one word, and writes the word, without its quoting, to letters. */
static struct error *read_word(struct command_words *command, const char **text, char *letters)
{
    char quote = 0;
    const char *at = *text;
    for (; *at && (quote || !strchr(BLANKS, *at)); at++) {
        const bool escapes =
            *at == '\\' && at[1] && (!quote || (quote == '"' && strchr(ESCAPED_IN_DOUBLE_QUOTES, at[1])));
        if (escapes) {
            if (*++at != '\n')
                *letters++ = *at;
        } else if (quote ? *at == quote : *at == '"' || *at == '\'') {
            quote = (char)(quote ? 0 : *at);
        } else {
            if (!quote && !command->shell_character && strchr(SHELL_CHARACTERS, *at))
                command->shell_character = *at;
            *letters++ = *at;
        }
    }
    *letters = '\0';
    *text = at;
    return quote ? error_new("a %c is not closed", quote) : NULL;
}

/* A backslash at the end of a line continues the command on the next. */
static const char *skip_blanks(const char *text)
{
    for (text += strspn(text, BLANKS); text[0] == '\\' && text[1] == '\n'; text += strspn(text, BLANKS))
        text += 2;
    return text;
}

struct error *command_words_split(struct command_words *command, const char *text)
{
    *command = (struct command_words){0};
    AUTO_FREE char *letters = memory_new(strlen(text) + 1, 1);
    while (*(text = skip_blanks(text))) {
        TRY(read_word(command, &text, letters));
        vector_push(&command->words, (char *)memory_copy(letters, strlen(letters)));
    }
    if (!command->words.count)
        return error_new("it is empty");
    vector_push(&command->words, NULL);
    command->words.count--;
    return NULL;
}

void command_words_free(struct command_words *command)
{
    text_vector_free(&command->words);
}
