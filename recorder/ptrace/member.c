#include "recorder/ptrace/member.h"

#include "base/clock.h"
#include "base/text.h"
#include "recorder/ptrace/standstill.h"
#include "recorder/ptrace/tick.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>

#define YOUNG_TICKS 8
/* User time is carried to a thread's next sample up to this much, beyond which it would mislead. */
#define MOST_CARRIED_NS (100 * NS_PER_MS)
/* Any thread ends a little after its last sample. Only a longer rest is worth a row. */
#define USUAL_REST_PERIODS 4
/* A member stays active for this many times the CPU time that it was last seen to use, within limits. */
#define ACTIVE_FACTOR 200
#define LEAST_ACTIVE_NS (50 * NS_PER_MS)
#define MOST_ACTIVE_NS (500 * NS_PER_MS)

int member_open(struct family *family, const struct member *member, const char *name)
{
    const int fd = host_open(&this_host, O_RDONLY, "/proc/%" PRIu32 "/task/%" PRIu32 "/%s", member->task.pid,
                             member->task.tid, name);
    if (fd < 0)
        family_lacks_descriptors(family, errno);
    return fd;
}

/* An exec shows as a new stack or a new executable. Both are hidden in a process that is setuid or is
 * exiting, and a new name must then do. */
static bool has_made_exec(struct family_process *process, const struct procfs_stat *status, bool is_renamed)
{
    const bool has_moved = status->stack_start && status->stack_start != process->stack_start;
    if (!has_moved && !is_renamed)
        return false;
    char *executable = procfs_executable(&this_host, process->pid);
    const bool is_new =
        has_moved || !executable || !process->executable || strcmp(executable, process->executable) != 0;
    free(process->executable);
    process->executable = executable;
    process->stack_start = status->stack_start;
    return is_new;
}

/* For the first thread, which is the one that remains after an exec. True if there has been one. */
static bool follow_exec(struct family *family, struct member *member, bool is_renamed)
{
    struct family_process *process = member->process;
    pthread_mutex_lock(&process->lock);
    const bool has_exec = has_made_exec(process, &member->status, is_renamed);
    if (has_exec) {
        feed_exec(family->feed, process->pid, member->status.name);
        maps_forget(&process->maps);
        process->is_ours = false;
        process->awaits_executable = process->executable;
    }
    if (process->awaits_executable && process->executable)
        process->awaits_executable = !maps_read_program(&process->maps, process->executable, family->feed);
    pthread_mutex_unlock(&process->lock);
    return has_exec;
}

bool member_read_status(struct family *family, struct member *member)
{
    struct procfs_stat status;
    errno = 0;
    if (!procfs_thread_stat(&this_host, member->task.pid, member->task.tid, &status)) {
        member->status.state = '?';
        return family_lacks_descriptors(family, errno);
    }
    /* Its id may have gone to a stranger, which must never be stopped. */
    if (status.started_boot_ns != member->status.started_boot_ns)
        return false;
    const bool is_renamed = strcmp(status.name, member->status.name) != 0;
    if (status.faults != member->status.faults)
        member->process->maps.may_be_stale = true;
    member->status = status;
    const bool has_exec = member->task.tid == member->task.pid && follow_exec(family, member, is_renamed);
    if (is_renamed && !has_exec)
        feed_rename(family->feed, member->task, status.name);
    return status.state != 'Z' && status.state != 'X';
}

static uint64_t read_runtime_ns(struct family *family, const struct member *member)
{
    AUTO_CLOSE int fd = member_open(family, member, "schedstat");
    return scheduler_read_times(fd).running_ns;
}

bool member_has_run(struct family *family, const struct member *member)
{
    return read_runtime_ns(family, member) != member->runtime_ns || !member->runtime_ns;
}

bool member_is_young(const struct family *family, const struct member *member)
{
    return !member->process->had_threads && member->runtime_ns < YOUNG_TICKS * family->tick_ns;
}

/* The kernel knows a thread's CPU time exactly, but divides it between user and system by its ticks. It shows
 * that division exactly for a whole process, and only to a hundredth of a second for one thread of several.
 *
 * Of processes that live for less than a tick we see only those that a tick hits. Each of those is therefore
 * given the whole tick, and so stands for the others as well. */
static struct cpu_times estimate_times(const struct family *family, const struct member *member)
{
    uint64_t system_ns = MIN(member->status.system_ns, member->runtime_ns);
    if (!member->process->had_threads) {
        const struct tick_charges charges = tick_charges_of_process(member->task.pid);
        const uint64_t charged_ns = charges.user + charges.system;
        if (member_is_young(family, member))
            return charged_ns ? (struct cpu_times){charges.user, charges.system} : member->used;
        if (charged_ns)
            system_ns =
                (uint64_t)((double)member->runtime_ns * ((double)charges.system / (double)charged_ns));
    }
    return (struct cpu_times){member->runtime_ns - MIN(system_ns, member->runtime_ns), system_ns};
}

static uint64_t period_ns(const struct family *family)
{
    return MAX(family->options.period_ns, family->tick_ns);
}

