#include "base/file.h"
#include "base/parallel.h"
#include "base/text.h"
#include "symbols/binary/answers.h"
#include "symbols/cache/cache.h"
#include "tests/unit/support/check.h"

#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define FOLDER "home/.cache/prec/names"

static int enter_empty_folder(void **state)
{
    char *path = text_format("%s/prec-cache-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    *state = path;
    return !mkdtemp(path) || chdir(path) || mkdir("home", 0700);
}

static int remove_file(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int remove_folder(void **state)
{
    AUTO_FREE char *path = *state;
    return chdir("/") || nftw(path, remove_file, 8, FTW_DEPTH | FTW_PHYS);
}

static void store(const char *label, const char *contents, uint64_t most_bytes)
{
    struct cache *cache = cache_new(FOLDER, most_bytes);
    CLEANUP(cache_key_free) struct cache_key key = cache_key_new("%s", label);
    const struct cursor parts[] = {
        cursor_over(contents, 1), {0}, cursor_over(contents + 1, strlen(contents))};
    cache_store(cache, &key, parts, COUNT_OF(parts));
    cache_close(cache);
}

/* NULL if there is no such entry. */
static char *load(const char *label)
{
    struct cache *cache = cache_new(FOLDER, MIB);
    CLEANUP(cache_key_free) struct cache_key key = cache_key_new("%s", label);
    byte_buffer contents = {0};
    cache_load(cache, &key, &contents);
    cache_close(cache);
    return (char *)contents.items;
}

static bool holds(const char *label, const char *expected)
{
    AUTO_FREE char *contents = load(label);
    if (contents)
        assert_string_equal(contents, expected);
    return contents;
}

static char *path_of(const char *label)
{
    AUTO_FREE char *pattern = text_format(FOLDER "/%s-*", label);
    glob_t found;
    assert_int_equal(glob(pattern, 0, NULL, &found), 0);
    char *path = text_copy(found.gl_pathv[0]);
    globfree(&found);
    return path;
}

static void set_last_use(const char *label, time_t seconds)
{
    AUTO_FREE char *path = path_of(label);
    assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){{seconds}, {seconds}}, 0), 0);
}

TEST(an_entry_is_found_by_its_whole_key_and_can_be_replaced)
{
    assert_false(holds("a", ""));
    assert_int_equal(access("home/.cache", F_OK), -1);
    store("a", "first", MIB);
    store("b", "other", MIB);
    assert_true(holds("a", "first"));
    store("a", "second", MIB);
    assert_true(holds("a", "second"));
    AUTO_FREE char *a = path_of("a"), *b = path_of("b");
    assert_int_equal(rename(b, a), 0);
    assert_false(holds("a", ""));
}

TEST(any_changed_byte_and_any_cut_makes_an_entry_absent)
{
    store("a", "contents", MIB);
    AUTO_FREE char *path = path_of("a");
    AUTO_CLOSE int fd = open(path, O_RDWR);
    CLEANUP(buffer_free) byte_buffer file = {0};
    expect_success(file_read_all(fd, MIB, &file));
    for (size_t at = 0; at < file.count; at++) {
        assert_int_equal(file_write_at(fd, &(uint8_t){file.items[at] ^ 0x10}, 1, at), 0);
        assert_false(holds("a", ""));
        assert_int_equal(ftruncate(fd, (off_t)at), 0);
        assert_false(holds("a", ""));
        assert_int_equal(file_write_at(fd, file.items, file.count, 0), 0);
        assert_true(holds("a", "contents"));
    }
}

TEST(what_others_may_write_and_what_is_no_file_is_not_read)
{
    store("a", "contents", MIB);
    AUTO_FREE char *path = path_of("a");
    assert_int_equal(chmod(FOLDER, 0777), 0);
    assert_false(holds("a", ""));
    assert_int_equal(chmod(FOLDER, 0700) || chmod(path, 0666), 0);
    assert_false(holds("a", ""));
    assert_int_equal(unlink(path) || mkfifo(path, 0600), 0);
    assert_false(holds("a", ""));
    store("a", "again", MIB);
    assert_true(holds("a", "again"));
}

TEST(a_home_is_never_made)
{
    assert_int_equal(rmdir("home"), 0);
    store("a", "contents", MIB);
    assert_int_equal(access("home", F_OK), -1);
}

