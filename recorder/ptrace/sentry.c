#include "recorder/ptrace/sentry.h"

#include "base/clock.h"
#include "base/text.h"
#include "recorder/ptrace/capture.h"
#include "recorder/ptrace/member.h"
#include "recorder/ptrace/standstill.h"
#include "recorder/ptrace/user_mode.h"
#include "recorder/target/scheduler.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/prctl.h>

#define DUTY_NS (500 * NS_PER_MS)
#define MOST_TICK_ATTEMPTS 500
/* A sentry skips ticks so as to use no more than this part of its CPU. That bounds the slowdown, and the
 * scheduler lets a thread preempt others only while it has had less than its share. */
#define CPU_SHARE_DIVISOR 16
#define MOST_SKIPPED_TICKS 4
#define BIRTHS_LATELY_NS (20 * NS_PER_MS)

struct sentry {
    struct census *census;
    struct family *family;
    uint32_t cpu;
    pthread_t thread;
    bool has_thread;
    atomic_bool has_ended, has_failed;
    _Atomic uint64_t duty_end_ns;

    /* The rest is its thread's, and is kept for the next one. */
    struct tick tick;
    struct standstill standstill;
    struct user_mode user_mode;
    struct capture capture;
    id_vector tids;
    uint64_t cpu_ns, debt_ns; /* its own CPU time, and how long it should rest for that */
    unsigned seed;
    bool must_end;
};

struct sentry *sentry_new(struct census *census, uint32_t cpu)
{
    struct sentry *sentry = memory_new(1, sizeof *sentry);
    *sentry = (struct sentry){.census = census,
                              .family = census->family,
                              .cpu = cpu,
                              .tick.period_ns = census->family->tick_ns,
                              .user_mode = {.cpu = cpu, .tick_ns = census->family->tick_ns}};
    capture_init(&sentry->capture, census->family);
    return sentry;
}

void sentry_free(struct sentry *sentry)
{
    if (!sentry)
        return;
    sentry_dismiss(sentry);
    if (sentry->has_thread)
        pthread_join(sentry->thread, NULL);
    capture_free(&sentry->capture);
    id_vector_free(&sentry->tids);
    free(sentry);
}

/* For a runnable member on our CPU. True if it is the one that the tick interrupted. */
static bool try_to_sample(struct sentry *sentry, struct member *member, uint64_t wake_ns)
{
    AUTO_CLOSE int schedstat_fd = member_open(sentry->family, member, "schedstat");
    AUTO_CLOSE int sched_fd = member_open(sentry->family, member, "sched");
    const uint64_t turns = scheduler_read_times(schedstat_fd).turns;
    const uint64_t switch_ns = standstill_read_switch_ns(sched_fd);
    if (switch_ns < wake_ns || !standstill_accepts(&sentry->standstill, switch_ns - wake_ns))
        return false;
    member_read_times(sentry->family, member);
    if (!user_mode_is_proven(&sentry->user_mode, member->task.pid, member->process->member_count) ||
        member->is_spared || !member_is_due(sentry->family, member))
        return true;
    const enum capture_result result = capture_take(&sentry->capture, member, schedstat_fd, turns);
    if (result == CAPTURE_IN_CALL)
        standstill_refute(&sentry->standstill, switch_ns - wake_ns);
    sentry->must_end = result == CAPTURE_ABANDONED;
    /* When it goes on, the scheduler moves it to an idle CPU if there is one. */
    if (!sentry->must_end)
        member_read_status(sentry->family, member);
    return true;
}

/* Looks among sentry->tids for the member that the tick interrupted. wake_ns is 0 if that cannot be told. */
static bool search(struct sentry *sentry, uint64_t wake_ns)
{
    bool is_found = false;
    for (size_t i = 0; i < sentry->tids.count && !is_found; i++) {
        struct member *member = family_borrow(sentry->family, sentry->tids.items[i]);
        if (!member)
            continue;
        const bool is_alive = member_read_status(sentry->family, member);
        if (member->status.cpu == sentry->cpu) {
            is_found =
                is_alive && wake_ns && member->status.state == 'R' && try_to_sample(sentry, member, wake_ns);
            if (!is_found && (is_alive || member->status.state == 'Z') &&
                member_is_young(sentry->family, member))
                member_read_times(sentry->family, member);
        }
        family_return(sentry->family, member);
    }
    return is_found;
}

static void prepare(struct sentry *sentry)
{
    sentry->tids.count = 0;
    family_list_likely(sentry->family, sentry->cpu, &sentry->tids);
    user_mode_forget(&sentry->user_mode);
    vector_each(tid, &sentry->tids) {
        size_t thread_count;
        const uint32_t pid = family_process_of(sentry->family, *tid, &thread_count);
        if (pid)
            user_mode_expect(&sentry->user_mode, pid, thread_count);
    }
}

