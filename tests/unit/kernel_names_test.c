/* Naming kernel addresses while modules and BPF programs come and go, on a made-up host. */
#include "base/text.h"
#include "recorder/images/kernel.h"
#include "recorder/images/kernel_text.h"
#include "tests/unit/support/made_up_host.h"

#include <fcntl.h>
#include <glob.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include <cmocka.h>

#define TEXT "1000 T _stext\n1100 T schedule\n2000 T _etext\n"
#define IN_TEXT 0x1110
#define REUSED 0x9010

/* As the writer keeps it until the next flush. */
struct waiting {
    struct image_record image;
    uint64_t address;
    char name[32];
    bool is_named;
};

static struct bench {
    struct kernel *kernel;
    struct waiting samples[8];
    size_t count;
} bench;

static void begin(const struct host *host, const char *kallsyms)
{
    made_up_file(host, kallsyms, "/proc/kallsyms");
    bench = (struct bench){.kernel = kernel_new(host)};
}

static int end(void **state)
{
    kernel_free(bench.kernel);
    bench.kernel = NULL;
    return made_up_host_free(state);
}

static const struct waiting *sample(uint64_t address)
{
    bench.samples[bench.count] =
        (struct waiting){*kernel_frame(bench.kernel, address).image, .address = address};
    return &bench.samples[bench.count++];
}

/* Returns whether every sample has had its answer. */
static bool flush(void)
{
    bool is_done = true;
    for (struct waiting *each = bench.samples; each < bench.samples + bench.count; each++) {
        struct name_record name = {.text = "?"};
        const enum name_answer answer =
            each->is_named ? NAME_LATER : kernel_find_name(bench.kernel, &each->image, each->address, &name);
        if (answer != NAME_LATER)
            snprintf(each->name, sizeof each->name, "%s", answer == NAME_FOUND ? name.text : "?");
        each->is_named |= answer != NAME_LATER;
        is_done &= each->is_named;
    }
    kernel_expire(bench.kernel);
    return is_done;
}

static void settle(void)
{
    while (!flush())
        sched_yield();
}

static void a_flush_never_waits_for_kallsyms(void **state)
{
    begin(*state, "");
    AUTO_FREE char *path = host_path(*state, "/proc/kallsyms");
    assert_int_equal(unlink(path), 0);
    assert_int_equal(mkfifo(path, 0600), 0);
    const char *const readings[] = {TEXT, TEXT "9000 t bpf_prog_late\t[bpf]\n"};
    const uint64_t addresses[] = {IN_TEXT, REUSED};
    for (size_t i = 0; i < 2; i++) {
        sample(addresses[i]);
        int fd = -1;
        while (fd < 0) {
            assert_false(flush());
            fd = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
        }
        /* The reading is under way now, and lasts until we let it end. */
        assert_false(flush());
        assert_int_equal(write(fd, readings[i], strlen(readings[i])), strlen(readings[i]));
        close(fd);
        settle();
    }
    assert_string_equal(bench.samples[0].name, "schedule");
    assert_string_equal(bench.samples[1].name, "bpf_prog_late");
}

static void a_short_run_is_named_by_one_reading(void **state)
{
    begin(*state, TEXT "9000 t bpf_prog_a\t[bpf]\n");
    const struct waiting *text = sample(IN_TEXT), *program = sample(REUSED);
    kernel_await_names(bench.kernel);
    assert_true(flush());
    assert_string_equal(text->name, "schedule");
    assert_string_equal(program->name, "bpf_prog_a");
}

static void announced_programs_at_one_address_keep_their_own_names(void **state)
{
    begin(*state, TEXT "9000 t bpf_prog_a\t[bpf]\n");
    sample(IN_TEXT);
    settle();
    const struct name_record a = {0x9000, 0x40, .text = "bpf_prog_a"},
                             b = {0x9000, 0x80, .text = "bpf_prog_b"},
                             c = {0x9008, 0x20, .text = "bpf_prog_c"};
    const struct waiting *first = sample(REUSED);
    kernel_note_code(bench.kernel, &a, true);
    kernel_note_code(bench.kernel, &b, false);
    const struct waiting *second = sample(REUSED);
    kernel_note_code(bench.kernel, &b, true);
    kernel_note_code(bench.kernel, &c, false);
    const struct waiting *third = sample(REUSED);
    settle();
    assert_string_equal(first->name, "bpf_prog_a");
    assert_string_equal(second->name, "bpf_prog_b");
    assert_string_equal(third->name, "bpf_prog_c");
    /* A report keeps names apart by the instance alone. */
    assert_int_not_equal(first->image.instance, second->image.instance);
    assert_int_not_equal(second->image.instance, third->image.instance);
}

