#include "recorder/command/settings.h"

#include "base/quantity.h"
#include "base/text.h"
#include "recorder/command/compare.h"
#include "recorder/command/imported_run.h"
#include "recorder/wall/wall_source.h"

#define DEFAULT_RING_BYTES GIB
#define DEFAULT_IMAGES_BYTES (2 * GIB)
#define LEAST_STACK_BYTES KIB
/* A record has at most 64 KiB, of which the registers and the kernel's chain need some. */
#define MOST_STACK_BYTES (62 * KIB)

#define FIELD(name) offsetof(struct prec_settings, name)

static struct error *set_stacks(void *field, const char *value)
{
    size_t index = 0;
    if (value)
        TRY(option_choose(value, (const char *const[]){"dwarf", "fp", NULL}, &index));
    *(enum stack_mode *)field = index ? STACKS_FRAME_POINTERS : STACKS_DWARF;
    return NULL;
}

static struct error *set_check(void *field, const char *value)
{
    *(const char **)field = value ? value : "";
    return NULL;
}

static struct error *set_stack_size(void *field, const char *value)
{
    uint64_t bytes;
    TRY(quantity_parse_size(value, &bytes));
    if (bytes < LEAST_STACK_BYTES || bytes > 64 * KIB)
        return error_new("it must be from 1K to 64K, which is the most that the kernel copies");
    *(uint32_t *)field = (uint32_t)(bytes < MOST_STACK_BYTES ? bytes / 8 * 8 : MOST_STACK_BYTES);
    return NULL;
}

static struct error *set_ring_size(void *field, const char *value)
{
    TRY(option_size(field, value));
    const uint64_t bytes = *(uint64_t *)field;
    return bytes < RING_LEAST_BYTES || bytes > RING_MOST_BYTES ? error_new("it must be from 1M to 1024G")
                                                               : NULL;
}

static struct error *set_name(void *field, const char *value)
{
    TRY(option_text(field, value));
    return strchr(value, '/') ? error_new("a name has no slash. For a path, use -o FILE") : NULL;
}

static const struct option_row sampling_rows[] = {
    {'e', "events", "SPEC[,SPEC]",
     "what to sample: NAME[:COUNT[:UNITMASK[:KERNEL[:USER]]]], or with :u, :k or :p. Default: cycles, else "
     "cpu-clock, else ptrace-clock",
     option_sampled_events, FIELD(specs)},
    {'F', "frequency", "HZ",
     "samples a second, where no COUNT is given. Default: 3989; 997 with -g or -s; 229 while Python's "
     "frames are read. ptrace-clock gives at most the kernel's tick rate",
     option_count, FIELD(frequency_hz)},
    {'g', "callgraph", "[=dwarf|fp]",
     "record whole stacks: by unwind tables (the default), or by frame pointers", set_stacks, FIELD(stacks)},
    {0, "wall", NULL, "record elapsed time, running or waiting, with stacks and what each wait was for",
     option_flag, FIELD(wall)},
    {0, "stack-size", "SIZE", "how much of the stack -g looks at, up to 64K. Default: 32K", set_stack_size,
     FIELD(stack_size)},
    {0, "native", NULL, "leave Python's own functions out of the stacks", option_flag, FIELD(is_native)},
    {0, "runtime-flags", NULL, "set the command's environment so that Java, Node and .NET name their code",
     option_flag, FIELD(sets_runtime_flags)},
    {0, "simulate", "[=exact|fast]",
     "simulate the caches instead of sampling. exact (the default) counts instructions, misses and branches "
     "under valgrind, tens of times slower. fast estimates data misses from short bursts, at most 3 times "
     "slower",
     option_simulate, FIELD(method)},
    {0, "data", NULL,
     "record the object that each sample touched, for prep --by data: with --simulate=fast, page-faults or a "
     "precise memory event",
     option_flag, FIELD(wants_data)},
    {0, "cache", "I1|D1|LL=SIZE,WAYS,LINE", "the geometry of a simulated cache; may be repeated",
     option_cache, FIELD(caches)},
    {0},
};

static const struct option_row target_rows[] = {
    {'p', "pid", "PID[,PID]", "attach to running processes, with their threads and new children", option_ids,
     FIELD(target.pids)},
    {0, "children", NULL, "with -p, also attach to the descendants that exist already", option_flag,
     FIELD(target.children)},
    {'s', "system-wide", NULL, "sample everything that runs on this machine", option_flag,
     FIELD(target.system_wide)},
    {0, "cpu", "LIST", "sample only on these CPUs, such as 0,4-7", option_ids, FIELD(target.cpus)},
    {0, "cgroup", "PATH", "sample only this cgroup (v2) and those below it", option_text,
     FIELD(target.cgroup)},
    {0},
};

