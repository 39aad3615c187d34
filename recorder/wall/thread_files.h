/* Reads a thread's scheduling counters and current system call from /proc, a thousand times a second. The
 * files of recently read threads stay open, because opening one costs several times as much as reading it. */
#pragma once

#include "recorder/host/host.h"
#include "recorder/host/raw_sample.h"

#define CALL_ARGUMENT_COUNT 6
#define NO_CALL (-1)

/* The scheduler's totals over a thread's life. All are 0 on a kernel that keeps none. */
struct schedule_totals {
    uint64_t cpu_ns;   /* lags by up to a scheduler tick while the thread is on a CPU */
    uint64_t delay_ns; /* waiting for a CPU; each such wait is added when it ends */
    uint64_t turns;    /* how often it was given a CPU */
};

/* The registers that the kernel shows of a thread that is off the CPU. */
struct blocked_call {
    long number; /* NO_CALL outside a system call, and then there are no arguments */
    uint64_t arguments[CALL_ARGUMENT_COUNT];
    uint64_t sp, pc;
};

enum thread_finding {
    FOUND_BLOCKED,
    FOUND_RUNNABLE, /* on a CPU, or waiting for one */
    FOUND_GONE,
    FOUND_FORBIDDEN,
};

struct open_thread {
    uint32_t tid;
    int call_fd, totals_fd;
    uint64_t stack_top, stack_sought_ns; /* for reading.c; zero for a thread that is new here */
};

struct thread_files {
    const struct host *host;
    VECTOR(struct open_thread) slots;
};

void thread_files_init(struct thread_files *files, const struct host *host);
void thread_files_free(struct thread_files *files);

/* The thread's slot, which is valid until another thread is asked for. */
struct open_thread *thread_files_slot(struct thread_files *files, uint32_t tid);

/* False if the thread has gone. */
bool thread_files_totals(struct thread_files *files, struct task_id task, struct schedule_totals *totals);
/* Fills in the call only if the thread is blocked. It never wakes the thread. */
enum thread_finding thread_files_call(struct thread_files *files, struct task_id task,
                                      struct blocked_call *call);
/* Takes apart the text of /proc/TID/syscall. Malformed text counts as forbidden. */
enum thread_finding blocked_call_parse(const char *text, struct blocked_call *call);

/* Copies what it can of the thread's memory, up to the first unreadable page, and returns the size. */
size_t thread_read_memory(uint32_t tid, uint64_t address, void *bytes, size_t size);
