/* Which of the kernel's samples reach the pipeline, which is a stand-in here. */
#include "recorder/perf/feeder.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

struct pipeline {
    char ips[16];
    uint32_t last_pid;
    uint64_t lost, thinned, weight;
};

/* NOLINTBEGIN(misc-unused-parameters) */
void pipeline_batch_sample(struct pipeline *pipeline, const struct raw_sample *sample, size_t index)
{
    pipeline->weight += sample->weight;
    pipeline->ips[strlen(pipeline->ips)] = (char)sample->ip;
    pipeline->last_pid = sample->task.pid;
}

void pipeline_lose_samples(struct pipeline *pipeline, uint64_t count)
{
    pipeline->lost += count;
}

void pipeline_thin(struct pipeline *pipeline, const struct raw_sample *kept, uint64_t count)
{
    pipeline->thinned += count;
}

#define IGNORED(function, ...)                                                                               \
    void function(struct pipeline *pipeline, ##__VA_ARGS__)                                                  \
    {                                                                                                        \
    }
IGNORED(pipeline_fork, struct task_id parent, struct task_id child)
IGNORED(pipeline_exec, uint32_t pid, const char *name)
IGNORED(pipeline_rename, struct task_id task, const char *name)
IGNORED(pipeline_note, const char *text)
IGNORED(pipeline_map, uint32_t pid, const struct mapping_report *mapping)
IGNORED(pipeline_map_data, uint32_t pid, const struct mapping_report *mapping)
IGNORED(pipeline_lose_side_band, uint64_t count)
IGNORED(pipeline_advance, uint64_t time_ns)
IGNORED(pipeline_throttle)
IGNORED(pipeline_look_ahead, const struct sample_batch *batch)
IGNORED(pipeline_kernel_code, const struct name_record *code, bool is_removed)
const char *pipeline_exit(struct pipeline *pipeline, struct task_id task)
{
    return NULL;
}
/* NOLINTEND(misc-unused-parameters) */

static void queue_sample(struct queue *queue, char ip, uint64_t id, uint32_t tid, uint32_t cpu)
{
    const struct {
        struct queued queued;
        struct perf_event_header header;
        uint64_t id, ip;
        uint32_t pid, tid;
        uint64_t time_ns;
    } record = {
        {.cpu = cpu, .size = 40}, {PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 40}, id, ip, tid, tid, 0};
    buffer_bytes(&queue->bytes, &record, sizeof record);
}

static void queue_exit(struct queue *queue, uint32_t tid)
{
    const struct {
        struct queued queued;
        struct perf_event_header header;
        uint32_t pid, parent_pid, tid, parent_tid;
    } record = {{.size = 24}, {PERF_RECORD_EXIT, 0, 24}, tid, 1, tid, 1};
    buffer_bytes(&queue->bytes, &record, sizeof record);
}

/* Ids 1 and 2 are of one event, and 3 of another. The second is ignored at the time 100. */
static struct pipeline feed(struct feeder feeder, struct queue *queue)
{
    struct pipeline pipeline = {0};
    const id_vector cpus = {(uint32_t[]){0, 1}, 2, 2};
    feeder.pipeline = &pipeline;
    feeder.cpus = &cpus;
    feeder.event_count = 2;
    feeder_add_counter(&feeder, 1, (struct fed_counter){.event = 0});
    feeder_ignore(&feeder, feeder_add_counter(&feeder, 2, (struct fed_counter){.event = 0}), 100, 101);
    feeder_add_counter(&feeder, 3, (struct fed_counter){.event = 1});
    queue->horizon_ns = UINT64_MAX;
    feeder_feed(&feeder, queue, 1);
    feeder_free(&feeder);
    buffer_free(&queue->bytes);
    return pipeline;
}

static void a_thread_with_two_copies_of_an_event_is_counted_once(void **state)
{
    (void)state;
    struct queue queue = {0};
    queue_sample(&queue, 'a', 2, 50, 0);
    queue_sample(&queue, '-', 1, 50, 0);
    queue_sample(&queue, 'b', 2, 50, 0);
    queue_sample(&queue, 'c', 1, 50, 1); /* another CPU */
    queue_sample(&queue, 'd', 1, 51, 0); /* another thread */
    queue_sample(&queue, 'e', 3, 50, 0); /* another event */
    queue_exit(&queue, 50);
    queue_sample(&queue, 'f', 1, 50, 0); /* the thread's id, used again */
    const struct pipeline fed = feed((struct feeder){.may_overlap = true}, &queue);
    assert_string_equal(fed.ips, "abcdef");
    assert_int_equal(fed.lost, 0);
}

static void every_dropped_sample_is_counted(void **state)
{
    (void)state;
    struct queue queue = {.dropped_samples = 4};
    queue_sample(&queue, '-', 9, 50, 0);
    assert_int_equal(feed((struct feeder){0}, &queue).lost, 5);
}

static void a_sample_has_the_weight_of_those_that_were_thinned_away(void **state)
{
    (void)state;
    struct queue queue = {0};
    queue_sample(&queue, 'a', 1, 50, 0);
    queue_sample(&queue, 'b', 1, 50, 0);
    ((struct queued *)queue.bytes.items)->left_out = 255;
    const struct pipeline fed = feed((struct feeder){.events[0].layout.period = 1000}, &queue);
    assert_int_equal(fed.weight, 257000);
    assert_int_equal(fed.thinned, 255);
    assert_int_equal(fed.lost, 0);
}

static void a_counter_is_not_heard_while_its_twin_samples_for_it(void **state)
{
    (void)state;
    for (uint64_t offset_ns = 99; offset_ns <= 101; offset_ns++) {
        struct queue queue = {0};
        queue_sample(&queue, 'a', 1, 50, 0);
        queue_sample(&queue, 'b', 2, 50, 0);
        const struct pipeline fed = feed((struct feeder){.clock_offset_ns = offset_ns}, &queue);
        assert_string_equal(fed.ips, offset_ns == 100 ? "a" : "ab");
        assert_int_equal(fed.lost, 0);
    }
}

static void in_a_pid_namespace_pid_0_is_not_idle(void **state)
{
    (void)state;
    struct queue queue = {0};
    queue_sample(&queue, 'a', 1, 0, 0);
    assert_int_equal(feed((struct feeder){.is_nested = true}, &queue).last_pid, PID_FOREIGN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_with_two_copies_of_an_event_is_counted_once),
        cmocka_unit_test(every_dropped_sample_is_counted),
        cmocka_unit_test(a_sample_has_the_weight_of_those_that_were_thinned_away),
        cmocka_unit_test(a_counter_is_not_heard_while_its_twin_samples_for_it),
        cmocka_unit_test(in_a_pid_namespace_pid_0_is_not_idle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
