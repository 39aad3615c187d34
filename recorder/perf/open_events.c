#include "recorder/perf/open_events.h"

#include "base/clock.h"
#include "base/text.h"
#include "recorder/perf/attr.h"

#include <sys/ioctl.h>
#include <unistd.h>

/* Reading interrupts the CPUs that the events are on, so it may use at most 1/100 of the time. */
#define READING_PAUSE_FACTOR 100
/* A task that is being born just as its events are switched keeps their old state, so a switch is repeated.
 */
#define SWITCH_REPEATS 2
/* A twin that was planned at the limit stays usable when the CPU turns out a little faster. */
#define DENSE_RATE_SLACK 1.5
/* A long recording tells of multiplexing after this much running, without waiting for its end. */
#define EARLY_NOTE_NS (5 * NS_PER_S)

void open_events_init(struct open_events *open, const event_list *events, struct feeder *feeder)
{
    *open = (struct open_events){.events = events, .feeder = feeder};
    for (size_t i = 0; i < events->count; i++) {
        const struct event *event = &events->items[i];
        if (event->kind != KIND_HARDWARE)
            continue;
        open->states[i].by_encoding = memory_new(event->encodings.count, sizeof(struct multiplexing));
        for (size_t encoding = 0; encoding < event->encodings.count; encoding++)
            open->states[i].by_encoding[encoding] = MULTIPLEXING_START;
    }
}

void open_events_free(struct open_events *open)
{
    vector_each(opened, &open->list)
        close(opened->fd);
    vector_free(&open->list);
    for (size_t i = 0; i < COUNT_OF(open->states); i++)
        free(open->states[i].by_encoding);
}

bool open_events_add(struct open_events *open, struct open_event added)
{
    vector_push(&open->list, added);
    if (added.role == ROLE_SIDE_BAND)
        return true;
    uint64_t id;
    if (ioctl(added.fd, PERF_EVENT_IOC_ID, &id) != 0)
        return false;
    const struct multiplexing *by_encoding = open->states[added.event].by_encoding;
    const struct fed_counter counter = {added.event, added.pace,
                                        .multiplexing = by_encoding ? &by_encoding[added.encoding] : NULL};
    vector_last(&open->list)->counter = feeder_add_counter(open->feeder, id, counter);
    return true;
}

/* A sampled event is followed by its twins. Returns what follows those. */
static const struct open_event *end_of_twins(const struct open_events *open, const struct open_event *opened)
{
    do
        opened++;
    while (opened <= vector_last(&open->list) && opened->role == ROLE_TWIN);
    return opened;
}

/* The twin of a sampled event that has this pace, or else the event itself. */
static const struct open_event *at_pace(const struct open_events *open, const struct open_event *opened,
                                        enum pace pace)
{
    for (const struct open_event *twin = opened + 1, *end = end_of_twins(open, opened); twin < end; twin++)
        if (twin->pace == pace)
            return twin;
    return opened;
}

/* Reads a sampled event together with its twins, and adds their counts to *count. */
static struct counter_times read_place(const struct open_events *open, const struct open_event *opened,
                                       int side_band_fd, double *count)
{
    struct attr_reading sum = {0};
    for (const struct open_event *end = end_of_twins(open, opened); opened < end; opened++) {
        const struct attr_reading reading = attr_read(opened->fd);
        *count += (double)reading.count;
        sum.enabled_ns += reading.enabled_ns;
        sum.running_ns += reading.running_ns;
    }
    const struct attr_reading beside = attr_read(side_band_fd);
    return (struct counter_times){sum.enabled_ns, sum.running_ns, beside.enabled_ns, beside.running_ns};
}

static void read_event(struct open_events *open, uint32_t event, bool begins)
{
    struct event_state *state = &open->states[event];
    const size_t encoding_count = open->events->items[event].encodings.count;
    AUTO_FREE struct turns *sums = memory_new(encoding_count, sizeof *sums);
    double count = 0, running_ns = 0;
    int side_band_fd = -1;
    vector_each(opened, &open->list) {
        if (opened->role == ROLE_SIDE_BAND)
            side_band_fd = opened->fd;
        if (opened->role != ROLE_SAMPLES || opened->event != event)
            continue;
        const struct counter_times now = read_place(open, opened, side_band_fd, &count);
        running_ns += (double)now.running_ns;
        if (begins)
            opened->start = now;
        turns_add(&sums[opened->encoding], &opened->start, &now);
    }
    state->counts_per_s = running_ns > 0 ? count * (double)NS_PER_S / running_ns : 0;
    for (size_t i = 0; i < encoding_count; i++) {
        if (begins)
            state->by_encoding[i] = MULTIPLEXING_START;
        multiplexing_update(&state->by_encoding[i], sums[i]);
    }
}

/* With begins, all that came before is forgotten. */
static void read_counters(struct open_events *open, bool begins)
{
    for (uint32_t event = 0; event < open->events->count; event++)
        if (open->states[event].by_encoding)
            read_event(open, event, begins);
}

void open_events_retire_cpu(struct open_events *open, uint32_t cpu)
{
    size_t kept = 0;
    vector_each(opened, &open->list) {
        if (opened->cpu == cpu)
            close(opened->fd);
        else
            open->list.items[kept++] = *opened;
    }
    open->list.count = kept;
    read_counters(open, true);
}

