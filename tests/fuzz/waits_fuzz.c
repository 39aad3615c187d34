/* The texts in /proc from which a wait or a process is named. A program chooses its own arguments and the
 * paths of its sockets. */
#include "recorder/pipeline/lineage.h"
#include "recorder/wall/sockets.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    AUTO_FREE char *text = memory_copy(bytes, size);
    struct blocked_call call;
    if (blocked_call_parse(text, &call) == FOUND_BLOCKED && call.number < NO_CALL)
        abort();
    uint64_t inode;
    free(socket_line_parse("tcp6", text, &inode));
    free(socket_line_parse("unix", text, &inode));
    free(lineage_quote_command((const char *)bytes, size));
    return 0;
}
