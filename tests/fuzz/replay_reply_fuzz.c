/* The replay helper's questions and reply, and the stacks that are made of it. */
#include "recorder/bursts/delivery.h"
#include "recorder/bursts/lending.h"
#include "recorder/replay/wire.h"

#include <sys/socket.h>
#include <unistd.h>

/* No more than this fits a socket with nobody reading. */
#define MOST_BYTES 32768

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct unwind_frame at_stop[] = {{.address = 1}, {.address = 2}, {.address = 3}};
    static struct unwind_frame frames[STACK_MAX_FRAMES];
    static const struct lap laps[REPLAY_MOST_WINDOWS] = {
        {500000, 1, 600000}, {1000000, 1, 1600000}, {1000000, 1, 2600000}};
    int ends[2];
    if (size > MOST_BYTES || socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return 0;
    wire_send(ends[0], data, size, WIRE_NO_DESCRIPTOR);
    shutdown(ends[0], SHUT_WR);
    lending_serve(ends[1], (struct task_id){0});
    CLEANUP(replayed_free) struct replayed replayed;
    replayed_receive(&replayed, ends[1]);
    close(ends[0]);
    close(ends[1]);
    weighting_weigh(&replayed.reply, laps, (struct stopwatch_costs){1, 1}, (struct cpu_times){1, 1});
    for (uint32_t i = 0; i < replayed.reply.sample_count; i++)
        delivery_join_stack(&replayed.samples[i], replayed.calls,
                            &(struct unwound_stack){.frames = at_stop, .count = COUNT_OF(at_stop)}, frames);
    return 0;
}
