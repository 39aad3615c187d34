/* The walk over CPython's threads and frames, in each version's layout, on memory that is sound or corrupt.
 */
#include "base/text.h"
#include "tests/unit/support/made_up_host.h"
#include "tests/unit/support/made_up_memory.h"

#include <setjmp.h>

#include <cmocka.h>

#define PAGES 128
#ifdef __aarch64__
#define MUSL_TID_OFFSET 0x20
#else
#define MUSL_TID_OFFSET 0x30
#endif

static const struct cpython_layout *layout;
static struct made_up_memory memory;
static struct interpreter interpreter;
static uint64_t next_address, first_thread_address;

static uint8_t *at(uint64_t address)
{
    return memory.bytes + (address - MADE_UP_BASE);
}

static void put(uint64_t address, uint64_t word)
{
    memcpy(at(address), &word, sizeof word);
}

static uint64_t get(uint64_t address)
{
    return remote_word(&memory.remote, address);
}

static uint64_t allocate(size_t size)
{
    const uint64_t address = next_address;
    next_address += (size + 7) / 8 * 8;
    assert_true(next_address <= MADE_UP_BASE + memory.size);
    return address;
}

static void begin(void)
{
    memory = made_up_memory(PAGES);
    interpreter = made_up_interpreter(layout->minor_version, script_lines_new());
    next_address = MADE_UP_BASE + 96;
    const uint64_t state = allocate(80);
    put(MADE_UP_BASE + (layout->has_offset_table ? 88 : layout->first_interpreter), state);
    first_thread_address = state + (layout->has_offset_table ? 24 : layout->first_thread);
    if (layout->has_offset_table) {
        put(MADE_UP_BASE + CPYTHON_TABLE_FIRST_INTERPRETER, 88);
        put(MADE_UP_BASE + CPYTHON_TABLE_NEXT_INTERPRETER, 16);
        put(MADE_UP_BASE + CPYTHON_TABLE_FIRST_THREAD, 24);
    }
}

static void end(void)
{
    cpython_language.free_caches(interpreter.caches);
    script_lines_free(interpreter.lines);
    free(memory.bytes);
}

/* Starts the next version with empty memory. False, with everything freed, after the last. */
static bool next_version(void)
{
    const unsigned minor_version = layout ? layout->minor_version + 1 : CPYTHON_OLDEST_MINOR;
    if (layout)
        end();
    layout = cpython_layout(minor_version);
    if (layout)
        begin();
    return layout;
}

static uint64_t add_string(const void *characters, size_t length, unsigned width, bool is_ascii)
{
    const size_t data = is_ascii ? layout->ascii_data : layout->unicode_data;
    const uint64_t string = allocate(data + length * width);
    put(string + CPYTHON_OBJECT_SIZE, length);
    *at(string + CPYTHON_STRING_STATE) =
        CPYTHON_STRING_IS_COMPACT | is_ascii * CPYTHON_STRING_IS_ASCII | width << CPYTHON_STRING_WIDTH_SHIFT;
    memcpy(at(string + data), characters, length * width);
    return string;
}

static uint64_t add_text(const char *text)
{
    return add_string(text, strlen(text), 1, true);
}

/* Its first instruction is on its first line, and its second on the next line. */
static uint64_t add_code(const char *name, const char *file, uint32_t first_line)
{
    static const uint8_t tables[][4] = {[LINES_BY_INCREMENTS] = {2, 1, 2, 1},
                                        [LINES_BY_RANGES] = {2, 0, 2, 1},
                                        [LINES_BY_LOCATIONS] = {0xe8, 0, 0xe8, 2}};
    const uint64_t code = allocate(CPYTHON_CODE_BYTES), table = allocate(CPYTHON_BYTES_DATA + 4);
    put(table + CPYTHON_OBJECT_SIZE, 4);
    memcpy(at(table + CPYTHON_BYTES_DATA), tables[layout->line_format], 4);
    put(code + CPYTHON_OBJECT_TYPE, MADE_UP_CODE_TYPE);
    memcpy(at(code + layout->code_first_line), &first_line, sizeof first_line);
    put(code + layout->code_name, add_text(name));
    put(code + layout->code_file, add_text(file));
    put(code + layout->code_line_table, table);
    return code;
}

