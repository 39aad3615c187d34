/* Which stacks that were unwound ahead may be used in their turn. The process has this program mapped. */
#include "recorder/pipeline/prewalk.h"
#include "recorder/pipeline/resolver.h"
#include "tests/unit/support/check.h"

#include <linux/perf_event.h>

/* Above any that Linux gives out. */
#define PID 5000000
#define PROGRAM_START 0x100000
#define OTHER_START 0x900000
#define LAST_INDEX 99

static struct bench {
    struct images images;
    struct jits jits;
    struct tasks tasks;
    struct resolver resolver;
    struct prewalk *prewalk;
    char *program;
    struct raw_sample sample;
} bench;

static const uint64_t chain[] = {PERF_CONTEXT_USER, PROGRAM_START + 16, OTHER_START + 16};

static void map(uint32_t pid, uint64_t start, const char *path)
{
    struct stat file = {0};
    stat(path, &file);
    tasks_map(&bench.tasks, pid,
              &(struct mapping_report){
                  .start = start, .size = 0x1000, .device = file.st_dev, .inode = file.st_ino, .path = path});
}

static struct process *process(void)
{
    return tasks_thread(&bench.tasks, bench.sample.task)->process;
}

static int begin(void **state)
{
    (void)state;
    bench = (struct bench){
        .images.host = &this_host,
        .jits.host = &this_host,
        .tasks = {.host = &this_host, .images = &bench.images, .jits = &bench.jits},
        .program = host_read_link(&this_host, "/proc/self/exe"),
        .sample = {.task = {PID, PID}, .ip = chain[1], .chain = chain, .chain_count = COUNT_OF(chain)}};
    resolver_init(&bench.resolver, NULL, &bench.tasks, STACKS_FRAME_POINTERS);
    bench.prewalk = prewalk_new(&bench.tasks, bench.resolver.unwinder, 3);
    tasks_exec(&bench.tasks, PID, "program");
    map(PID, PROGRAM_START, bench.program);
    return 0;
}

static int end(void **state)
{
    (void)state;
    prewalk_free(bench.prewalk);
    resolver_free(&bench.resolver);
    tasks_free(&bench.tasks);
    images_free(&bench.images);
    jits_free(&bench.jits);
    free(bench.program);
    return 0;
}

static bool peek(const void *context, size_t index, struct raw_sample *sample)
{
    (void)context;
    *sample = bench.sample;
    return index > 0;
}

static void look_ahead(void)
{
    prewalk_run(bench.prewalk, &(struct sample_batch){LAST_INDEX + 1, peek});
}

/* Unwinds the sample in its turn, and checks the result from before against that, if it may be used. */
static bool is_usable(void)
{
    struct unwound_stack ahead;
    const bool is_taken = prewalk_take(bench.prewalk, LAST_INDEX, process(), &ahead);
    const struct unwound_stack in_turn = resolver_unwind(&bench.resolver, process(), &bench.sample);
    if (!is_taken)
        return false;
    assert_int_equal(ahead.count, in_turn.count);
    assert_int_equal(ahead.end, in_turn.end);
    for (size_t i = 0; i < ahead.count; i++)
        assert_int_equal(ahead.frames[i].address, in_turn.frames[i].address);
    return true;
}

static void settle(void)
{
    if (!HAS_DWARF_WALKER)
        skip();
    look_ahead();
    assert_false(is_usable());
    look_ahead();
    assert_true(is_usable());
}

TEST(a_walk_gives_up_until_the_image_and_its_code_have_been_read)
{
    settle();
    assert_false(prewalk_take(bench.prewalk, 0, process(), &(struct unwound_stack){0}));
    bench.sample.ip += 4;
    bench.sample.chain = (uint64_t[]){PERF_CONTEXT_USER, bench.sample.ip};
    bench.sample.chain_count = 2;
    settle();
}

TEST(generated_code_is_walked_ahead_once_it_is_known_to_be_no_copy)
{
    map(PID, PROGRAM_START, "//anon");
    settle();
}

TEST(a_mapping_in_the_batch_voids_the_walks_of_its_process_alone)
{
    settle();
    map(PID + 1, OTHER_START, bench.program);
    assert_true(is_usable());
    map(PID, OTHER_START, bench.program);
    assert_false(is_usable());
}

TEST(so_does_an_exec)
{
    settle();
    tasks_exec(&bench.tasks, PID, "another");
    assert_false(is_usable());
}

TEST(so_does_a_new_process_with_the_same_pid)
{
    settle();
    tasks_fork(&bench.tasks, (struct task_id){PID + 1, PID + 1}, bench.sample.task);
    assert_false(is_usable());
}

#define ON_BENCH(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_BENCH(a_walk_gives_up_until_the_image_and_its_code_have_been_read),
        ON_BENCH(generated_code_is_walked_ahead_once_it_is_known_to_be_no_copy),
        ON_BENCH(a_mapping_in_the_batch_voids_the_walks_of_its_process_alone),
        ON_BENCH(so_does_an_exec),
        ON_BENCH(so_does_a_new_process_with_the_same_pid),
    };
    return cmocka_run_group_tests_name("prewalk", tests, NULL, NULL);
}
