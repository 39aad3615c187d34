#include "recorder/bursts/lending.h"

#include "base/memory.h"
#include "base/system.h"
#include "recorder/host/host.h"
#include "recorder/replay/protocol.h"
#include "recorder/replay/wire.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* Reading a pipe, a device or a file of /proc can take the bytes away from the program. None has blocks. */
static bool is_stored(const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_blocks > 0;
}

/* A lock or a lease lasts until the last copy of its descriptor is closed. */
static bool may_hold_lock(struct task_id task, int32_t descriptor)
{
    AUTO_FREE char *info =
        host_read_text(&this_host, "/proc/%" PRIu32 "/fdinfo/%" PRId32, task.tid, descriptor);
    return !info || strstr(info, "\nlock:");
}

/* A copy of the descriptor, for the caller to close; or WIRE_NO_DESCRIPTOR. Copying and closing has effects
 * on sockets and devices, so the file is judged before that, and again in case another thread has replaced
 * it. What a burst writes goes nowhere, so it would read stale bytes from a file that is open for writing
 * too. */
static int borrow(struct task_id task, int32_t descriptor, struct replay_file *file)
{
    struct stat status;
    if (!host_stat(&this_host, &status, "/proc/%" PRIu32 "/fd/%" PRId32, task.tid, descriptor) ||
        !is_stored(&status) || may_hold_lock(task, descriptor))
        return WIRE_NO_DESCRIPTOR;
    int copy = system_copy_descriptor((pid_t)task.pid, descriptor);
    const bool suits = copy >= 0 && fstat(copy, &status) == 0 && is_stored(&status) &&
                       (fcntl(copy, F_GETFL) & (O_ACCMODE | O_DIRECT)) == O_RDONLY;
    const off_t offset = suits ? lseek(copy, 0, SEEK_CUR) : -1;
    if (offset < 0) {
        descriptor_release(&copy);
        return WIRE_NO_DESCRIPTOR;
    }
    *file = (struct replay_file){(uint64_t)offset, (uint64_t)status.st_size};
    return copy;
}

bool lending_serve(int socket, struct task_id task)
{
    struct replay_question question;
    for (uint32_t asked = 0; wire_receive(socket, &question, sizeof question, NULL); asked++) {
        if (question.descriptor < 0)
            return true;
        if (asked == REPLAY_MOST_FILES)
            break;
        struct replay_file file = {0};
        AUTO_CLOSE int copy = borrow(task, question.descriptor, &file);
        if (!wire_send(socket, &file, sizeof file, copy))
            break;
    }
    return false;
}
