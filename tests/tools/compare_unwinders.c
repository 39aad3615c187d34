/* compare_unwinders SAMPLES COMMAND...: stops the command's first thread that many times, and walks each
 * stack twice: a copy with our unwinder, and the live process with libunwind's own ptrace support, which
 * shares no code with ours. Prints the counts as JSON, and each difference on stderr. With --hide-tables,
 * ours has only the instructions to go by, except in the C library. */
#include "base/clock.h"
#include "base/file.h"
#include "base/quantity.h"
#include "recorder/host/mapping.h"
#include "recorder/ptrace/cpu.h"
#include "recorder/unwind/inference.h"
#include "recorder/unwind/unwinder.h"

#include <stdio.h>

#if HAS_DWARF_WALKER

#include <inttypes.h>
#include <libunwind-ptrace.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <spawn.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define STACK_BYTES MIB

struct comparison {
    pid_t pid;
    VECTOR(struct unwind_mapping) mappings;
    struct unwinder *unwinder;
    unw_addr_space_t space;
    void *tracee;
    struct mapping_report vdso;
    bool hides_tables;
    VECTOR(void *) readers;
    unsigned samples, frames, whole, different, libunwind_short;
};

static size_t read_memory(pid_t pid, uint64_t address, void *bytes, size_t size)
{
    const ssize_t count =
        process_vm_readv(pid, &(struct iovec){bytes, size}, 1, &(struct iovec){(void *)address, size}, 1, 0);
    return count > 0 ? (size_t)count : 0;
}

/* Reads a mapping's code by its offsets. */
struct reader {
    pid_t pid;
    uint64_t bias;
};

static size_t read_code(void *context, uint64_t offset, uint8_t *bytes, size_t size)
{
    const struct reader *reader = context;
    return read_memory(reader->pid, offset + reader->bias, bytes, size);
}

static struct inference *infer_from(struct comparison *self, const struct mapping_report *mapping)
{
    vector_push(&self->readers, memory_copy(&(struct reader){self->pid, mapping->start - mapping->offset},
                                            sizeof(struct reader)));
    return inference_new(read_code, *vector_last(&self->readers));
}

/* The tables of a file whose .eh_frame can be found neither by name nor by a program header. */
static struct unwind_tables *load_without_entries(int fd)
{
    CLEANUP(buffer_free) byte_buffer file = {0};
    error_free(file_read_all(fd, SIZE_MAX / 2, &file));
    for (uint8_t *at = file.items; (at = memmem(at, (size_t)(file.items + file.count - at), "_frame", 7));)
        *at = '-';
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)file.items;
    Elf64_Phdr *segments = (Elf64_Phdr *)(file.items + header->e_phoff);
    for (int i = 0; i < header->e_phnum; i++)
        if (segments[i].p_type == PT_GNU_EH_FRAME)
            segments[i].p_type = PT_NULL;
    return unwind_tables_from_memory(file.items, file.count);
}

static struct unwind_tables *load_tables(struct comparison *self, const struct mapping_report *mapping)
{
    if (strcmp(mapping->path, "[vdso]") == 0) {
        self->vdso = *mapping;
        AUTO_FREE void *bytes = memory_new(mapping->size, 1);
        return unwind_tables_from_memory(bytes, read_memory(self->pid, mapping->start, bytes, mapping->size));
    }
    AUTO_CLOSE int fd = file_open_regular(mapping->path);
    return fd < 0                                                  ? NULL
           : self->hides_tables && !strstr(mapping->path, "/libc") ? load_without_entries(fd)
                                                                   : unwind_tables_from_file(fd);
}

/* The commands that this is used on unload nothing. */
static bool find_mapping(void *context, uint64_t address, struct unwind_mapping *found)
{
    struct comparison *self = context;
    vector_each(mapping, &self->mappings) {
        *found = *mapping;
        if (address >= mapping->start && address < mapping->end)
            return true;
    }
    AUTO_FREE char *maps = file_read_text("/proc/%d/maps", self->pid);
    struct mapping_report report;
    for (char *rest = maps; mapping_next(&rest, &report);) {
        if (address - report.start < report.size) {
            *found = (struct unwind_mapping){report.start, report.start + report.size, report.offset,
                                             .tables = load_tables(self, &report),
                                             .inference = infer_from(self, &report)};
            vector_push(&self->mappings, *found);
            return true;
        }
    }
    return false;
}

