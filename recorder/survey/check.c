/* prec --check. */
#include "base/quantity.h"
#include "base/text.h"
#include "recorder/bursts/burst_source.h"
#include "recorder/events/probe.h"
#include "recorder/simulate/valgrind.h"
#include "recorder/survey/survey.h"
#include "recorder/target/ptrace_permission.h"

#include <sys/mman.h>
#include <unistd.h>

#define LABEL_WIDTH 18
/* Rings are tried up to the first size. Below the second, samples with stacks are easily lost. */
#define RING_MOST_BYTES (8 * MIB)
#define RING_ENOUGH_BYTES (512 * KIB)

static void print_line(FILE *out, const char *label, const char *answer, const char *detail)
{
    fprintf(out, "%-*s %-4s %s\n", LABEL_WIDTH, label, answer, detail);
}

static void print_no(FILE *out, const char *label, const struct diagnosis *diagnosis)
{
    print_line(out, label, "no", diagnosis->cause);
    if (*diagnosis->fix)
        print_line(out, "", "", diagnosis->fix);
}

static void print_outcome(FILE *out, const char *label, struct error *error, const char *detail)
{
    print_line(out, label, error ? "no" : "yes", error ? error->message : detail);
    error_free(error);
}

struct ability {
    const char *label, *spec;
    bool system_wide;
    const char *detail;
};

static bool check_ability(FILE *out, const struct ability *ability, const struct pmus *pmus)
{
    const struct event_request request = {USE_SAMPLING, .system_wide = ability->system_wide};
    CLEANUP(event_free) struct event event;
    const int errnum = event_probe_name(ability->spec, &request, pmus, &event);
    if (errnum) {
        const struct diagnosis diagnosis = event_diagnose(&event, &request, false, errnum);
        print_no(out, ability->label, &diagnosis);
        return false;
    }
    const bool skids = event_to_record(&event).flags & EVENT_SKIDS;
    AUTO_FREE char *detail =
        text_format("%s%s%s", ability->detail, event.encodings.count > 1 ? ", on each core type" : "",
                    skids ? "; not precise, so counts land a little late" : "");
    print_line(out, ability->label, "yes", detail);
    return true;
}

/* Whether a ring of that size can be mapped for every CPU at once. */
static bool rings_fit(const struct event *clock, size_t cpu_count, size_t data_bytes)
{
    const size_t size = data_bytes + (size_t)sysconf(_SC_PAGESIZE);
    AUTO_FREE void **rings = memory_new(cpu_count, sizeof *rings);
    size_t mapped = 0;
    for (; mapped < cpu_count; mapped++) {
        AUTO_CLOSE int fd =
            event_open(clock, clock->encodings.items, &(struct perf_event_attr){.disabled = 1},
                       (struct event_target){0, -1, false});
        rings[mapped] = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (rings[mapped] == MAP_FAILED)
            break;
    }
    for (size_t i = 0; i < mapped; i++)
        munmap(rings[i], size);
    return mapped == cpu_count;
}

static void check_rings(FILE *out, const struct pmus *pmus)
{
    CLEANUP(event_free) struct event clock;
    size_t bytes = 0;
    if (event_probe_name("cpu-clock:u", &(struct event_request){.use = USE_SAMPLING}, pmus, &clock) == 0) {
        const size_t cpu_count = (size_t)sysconf(_SC_NPROCESSORS_ONLN);
        for (size_t next = (size_t)sysconf(_SC_PAGESIZE);
             next <= RING_MOST_BYTES && rings_fit(&clock, cpu_count, next); next *= 2)
            bytes = next;
    }
    AUTO_FREE char *detail = text_format("%s%s for each CPU", bytes == RING_MOST_BYTES ? "at least " : "",
                                         quantity_size(bytes).text);
    print_line(out, "ring size", bytes >= RING_ENOUGH_BYTES ? "yes" : "no", detail);
    if (bytes < RING_ENOUGH_BYTES) {
        const struct diagnosis limit = diagnose_lock_limit();
        print_line(out, "", "", limit.cause);
        print_line(out, "", "", limit.fix);
    }
}

/* Without perf_event_open, -p falls back to ptrace. The probe is a child that tries to trace us, which takes
 * the same permission as tracing a process that one did not start. */
static void check_attach(FILE *out, bool has_perf, const struct pmus *pmus)
{
    if (!has_perf) {
        struct error *refusal = ptrace_probe(getpid());
        const bool can_trace = !refusal;
        error_free(refusal);
        if (can_trace) {
            print_line(out, "attach", "yes", "-p samples with " PTRACE_CLOCK_NAME);
            return;
        }
    }
    struct machine_facts facts;
    machine_facts_read(&facts);
    const char *detail =
        facts.perfmon || facts.sys_admin ? "-p takes any process" : "-p takes this user's own processes";
    check_ability(out, &(struct ability){"attach", "cpu-clock:u", false, detail}, pmus);
}

void survey_check(FILE *out)
{
    CLEANUP(pmus_free) struct pmus pmus;
    pmus_read(&pmus);
    const struct ability software = {"software events", "cpu-clock:u", false,
                                     "cpu-clock, page-faults and others"};
    const struct ability hardware = {"hardware events", "cycles", false,
                                     "cycles and others: see --list-events"};
    const struct ability kernel = {"kernel samples", "cpu-clock:k", false, "time in the kernel is sampled"};
    const struct ability system_wide = {"system-wide", "cpu-clock", true, "-s, --cpu and --cgroup"};
    const bool has_perf = check_ability(out, &software, &pmus);
    check_ability(out, &hardware, &pmus);
    check_ability(out, &kernel, &pmus);
    check_attach(out, has_perf, &pmus);
    check_ability(out, &system_wide, &pmus);
    if (has_perf)
        check_rings(out, &pmus);
    else
        print_line(out, "ring size", "no", "rings come with perf_event_open");
    print_outcome(out, PTRACE_CLOCK_NAME, ptrace_probe(0),
                  "samples a command's CPU time without perf_event_open");
    print_outcome(out, "simulation", valgrind_check(),
                  "--simulate counts instructions, cache misses and branches");
    struct burst_plan plan;
    print_outcome(out, "fast simulation",
                  burst_plan_make(&plan, USE_SAMPLING, &(event_specs){0}, &(struct caches){0})
                      ?: burst_source_check(&plan),
                  "--simulate=fast estimates data cache misses");
}
