/* How a reading of script frames is proven, matched with its sample, and woven into the native stack. */
#include "base/text.h"
#include "recorder/interpreters/readings.h"
#include "recorder/interpreters/switch_log.h"

#include <ctype.h>
#include <setjmp.h>

#include <cmocka.h>

#define BIAS 0x10000

/* Each stack is a letter for each frame, innermost first. In the native one, L is the loop, C its cold part,
 * R a return to just past the loop's end, and K the kernel. A script frame is a digit, with a bar after the
 * first of each call of the loop. The frame for what was not read is 0. A tilde says that the process
 * switches stacks. */
static void assert_woven(const char *native_text, enum stack_end end, const char *script_text,
                         const char *expected)
{
    const struct interpreter interpreter = {.build = {.loop = {'L', 'M'}, .cold_loop = {'C', 'D'}},
                                            .bias = BIAS};
    static struct unwind_frame native[STACK_MAX_FRAMES], woven[STACK_MAX_FRAMES];
    for (size_t i = 0; native_text[i]; i++) {
        const char letter = native_text[i];
        native[i] = (struct unwind_frame){.address = BIAS + (letter == 'R'   ? 'M'
                                                             : letter == 'K' ? 'L'
                                                                             : letter),
                                          .is_return = letter == 'R',
                                          .in_kernel = letter == 'K'};
    }
    struct script_frame frames[16];
    struct script_stack script = {.frames = frames,
                                  .may_lack_callers = script_text && strchr(script_text, '~')};
    for (const char *at = script_text; at && *at; at++)
        if (isdigit(*at))
            frames[script.count++] = (struct script_frame){*at - '0', at[1] == '|'};
    const struct unwound_stack stack = weave(
        &interpreter, &(struct unwound_stack){.frames = native, .count = strlen(native_text), .end = end},
        script_text ? &script : NULL, woven);
    char text[STACK_MAX_FRAMES + 1] = {0};
    for (size_t i = 0; i < stack.count; i++) {
        const struct unwind_frame frame = stack.frames[i];
        text[i] = (char)(frame.is_script   ? '0' + frame.address
                         : frame.in_kernel ? 'K'
                         : frame.is_return ? 'R'
                                           : frame.address - BIAS);
    }
    assert_string_equal(text, expected);
    assert_int_equal(stack.end, end);
}

static void each_call_of_the_loop_gets_its_own_frames_as_callees(void **state)
{
    (void)state;
    assert_woven("Lm", STACK_WHOLE, "12|", "12Lm");
    assert_woven("KaLbCcRm", STACK_WHOLE, "12|3|45|", "Ka12Lb3Cc45Rm");
}

static void a_call_of_the_loop_that_is_just_starting_has_no_frame(void **state)
{
    (void)state;
    assert_woven("LbLm", STACK_WHOLE, "12|", "Lb12Lm");
    assert_woven("Lm", STACK_WHOLE, "", "Lm");
}

static void the_scripts_callers_go_on_beyond_a_cut(void **state)
{
    (void)state;
    assert_woven("aLb", STACK_CUT_COPY_FULL, "1|2|3|", "a1Lb23");
    assert_woven("a", STACK_CUT_NO_RULE, "1|", "a1");
}

static void frames_that_were_not_read_or_do_not_fit_are_marked(void **state)
{
    (void)state;
    assert_woven("aLm", STACK_WHOLE, NULL, "aLm0");
    assert_woven("a", STACK_CUT_NO_RULE, NULL, "a0");
    assert_woven("aLm", STACK_WHOLE, "1|2|", "aLm0");
    assert_woven("LLLm", STACK_WHOLE, "1|", "LLLm0");
    assert_woven("am", STACK_WHOLE, "1|", "am0");
}

static void a_coroutine_with_its_own_stack_takes_the_innermost_calls_of_the_loop(void **state)
{
    (void)state;
    assert_woven("LbLm", STACK_WHOLE, "12|~", "12LbLm");
    assert_woven("LbLcLm", STACK_WHOLE, "1|~", "1LbLcLm");
}