static uint64_t add_frame(uint64_t caller, uint64_t code, int instruction, bool is_called_from_c)
{
    if (is_called_from_c && layout->frame_owner) {
        const uint64_t marker = allocate(layout->frame_bytes);
        put(marker + layout->frame_caller, caller);
        *at(marker + layout->frame_owner) = CPYTHON_OWNED_BY_LOOP;
        caller = marker;
    }
    const uint64_t frame = allocate(CPYTHON_FRAME_BYTES);
    put(frame + layout->frame_caller, caller);
    put(frame + layout->frame_code, code | (layout->minor_version >= 14));
    put(frame + layout->frame_instruction,
        layout->code_instructions ? code + layout->code_instructions + 2 * instruction
                                  : (uint64_t)(2 * instruction / layout->instruction_index_bytes));
    if (layout->frame_is_entry)
        *at(frame + layout->frame_is_entry) = is_called_from_c;
    return frame;
}

static void set_frame(uint64_t thread, uint64_t frame)
{
    put(layout->has_c_frame ? get(thread + layout->thread_frame) + layout->c_frame_frame
                            : thread + layout->thread_frame,
        frame);
}

static uint64_t add_thread(uint32_t tid, uint64_t frame)
{
    const uint64_t thread = allocate(CPYTHON_THREAD_BYTES), pthread = allocate(MUSL_TID_OFFSET + 8);
    put(thread + CPYTHON_THREAD_NEXT, get(first_thread_address));
    put(first_thread_address, thread);
    put(pthread + MUSL_TID_OFFSET, tid);
    put(thread + layout->thread_pthread, pthread);
    if (layout->thread_tid)
        put(thread + layout->thread_tid, tid);
    if (layout->has_c_frame)
        put(thread + layout->thread_frame, allocate(16));
    set_frame(thread, frame);
    return thread;
}

static uint64_t add_running_thread(uint32_t tid, const char *function)
{
    return add_thread(tid, add_frame(0, add_code(function, "/a.py", 1), 0, true));
}

/* The frames, innermost first, with a bar after the first of each call of the loop; or "unread". */
static void assert_frames(const char *expected)
{
    script_frames frames = {0};
    const bool is_read = cpython_language.read_frames(&interpreter, &memory.remote, &frames);
    AUTO_FREE char *text = text_copy(is_read ? "" : "unread");
    for (size_t i = 0; is_read && i < frames.count; i++) {
        struct name_record name;
        assert_int_equal(script_lines_find_name(interpreter.lines, frames.items[i].line, &name), NAME_FOUND);
        text_append(&text, " ", "%s@%s:%u%s", name.text, name.file, name.line,
                    frames.items[i].is_first_in_loop ? "|" : "");
    }
    vector_free(&frames);
    assert_string_equal(text, expected);
}

static void frames_have_their_names_and_lines_and_know_where_c_called(void **state)
{
    (void)state;
    while (next_version()) {
        uint64_t frame = add_frame(0, add_code("<module>", "/a.py", 1), 1, true);
        frame = add_frame(frame, add_code("sort", "/a.py", 10), 0, false);
        add_thread(MADE_UP_TID, add_frame(frame, add_code("key", "/b.py", 20), 1, true));
        for (int round = 0; round < 2; round++)
            assert_frames(layout->minor_version < 11 ? "key@/b.py:21| sort@/a.py:10| <module>@/a.py:2|"
                                                     : "key@/b.py:21| sort@/a.py:10 <module>@/a.py:2|");
    }
}

