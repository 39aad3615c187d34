/* Compares our layout for one version of CPython with that version's own headers. */
#if __has_include(<Python.h>)

#define Py_BUILD_CORE 1
#include <Python.h>

#include "recorder/interpreters/cpython_layout.h"

#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#define SAME(ours, theirs) compare(#ours, (size_t)(ours), (size_t)(theirs))
#define WORD sizeof(void *)

static int checked, wrong;

static void compare(const char *name, size_t ours, size_t theirs)
{
    checked++;
    wrong += ours != theirs;
    if (ours != theirs)
        printf("%s is %zu, and the headers say %zu\n", name, ours, theirs);
}

static void check_objects(const struct cpython_layout *layout)
{
    SAME(CPYTHON_OBJECT_TYPE, offsetof(PyObject, ob_type));
    SAME(CPYTHON_OBJECT_SIZE, offsetof(PyVarObject, ob_size));
    SAME(CPYTHON_OBJECT_SIZE, offsetof(PyASCIIObject, length));
    SAME(CPYTHON_BYTES_DATA, offsetof(PyBytesObject, ob_sval));
    SAME(layout->ascii_data, sizeof(PyASCIIObject));
    SAME(layout->unicode_data, sizeof(PyCompactUnicodeObject));
    static const PyASCIIObject compact = {.state.compact = 1}, ascii = {.state.ascii = 1},
                               wide = {.state.kind = 1};
    SAME(CPYTHON_STRING_IS_COMPACT, ((const uint8_t *)&compact)[CPYTHON_STRING_STATE]);
    SAME(CPYTHON_STRING_IS_ASCII, ((const uint8_t *)&ascii)[CPYTHON_STRING_STATE]);
    SAME(1 << CPYTHON_STRING_WIDTH_SHIFT, ((const uint8_t *)&wide)[CPYTHON_STRING_STATE]);
}

static void check_interpreters(const struct cpython_layout *layout)
{
    SAME(layout->has_offset_table, PY_MINOR_VERSION >= 13);
#if PY_MINOR_VERSION >= 13
    SAME(CPYTHON_TABLE_FIRST_INTERPRETER,
         offsetof(_PyRuntimeState, debug_offsets.runtime_state.interpreters_head));
    SAME(CPYTHON_TABLE_NEXT_INTERPRETER, offsetof(_PyRuntimeState, debug_offsets.interpreter_state.next));
    SAME(CPYTHON_TABLE_FIRST_THREAD, offsetof(_PyRuntimeState, debug_offsets.interpreter_state.threads_head));
#else
    SAME(layout->first_interpreter, offsetof(_PyRuntimeState, interpreters.head));
    SAME(layout->next_interpreter, offsetof(PyInterpreterState, next));
#if PY_MINOR_VERSION >= 11
    SAME(layout->first_thread, offsetof(PyInterpreterState, threads.head));
#else
    SAME(layout->first_thread, offsetof(PyInterpreterState, tstate_head));
#endif
#endif
}

static void check_threads(const struct cpython_layout *layout)
{
    SAME(CPYTHON_THREAD_NEXT, offsetof(PyThreadState, next));
    SAME(layout->thread_pthread, offsetof(PyThreadState, thread_id));
    SAME(layout->thread_pthread + WORD <= CPYTHON_THREAD_BYTES &&
             layout->thread_tid + WORD <= CPYTHON_THREAD_BYTES,
         true);
    SAME(CPYTHON_THREAD_BYTES <= sizeof(PyThreadState), true);
    SAME(layout->has_c_frame, PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12);
#if PY_MINOR_VERSION >= 11
    SAME(layout->thread_tid, offsetof(PyThreadState, native_thread_id));
#else
    SAME(layout->thread_tid, 0);
#endif
#if PY_MINOR_VERSION >= 13
    SAME(layout->thread_frame, offsetof(PyThreadState, current_frame));
#elif PY_MINOR_VERSION >= 11
    SAME(layout->thread_frame, offsetof(PyThreadState, cframe));
    SAME(layout->c_frame_frame, offsetof(_PyCFrame, current_frame));
#else
    SAME(layout->thread_frame, offsetof(PyThreadState, frame));
#endif
}

static void check_frames(const struct cpython_layout *layout)
{
#if PY_MINOR_VERSION < 11
    SAME(layout->frame_caller, offsetof(PyFrameObject, f_back));
    SAME(layout->frame_code, offsetof(PyFrameObject, f_code));
    SAME(layout->frame_instruction, offsetof(PyFrameObject, f_lasti));
    SAME(layout->frame_bytes, offsetof(PyFrameObject, f_lasti) + sizeof(int));
#else
    SAME(layout->frame_caller, offsetof(_PyInterpreterFrame, previous));
    SAME(layout->frame_bytes, offsetof(_PyInterpreterFrame, localsplus));
#endif
#if PY_MINOR_VERSION >= 13
    SAME(layout->frame_code, offsetof(_PyInterpreterFrame, f_executable));
    SAME(layout->frame_instruction, offsetof(_PyInterpreterFrame, instr_ptr));
#elif PY_MINOR_VERSION >= 11
    SAME(layout->frame_code, offsetof(_PyInterpreterFrame, f_code));
    SAME(layout->frame_instruction, offsetof(_PyInterpreterFrame, prev_instr));
#endif
#if PY_MINOR_VERSION >= 12
    SAME(layout->frame_owner, offsetof(_PyInterpreterFrame, owner));
    SAME(CPYTHON_OWNED_BY_LOOP, FRAME_OWNED_BY_FRAME_OBJECT + 1);
#elif PY_MINOR_VERSION == 11
    SAME(layout->frame_is_entry, offsetof(_PyInterpreterFrame, is_entry));
#endif
    SAME(layout->frame_bytes <= CPYTHON_FRAME_BYTES, true);
}

static void check_code(const struct cpython_layout *layout)
{
    SAME(layout->code_first_line, offsetof(PyCodeObject, co_firstlineno));
    SAME(layout->code_file, offsetof(PyCodeObject, co_filename));
    SAME(layout->is_name_qualified, PY_MINOR_VERSION >= 11);
#if PY_MINOR_VERSION >= 11
    SAME(layout->code_name, offsetof(PyCodeObject, co_qualname));
    SAME(layout->code_instructions, offsetof(PyCodeObject, co_code_adaptive));
#else
    SAME(layout->code_name, offsetof(PyCodeObject, co_name));
#endif
#if PY_MINOR_VERSION >= 10
    SAME(layout->code_line_table, offsetof(PyCodeObject, co_linetable));
#else
    SAME(layout->code_line_table, offsetof(PyCodeObject, co_lnotab));
#endif
#if PY_MINOR_VERSION >= 12
    SAME(layout->has_code_serial, offsetof(PyCodeObject, co_version) < layout->code_line_table);
#else
    SAME(layout->has_code_serial, false);
#endif
    SAME(layout->code_line_table + WORD <= CPYTHON_CODE_BYTES && CPYTHON_CODE_BYTES <= sizeof(PyCodeObject),
         true);
}

int main(void)
{
    const struct cpython_layout *layout = cpython_layout(PY_MINOR_VERSION);
    SAME(layout->minor_version, PY_MINOR_VERSION);
    check_objects(layout);
    check_interpreters(layout);
    check_threads(layout);
    check_frames(layout);
    check_code(layout);
    if (!wrong)
        printf("%d numbers agree with the headers of %s\n", checked, PY_VERSION);
    return wrong != 0;
}

#endif