static void watch_tick(struct sentry *sentry, int schedstat_fd, int sched_fd)
{
    prepare(sentry);
    const struct run_times before = scheduler_read_times(schedstat_fd);
    const uint64_t due_ns = tick_after(&sentry->tick, clock_ns(CLOCK_MONOTONIC));
    tick_sleep_until(due_ns);
    const uint64_t awake_ns = clock_ns(CLOCK_MONOTONIC);
    const uint64_t switch_ns = standstill_read_switch_ns(sched_fd);
    const uint64_t wake_ns = standstill_wake_ns(before, scheduler_read_times(schedstat_fd), switch_ns);
    standstill_note_reading(&sentry->standstill, clock_ns(CLOCK_MONOTONIC) - awake_ns);
    user_mode_note_tick(&sentry->user_mode, due_ns);

    sentry->tids.count = 0;
    family_list_likely(sentry->family, sentry->cpu, &sentry->tids);
    if (search(sentry, wake_ns))
        return;
    sentry->tids.count = 0;
    census_find_births(sentry->census, &sentry->tids);
    search(sentry, wake_ns);
}

/* It does not rest while tasks are being born, since a short-lived one is seen at its tick or never. */
static void rest(struct sentry *sentry)
{
    const uint64_t period_ns = sentry->tick.period_ns, cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    const uint64_t debt_ns = sentry->debt_ns + (cpu_ns - sentry->cpu_ns) * CPU_SHARE_DIVISOR;
    sentry->cpu_ns = cpu_ns;
    /* A fixed number could fall in step with the turns that threads take, and always miss one of them. */
    const uint64_t most_skipped = 1 + (uint64_t)rand_r(&sentry->seed) % MOST_SKIPPED_TICKS;
    sentry->debt_ns = MIN(debt_ns - MIN(debt_ns, period_ns), most_skipped * period_ns);
    if (now_ns < sentry->census->last_birth_ns + BIRTHS_LATELY_NS)
        sentry->debt_ns = 0;
    const uint64_t skipped = sentry->debt_ns / period_ns;
    sentry->debt_ns %= period_ns;
    if (skipped)
        tick_sleep_until(tick_after(&sentry->tick, now_ns) + (skipped - 1) * period_ns + period_ns / 4);
}

static void give_up(struct sentry *sentry, const char *cause)
{
    AUTO_FREE char *note =
        text_format("What ran on CPU %" PRIu32 " is under [not sampled]: %s.", sentry->cpu, cause);
    feed_note(sentry->family->feed, note);
    sentry->has_failed = true;
}

static void keep_watch(struct sentry *sentry)
{
    if (!scheduler_pin(sentry->cpu)) {
        give_up(sentry, "ptrace-clock may not run a thread there. Start prec in the same cpuset");
        return;
    }
    prctl(PR_SET_TIMERSLACK, 1);
    scheduler_ask_for_short_slice();
    AUTO_CLOSE int schedstat_fd = host_open(&this_host, O_RDONLY, "/proc/thread-self/schedstat");
    AUTO_CLOSE int sched_fd = host_open(&this_host, O_RDONLY, "/proc/thread-self/sched");
    if (sched_fd < 0 && family_lacks_descriptors(sentry->family, errno))
        return;
    sentry->must_end = false;
    sentry->cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    while (!sentry->must_end && !sentry->has_failed && clock_ns(CLOCK_MONOTONIC) < sentry->duty_end_ns) {
        rest(sentry);
        if (sentry->tick.is_found)
            watch_tick(sentry, schedstat_fd, sched_fd);
        else if (sentry->tick.attempts < MOST_TICK_ATTEMPTS)
            tick_find(&sentry->tick);
        else
            give_up(sentry, "ptrace-clock found no scheduler tick there, as with the boot option nohz_full");
    }
}

static void *run_sentry(void *argument)
{
    struct sentry *sentry = argument;
    keep_watch(sentry);
    sentry->has_ended = true;
    return NULL;
}

void sentry_rouse(struct sentry *sentry)
{
    sentry->duty_end_ns = clock_ns(CLOCK_MONOTONIC) + DUTY_NS;
    if (sentry->has_failed || (sentry->has_thread && !sentry->has_ended))
        return;
    if (sentry->has_thread)
        pthread_join(sentry->thread, NULL);
    sentry->has_ended = false;
    sentry->has_thread = pthread_create(&sentry->thread, NULL, run_sentry, sentry) == 0;
    if (!sentry->has_thread)
        give_up(sentry, "ptrace-clock could not start a thread for it. Raise ulimit -u or ulimit -v");
}

void sentry_dismiss(struct sentry *sentry)
{
    sentry->duty_end_ns = 0;
}
