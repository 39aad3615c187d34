/* prec --check=deep. */
#include "base/escape.h"
#include "base/text.h"
#include "recorder/events/probe.h"
#include "recorder/host/machine.h"
#include "recorder/simulate/valgrind.h"
#include "recorder/survey/survey.h"
#include "recorder/survey/verdict.h"
#include "recorder/target/ptrace_permission.h"
#include "recorder/unwind/unwinder.h"

#include <inttypes.h>
#include <unistd.h>

/* valgrind cannot run a prec that was built with a sanitizer. This is defined by the runtime of each. */
extern void __sanitizer_print_stack_trace(void)
    __attribute__((weak)); /* NOLINT(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

enum outcome {
    OUTCOME_PASS,
    OUTCOME_FAIL,
    OUTCOME_SKIP,
    OUTCOME_COUNT
};

struct deep_check {
    FILE *out;
    struct pmus pmus;
    unsigned tally[OUTCOME_COUNT];
};

static void print_row(struct deep_check *check, enum outcome outcome, const char *event, const char *title,
                      const char *detail)
{
    static const char *const words[] = {"pass", "FAIL", "skip"};
    fprintf(check->out, "%-5s %-22s %-18s ", words[outcome], event, title);
    escape_text(check->out, ESCAPE_TERMINAL, detail);
    fputc('\n', check->out);
    fflush(check->out);
    check->tally[outcome]++;
}

static void print_verdict(struct deep_check *check, const char *event, const char *title,
                          struct verdict verdict, const struct trial *trial)
{
    AUTO_FREE char *detail = text_copy(verdict.detail);
    if (trial && (trial->lost_samples || trial->throttles))
        text_append(&detail, " ", "(%" PRIu64 " lost, %" PRIu64 " throttles)", trial->lost_samples,
                    trial->throttles);
    print_row(check, verdict.passed ? OUTCOME_PASS : OUTCOME_FAIL, event, title, detail);
}

/* If there is an error, prints it as a row with this outcome and frees it. */
static bool went_well(struct deep_check *check, struct error *error, enum outcome otherwise,
                      const char *event, const char *title)
{
    const bool is_well = !error;
    if (error)
        print_row(check, otherwise, event, title, error->message);
    error_free(error);
    return is_well;
}

/* The caller frees the event in either case. */
static struct error *find_event(const struct deep_check *check, const char *spec, enum event_use use,
                                struct event *event)
{
    const struct event_request request = {.use = use};
    const int errnum = event_probe_name(spec, &request, &check->pmus, event);
    return errnum ? error_new("%s", event_diagnose(event, &request, false, errnum).cause) : NULL;
}

static const struct sampled_check {
    const char *event, *modifiers, *title, *workload;
    bool has_stacks;
    struct verdict (*judge)(const struct trial_sums *sums);
} sampled_checks[] = {
    {"cycles", "", "CPU split", "split", false, verdict_on_split},
    {"cycles", "", "whole stacks", "stacks", true, verdict_on_stacks},
    {"cache-misses", ":u", "cache loop", "cache", false, verdict_on_cache},
    {"L1-dcache-load-misses", ":u", "cache loop", "cache", false, verdict_on_cache},
    {"cpu-clock", "", "CPU split", "split", false, verdict_on_split},
    {"cpu-clock", "", "whole stacks", "stacks", true, verdict_on_stacks},
    {"page-faults", ":5:u", "fault split", "faults", false, verdict_on_faults},
    {PTRACE_CLOCK_NAME, "", "CPU split", "long-split", false, verdict_on_split},
    {PTRACE_CLOCK_NAME, "", "whole stacks", "stacks", true, verdict_on_stacks},
};

static struct error *why_not_sampled(const struct deep_check *check, const struct sampled_check *row,
                                     const char *spec)
{
    CLEANUP(event_free) struct event event = {0};
    TRY(strcmp(spec, PTRACE_CLOCK_NAME) == 0 ? ptrace_probe(0)
                                             : find_event(check, spec, USE_SAMPLING, &event));
    if (event.lacks_core_types)
        return error_new("only CPUs %s have it", event.cpus);
    return row->has_stacks && !unwinder_register_mask()
               ? error_new("on this processor, stacks need frame pointers")
               : NULL;
}

static struct error *try_sampled(const struct sampled_check *row, const char *spec, struct trial *trial,
                                 struct verdict *verdict)
{
    const char *const options[] = {"-e", spec, row->has_stacks ? "-g" : NULL, NULL};
    /* Sampling is left to chance, and the machine may be busy. Only a fault that shows twice is one. */
    for (int tries = 0; tries < 2 && !verdict->passed; tries++) {
        TRY(trial_run(options, row->workload, trial));
        *verdict = row->judge(trial->events);
    }
    return NULL;
}

static void check_sampled(struct deep_check *check, const struct sampled_check *row)
{
    AUTO_FREE char *spec = text_format("%s%s", row->event, row->modifiers);
    struct trial trial;
    struct verdict verdict = {0};
    if (went_well(check, why_not_sampled(check, row, spec), OUTCOME_SKIP, row->event, row->title) &&
        went_well(check, try_sampled(row, spec, &trial, &verdict), OUTCOME_FAIL, row->event, row->title))
        print_verdict(check, row->event, row->title, verdict, &trial);
}

