/* Whatever a process's memory holds, reading its frames ends, and each frame that is read has a name. The
 * first byte chooses the version, and the rest is the memory. */
#include "tests/unit/support/made_up_memory.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (!size)
        return 0;
    struct made_up_memory memory = made_up_memory(size / 4096 + 1);
    memcpy(memory.bytes, bytes + 1, size - 1);
    const unsigned version_count = CPYTHON_NEWEST_MINOR - CPYTHON_OLDEST_MINOR + 1;
    struct interpreter interpreter =
        made_up_interpreter(CPYTHON_OLDEST_MINOR + bytes[0] % version_count, script_lines_new());
    /* The second round reads through the caches. */
    for (int round = 0; round < 2; round++) {
        script_frames frames = {0};
        struct name_record name;
        if (cpython_language.read_frames(&interpreter, &memory.remote, &frames))
            vector_each(frame, &frames)
                if (script_lines_find_name(interpreter.lines, frame->line, &name) != NAME_FOUND ||
                    !*name.text)
                    abort();
        if (frames.count > INTERPRETER_MOST_FRAMES)
            abort();
        vector_free(&frames);
    }
    cpython_language.free_caches(interpreter.caches);
    script_lines_free(interpreter.lines);
    free(memory.bytes);
    return 0;
}