static const struct option_row time_rows[] = {
    {0, "duration", "TIME", "stop sampling after this long; a command is waited for, never killed",
     option_duration, FIELD(duration_ns)},
    {0, "delay", "TIME", "start sampling after this long", option_time, FIELD(delay_ns)},
    {0, "paused", NULL, "start sampling when the command calls prec_resume()", option_flag, FIELD(paused)},
    {0, "repeat", "N", "record N runs, so that prep --diff can tell a change from noise", option_count,
     FIELD(repeat)},
    {0, "compare", NULL,
     "record two commands, each in quotes, in pairs of runs, and say whether the second is faster. --repeat "
     "sets the number of pairs",
     option_flag, FIELD(compare)},
    {0},
};

static const struct option_row output_rows[] = {
    {'d', "session-dir", "DIR",
     "the folder of current.prec and previous.prec. Default: ./" DEFAULT_SESSION_FOLDER, option_text,
     FIELD(recording.session.folder)},
    {0, "name", "NAME", "write NAME.prec in that folder, which prep reads as session:NAME", set_name,
     FIELD(recording.session.name)},
    {'o', "output", "FILE", "write this file instead", option_text, FIELD(recording.session.output)},
    {'a', "append", NULL, "add a run to the existing recording", option_flag,
     FIELD(recording.session.append)},
    {0, "ring-size", "SIZE", "the most that the file grows to; then the oldest samples go. Default: 1G",
     set_ring_size, FIELD(recording.ring_bytes)},
    {0, "images-size", "SIZE", "the most that the kept copies of binaries take; 0 keeps none. Default: 2G",
     option_size, FIELD(recording.images_bytes)},
    {'k', "vmlinux", "FILE", "the running kernel's ELF file, for its lines and assembly; names need none",
     option_text, FIELD(recording.vmlinux)},
    {0},
};

static const struct option_row other_rows[] = {
    {0, "import", "FILE", "convert a recording of perf's, such as perf.data; - reads it from stdin",
     option_text, FIELD(import)},
    {0, "list-events", NULL, "list this machine's events, or those that mention WORD", option_flag,
     FIELD(list_events)},
    {0, "check", "[=deep]",
     "say what works here, what does not, why, and the fix. deep also tests each event on known workloads",
     set_check, FIELD(check)},
    {'t', "separate-thread", NULL, "accepted for OProfile's sake: threads are always kept apart",
     option_ignore, 0},
    {'c', "separate-cpu", NULL, "likewise: CPUs are always kept apart", option_ignore, 0},
    {'l', "lazy-conversion", NULL, "likewise: there is nothing to convert", option_ignore, 0},
    {'V', "verbose", "WHAT", "prec --check explains the machine, and prep --info a recording", NULL, 0},
    {0, "call-graph", "MODE", "use -g, or --callgraph=fp", NULL, 0},
    {0},
};

static const char usage[] = "Usage: prec [OPTIONS] [--] COMMAND...\n"
                            "       prec [OPTIONS] -p PID[,PID...]\n"
                            "       prec [OPTIONS] -s [[--] COMMAND...]\n"
                            "       prec [OPTIONS] --import FILE\n"
                            "       prec [OPTIONS] --compare 'OLD COMMAND' 'NEW COMMAND'\n"
                            "       prec --list-events [WORD] | --check[=deep]\n"
                            "Samples where programs spend their time, for prep and pannotate to report.\n";

static const char examples[] =
    "  prec ./matmul && prep -l           where does it spend its time?\n"
    "  prec -g ./matmul && prep --tree    and who calls what?\n"
    "  prec --wall make && prep --tree    where does it wait?\n"
    "  prec -e cache-misses ./matmul      where does it miss the cache?\n"
    "  prec --simulate=fast ./matmul      the same, on a machine with no counters\n"
    "  prec --compare ./old ./new         did my change help?\n"
    "  prec -p 1234 --duration 10s        watch a running process\n"
    "  sudo prec -s --ring-size 64M       keep the machine's recent past\n";

static struct error *check_bursts(const struct prec_settings *settings)
{
    const struct target *target = &settings->target;
    if (target->system_wide || target->cpus.count || target->cgroup)
        return error_new("--simulate=fast watches a command or -p, and not -s, --cpu or --cgroup");
    if (settings->frequency_hz)
        return error_new("--simulate=fast spaces its bursts so as to bound the slowdown: leave out -F");
    if (settings->compare)
        return error_new("--compare judges by time, which the pauses of --simulate=fast distort. Record each "
                         "command, and use prep --diff");
    return NULL;
}

static struct error *check_simulation(const struct prec_settings *settings)
{
    if (settings->method == METHOD_MODELLED)
        return check_bursts(settings);
    if (settings->method == METHOD_SAMPLED)
        return caches_are_set(&settings->caches) ? error_new("--cache needs --simulate") : NULL;
    const struct target *target = &settings->target;
    if (target->pids.count || target->system_wide || target->cpus.count || target->cgroup)
        return error_new("--simulate can only watch a command that it starts: prec --simulate COMMAND. For "
                         "-p, use --simulate=fast");
    if (settings->duration_ns || settings->delay_ns)
        return error_new(
            "--simulate counts the whole run, with no --duration or --delay. For a part of it, use "
            "--paused and prec_resume()");
    if (settings->stacks || settings->frequency_hz)
        return error_new("--simulate counts exactly and has no stacks: leave out %s",
                         settings->stacks ? "-g" : "-F");
    return NULL;
}

