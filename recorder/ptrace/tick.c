#include "recorder/ptrace/tick.h"

#include "base/clock.h"
#include "recorder/host/host.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* A test starts to watch this part of a period before the expected tick. */
#define LEAD_DIVISOR 16
#define MISSES_BEFORE_MEASURING 4
#define MEASURED_TICKS 3

/* The kernel has three CPU clocks for each task. The C library names only the exact one. */
enum cpu_clock {
    CPU_CLOCK_CHARGED = 0,
    CPU_CLOCK_CHARGED_USER = 1,
    CPU_CLOCK_EXACT = 2,
    CPU_CLOCK_OF_THREAD = 4, /* a flag */
};

/* An id of 0 stands for the caller. */
static uint64_t read_cpu_clock(uint32_t id, unsigned kind)
{
    return clock_ns((clockid_t)(~id << 3 | kind));
}

static uint64_t own_charge_ns(void)
{
    return read_cpu_clock(0, CPU_CLOCK_OF_THREAD | CPU_CLOCK_CHARGED);
}

static struct timespec timespec_of(uint64_t time_ns)
{
    return (struct timespec){(time_t)(time_ns / NS_PER_S), (long)(time_ns % NS_PER_S)};
}

uint64_t tick_after(const struct tick *tick, uint64_t time_ns)
{
    return time_ns + tick->period_ns - (time_ns + tick->period_ns - tick->phase_ns) % tick->period_ns;
}

void tick_sleep_until(uint64_t time_ns)
{
    const struct timespec until = timespec_of(time_ns);
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
        continue;
}

static long own_preemptions(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nivcsw;
}

/* Spins until a timer fires, and looks whether we were charged with a tick in that same instant. Since no
 * durations are compared, slow interrupts do not matter. */
static void test_phase(struct tick *tick)
{
    const uint64_t lead_ns = tick->period_ns / LEAD_DIVISOR;
    const uint64_t due_ns = tick_after(tick, clock_ns(CLOCK_MONOTONIC) + lead_ns);
    AUTO_CLOSE int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    tick_sleep_until(due_ns - lead_ns);
    if (timerfd_settime(timer, TFD_TIMER_ABSTIME, &(struct itimerspec){.it_value = timespec_of(due_ns)},
                        NULL))
        return;
    const long preemptions = own_preemptions();
    uint64_t before_ns = UINT64_MAX;
    for (uint64_t charge_ns = own_charge_ns(), firings; read(timer, &firings, sizeof firings) < 0;
         charge_ns = own_charge_ns())
        before_ns = charge_ns;
    if (before_ns == UINT64_MAX)
        return;
    tick->is_found = own_charge_ns() - before_ns > tick->period_ns / 2;
    tick->misses += !tick->is_found && own_preemptions() == preemptions;
}

/* Spins until we are charged with a tick, and returns the time just before that; 0 if none comes. */
static uint64_t await_charge(uint64_t period_ns)
{
    uint64_t before_ns = clock_ns(CLOCK_MONOTONIC), charged_ns = own_charge_ns();
    for (const uint64_t end_ns = before_ns + 2 * period_ns; before_ns < end_ns;) {
        const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), charge_ns = own_charge_ns();
        if (charge_ns - charged_ns > period_ns / 2)
            return before_ns;
        before_ns = now_ns;
        charged_ns = charge_ns;
    }
    return 0;
}

/* Interrupts can be late but never early, so the earliest of several is the best estimate. */
static void measure_phase(struct tick *tick)
{
    uint64_t earliest_ns = tick->period_ns;
    for (int i = 0; i < MEASURED_TICKS; i++) {
        const uint64_t time_ns = await_charge(tick->period_ns);
        if (time_ns)
            earliest_ns = MIN(earliest_ns, (time_ns + NS_PER_US) % tick->period_ns);
    }
    tick->phase_ns = earliest_ns % tick->period_ns;
}

/* Ticks fall on whole periods, except on kernels before mid-2023 and with the boot option skew_tick. */
void tick_find(struct tick *tick)
{
    tick->attempts++;
    if (tick->misses == MISSES_BEFORE_MEASURING) {
        tick->misses = 0;
        if (tick->phase_ns)
            tick->phase_ns = 0;
        else
            measure_phase(tick);
    }
    test_phase(tick);
}

/* The user time is read first, so that a tick between the two readings counts as system time. */
struct tick_charges tick_charges_of_process(uint32_t pid)
{
    const uint64_t user_ns = read_cpu_clock(pid, CPU_CLOCK_CHARGED_USER);
    const uint64_t all_ns = read_cpu_clock(pid, CPU_CLOCK_CHARGED);
    return all_ns >= user_ns ? (struct tick_charges){user_ns, all_ns - user_ns} : (struct tick_charges){0};
}

uint64_t tick_process_runtime_ns(uint32_t pid)
{
    return read_cpu_clock(pid, CPU_CLOCK_EXACT);
}

bool tick_charges_of_cpu(uint32_t cpu, struct tick_charges *charges)
{
    AUTO_FREE char *text = host_read_text(&this_host, "/proc/stat");
    char key[sizeof "\ncpu4294967295 "];
    const int length = snprintf(key, sizeof key, "\ncpu%" PRIu32 " ", cpu);
    char *at = text ? strstr(text, key) : NULL;
    if (!at)
        return false;
    /* The columns are user time, user time at a lower priority, and system time. */
    charges->user = strtoull(at + length, &at, 10);
    charges->user += strtoull(at, &at, 10);
    charges->system = strtoull(at, NULL, 10);
    return true;
}
