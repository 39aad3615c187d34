/* Runs translated code from a thread's registers until the burst ends. The program's memory is whatever this
 * process has at those addresses, and its fs segment is our gs. A process can have only one machine, which
 * takes over the signals of faults. */
#pragma once

#include "recorder/replay/helper/system_calls.h"
#include "recorder/replay/helper/translator.h"

/* The last two are called from a signal handler, though only while translated code is running. */
struct machine_client {
    code_reader *read_code;
    file_reader *read_file;
    /* Makes the memory at this address accessible; or returns false, with the reason in *end. */
    bool (*fetch)(void *context, uint64_t address, enum replay_end *end);
    /* Takes a piece of the log. False ends the burst. */
    bool (*take_log)(void *context, const uint64_t *words, size_t count);
    void *context;
};

struct machine {
    struct machine_client client;
    struct arena *arena;
    struct translator *translator;
    void *signal_stack;
    volatile enum replay_end end;
    volatile bool has_ended;
};

/* False with errno. */
bool machine_open(struct machine *machine, const struct machine_client *client);
void machine_close(struct machine *machine);

enum replay_end machine_run(struct machine *machine, const struct replay_thread *thread);