static void a_frame_that_has_not_started_is_on_its_first_line(void **state)
{
    (void)state;
    while (next_version()) {
        add_thread(MADE_UP_TID, add_frame(0, add_code("f", "/a.py", 5), -1, true));
        assert_frames("f@/a.py:5|");
    }
}

static void each_thread_gets_its_own_frames_also_when_its_state_is_reused(void **state)
{
    (void)state;
    while (next_version()) {
        add_running_thread(5, "five");
        const uint64_t mine = add_running_thread(MADE_UP_TID, "mine");
        add_running_thread(9, "nine");
        assert_frames("mine@/a.py:1|");
        memory.remote.tid = 5;
        assert_frames("five@/a.py:1|");
        memory.remote.tid = 6;
        assert_frames("");

        put(get(mine + layout->thread_pthread) + MUSL_TID_OFFSET, 11);
        if (layout->thread_tid)
            put(mine + layout->thread_tid, 11);
        memory.remote.tid = MADE_UP_TID;
        assert_frames("");
        add_running_thread(MADE_UP_TID, "again");
        assert_frames("again@/a.py:1|");
    }
}

static void a_forked_child_is_found_although_its_state_has_the_parents_id(void **state)
{
    (void)state;
    while (next_version()) {
        const uint64_t thread = add_running_thread(MADE_UP_TID, "child");
        if (layout->thread_tid)
            put(thread + layout->thread_tid, 3);
        assert_frames("child@/a.py:1|");
    }
}

static void a_thread_in_a_container_is_found_by_its_own_id(void **state)
{
    made_up_file(*state, "Tgid:\t6\nNSpid:\t7\t2\n", "/proc/%d/status", MADE_UP_TID);
    while (next_version()) {
        interpreter.host = *state;
        add_running_thread(2, "inside");
        add_running_thread(MADE_UP_TID, "other");
        assert_frames("inside@/a.py:1|");
    }
}

static void old_versions_get_qualified_names_from_the_script(void **state)
{
    made_up_file(*state, "class A:\n    def run(self):\n        pass\n", "/proc/%d/root/a.py", MADE_UP_TID);
    while (next_version()) {
        interpreter.host = *state;
        add_thread(MADE_UP_TID,
                   add_frame(0, add_code(layout->minor_version < 11 ? "run" : "A.run", "/a.py", 2), 1, true));
        assert_frames("A.run@/a.py:3|");
    }
}

static void names_of_every_width_become_utf8(void **state)
{
    (void)state;
    while (next_version()) {
        const uint64_t code = add_code("f", "/a.py", 1);
        add_thread(MADE_UP_TID, add_frame(0, code, 0, true));
        put(code + layout->code_name, add_string("caf\xe9", 4, 1, false));
        assert_frames("café@/a.py:1|");
        put(code + layout->code_name, add_string((uint16_t[]){0x3b1, 0x4e2d}, 2, 2, false));
        put(code + layout->code_file, add_string((uint16_t[]){'/', 0xdcff}, 2, 2, false));
        assert_frames("α中@/\xff:1|");
        put(code + layout->code_name, add_string((uint32_t[]){0x20000, 0xffffffff}, 2, 4, false));
        assert_frames("𠀀?@/\xff:1|");
    }
}

static void generated_code_at_a_reused_address_gets_its_own_name(void **state)
{
    (void)state;
    while (next_version()) {
        const uint64_t code = add_code("f1", "<string>", 1);
        add_thread(MADE_UP_TID, add_frame(0, code, 0, true));
        assert_frames("f1@<string>:1|");
        *at(get(code + layout->code_name) + layout->ascii_data + 1) = '2';
        *at(code + layout->code_file - 24) += layout->has_code_serial;
        assert_frames("f2@<string>:1|");
    }
}

