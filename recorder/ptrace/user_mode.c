#include "recorder/ptrace/user_mode.h"

#include "base/clock.h"

#include <sys/param.h>

/* To read a process's charges, the kernel adds up all its threads. */
#define MOST_SUMMED_THREADS 256
#define CPU_WANTED_NS (100 * NS_PER_MS)
/* Reading the CPU's charges may take 1/50 of the time. */
#define CPU_READING_DIVISOR 50

void user_mode_forget(struct user_mode *user_mode)
{
    user_mode->process_count = 0;
}

static const struct tick_charges *find_before(const struct user_mode *user_mode, uint32_t pid)
{
    for (size_t i = 0; i < user_mode->process_count; i++)
        if (user_mode->before[i].pid == pid)
            return &user_mode->before[i].charges;
    return NULL;
}

void user_mode_expect(struct user_mode *user_mode, uint32_t pid, size_t thread_count)
{
    if (thread_count > MOST_SUMMED_THREADS || find_before(user_mode, pid) ||
        user_mode->process_count == USER_MODE_PROCESSES)
        return;
    user_mode->before[user_mode->process_count].pid = pid;
    user_mode->before[user_mode->process_count++].charges = tick_charges_of_process(pid);
}

/* The CPU's charges are proof only when exactly one tick lies between two readings. */
void user_mode_note_tick(struct user_mode *user_mode, uint64_t due_ns)
{
    const int64_t tick_ns = (int64_t)user_mode->tick_ns;
    const bool has_reading = user_mode->cpu_read_ns + user_mode->tick_ns == due_ns;
    user_mode->has_cpu_proof = false;
    user_mode->cpu_credit_ns = MIN(user_mode->cpu_credit_ns + tick_ns / CPU_READING_DIVISOR, tick_ns);
    /* A first reading proves nothing, so it waits for enough credit to make more. */
    if (due_ns > user_mode->cpu_wanted_until_ns || user_mode->cpu_credit_ns < (has_reading ? 0 : tick_ns / 8))
        return;
    const uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    const struct tick_charges before = user_mode->cpu_charges;
    const bool is_read = tick_charges_of_cpu(user_mode->cpu, &user_mode->cpu_charges) &&
                         clock_ns(CLOCK_MONOTONIC) < due_ns + user_mode->tick_ns;
    user_mode->cpu_read_ns = is_read ? due_ns : 0;
    user_mode->has_cpu_proof =
        has_reading && is_read && tick_charged_only_user(before, user_mode->cpu_charges);
    user_mode->cpu_credit_ns -= (int64_t)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
}

bool user_mode_is_proven(struct user_mode *user_mode, uint32_t pid, size_t thread_count)
{
    bool is_proven = false, is_mixed = true;
    if (thread_count <= MOST_SUMMED_THREADS) {
        /* Any earlier reading will do, so a process that was not expected is compared with its start. */
        const struct tick_charges *expected = find_before(user_mode, pid);
        const struct tick_charges before = expected ? *expected : (struct tick_charges){0};
        const struct tick_charges after = tick_charges_of_process(pid);
        is_proven = tick_charged_only_user(before, after);
        is_mixed = !is_proven && after.user > before.user && thread_count > 1;
    }
    if (is_mixed)
        user_mode->cpu_wanted_until_ns = clock_ns(CLOCK_MONOTONIC) + CPU_WANTED_NS;
    return is_proven || user_mode->has_cpu_proof;
}