static void compare(struct comparison *self, const struct cpu_state *state)
{
    static uint8_t stack[STACK_BYTES];
    const struct raw_sample sample = {
        .ip = state->ip,
        .register_abi = PERF_SAMPLE_REGS_ABI_64,
        .registers = state->sampled,
        .stack = stack,
        .stack_size = read_memory(self->pid, state->stack_pointer, stack, sizeof stack),
        .stack_requested = sizeof stack,
    };
    const struct unwound_stack ours = unwinder_walk(
        self->unwinder, &sample, &(struct unwind_process){find_mapping, self, .is_kernel = false});
    self->samples++;
    self->whole += ours.end == STACK_WHOLE;

    /* libunwind reads tables from files, and the vdso has none. */
    if (state->ip - self->vdso.start < self->vdso.size)
        return;
    unw_cursor_t cursor;
    bool has_frame = unw_init_remote(&cursor, self->space, self->tracee) == 0;
    for (size_t i = 0; i < ours.count; i++, self->frames++) {
        if (!has_frame) {
            self->libunwind_short++;
            return;
        }
        unw_word_t theirs = 0;
        unw_get_reg(&cursor, UNW_REG_IP, &theirs);
        /* This frame claims only that something is missing, and so the rest cannot be paired. */
        if (ours.frames[i].address == UNKNOWN_CALLER) {
            self->whole -= ours.end == STACK_WHOLE;
            return;
        }
        if (theirs != ours.frames[i].address) {
            fprintf(stderr, "from %" PRIx64 ", frame %zu is %" PRIx64 " and for libunwind %" PRIx64 "\n",
                    state->ip, i, ours.frames[i].address, (uint64_t)theirs);
            self->different++;
            return;
        }
        has_frame = unw_step(&cursor) > 0;
    }
}

/* Passes signals on until the interrupt has its stop. False once the command has ended. */
static bool stop(pid_t pid)
{
    int status;
    while (ptrace(PTRACE_INTERRUPT, pid, NULL, NULL) == 0 && waitpid(pid, &status, 0) == pid &&
           WIFSTOPPED(status)) {
        if (status >> 16 == PTRACE_EVENT_STOP)
            return true;
        ptrace(PTRACE_CONT, pid, NULL, (long)WSTOPSIG(status));
    }
    return false;
}

/* By its CPU time, since on a busy machine a process may not have moved at all after a mere pause. */
static void await_progress(pid_t pid, uint64_t cpu_ns)
{
    clockid_t clock;
    if (clock_getcpuclockid(pid, &clock) != 0)
        return;
    const uint64_t until_ns = clock_ns(clock) + cpu_ns, give_up_ns = clock_ns(CLOCK_MONOTONIC) + 5 * NS_PER_S;
    do
        usleep(100);
    while (clock_ns(clock) < until_ns && clock_ns(CLOCK_MONOTONIC) < give_up_ns);
}

int main(int argc, char **argv)
{
    struct comparison self = {.hides_tables = argc > 1 && strcmp(argv[1], "--hide-tables") == 0};
    argc -= self.hides_tables;
    argv += self.hides_tables;
    if (argc < 3 || posix_spawnp(&self.pid, argv[2], NULL, NULL, argv + 2, environ) != 0) {
        fputs("usage: compare_unwinders [--hide-tables] SAMPLES COMMAND...\n", stderr);
        return 2;
    }
    /* The dynamic loader's start has no tables, and there libunwind guesses. */
    await_progress(self.pid, 50 * NS_PER_MS);
    if (ptrace(PTRACE_SEIZE, self.pid, NULL, PTRACE_O_EXITKILL) != 0) {
        perror("compare_unwinders");
        return 1;
    }
    self.unwinder = unwinder_new(STACKS_DWARF);
    self.space = unw_create_addr_space(&_UPT_accessors, 0);
    unw_set_caching_policy(self.space, UNW_CACHE_GLOBAL);
    self.tracee = _UPT_create(self.pid);
    const unsigned long wanted = strtoul(argv[1], NULL, 10);
    for (struct cpu_state state; self.samples < wanted && stop(self.pid) && cpu_read(self.pid, &state);) {
        compare(&self, &state);
        ptrace(PTRACE_CONT, self.pid, NULL, NULL);
        await_progress(self.pid, 50 * NS_PER_US);
    }
    if (self.samples == wanted)
        kill(self.pid, SIGKILL);
    printf("{\"samples\": %u, \"frames\": %u, \"whole\": %u, \"different\": %u, \"libunwind_short\": %u}\n",
           self.samples, self.frames, self.whole, self.different, self.libunwind_short);
    _UPT_destroy(self.tracee);
    unw_destroy_addr_space(self.space);
    unwinder_free(self.unwinder);
    vector_each(mapping, &self.mappings) {
        unwind_tables_free(mapping->tables);
        inference_free(mapping->inference);
    }
    vector_each(reader, &self.readers)
        free(*reader);
    vector_free(&self.readers);
    vector_free(&self.mappings);
    return 0;
}

#else

int main(void)
{
    fputs("compare_unwinders: this architecture has no DWARF walker\n", stderr);
    return 1;
}

#endif