static void corrupt_frames_and_code_are_not_read(void **state)
{
    (void)state;
    while (next_version()) {
        const uint64_t code = add_code("f", "/a.py", 1), frame = add_frame(0, code, 0, true);
        add_thread(MADE_UP_TID, frame);
        const struct {
            uint64_t address, word;
        } faults[] = {{frame + layout->frame_caller, frame},
                      {frame + layout->frame_caller, 8},
                      {frame + layout->frame_caller, UINT64_MAX - 7},
                      {frame + layout->frame_code, frame},
                      {frame + layout->frame_code, 0},
                      {code + layout->code_name, 0},
                      {code + layout->code_line_table, 0},
                      {get(code + layout->code_file) + CPYTHON_OBJECT_SIZE, UINT64_MAX},
                      {get(code + layout->code_name) + CPYTHON_STRING_STATE, 0x2c},
                      {get(code + layout->code_line_table) + CPYTHON_OBJECT_SIZE, UINT64_MAX}};
        for (size_t i = 0; i < COUNT_OF(faults); i++) {
            const uint64_t sound = get(faults[i].address);
            put(faults[i].address, faults[i].word);
            assert_frames("unread");
            put(faults[i].address, sound);
        }
        assert_frames("f@/a.py:1|");
    }
}

static void a_chain_that_does_not_end_at_a_call_from_c_is_not_read(void **state)
{
    (void)state;
    while (next_version()) {
        add_thread(MADE_UP_TID, add_frame(0, add_code("f", "/a.py", 1), 0, false));
        assert_frames(layout->minor_version < 11 ? "f@/a.py:1|" : "unread");
    }
}

static void a_circle_of_threads_is_given_up_and_not_walked_at_every_sample(void **state)
{
    (void)state;
    while (next_version()) {
        const uint64_t thread = add_running_thread(5, "other");
        put(thread + CPYTHON_THREAD_NEXT, thread);
        assert_frames("unread");
        memory.read_count = 0;
        for (int sample = 0; sample < 100; sample++)
            assert_frames("unread");
        assert_int_equal(memory.read_count, 0);
    }
}

static void a_deep_stack_takes_few_reads_and_one_past_the_limit_is_not_read(void **state)
{
    (void)state;
    while (next_version()) {
        const uint64_t code = add_code("f", "/a.py", 1);
        uint64_t frame = 0;
        for (int depth = 0; depth < 1000; depth++)
            frame = add_frame(frame, code, 0, !depth);
        const uint64_t thread = add_thread(MADE_UP_TID, frame);
        script_frames frames = {0};
        memory.read_count = 0;
        assert_true(cpython_language.read_frames(&interpreter, &memory.remote, &frames));
        assert_int_equal(frames.count, 1000);
        assert_in_range(memory.read_count, 1, 120);
        vector_free(&frames);
        for (int depth = 1000; depth <= INTERPRETER_MOST_FRAMES; depth++)
            frame = add_frame(frame, code, 0, false);
        set_frame(thread, frame);
        assert_frames("unread");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_have_their_names_and_lines_and_know_where_c_called),
        cmocka_unit_test(a_frame_that_has_not_started_is_on_its_first_line),
        cmocka_unit_test(each_thread_gets_its_own_frames_also_when_its_state_is_reused),
        cmocka_unit_test(a_forked_child_is_found_although_its_state_has_the_parents_id),
        cmocka_unit_test_setup_teardown(a_thread_in_a_container_is_found_by_its_own_id, made_up_host_new,
                                        made_up_host_free),
        cmocka_unit_test_setup_teardown(old_versions_get_qualified_names_from_the_script, made_up_host_new,
                                        made_up_host_free),
        cmocka_unit_test(names_of_every_width_become_utf8),
        cmocka_unit_test(generated_code_at_a_reused_address_gets_its_own_name),
        cmocka_unit_test(corrupt_frames_and_code_are_not_read),
        cmocka_unit_test(a_chain_that_does_not_end_at_a_call_from_c_is_not_read),
        cmocka_unit_test(a_circle_of_threads_is_given_up_and_not_walked_at_every_sample),
        cmocka_unit_test(a_deep_stack_takes_few_reads_and_one_past_the_limit_is_not_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
