#include "recorder/interpreters/remote.h"

#include <sys/uio.h>

static bool copy_from_process(const struct remote *remote, const struct remote_span *spans, size_t count)
{
    struct iovec here[REMOTE_MOST_SPANS], there[REMOTE_MOST_SPANS];
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        here[i] = (struct iovec){spans[i].to, spans[i].size};
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): only the kernel follows it */
        there[i] = (struct iovec){(void *)(uintptr_t)spans[i].address, spans[i].size};
        total += spans[i].size;
    }
    return process_vm_readv((pid_t)remote->tid, here, count, there, count, 0) == (ssize_t)total;
}

struct remote remote_of_thread(uint32_t tid)
{
    return (struct remote){copy_from_process, tid};
}
