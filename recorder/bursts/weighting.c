#include "recorder/bursts/weighting.h"

#include <math.h>

/* By then the real caches have mostly recovered from the pause, and few bursts have ended. */
#define COUNTING_MOMENT_NS 2000000
/* A shorter lap is mostly the noise of the breakpoints. */
#define LEAST_LAP_NS 10000
/* No CPU is this fast, so the thread has taken another path to the markers. */
#define MOST_INSTRUCTIONS_PER_NS 48
/* What a breakpoint on data adds to each element of a string, and the part of a lap that this may be. */
#define WATCHED_ELEMENT_NS 0.4
#define MOST_WATCHED_STRING_SHARE 0.3
/* No cold cache slows code by more than this, so a quicker pulse is that of other code. */
#define MOST_COLD_SLOWDOWN 4
/* An untimed burst gives no number, but reports need a guess at how much it leaves out. */
#define GUESSED_STEP_NS 0.3
#define GUESSED_LL_MISS_NS 20
/* The most that a page fault and a system call are taken to cost. */
#define MOST_FAULT_NS 5000
#define MOST_CALL_NS 50000
/* With fewer misses than one in this many steps, the code's speed makes no difference to a report. */
#define STEPS_PER_NEGLIGIBLE_MISS 100000
/* The last level has seen only the bursts, so it knows nothing of the lines that came in between them. Its
 * misses can be trusted when they are too many for that to matter, and when few of them found a free way. */
#define LEAST_LL_SHARE_OF_L1 0.4
#define MOST_COLD_SHARE_OF_LL 0.1
#define LINES_PER_PAGE 64

static double both(const struct replay_counts *counts, enum replay_counter reads)
{
    return (double)(counts->of[reads] + counts->of[reads + 1]);
}

static void set_gaps(struct weighing *weighing, enum replay_counter first, enum burst_gap gap)
{
    for (size_t counter = first; counter < REPLAY_COUNTERS; counter++)
        weighing->gaps[counter] = gap;
}

/* It is the last one, unless a lap shows that an earlier one reached the moment. */
static uint32_t counting_window(const struct replay_reply *reply, const struct lap *laps)
{
    uint32_t window = 0;
    while (window + 1 < reply->window_count && laps[window].end_ns < COUNTING_MOMENT_NS)
        window++;
    return window;
}

/* The window's own time; or 0 if the lap does not tell. */
static double window_ns(const struct replay_window *window, struct lap lap, struct stopwatch_costs costs)
{
    const double cost_ns = (double)costs.lap_ns + (double)costs.hit_ns * fmax(window->hits_within - 1.0, 0);
    if (window->is_watched && (double)window->counts.string_elements * WATCHED_ELEMENT_NS >
                                  MOST_WATCHED_STRING_SHARE * (double)lap.cpu_ns)
        return 0;
    const double net_ns = (double)lap.cpu_ns - cost_ns;
    const bool is_plausible = (double)window->counts.instructions <= net_ns * MOST_INSTRUCTIONS_PER_NS;
    return net_ns >= fmax(LEAST_LAP_NS, cost_ns) && is_plausible ? net_ns : 0;
}

/* The time that the window would take at the speed of the pulse, if that is quicker. A slower pulse has been
 * interrupted by other code. */
static double warm_ns(const struct replay_reply *reply, struct lap pulse, double cold_ns)
{
    if (!reply->pulse_steps)
        return cold_ns;
    const double ns =
        (double)pulse.cpu_ns * (double)reply->windows[0].counts.steps / (double)reply->pulse_steps;
    return ns < cold_ns && ns * MOST_COLD_SLOWDOWN >= cold_ns ? ns : cold_ns;
}

/* A lap includes the kernel's time for its page faults and system calls, so the burst stands for as much
 * system time as those can explain. */
static double time_stood_for_ns(struct cpu_times times, uint64_t faults, uint64_t calls, double window_ns)
{
    const double user_ns = (double)times.user_ns, system_ns = (double)times.system_ns;
    const double kernel_share = ((double)faults * MOST_FAULT_NS + (double)calls * MOST_CALL_NS) / window_ns;
    return user_ns +
           (kernel_share >= 1 ? system_ns : fmin(system_ns, user_ns * kernel_share / (1 - kernel_share)));
}

/* A page that faults is new to the program, so its lines are misses however cold the model is. */
static bool knows_last_level(const struct replay_counts *window, uint64_t faults)
{
    const double misses = both(window, REPLAY_LL_READ_MISSES);
    return misses > 0 && misses >= LEAST_LL_SHARE_OF_L1 * both(window, REPLAY_L1_READ_MISSES) &&
           (double)window->cold_misses - (double)faults * LINES_PER_PAGE <= MOST_COLD_SHARE_OF_LL * misses;
}

struct weighing weighting_weigh(const struct replay_reply *reply, const struct lap *laps,
                                struct stopwatch_costs costs, struct cpu_times times)
{
    struct weighing weighing = {.window = counting_window(reply, laps)};
    const struct replay_counts *window = &reply->windows[weighing.window].counts;
    const struct lap lap = laps[weighing.window];
    if (!window->steps) {
        set_gaps(&weighing, REPLAY_READS, reply->end == END_KERNEL ? BURST_GAP_TOO_SHORT : BURST_GAP_LOST);
        return weighing;
    }
    const double real_ns = warm_ns(reply, laps[REPLAY_MOST_WINDOWS - 1],
                                   window_ns(&reply->windows[weighing.window], lap, costs));
    if (real_ns > 0) {
        weighing.scale = time_stood_for_ns(times, lap.faults, window->system_calls, real_ns) / real_ns;
    } else {
        weighing.scale = (double)times.user_ns / ((double)window->steps * GUESSED_STEP_NS +
                                                  both(window, REPLAY_LL_READ_MISSES) * GUESSED_LL_MISS_NS);
        set_gaps(&weighing, REPLAY_READS,
                 reply->end == END_KERNEL ? BURST_GAP_TOO_SHORT : BURST_GAP_NOT_TIMED);
        if (reply->end != END_LENGTH ||
            both(window, REPLAY_L1_READ_MISSES) * STEPS_PER_NEGLIGIBLE_MISS > (double)window->steps)
            return weighing;
        set_gaps(&weighing, REPLAY_L1_READ_MISSES, BURST_GAP_NONE);
    }
    if (!knows_last_level(window, lap.faults))
        set_gaps(&weighing, REPLAY_LL_READ_MISSES, BURST_GAP_FITS_CACHE);
    return weighing;
}

enum burst_gap weighting_gap(const struct weighing *weighing, uint32_t counters)
{
    return weighing->gaps[__builtin_ctz(counters)];
}
