/* Reads the code of running processes. It is read a little after the sample, so it may have changed or gone.
 * One descriptor is kept, for the process that was read last. */
#pragma once

#include "recorder/host/host.h"

/* Start with (struct process_memory){0}. */
struct process_memory {
    uint32_t pid; /* 0 while nothing is open */
    int fd;
};

/* Returns how many bytes there were: 0 also if the process has gone, or we may not read it. */
size_t process_memory_read(struct process_memory *memory, const struct host *host, uint32_t pid,
                           uint64_t address, uint8_t *bytes, size_t size);

void process_memory_close(struct process_memory *memory);