/* Counts on every core type at once, since we may move between them. */
static struct error *count_loop(const struct event *event, uint64_t *count)
{
    CLEANUP(id_vector_free) id_vector fds = {0};
    vector_each(encoding, &event->encodings)
        vector_push(&fds, (uint32_t)event_open(event, encoding, &(struct perf_event_attr){.pinned = 1},
                                               (struct event_target){.cpu = -1}));
    const bool has_run = workload_count_down();
    bool was_counted = true;
    vector_each(each, &fds) {
        AUTO_CLOSE int fd = (int)*each;
        uint64_t part = 0;
        was_counted &= read(fd, &part, sizeof part) == sizeof part;
        *count += part;
    }
    if (!has_run)
        return error_new("there is no loop of known length for this processor");
    return was_counted && !event->lacks_core_types ? NULL
                                                   : error_new("no counter was free for it on every core");
}

static void check_counted(struct deep_check *check, const char *name, const char *title, uint64_t truth)
{
    AUTO_FREE char *spec = text_format("%s:u", name);
    CLEANUP(event_free) struct event event;
    uint64_t count = 0;
    if (went_well(check, find_event(check, spec, USE_COUNTING, &event), OUTCOME_SKIP, name, title) &&
        went_well(check, count_loop(&event, &count), OUTCOME_SKIP, name, title))
        print_verdict(check, name, title, verdict_on_count(count, truth), NULL);
}

static void check_simulated(struct deep_check *check)
{
    const char *const options[] = {"--simulate", "-e", "instructions,L1-dcache-misses", NULL};
    const char *const name = "--simulate", *const title = "instruction count";
    struct error *obstacle =
        __sanitizer_print_stack_trace ? error_new("this prec was built with a sanitizer") : valgrind_check();
    struct trial trial;
    if (!went_well(check, obstacle, OUTCOME_SKIP, name, title) ||
        !went_well(check, trial_run(options, "simulated", &trial), OUTCOME_FAIL, name, title))
        return;
    if (workload_count_down())
        print_verdict(check, name, title,
                      verdict_on_count(trial.events[0].weights[PART_COUNTDOWN], 2 * (uint64_t)WORKLOAD_STEPS),
                      NULL);
    print_verdict(check, name, "cache loop", verdict_on_cache(&trial.events[1]), NULL);
}

/* It leaves out the host's name and the user's, since the text is meant to be made public. */
static void describe_machine(const struct deep_check *check)
{
    CLEANUP(interner_free) struct interner texts = {0};
    struct run_record run = {0};
    machine_describe(&run, &texts);
    struct machine_facts facts;
    machine_facts_read(&facts);
    AUTO_FREE char *cores = NULL;
    vector_each(pmu, &check->pmus.list)
        if (pmu->is_core)
            text_append(&cores, ", ", "%s", pmu->name);
    fprintf(check->out, "prec " PREC_VERSION " on Linux %s, %s\n", run.kernel, run.architecture);
    fprintf(check->out, "%s, %" PRIu32 " CPU%s%s%s; PMU: %s\n", run.cpu_model, run.cpu_count,
            text_plural(run.cpu_count), *facts.hypervisor ? " under " : "", facts.hypervisor,
            cores ? cores : "none");
    fprintf(check->out, "%s%s, perf_event_paranoid %d\n\n",
            facts.perfmon || facts.sys_admin ? "privileged" : "unprivileged",
            facts.in_container ? " in a container" : "", facts.paranoid);
}

static bool check_deeply(FILE *out)
{
    struct deep_check check = {.out = out};
    pmus_read(&check.pmus);
    describe_machine(&check);
    survey_check(out);
    fputc('\n', out);
    check_counted(&check, "instructions", "instruction count", 2 * (uint64_t)WORKLOAD_STEPS);
    check_counted(&check, "branches", "branch count", WORKLOAD_STEPS);
    for (size_t i = 0; i < COUNT_OF(sampled_checks); i++)
        check_sampled(&check, &sampled_checks[i]);
    check_simulated(&check);
    pmus_free(&check.pmus);

    const unsigned passed = check.tally[OUTCOME_PASS], failed = check.tally[OUTCOME_FAIL];
    fprintf(out, "\n%u passed, %u failed, %u skipped.\n", passed, failed, check.tally[OUTCOME_SKIP]);
    if (failed)
        fputs("Do not trust a failed event on this machine. Please put all of this text in a bug report.\n",
              out);
    return passed && !failed;
}

struct error *survey_answer(FILE *out, const char *depth, bool *passed)
{
    *passed = true;
    if (!*depth)
        survey_check(out);
    else if (strcmp(depth, "deep") == 0)
        *passed = check_deeply(out);
    else if (!text_starts_with(depth, WORKLOAD_PREFIX) || !workload_run(depth + strlen(WORKLOAD_PREFIX)))
        return error_new("--check takes only =deep, and not '%s'", depth);
    return NULL;
}
