#include "recorder/perf/guests.h"

#include "recorder/host/host.h"

/* Counted from 0: in /proc/stat from the word "cpu", and in /proc/PID/stat from the end of the name. */
#define MACHINE_GUEST_FIELD 9
#define PROCESS_GUEST_FIELD 41

/* Guest time always comes as two fields: plain and niced, or a process's own and its children's. */
static uint64_t sum_of_pair(const char *text, int first_field)
{
    for (int field = 0; text && field < first_field; field++)
        text = strchr(text + strspn(text, " "), ' ');
    if (!text)
        return 0;
    char *second;
    const uint64_t first = strtoull(text, &second, 10);
    return first + strtoull(second, NULL, 10);
}

static uint64_t process_ticks(const char *stat)
{
    return stat ? sum_of_pair(strrchr(stat, ')'), PROCESS_GUEST_FIELD) : 0;
}

uint64_t guests_ticks(const struct target *target, pid_t command)
{
    if (target->system_wide) {
        AUTO_FREE char *machine = host_read_text(&this_host, "/proc/stat");
        return sum_of_pair(machine, MACHINE_GUEST_FIELD);
    }
    uint64_t ticks = 0;
    if (command) {
        /* Once the command has been waited for, its time is among that of our children. */
        AUTO_FREE char *own = host_read_text(&this_host, "/proc/self/stat");
        AUTO_FREE char *running = host_read_text(&this_host, "/proc/%d/stat", (int)command);
        ticks = process_ticks(own) + process_ticks(running);
    }
    vector_each(pid, &target->pids) {
        AUTO_FREE char *attached = host_read_text(&this_host, "/proc/%u/stat", *pid);
        ticks += process_ticks(attached);
    }
    return ticks;
}
