/* Every mapping of every process, also those that hold no code. All zero is empty. */
#pragma once

#include "base/interner.h"
#include "format/records.h"
#include "recorder/host/host.h"
#include "recorder/host/mapping.h"
#include "recorder/pipeline/address_space.h"

/* The name of the memory that the preloaded library uses, which would otherwise pass for the program's. */
#define OWN_MEMORY_NAME "[prec's allocation log]"

struct process_maps {
    uint32_t pid;
    struct address_space space; /* without images: the top bits of an offset number what is mapped */
    bool is_followed;           /* it has been told or scanned from its start, so no mapping is missing */
    uint32_t scanned_burst;
};

struct memory_maps {
    VECTOR(struct process_maps) processes;
    struct id_map process_ids;
    struct interner paths;
};

/* Finds or adds the process. The result is valid until another is added or forgotten. */
struct process_maps *memory_maps_of(struct memory_maps *maps, uint32_t pid);

void memory_maps_add(struct memory_maps *maps, uint32_t pid, const struct mapping_report *mapping);
void memory_maps_fork(struct memory_maps *maps, uint32_t parent_pid, uint32_t child_pid);
void memory_maps_exec(struct memory_maps *maps, uint32_t pid);
/* Reads the mappings as they are now. Those of a process that has ended stay as they were. */
void memory_maps_scan(struct memory_maps *maps, const struct host *host, uint32_t pid, uint32_t tid);

struct memory_area {
    enum object_kind kind; /* unknown, stack, file or anonymous */
    const char *name;      /* as an object_record has it, but empty for any stack */
    uint64_t offset;
    bool is_main_stack;
};

/* stack_pointer is that of the thread which touched the address, or 0. */
struct memory_area memory_maps_find(struct memory_maps *maps, uint32_t pid, uint64_t address,
                                    uint64_t stack_pointer);

void memory_maps_forget(struct memory_maps *maps, uint32_t pid);
void memory_maps_free(struct memory_maps *maps);