TEST(the_entries_used_longest_ago_go_and_other_files_stay)
{
    AUTO_FREE char *text = text_format("%0900d", 0), *large = text_format("%01000d", 0);
    const char *labels[] = {"a", "b", "c", "d"};
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        store(labels[i], text, 4000);
        set_last_use(labels[i], (time_t)(1000 + i));
    }
    AUTO_CLOSE int other = open(FOLDER "/other", O_WRONLY | O_CREAT, 0600);
    assert_int_equal(ftruncate(other, 5000), 0);
    assert_true(holds("a", text));
    store("e", text, 4000);
    assert_false(holds("b", ""));
    assert_true(holds("a", text) && holds("c", text) && holds("d", text) && holds("e", text));
    assert_int_equal(access(FOLDER "/other", F_OK), 0);
    store("e", large, 4000);
    assert_false(holds("e", ""));
}

static void store_and_load(void *torn_count, size_t job)
{
    AUTO_FREE char *text = text_format("%-*zu", 1000 + (int)job, job);
    store("shared", text, MIB);
    AUTO_FREE char *found = load("shared");
    if (found && strlen(found) != 1000 + strtoul(found, NULL, 10))
        ++*(atomic_int *)torn_count;
}

TEST(concurrent_writers_leave_whole_entries)
{
    atomic_int torn_count = 0;
    parallel_for(500, store_and_load, &torn_count);
    assert_int_equal(torn_count, 0);
    AUTO_FREE char *last = load("shared");
    assert_non_null(last);
}

static struct answers *reload(struct answers *answers)
{
    byte_buffer saved = {0};
    assert_true(answers_save(answers, &saved));
    answers_free(answers);
    return answers_new(&saved);
}

static const char *const texts[] = {NULL, "", "main", "parse", "a.c"};

/* The answers at an address are made up from the address. */
static struct symbol made_up_answers(uint64_t address, inline_chain *chain)
{
    uint64_t seed = address;
    vector_resize(chain, random_below(&seed, 4));
    vector_each(level, chain) {
        const uint64_t pick = random_below(&seed, 125);
        *level = (struct inline_level){texts[pick % 5], texts[pick / 5 % 5], pick % 3, texts[pick / 25],
                                       pick % 7,        pick << 40};
    }
    return address % 5 ? (struct symbol){texts[2 + address % 2], address / 8 * 8, 8, address % 2, address % 3}
                       : (struct symbol){0};
}

static bool same_text(const char *left, const char *right)
{
    return left && right ? strcmp(left, right) == 0 : left == right;
}

static void expect_answers(const struct answers *answers, uint64_t address)
{
    inline_chain expected = {0}, found = {0};
    const struct symbol symbol = made_up_answers(address, &expected);
    struct symbol got;
    assert_true(answers_symbol(answers, QUESTION_SYMBOL, address, &got));
    assert_true(same_text(got.name, symbol.name) && got.start == symbol.start && got.size == symbol.size &&
                got.thumb == symbol.thumb && got.source_file == symbol.source_file);
    assert_false(answers_have(answers, QUESTION_UNNAMED_FUNCTION, address));
    assert_true(answers_chain(answers, address, &found));
    assert_int_equal(found.count, expected.count);
    for (size_t i = 0; i < found.count; i++) {
        const struct inline_level *left = &found.items[i], *right = &expected.items[i];
        assert_true(same_text(left->function, right->function) && same_text(left->file, right->file) &&
                    same_text(left->declared_in, right->declared_in) && left->line == right->line &&
                    left->declared_line == right->declared_line && left->variant == right->variant);
    }
    vector_free(&expected);
    vector_free(&found);
}

TEST(answers_add_up_over_runs)
{
    struct answers *answers = answers_new(&(byte_buffer){0});
    inline_chain chain = {0};
    for (uint64_t run = 0; run < 4; run++) {
        for (uint64_t address = run; address < 1000; address += 4) {
            assert_false(answers_have(answers, QUESTION_CHAIN, address));
            const struct symbol symbol = made_up_answers(address, &chain);
            answers_add_symbol(answers, QUESTION_SYMBOL, address, &symbol);
            answers_add_chain(answers, address, &chain);
            expect_answers(answers, address);
        }
        answers = reload(answers);
    }
    for (uint64_t address = 0; address < 1000; address++)
        expect_answers(answers, address);
    assert_false(answers_save(answers, &(byte_buffer){0}));
    answers_free(answers);
    vector_free(&chain);
}

#define IN_EMPTY_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_empty_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_EMPTY_FOLDER(an_entry_is_found_by_its_whole_key_and_can_be_replaced),
        IN_EMPTY_FOLDER(any_changed_byte_and_any_cut_makes_an_entry_absent),
        IN_EMPTY_FOLDER(what_others_may_write_and_what_is_no_file_is_not_read),
        IN_EMPTY_FOLDER(a_home_is_never_made),
        IN_EMPTY_FOLDER(the_entries_used_longest_ago_go_and_other_files_stay),
        IN_EMPTY_FOLDER(concurrent_writers_leave_whole_entries),
        cmocka_unit_test(answers_add_up_over_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