static void a_thread_outside_the_loop_needs_no_reading(void **state)
{
    (void)state;
    assert_woven("Kam", STACK_WHOLE, NULL, "Kam");
}

static void a_full_stack_does_not_grow(void **state)
{
    (void)state;
    char full[STACK_MAX_FRAMES + 1] = {0};
    memset(full, 'a', STACK_MAX_FRAMES);
    assert_woven(full, STACK_CUT_DEPTH, "1|", full);
}

static void add_reading(struct readings *readings, struct reading_span span, uint32_t line)
{
    readings_add(readings, span,
                 (struct script_stack){.frames = &(struct script_frame){.line = line}, .count = 1});
}

static uint32_t line_at(const struct readings *readings, uint32_t tid, uint64_t time_ns)
{
    struct script_stack stack;
    return readings_find(readings, tid, time_ns, &stack) ? stack.frames[0].line : NO_ID;
}

static void a_reading_belongs_to_its_thread_and_span_alone(void **state)
{
    (void)state;
    CLEANUP(readings_free) struct readings readings = {0};
    const uint64_t lengths[] = {0, 20000, READING_LONGEST_SPAN_NS}, first_ns = UINT64_C(1) << 50;
    for (int pass = 0; pass < 2; pass++) {
        uint64_t start_ns = first_ns;
        for (uint32_t i = 0; i < 300; start_ns += lengths[i++ % 3] + 2) {
            const uint64_t end_ns = start_ns + lengths[i % 3];
            if (!pass) {
                add_reading(&readings, (struct reading_span){1, start_ns, end_ns}, i);
                continue;
            }
            assert_int_equal(line_at(&readings, 1, start_ns), i);
            assert_int_equal(line_at(&readings, 1, end_ns), i);
            assert_int_equal(line_at(&readings, 1, end_ns + 1), NO_ID);
            assert_int_equal(line_at(&readings, 2, end_ns), NO_ID);
        }
    }
}

static void a_reading_outlives_one_sweep(void **state)
{
    (void)state;
    CLEANUP(readings_free) struct readings readings = {0};
    add_reading(&readings, (struct reading_span){1, 10, 20}, 5);
    readings_sweep(&readings);
    assert_int_equal(line_at(&readings, 1, 15), 5);
    readings_sweep(&readings);
    assert_int_equal(line_at(&readings, 1, 15), NO_ID);
}

#define ARRIVES 0
#define BLOCKS PERF_RECORD_MISC_SWITCH_OUT
#define PREEMPTED (PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)

struct ring {
    struct perf_event_mmap_page control;
    uint8_t data[256];
};

static struct switch_log log_of(const struct ring *ring)
{
    return (struct switch_log){&ring->control, ring->data, sizeof ring->data};
}

static struct switch_record add_switch(struct ring *ring, uint32_t tid, uint16_t kind, uint64_t time_ns)
{
    const struct switch_record record = {{PERF_RECORD_SWITCH, kind, sizeof record}, {1, tid}, time_ns};
    uint8_t bytes[sizeof record];
    memcpy(bytes, &record, sizeof record);
    for (size_t i = 0; i < sizeof record; i++)
        ring->data[ring->control.data_head++ % sizeof ring->data] = bytes[i];
    return record;
}

/* 0 if the newest record is no preemption. */
static uint64_t running_since(const struct ring *ring)
{
    const struct switch_log log = log_of(ring);
    struct switch_record departure;
    uint64_t since_ns;
    return switch_log_last_preemption(&log, 100, &departure, &since_ns) ? since_ns : 0;
}