static void an_address_that_changed_hands_unannounced_is_unnamed_while_in_doubt(void **state)
{
    begin(*state, TEXT "8000 t bpf_prog_steady\t[bpf]\n9000 t bpf_prog_a\t[bpf]\n");
    sample(IN_TEXT);
    settle();
    const struct waiting *sure = sample(REUSED);
    settle();
    made_up_file(*state,
                 TEXT "8000 t bpf_prog_steady\t[bpf]\n8800 t bpf_prog_new\t[bpf]\n9000 t bpf_prog_b\t[bpf]\n",
                 "/proc/kallsyms");
    const struct waiting *doubtful = sample(REUSED), *added = sample(0x8810), *steady = sample(0x8010);
    settle();
    const struct waiting *later = sample(REUSED);
    settle();
    assert_string_equal(sure->name, "bpf_prog_a");
    assert_string_equal(doubtful->name, "?");
    assert_string_equal(added->name, "bpf_prog_new");
    assert_string_equal(steady->name, "bpf_prog_steady");
    assert_string_equal(later->name, "bpf_prog_b");
    assert_int_not_equal(sure->image.instance, later->image.instance);
}

static const struct waiting *sample_module(const struct host *host, const char *module, const char *function)
{
    AUTO_FREE char *line = text_format("%s 4096 0 - Live 0x9000\n", module);
    AUTO_FREE char *kallsyms = text_format(TEXT "9000 t %s\t[%s]\n", function, module);
    made_up_file(host, line, "/proc/modules");
    made_up_file(host, kallsyms, "/proc/kallsyms");
    /* The old folder stays under another name, so that the new one has another inode. */
    AUTO_FREE char *folder = host_path(host, "/sys/module/%s", module);
    AUTO_FREE char *aside = text_format("%s-before-%s", folder, function);
    rename(folder, aside);
    made_up_file(host, "live", "/sys/module/%s/initstate", module);
    const struct waiting *sampled = sample(REUSED);
    settle();
    return sampled;
}

static void modules_at_one_address_keep_their_own_names(void **state)
{
    begin(*state, TEXT);
    const struct waiting *first = sample_module(*state, "alpha", "alpha_work");
    const struct waiting *second = sample_module(*state, "beta", "beta_work");
    const struct waiting *rebuilt = sample_module(*state, "beta", "beta_renamed");
    assert_string_equal(first->image.path, "alpha.ko");
    assert_string_equal(first->name, "alpha_work");
    assert_string_equal(second->image.path, "beta.ko");
    assert_string_equal(second->name, "beta_work");
    assert_string_equal(rebuilt->name, "beta_renamed");
    assert_int_not_equal(second->image.instance, rebuilt->image.instance);
}

static void a_module_never_gets_the_names_of_another(void **state)
{
    begin(*state, TEXT "9000 t beta_work\t[beta]\n");
    made_up_file(*state, "alpha 4096 0 - Live 0x9000\n", "/proc/modules");
    const struct waiting *sampled = sample(REUSED);
    settle();
    assert_string_equal(sampled->name, "?");
}

/* Longer than the part that is read each time, so that a change at the end shows which names were used. */
static void boot(const struct host *host, const char *id, unsigned start, const char *function)
{
    AUTO_FREE char *text = text_format("%x T _stext\n", start);
    for (unsigned i = 0; i < 200; i++)
        text_append(&text, "", "%x t one_of_the_first_functions\n", start ? start + 1 + i : 0);
    text_append(&text, "", "%x T %s\n%x T _etext\n%x t bpf_prog_%s\t[bpf]\n", start ? 0x1100 : 0, function,
                start ? 0x2000 : 0, start ? 0x9000 : 0, function);
    made_up_file(host, id, "/proc/sys/kernel/random/boot_id");
    AUTO_FREE char *folder = host_path(host, "/cache");
    setenv("PREC_CACHE_DIR", folder, true);
    kernel_free(bench.kernel);
    begin(host, text);
}

