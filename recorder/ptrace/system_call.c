#include "recorder/ptrace/system_call.h"

#include "base/memory.h"

#include <errno.h>
#include <sys/syscall.h>

/* The count of a vectored call is in memory, so any result may be short. */
#define COUNT_UNKNOWN (-1)

static const struct transfer {
    long number;
    int count_argument;
    bool is_often_short; /* without any stop */
} transfers[] = {
    {SYS_read, 2, true},
    {SYS_pread64, 2, true},
    {SYS_recvfrom, 2, true},
    {SYS_readv, COUNT_UNKNOWN, true},
    {SYS_recvmsg, COUNT_UNKNOWN, true},
    {SYS_writev, COUNT_UNKNOWN, true},
    {SYS_sendmsg, COUNT_UNKNOWN, true},
    {SYS_splice, 4, true},
    {SYS_write, 2, false},
    {SYS_sendto, 2, false},
    {SYS_sendfile, 3, false},
    {SYS_copy_file_range, 4, false},
    {SYS_getrandom, 1, false},
};

bool system_call_may_be_cut(const struct system_call *call)
{
    if (call->presence == CALL_NONE)
        return false;
    if (call->result <= 0)
        return call->result == -EINTR && call->presence == CALL_CERTAIN;
    for (const struct transfer *transfer = transfers; transfer < transfers + COUNT_OF(transfers); transfer++)
        if (transfer->number == call->number && (call->presence == CALL_CERTAIN || !transfer->is_often_short))
            return transfer->count_argument == COUNT_UNKNOWN ||
                   (uint64_t)call->result < call->arguments[transfer->count_argument];
    return false;
}
