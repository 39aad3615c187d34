#include "profile/quality/quality_waits.h"

#include "base/quantity.h"
#include "profile/sums/shares.h"

#include <inttypes.h>

#define MOST_GROUPS_SAID 8
#define NOTABLE_GAP_PERCENT 5.0

/* Such as: 3 threads (worker) in main > serve [lock] on table_lock, held by writer (tid 12) */
static char *describe(const struct idle_group *group)
{
    char *text = group->thread_count == 1 ? text_format("thread %" PRIu32, group->tid)
                                          : text_format("%" PRIu32 " threads", group->thread_count);
    if (*group->thread_name)
        text_append(&text, " ", "(%s)", group->thread_name);
    text_append(&text, " ", "in %s%s%s", group->stack, *group->stack ? " " : "",
                wait_frame_name(&group->wait));
    if (*group->wait.object)
        text_append(&text, " ", "on %s", group->wait.object);
    if (*group->wait.object && group->wait.holder_tid)
        text_append(&text, ", ", "held by thread %" PRIu32 " (%s)", group->wait.holder_tid,
                    group->wait.holder_name);
    return text;
}

static void say_groups(struct quality *quality, const struct profile *profile)
{
    uint64_t set_apart_ns = 0;
    vector_each(event, &profile->events)
        set_apart_ns += event->record.measure == MEASURE_WALL_TIME ? event->idle.weight : 0;
    if (set_apart_ns)
        quality_add(&quality->notices,
                    "%s of idle threads' waiting is set apart, and is in no percentage. --idle includes it",
                    quantity_time(set_apart_ns).text);
    size_t said[2] = {0}, unsaid_threads[2] = {0};
    vector_each(group, &profile->idle_groups) {
        const bool is_hung = group->kind == IDLE_HUNG;
        AUTO_FREE char *text = describe(group);
        if (said[is_hung]++ >= MOST_GROUPS_SAID)
            unsaid_threads[is_hung] += group->thread_count;
        else if (is_hung)
            quality_add(
                &quality->warnings,
                "may be hung, in one wait for nearly all the time: %s. See it with: prep --tree tid:%" PRIu32,
                text, group->tid);
        else
            quality_add(&quality->notices, "%s: %s",
                        group->kind == IDLE_WORKERS ? "waiting for work" : "idle", text);
    }
    if (unsaid_threads[true])
        quality_add(&quality->warnings, "%zu more thread%s may be hung. --format json lists them all",
                    unsaid_threads[true], text_plural(unsaid_threads[true]));
    if (unsaid_threads[false])
        quality_add(&quality->notices, "idle: %zu more thread%s. --format json lists them all",
                    unsaid_threads[false], text_plural(unsaid_threads[false]));
}

static void check_gaps(struct quality *quality, const struct profile *profile)
{
    double short_percent = 0, unread_percent = 0;
    vector_each(cell, &profile->cells) {
        const enum wait_gap gap = profile_wait(profile, cell).gap;
        short_percent += gap == GAP_SHORT ? share_of_cell(profile, cell) : 0;
        unread_percent += gap == GAP_UNREAD ? share_of_cell(profile, cell) : 0;
    }
    if (short_percent >= NOTABLE_GAP_PERCENT)
        quality_add(
            &quality->warnings,
            "%.1f%% of the time is in [short waits], which ended before their stacks could be read, so no "
            "function is charged for it. prep --by thread state:other shows whose it is",
            short_percent);
    if (unread_percent >= NOTABLE_GAP_PERCENT)
        quality_add(&quality->warnings,
                    "%.1f%% of the time is in [unread waits], whose stacks could not be read: prec was kept "
                    "off the CPU, "
                    "or may not read the process",
                    unread_percent);
}

void quality_check_waits(struct quality *quality, const struct profile *profile)
{
    if (!profile_has_wall_time(profile))
        return;
    const struct profile_request *request = profile->request;
    if (!(request->keep & (KEEP_STACKS | KEEP_WAITS | KEEP_THREADS | KEEP_TIME)) &&
        !request->charges_own_code)
        quality_add(&quality->notices,
                    "a wait is in no function or line of its own. --own charges it to your code "
                    "that waited, and prep --by wait says what for");
    say_groups(quality, profile);
    check_gaps(quality, profile);
}
