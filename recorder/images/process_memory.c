#include "recorder/images/process_memory.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

size_t process_memory_read(struct process_memory *memory, const struct host *host, uint32_t pid,
                           uint64_t address, uint8_t *bytes, size_t size)
{
    if (memory->pid != pid) {
        process_memory_close(memory);
        *memory = (struct process_memory){pid, host_open(host, O_RDONLY, "/proc/%" PRIu32 "/mem", pid)};
    }
    /* A read stops short at the end of what is mapped, and a second one from there would fail. */
    const ssize_t got = !pid || memory->fd < 0 ? 0 : pread(memory->fd, bytes, size, (off_t)address);
    return got > 0 ? (size_t)got : 0;
}

void process_memory_close(struct process_memory *memory)
{
    if (memory->pid)
        descriptor_release(&memory->fd);
    memory->pid = 0;
}
