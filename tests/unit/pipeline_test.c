/* What the pipeline hands to the writer, on a made-up host. The linker routes writer_add_sample to here. */
#include "base/quantity.h"
#include "base/text.h"
#include "recorder/output/recording.h"
#include "recorder/pipeline/pipeline.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/made_up_host.h"

#include <inttypes.h>

#define START_NS NS_PER_S
#define KERNEL_ADDRESS UINT64_C(0xffffffff81000010)

static char *written;

struct error *__wrap_writer_add_sample(struct writer *writer __attribute__((unused)),
                                       const struct sample *sample)
{
    const struct image_record *application = sample->thread->application;
    text_append(&written, "; ", "%" PRIu64 "us %s(%s) %s+%" PRIx64 " %" PRIu64 "/%" PRIu64, sample->time_us,
                sample->thread->name, application ? application->path : "", sample->frames[0].image->path,
                sample->frames[0].offset, sample->count, sample->weight);
    return NULL;
}

static void expect_written(const char *expected)
{
    AUTO_FREE char *actual = written;
    written = NULL;
    assert_string_equal(actual ? actual : "", expected);
}

static struct recording recording;
static struct pipeline *pipeline;

static int begin(void **state)
{
    assert_int_equal(made_up_host_new(state), 0);
    made_up_process(*state, 10, "server", "1000-2000 r-xp 00003000 08:01 11 /opt/server\n");
    AUTO_FREE char *path = host_path(*state, "/made-up.prec");
    const struct recording_options options = {.host = *state, .session.output = path, .ring_bytes = MIB};
    expect_success(recording_open(&recording, &options));
    pipeline = pipeline_new(&recording, STACKS_NONE);
    const struct run_record run = {.event_count = 1, .events[0].name = "cycles"};
    expect_success(pipeline_begin_run(pipeline, &run, START_NS));
    return 0;
}

static int end(void **state)
{
    expect_success(pipeline_flush(pipeline, &(struct run_status){0}, true));
    pipeline_free(pipeline);
    expect_success(recording_close(&recording));
    expect_written("");
    return made_up_host_free(state);
}

static void sample(uint64_t time_us, uint32_t pid, uint64_t ip)
{
    pipeline_sample(pipeline, &(struct raw_sample){.time_ns = START_NS + time_us * NS_PER_US,
                                                   .task = {pid, pid},
                                                   .weight = 7,
                                                   .ip = ip,
                                                   .in_kernel = ip == KERNEL_ADDRESS});
}

static void map(uint64_t start, const char *path)
{
    pipeline_map(pipeline, 10, &(struct mapping_report){.start = start, .size = 0x1000, .path = path});
}

TEST(an_address_is_resolved_by_the_maps_of_its_moment)
{
    sample(1, 10, 0x1010);
    sample(2, 10, 0x2000);
    map(0x1000, "/opt/plugin.so");
    sample(3, 10, 0x1010);
    expect_written("1us server() /opt/server+3010 1/7; 2us server() [unknown]+0 1/7; "
                   "3us server() /opt/plugin.so+10 1/7");
    assert_int_equal(pipeline_counts(pipeline)->samples, 3);
}

TEST(samples_before_the_start_or_after_abandoning_are_dropped)
{
    pipeline_sample(pipeline, &(struct raw_sample){.time_ns = START_NS - 1, .task = {10, 10}, .ip = 0x1000});
    sample(0, 10, 0x1000);
    pipeline_abandon(pipeline);
    sample(1, 10, 0x1000);
    expect_written("0us server() /opt/server+3000 1/7");
}

TEST(tasks_that_cannot_be_known_have_stand_ins)
{
    sample(1, PID_FOREIGN, 0x1010);
    sample(2, PID_ENDED, KERNEL_ADDRESS);
    expect_written(
        "1us [other PID namespace]() [unknown]+0 1/7; 2us [exited]() vmlinux+ffffffff81000010 1/7");
}

TEST(a_sample_inside_an_exec_waits_for_the_new_executable)
{
    pipeline_exec(pipeline, 10, "cc1");
    sample(1, 10, KERNEL_ADDRESS);
    expect_written("");
    map(0x4000, "/opt/cc1");
    expect_written("1us cc1(/opt/cc1) vmlinux+ffffffff81000010 1/7");
    assert_null(pipeline_exit(pipeline, (struct task_id){10, 10}));
}

TEST(a_sample_inside_an_exec_that_is_never_finished_is_still_written)
{
    pipeline_exec(pipeline, 10, "sudo");
    sample(1, 10, KERNEL_ADDRESS);
    assert_string_equal(pipeline_exit(pipeline, (struct task_id){10, 10}), "sudo");
    expect_success(pipeline_flush(pipeline, &(struct run_status){0}, false));
    expect_written("1us sudo() vmlinux+ffffffff81000010 1/7");
}

TEST(idle_samples_are_added_up_and_not_counted)
{
    sample(1, PID_IDLE, KERNEL_ADDRESS);
    sample(250001, PID_IDLE, KERNEL_ADDRESS);
    expect_written("");
    sample(250002, PID_IDLE, KERNEL_ADDRESS);
    expect_written("1us [idle]() [unknown]+0 2/14");
    expect_success(pipeline_flush(pipeline, &(struct run_status){0}, false));
    expect_written("250002us [idle]() [unknown]+0 1/7");
    assert_int_equal(pipeline_counts(pipeline)->samples, 0);
}

TEST(losses_reach_the_status)
{
    pipeline_lose_samples(pipeline, 5);
    pipeline_lose_side_band(pipeline, 2);
    pipeline_throttle(pipeline);
    struct run_status status = {0};
    expect_success(pipeline_flush(pipeline, &status, false));
    assert_int_equal(status.lost_samples, 5);
    assert_int_equal(status.lost_side_band, 2);
    assert_int_equal(status.throttles, 1);
}

#define IN_RUN(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_RUN(an_address_is_resolved_by_the_maps_of_its_moment),
        IN_RUN(samples_before_the_start_or_after_abandoning_are_dropped),
        IN_RUN(tasks_that_cannot_be_known_have_stand_ins),
        IN_RUN(a_sample_inside_an_exec_waits_for_the_new_executable),
        IN_RUN(a_sample_inside_an_exec_that_is_never_finished_is_still_written),
        IN_RUN(idle_samples_are_added_up_and_not_counted),
        IN_RUN(losses_reach_the_status),
    };
    return cmocka_run_group_tests_name("pipeline", tests, NULL, NULL);
}