static const char *name_in_short_run(uint64_t address)
{
    const struct waiting *sampled = sample(address);
    kernel_await_names(bench.kernel);
    assert_true(flush());
    return sampled->name;
}

static void only_the_kernel_proper_is_named_from_an_earlier_run(void **state)
{
    boot(*state, "one", 0x1000, "first");
    assert_string_equal(name_in_short_run(IN_TEXT), "first");
    boot(*state, "one", 0x1000, "second");
    assert_string_equal(name_in_short_run(0x1fff), "first");
    assert_string_equal(name_in_short_run(REUSED), "bpf_prog_second");
}

static void kept_names_are_not_used_after_a_boot_or_at_other_addresses(void **state)
{
    boot(*state, "one", 0x1000, "first");
    name_in_short_run(IN_TEXT);
    boot(*state, "two", 0x1000, "rebooted");
    assert_string_equal(name_in_short_run(IN_TEXT), "rebooted");
    boot(*state, "two", 0x800, "moved");
    assert_string_equal(name_in_short_run(IN_TEXT), "moved");
}

static void kept_names_are_not_used_once_the_kernel_hides_its_addresses(void **state)
{
    boot(*state, "one", 0x1000, "first");
    name_in_short_run(IN_TEXT);
    boot(*state, "one", 0, "first");
    assert_string_equal(name_in_short_run(IN_TEXT), "?");
    assert_true(kernel_is_hidden(bench.kernel));
}

static void every_slice_has_its_names_and_one_that_is_damaged_is_read_again(void **state)
{
    CLEANUP(buffer_free) byte_buffer text = {0};
    const unsigned count = 2 * 4096 + 10;
    for (unsigned i = 0; i <= count; i++) {
        AUTO_FREE char *line = text_format(!i           ? "%x T _stext\n"
                                           : i == count ? "%x T _etext\n"
                                                        : "%x T f%u\n",
                                           0x1000 + 2 * i, i);
        buffer_bytes(&text, line, strlen(line) + (i == count));
    }
    boot(*state, "one", 0x1000, "unused");
    made_up_file(*state, (char *)text.items, "/proc/kallsyms");
    name_in_short_run(IN_TEXT);
    struct kernel_text *kept = kernel_text_open(*state);
    for (unsigned address = 0x1002; address < 0x1000 + 2 * count; address++) {
        struct name_record name;
        assert_true(kallsyms_find(kernel_text_slice(kept, address), address, &name));
        assert_true(name.size == 2 && strtoul(name.text + 1, NULL, 10) == (address - 0x1000) / 2);
    }
    assert_null(kernel_text_slice(kept, 0x1000 + 2 * count));
    kernel_text_close(kept);

    glob_t found;
    AUTO_FREE char *pattern = host_path(*state, "/cache/kernel-2-*");
    assert_int_equal(glob(pattern, 0, NULL, &found), 0);
    struct stat status;
    assert_true(stat(found.gl_pathv[0], &status) == 0 && (status.st_mode & 077) == 0);
    assert_int_equal(truncate(found.gl_pathv[0], 1000), 0);
    globfree(&found);
    kernel_free(bench.kernel);
    begin(*state, (char *)text.items);
    assert_string_equal(name_in_short_run(0x1000 + 2 * 5000), "f5000");
    kept = kernel_text_open(*state);
    assert_non_null(kernel_text_slice(kept, 0x1000 + 2 * 5000));
    kernel_text_close(kept);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, made_up_host_new, end)
    const struct CMUnitTest tests[] = {
        TEST(a_flush_never_waits_for_kallsyms),
        TEST(a_short_run_is_named_by_one_reading),
        TEST(announced_programs_at_one_address_keep_their_own_names),
        TEST(an_address_that_changed_hands_unannounced_is_unnamed_while_in_doubt),
        TEST(modules_at_one_address_keep_their_own_names),
        TEST(a_module_never_gets_the_names_of_another),
        TEST(only_the_kernel_proper_is_named_from_an_earlier_run),
        TEST(kept_names_are_not_used_after_a_boot_or_at_other_addresses),
        TEST(kept_names_are_not_used_once_the_kernel_hides_its_addresses),
        TEST(every_slice_has_its_names_and_one_that_is_damaged_is_read_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