static void only_a_preemption_counts_and_only_for_the_run_that_it_ends(void **state)
{
    (void)state;
    struct ring ring = {0};
    assert_int_equal(running_since(&ring), 0);
    add_switch(&ring, 7, PREEMPTED, 500);
    assert_int_equal(running_since(&ring), 400);
    for (uint64_t time_ns = 1000; time_ns < 20000; time_ns += 1000) {
        add_switch(&ring, 7, ARRIVES, time_ns);
        assert_int_equal(running_since(&ring), 0);
        add_switch(&ring, 7, PREEMPTED, time_ns + 300);
        assert_int_equal(running_since(&ring), time_ns + 200);
        add_switch(&ring, 7, ARRIVES, time_ns + 310);
        add_switch(&ring, 7, PREEMPTED, time_ns + 350);
        add_switch(&ring, 7, PREEMPTED, time_ns + 351);
        assert_int_equal(running_since(&ring), time_ns + 310);
        add_switch(&ring, 7, ARRIVES, time_ns + 400);
        add_switch(&ring, 7, BLOCKS, time_ns + 410);
        assert_int_equal(running_since(&ring), 0);
    }
}

static void a_thread_that_has_run_again_or_may_have_spoils_the_proof(void **state)
{
    (void)state;
    struct ring here = {0}, there = {0};
    const struct switch_log log = log_of(&there);
    const struct switch_record departure = add_switch(&here, 7, PREEMPTED, 100);
    assert_true(switch_log_lacks_arrival(&log, &departure));
    add_switch(&there, 7, ARRIVES, 50);
    add_switch(&there, 7, PREEMPTED, 60);
    add_switch(&there, 8, ARRIVES, 110);
    assert_true(switch_log_lacks_arrival(&log, &departure));

    struct ring later = there;
    const struct switch_log later_log = log_of(&later);
    add_switch(&later, 7, ARRIVES, 120);
    add_switch(&later, 7, BLOCKS, 130);
    assert_false(switch_log_lacks_arrival(&later_log, &departure));

    for (uint64_t time_ns = 120; time_ns < 140; time_ns++)
        add_switch(&there, 8, time_ns % 2 ? ARRIVES : BLOCKS, time_ns);
    assert_false(switch_log_lacks_arrival(&log, &departure));
}

static void only_a_reader_that_did_not_wait_may_come_long_after_the_sample(void **state)
{
    (void)state;
    const struct run_times before = {.waiting_ns = 5000000, .turns = 7};
    assert_int_equal(readings_longest_span_ns(before, (struct run_times){0, 5000000, 8}), 1000000);
    assert_int_equal(readings_longest_span_ns(before, (struct run_times){0, 5020000, 8}), 1000000);
    assert_int_equal(readings_longest_span_ns(before, (struct run_times){0, 5020001, 8}), 100000);
    /* It never left the CPU, or the kernel keeps no such times. */
    assert_int_equal(readings_longest_span_ns(before, before), 100000);
    assert_int_equal(readings_longest_span_ns((struct run_times){0}, (struct run_times){0}), 100000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_call_of_the_loop_gets_its_own_frames_as_callees),
        cmocka_unit_test(a_call_of_the_loop_that_is_just_starting_has_no_frame),
        cmocka_unit_test(the_scripts_callers_go_on_beyond_a_cut),
        cmocka_unit_test(frames_that_were_not_read_or_do_not_fit_are_marked),
        cmocka_unit_test(a_coroutine_with_its_own_stack_takes_the_innermost_calls_of_the_loop),
        cmocka_unit_test(a_thread_outside_the_loop_needs_no_reading),
        cmocka_unit_test(a_full_stack_does_not_grow),
        cmocka_unit_test(a_reading_belongs_to_its_thread_and_span_alone),
        cmocka_unit_test(a_reading_outlives_one_sweep),
        cmocka_unit_test(only_a_reader_that_did_not_wait_may_come_long_after_the_sample),
        cmocka_unit_test(only_a_preemption_counts_and_only_for_the_run_that_it_ends),
        cmocka_unit_test(a_thread_that_has_run_again_or_may_have_spoils_the_proof),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