/* -e wall-clock means --wall. Any other -e beside it can only choose the clock that samples running code. */
static struct error *check_wall(struct prec_settings *settings)
{
    event_specs *specs = &settings->specs;
    if (specs->count == 1 && strcmp(specs->items[0].name, WALL_CLOCK_NAME) == 0) {
        if (specs->items[0].period || specs->items[0].user != specs->items[0].kernel)
            return error_new(WALL_CLOCK_NAME " takes no count or mode. For the rate of samples, use -F");
        specs_free(specs);
        settings->wall = true;
    }
    vector_each(spec, specs)
        if (strcmp(spec->name, WALL_CLOCK_NAME) == 0 ||
            (settings->wall && (specs->count > 1 || !text_ends_with(spec->name, "-clock"))))
            return error_new("--wall records " WALL_CLOCK_NAME
                             " alone. Record other events in a run of their own");
    if (!settings->wall)
        return NULL;
    if (settings->method != METHOD_SAMPLED)
        return error_new("--wall cannot be combined with --simulate, which has no real time");
    if (settings->target.cpus.count)
        return error_new("--wall cannot be combined with --cpu, because a thread that waits is on no CPU");
    if (settings->stacks == STACKS_FRAME_POINTERS)
        return error_new("--wall needs unwind tables, because the kernel does not show a blocked thread's "
                         "frame pointer. Leave out --callgraph=fp");
    settings->stacks = STACKS_DWARF;
    return NULL;
}

static struct error *check(struct prec_settings *settings)
{
    const struct session_options *session = &settings->recording.session;
    const bool has_command = settings->operands.count;
    TRY(check_wall(settings));
    if (settings->stack_size && settings->stacks != STACKS_DWARF)
        return error_new("--stack-size is for the stacks that -g (--callgraph=dwarf) records");
    if (session->output && (session->name || session->folder))
        return error_new("--output names the whole path: leave out %s",
                         session->name ? "--name" : "--session-dir");
    if (session->output && strcmp(session->output, "-") == 0)
        return error_new("a recording is a file, and cannot go to stdout. To send one, use prep --archive -");
    if (settings->import)
        return imported_run_check(settings);
    if (settings->wants_data && (settings->wall || settings->method == METHOD_EXACT))
        return error_new("--data needs the address that each sample touched, and %s has none. Try "
                         "--simulate=fast or -e page-faults",
                         settings->wall ? "--wall" : "plain --simulate");
    if (settings->compare)
        TRY(compare_check(settings));
    TRY(check_simulation(settings));
    TRY(target_resolve(&settings->target, has_command));
    if (!has_command && !settings->target.pids.count && !settings->target.system_wide)
        return error_new(
            "there is no command to profile. Try: prec ./program, prec -p PID or prec -s. See prec --help");
    if (!has_command && settings->paused)
        return error_new("--paused needs a command that calls prec_resume(). To start later, use --delay");
    if (!has_command && settings->repeat > 1 && !settings->duration_ns)
        return error_new("--repeat needs a command or a --duration");
    return NULL;
}

struct error *prec_settings_parse(struct prec_settings *settings, int argc, char **argv)
{
    *settings = (struct prec_settings){.recording = {.host = &this_host,
                                                     .ring_bytes = DEFAULT_RING_BYTES,
                                                     .images_bytes = DEFAULT_IMAGES_BYTES}};
    const struct option_group groups[] = {{"What to measure", sampling_rows, settings},
                                          {"What to watch", target_rows, settings},
                                          {"When", time_rows, settings},
                                          {"Where to write", output_rows, settings},
                                          {"Other", other_rows, settings}};
    const struct command_line line = {"prec", usage, examples, groups, COUNT_OF(groups), true};
    TRY(options_parse(&line, argc, argv, &settings->operands));
    /* Each command of --compare is one word, so more options may follow them. */
    if (settings->compare && settings->operands.count > 2) {
        struct operands rest;
        TRY(options_parse(&line, (int)settings->operands.count - 1, settings->operands.words + 1, &rest));
        settings->operands.count = 2 + rest.count;
        settings->operands.answered = rest.answered;
    }
    settings->recording.method = settings->method;
    if (settings->operands.answered)
        return NULL;
    if (settings->check && (settings->list_events || settings->operands.count))
        return error_new("--check takes nothing else");
    if (settings->list_events && settings->operands.count > 1)
        return error_new("--list-events takes one word at most");
    return settings->check || settings->list_events ? NULL : check(settings);
}

void prec_settings_free(struct prec_settings *settings)
{
    specs_free(&settings->specs);
    target_free(&settings->target);
}