static uint64_t uncharged_ns(uint64_t used_ns, uint64_t charged_ns)
{
    return used_ns - MIN(used_ns, charged_ns);
}

static uint64_t uncharged_user_ns(const struct member *member)
{
    return uncharged_ns(member->used.user_ns, member->charged.user_ns);
}

static void charge(struct family *family, const struct member *member, struct raw_sample *sample,
                   uint64_t *charged_ns)
{
    *charged_ns += sample->weight;
    sample->task = member->task;
    sample->cpu = member->status.cpu;
    if (!sample->weight || !target_has_cpu(family->options.target, sample->cpu))
        return;
    family->charged_ns += sample->weight;
    family->unsampled_ns += sample->ip == IP_NOT_SAMPLED ? sample->weight : 0;
    feed_sample(family->feed, sample);
}

struct cpu_times member_uncharged(const struct member *member)
{
    return (struct cpu_times){uncharged_user_ns(member),
                              uncharged_ns(member->used.system_ns, member->charged.system_ns)};
}

static struct cpu_times charge_visitor(struct member *member, struct cpu_times advance)
{
    const struct cpu_times due = member_uncharged(member),
                           times = {due.user_ns + advance.user_ns, due.system_ns + advance.system_ns};
    member->charged.user_ns += times.user_ns;
    member->charged.system_ns += times.system_ns;
    member->advance = advance;
    return times;
}

struct cpu_times member_charge_visit(struct member *member)
{
    const struct cpu_times due = member_uncharged(member);
    return charge_visitor(member, (struct cpu_times){(member->advance.user_ns + due.user_ns) / 2,
                                                     (member->advance.system_ns + due.system_ns) / 2});
}

void member_charge_unsampled(struct family *family, struct member *member)
{
    struct ptrace_visitor *visitor = family->options.visitor;
    if (visitor) {
        visitor->miss(visitor, charge_visitor(member, (struct cpu_times){0}).user_ns);
        return;
    }
    charge(family, member, &(struct raw_sample){.ip = IP_NOT_SAMPLED, .weight = uncharged_user_ns(member)},
           &member->charged.user_ns);
}

static void charge_kernel(struct family *family, struct member *member, uint64_t least_ns)
{
    const uint64_t weight = member_uncharged(member).system_ns;
    if (weight >= least_ns && !family->options.visitor)
        charge(family, member, &(struct raw_sample){.ip = IP_IN_KERNEL, .weight = weight},
               &member->charged.system_ns);
}

void member_read_times(struct family *family, struct member *member)
{
    const uint64_t runtime_ns = read_runtime_ns(family, member), before_ns = member->runtime_ns;
    if (!runtime_ns)
        return;
    member->runtime_ns = runtime_ns;
    member->used = estimate_times(family, member);
    if (runtime_ns > before_ns) {
        const uint64_t active_ns = MAX(ACTIVE_FACTOR * (runtime_ns - before_ns), LEAST_ACTIVE_NS);
        const uint64_t until_ns = clock_ns(CLOCK_MONOTONIC) + MIN(active_ns, MOST_ACTIVE_NS);
        member->active_until_ns = MAX(member->active_until_ns, until_ns);
        member->process->unexplained_ns -= (int64_t)(runtime_ns - before_ns);
    }
    /* The time runs backwards when another thread has taken this one's id by an exec. */
    if (!family->is_sampling || member->process->is_ours || runtime_ns < before_ns) {
        member->charged = member->used;
        member->advance = (struct cpu_times){0};
        return;
    }
    charge_kernel(family, member, period_ns(family) - family->tick_ns / 2);
    const struct ptrace_visitor *visitor = family->options.visitor;
    if (uncharged_user_ns(member) > (visitor ? visitor->most_ns : MOST_CARRIED_NS) + period_ns(family))
        member_charge_unsampled(family, member);
}

/* A short-lived thread among several gets one whole tick, for the reason given above. */
static bool is_first_tick(const struct member *member)
{
    return member->process->had_threads && !member->charged.user_ns;
}

bool member_is_due(const struct family *family, const struct member *member)
{
    return family->is_sampling && !member->process->is_ours &&
           (uncharged_user_ns(member) > period_ns(family) - family->tick_ns * 7 / 8 || is_first_tick(member));
}

void member_charge_sample(struct family *family, struct member *member, struct raw_sample *sample)
{
    sample->weight = MAX(uncharged_user_ns(member), is_first_tick(member) ? family->tick_ns : 0);
    member->has_samples = true;
    charge(family, member, sample, &member->charged.user_ns);
}

void member_settle(struct family *family, struct member *member)
{
    if (!family->is_sampling)
        return;
    charge_kernel(family, member, family->tick_ns / 2);
    if (uncharged_user_ns(member) >
        (member->has_samples ? USUAL_REST_PERIODS * period_ns(family) : family->tick_ns * 3 / 4))
        member_charge_unsampled(family, member);
}

void member_end(struct family *family, struct member *member)
{
    if (member->process->is_ours)
        feed_exec(family->feed, member->task.pid, text_basename(family->options.launch->program));
    member_settle(family, member);
    feed_exit(family->feed, member->task);
    family_remove(family, member);
}