static void note_turns(struct open_events *open, uint32_t index, bool is_last)
{
    const struct event *event = &open->events->items[index];
    struct event_state *state = &open->states[index];
    double wanted_ns = 0, missing_ns = 0;
    for (size_t i = 0; i < event->encodings.count; i++) {
        const struct turns turns = state->by_encoding[i].latest;
        wanted_ns += turns.wanted_ns;
        missing_ns += turns.wanted_ns * (1 - turns_share(turns));
    }
    if (state->has_noted_turns || missing_ns <= 0 || (!is_last && wanted_ns < (double)EARLY_NOTE_NS))
        return;
    state->has_noted_turns = true;
    AUTO_FREE char *what =
        missing_ns < wanted_ns
            ? text_format(
                  "had a hardware counter for only %.0f%% of the time, so its weights are scaled up and "
                  "are estimates",
                  100 - 100 * missing_ns / wanted_ns)
            : text_copy("never got a hardware counter");
    AUTO_FREE char *note =
        text_format("%s %s. Sample fewer events at once, stop other profilers, or free the "
                    "watchdog's counter with: sudo sysctl kernel.nmi_watchdog=0",
                    event->name, what);
    pipeline_note(open->feeder->pipeline, note);
}

void open_events_measure(struct open_events *open, bool is_last)
{
    const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (!open->is_sampling || (!is_last && now_ns < open->next_reading_ns))
        return;
    /* Our own CPU time is the measure of the cost, since waiting for a CPU would lengthen the pause. */
    const uint64_t used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    read_counters(open, false);
    open->next_reading_ns = now_ns + READING_PAUSE_FACTOR * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns);
    for (uint32_t event = 0; event < open->events->count; event++)
        if (open->states[event].by_encoding)
            note_turns(open, event, is_last);
}

/* Each CPU is switched by itself, so that it is without an event only for a moment. Disabling comes first, so
 * that an event and its twins never need two counters. */
static void apply_state(const struct open_events *open, uint32_t event)
{
    vector_each(opened, &open->list) {
        if (opened->role != ROLE_SAMPLES || opened->event != event)
            continue;
        const struct open_event *const end = end_of_twins(open, opened), *const active = at_pace(
                                                                             open, opened,
                                                                             open->states[event].pace);
        for (const struct open_event *other = opened; other < end; other++)
            if (other != active)
                ioctl(other->fd, PERF_EVENT_IOC_DISABLE, 0);
        ioctl(active->fd, open->is_sampling ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    }
}

/* Switching an event that thousands of busy threads have inherited takes tenths of a second, and no thread
 * may go unsampled for that long. So where no hardware counter is needed, both sample until the switch is
 * done, and one moment of it divides their samples. */
static void hand_over(const struct open_events *open, uint32_t event, enum pace from, enum pace to)
{
    vector_each(opened, &open->list) {
        if (opened->role != ROLE_SAMPLES || opened->event != event)
            continue;
        const struct open_event *const giver = at_pace(open, opened, from), *const taker =
                                                                                at_pace(open, opened, to);
        if (giver == taker)
            continue;
        const uint64_t begin_ns = clock_ns(CLOCK_MONOTONIC);
        ioctl(taker->fd, PERF_EVENT_IOC_ENABLE, 0);
        const uint64_t middle_ns = clock_ns(CLOCK_MONOTONIC);
        ioctl(giver->fd, PERF_EVENT_IOC_DISABLE, 0);
        feeder_ignore(open->feeder, taker->counter, begin_ns, middle_ns);
        feeder_ignore(open->feeder, giver->counter, middle_ns, clock_ns(CLOCK_MONOTONIC));
    }
}

void open_events_set_sampling(struct open_events *open, bool on)
{
    if (on == open->is_sampling)
        return;
    open->is_sampling = on;
    for (uint32_t event = 0; event < open->events->count; event++)
        apply_state(open, event);
    if (on)
        read_counters(open, true);
}

void open_events_stop(struct open_events *open)
{
    open_events_set_sampling(open, false);
    vector_each(opened, &open->list)
        if (opened->role == ROLE_SIDE_BAND)
            ioctl(opened->fd, PERF_EVENT_IOC_DISABLE, 0);
}

bool open_events_adapt(struct open_events *open, bool are_samples_costly)
{
    bool is_sparse = false;
    for (uint32_t event = 0; open->is_sampling && event < open->events->count; event++) {
        struct event_state *state = &open->states[event];
        const struct twins *twins = &open->feeder->events[event].twins;
        const double most_counts_per_s =
            DENSE_RATE_SLACK * (double)open->most_dense_hz * (double)twins->periods[PACE_DENSE];
        const enum pace best = twins_best_pace(twins, are_samples_costly);
        const enum pace pace =
            best == PACE_DENSE && state->counts_per_s > most_counts_per_s ? PACE_USUAL : best;
        if (pace != state->pace) {
            if (!state->by_encoding)
                hand_over(open, event, state->pace, pace);
            state->repeats_left = 1 + SWITCH_REPEATS;
        }
        state->pace = pace;
        is_sparse |= pace == PACE_SPARSE;
        if (state->repeats_left) {
            state->repeats_left--;
            apply_state(open, event);
        }
    }
    return is_sparse;
}

void open_events_count_last_losses(const struct open_events *open)
{
    uint64_t samples = 0, side_band = 0;
    vector_each(opened, &open->list)
        *(opened->role == ROLE_SIDE_BAND ? &side_band : &samples) += attr_read(opened->fd).lost;
    feeder_count_unannounced(open->feeder, samples, side_band);
}
