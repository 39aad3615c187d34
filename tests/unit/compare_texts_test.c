/* Splitting a command into words, and lining up two versions of a file. */
#include "annotate/alignment.h"
#include "base/text.h"
#include "recorder/command/compare_words.h"
#include "tests/unit/support/check.h"

#include <sys/param.h>

#define MOST_LINES 14

static void expect_words(const char *text, const char *expected, char shell_character)
{
    CLEANUP(command_words_free) struct command_words command = {0};
    expect_success(command_words_split(&command, text));
    AUTO_FREE char *joined = NULL;
    vector_each(word, &command.words)
        text_append(&joined, "", "[%s]", *word);
    assert_string_equal(joined, expected);
    assert_null(command.words.items[command.words.count]);
    assert_int_equal(command.shell_character, shell_character);
}

static void expect_refusal(const char *text, const char *part_of_message)
{
    CLEANUP(command_words_free) struct command_words command = {0};
    expect_failure(command_words_split(&command, text), part_of_message);
}

TEST(commands_are_split_as_a_shell_would_with_nothing_expanded)
{
    expect_words("  ./app\t-n  3\r\n", "[./app][-n][3]", 0);
    expect_words("a 'b c' \"d 'e'\" f\\ g '' h'i'\"j\"", "[a][b c][d 'e'][f g][][hij]", 0);
    expect_words("a '\\n' \"\\n\\\"\\\\\" \\", "[a][\\n][\\n\"\\][\\]", 0);
    expect_words("a \\\n  b\\\nc", "[a][bc]", 0);
    expect_words("sh -c 'a | b > $c' \\*", "[sh][-c][a | b > $c][*]", 0);
    expect_words("a $HOME > out", "[a][$HOME][>][out]", '$');
    expect_refusal(" \t", "empty");
    expect_refusal("a 'b", "a ' is not closed");
    expect_refusal("a \"b\\\"", "a \" is not closed");
}

static size_t longest_common(const id_vector *old, const id_vector *new)
{
    size_t lengths[MOST_LINES + 1][MOST_LINES + 1] = {0};
    for (size_t i = 0; i < old->count; i++)
        for (size_t j = 0; j < new->count; j++)
            lengths[i + 1][j + 1] = old->items[i] == new->items[j]
                                        ? lengths[i][j] + 1
                                        : MAX(lengths[i][j + 1], lengths[i + 1][j]);
    return lengths[old->count][new->count];
}

/* Checks that every line is there once and in order, and returns how many were lined up. */
static size_t count_aligned(const id_vector *old, const id_vector *new)
{
    alignment lines = {0};
    alignment_find(&lines, old, new);
    size_t olds = 0, news = 0, common = 0;
    vector_each(line, &lines) {
        assert_true(line->old || line->new);
        assert_true(!line->old || line->old == ++olds);
        assert_true(!line->new || line->new == ++news);
        if (!line->old || !line->new)
            continue;
        assert_int_equal(old->items[line->old - 1], new->items[line->new - 1]);
        common++;
    }
    assert_true(olds == old->count && news == new->count);
    vector_free(&lines);
    return common;
}

TEST(as_many_lines_as_possible_are_lined_up)
{
    uint64_t seed = 1;
    for (int trial = 0; trial < 5000; trial++) {
        id_vector texts[2] = {0};
        vector_reserve(&texts[0], MOST_LINES);
        vector_reserve(&texts[1], MOST_LINES);
        for (size_t side = 0; side < 2; side++)
            for (uint64_t left = random_below(&seed, MOST_LINES + 1); left; left--)
                vector_push(&texts[side], (uint32_t)random_below(&seed, 4));
        assert_int_equal(count_aligned(&texts[0], &texts[1]), longest_common(&texts[0], &texts[1]));
        vector_free(&texts[0]);
        vector_free(&texts[1]);
    }
}

TEST(a_rewritten_file_keeps_its_common_ends)
{
    CLEANUP(id_vector_free) id_vector old = {0};
    CLEANUP(id_vector_free) id_vector new = {0};
    for (uint32_t line = 0; line < 100000; line++) {
        vector_push(&old, line);
        vector_push(&new, line < 10 || line >= 99995 ? line : line + 100000);
    }
    assert_int_equal(count_aligned(&old, &new), 15);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(commands_are_split_as_a_shell_would_with_nothing_expanded),
        cmocka_unit_test(as_many_lines_as_possible_are_lined_up),
        cmocka_unit_test(a_rewritten_file_keeps_its_common_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
