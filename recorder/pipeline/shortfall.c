#include "recorder/pipeline/shortfall.h"

#include "base/quantity.h"
#include "base/text.h"

#include <sys/param.h>

#define NOTABLE_NS (100 * NS_PER_MS)
/* A CPU may run at a third of its highest speed. */
#define SLOWEST_CLOCK_DIVISOR 3
/* Besides its last period on each CPU, a task can lose about this much in starting and ending. */
#define MOST_LOST_PER_TASK_NS (5 * NS_PER_MS)
/* Exits of further programs are counted together. */
#define MOST_PROGRAMS 1000
#define NAMED_PROGRAMS 4

/* How much CPU time an event's samples stand for. */
struct coverage {
    double sampled_ns, period_ns;
    double notable_share; /* a smaller shortfall is within the error of the estimate */
    bool includes_kernel;
};

void shortfall_count_sample(struct shortfall *shortfall, const struct sample *sample)
{
    shortfall->samples[sample->event] += sample->count;
    shortfall->weights[sample->event] += sample->weight;
}

void shortfall_count_exit(struct shortfall *shortfall, const char *program)
{
    if (shortfall->exits.count >= MOST_PROGRAMS &&
        interner_find(&shortfall->programs, program, strlen(program)) == NO_ID)
        program = "others";
    const uint32_t id = interner_add_text(&shortfall->programs, program);
    vector_resize(&shortfall->exits, shortfall->programs.entries.count);
    shortfall->exits.items[id]++;
}

void shortfall_free(struct shortfall *shortfall)
{
    interner_free(&shortfall->programs);
    vector_free(&shortfall->exits);
}

/* False for an event that does not follow CPU time. */
static bool cover(const struct shortfall *shortfall, const struct run_record *run, uint32_t id,
                  struct coverage *coverage)
{
    const struct event_record *event = &run->events[id];
    const double samples = (double)shortfall->samples[id], weight = (double)shortfall->weights[id];
    const bool is_cycles = event->generic && strcmp(event->generic, "cycles") == 0;
    const double period_ns = event->frequency_hz ? (double)NS_PER_S / (double)event->frequency_hz : 0;
    if (!(event->flags & EVENT_USER) || event->method != METHOD_SAMPLED)
        return false;
    if (event->measure == MEASURE_CPU_TIME) {
        *coverage = (struct coverage){weight, event->period ? (double)event->period : period_ns, 0.1, false};
    } else if (is_cycles && run->cpu_mhz) {
        /* The speed at which the command ran is not known, so only a gross shortfall can be told. */
        const double ns_per_cycle = 1000.0 / run->cpu_mhz;
        *coverage = (struct coverage){MAX(weight * ns_per_cycle, samples * period_ns),
                                      event->period ? (double)event->period * ns_per_cycle : period_ns,
                                      1 - 1.0 / SLOWEST_CLOCK_DIVISOR, false};
    } else if (is_cycles && !event->period) {
        *coverage = (struct coverage){samples * period_ns, period_ns, 0.25, false};
    } else {
        return false;
    }
    /* ptrace-clock sees no kernel code, but it does account for that time. */
    coverage->includes_kernel = event->flags & EVENT_KERNEL || strcmp(event->name, "ptrace-clock") == 0;
    return true;
}

static int compare_exits(const void *left, const void *right, void *context)
{
    const uint64_t *exits = context;
    const uint32_t left_id = *(const uint32_t *)left, right_id = *(const uint32_t *)right;
    const int order = ORDER(exits[right_id], exits[left_id]);
    return order ? order : ORDER(left_id, right_id);
}

static char *divide_by_program(const struct shortfall *shortfall, double missing_ns, uint64_t exit_count)
{
    CLEANUP(id_vector_free) id_vector ids = {0};
    for (uint32_t id = 0; id < shortfall->exits.count; id++)
        vector_push(&ids, id);
    vector_sort_with(&ids, compare_exits, shortfall->exits.items);
    const double each_ns = missing_ns / (double)exit_count;
    char *text = NULL;
    uint64_t rest = exit_count;
    for (size_t i = 0; i < MIN(ids.count, NAMED_PROGRAMS); i++) {
        const uint64_t exits = shortfall->exits.items[ids.items[i]];
        if (i && exits * 100 < exit_count)
            break;
        text_append(&text, ", ", "%s %s", shortfall->programs.entries.items[ids.items[i]].bytes,
                    quantity_time((uint64_t)(each_ns * (double)exits)).text);
        rest -= exits;
    }
    if (rest)
        text_append(&text, ", ", "others %s", quantity_time((uint64_t)(each_ns * (double)rest)).text);
    return text;
}

static char *explain(const struct shortfall *shortfall, const struct coverage *coverage, uint64_t used_ns)
{
    const double missing_ns = (double)used_ns - coverage->sampled_ns;
    if (missing_ns < MAX((double)NOTABLE_NS, coverage->notable_share * (double)used_ns))
        return NULL;
    uint64_t exit_count = 0;
    vector_each(exits, &shortfall->exits)
        exit_count += *exits;
    char *note = text_format("%s of the command's %s of %s time (%.0f%%) is in no sample.",
                             quantity_time((uint64_t)missing_ns).text, quantity_time(used_ns).text,
                             coverage->includes_kernel ? "CPU" : "user", 100 * missing_ns / (double)used_ns);
    if (missing_ns <= (double)exit_count * (2 * coverage->period_ns + (double)MOST_LOST_PER_TASK_NS)) {
        AUTO_FREE char *programs = divide_by_program(shortfall, missing_ns, exit_count);
        text_append(&note, " ",
                    "It was lost as tasks started and ended, so short-lived programs are understated. By "
                    "their numbers, it is about: %s.",
                    programs);
    }
    text_append(&note, " ", "To catch it, sample whole CPUs: sudo prec -s COMMAND.");
    return note;
}

char *shortfall_explain(const struct shortfall *shortfall, const struct run_record *run,
                        const struct run_status *status)
{
    /* Reports warn of lost samples and of throttling by themselves. */
    if (run->mode != RUN_COMMAND || !(status->flags & RUN_CPU_TIMES) || status->flags & RUN_PARTIAL ||
        status->throttles)
        return NULL;
    for (uint32_t id = 0; id < run->event_count; id++) {
        struct coverage coverage;
        if (!cover(shortfall, run, id, &coverage))
            continue;
        coverage.sampled_ns += (double)status->lost_samples * coverage.period_ns;
        return explain(shortfall, &coverage,
                       status->user_ns + (coverage.includes_kernel ? status->system_ns : 0));
    }
    return NULL;
}
