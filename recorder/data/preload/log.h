/* The program's end of the log. Nothing here allocates, takes a lock or changes errno. */
#pragma once

#include "recorder/data/preload/protocol.h"

#include <stdbool.h>
#include <stddef.h>

/* Whether events are wanted. The first call that can see the environment attaches to the segment. */
bool log_is_open(void);

/* Has the kernel provide these pages at once, and not in page faults that would be sampled as the program's.
 */
void log_populate(void *memory, size_t size);

/* The rest is for an open log. */

uint64_t log_time(void);
/* It makes no system call, unless the process is new or the ring is full. */
void log_event(enum heap_event_kind kind, uint64_t time, uintptr_t address, uint64_t size, uint32_t site);
/* A number that no process of the command has had, or 0 if none is left. */
uint32_t log_new_site(void);
/* It differs after a fork. */
uint32_t log_pid(void);
