#include "recorder/import/provenance.h"

#include "base/clock.h"
#include "base/quantity.h"
#include "base/text.h"

/* The options of perf record that always take a value, by perf-record(1). */
#define LETTERS_WITH_VALUE "CDFGcejkmoprtu"
static const char *const words_with_value[] = {"affinity",
                                               "branch-filter",
                                               "call-graph",
                                               "cgroup",
                                               "clockid",
                                               "control",
                                               "count",
                                               "cpu",
                                               "delay",
                                               "event",
                                               "filter",
                                               "freq",
                                               "max-size",
                                               "mmap-flush",
                                               "mmap-pages",
                                               "output",
                                               "pfm-events",
                                               "pid",
                                               "realtime",
                                               "proc-map-timeout",
                                               "switch-max-files",
                                               "synth",
                                               "tid",
                                               "uid",
                                               "vmlinux",
                                               "ldlat",
                                               "num-thread-synthesize"};

struct perf_call {
    size_t command_index; /* of the first word of the command that perf ran; the count of words if none */
    const char *pids, *tids, *cpus, *cgroup;
    bool has_all_cpus;
};

static void take_option(struct perf_call *call, char letter, const char *name, const char *value)
{
    if (letter == 'p' || !strcmp(name, "pid"))
        call->pids = value;
    else if (letter == 't' || !strcmp(name, "tid"))
        call->tids = value;
    else if (letter == 'C' || !strcmp(name, "cpu"))
        call->cpus = value;
    else if (letter == 'G' || !strcmp(name, "cgroup"))
        call->cgroup = value;
}

/* These two return whether the option's value is the next word. */
static bool take_long_option(struct perf_call *call, const char *word, const char *next)
{
    const size_t length = strcspn(word, "=");
    for (size_t i = 0; i < COUNT_OF(words_with_value); i++) {
        if (strlen(words_with_value[i]) != length || strncmp(word, words_with_value[i], length) != 0)
            continue;
        take_option(call, 0, words_with_value[i], word[length] ? word + length + 1 : next);
        return !word[length];
    }
    call->has_all_cpus |= !strcmp(word, "all-cpus");
    return false;
}

static bool take_letters(struct perf_call *call, const char *letters, const char *next)
{
    /* What follows I, S or z in the same word is that option's value. */
    const size_t flags = strcspn(letters, LETTERS_WITH_VALUE "ISz");
    call->has_all_cpus |= memchr(letters, 'a', flags) != NULL;
    if (!letters[flags] || !strchr(LETTERS_WITH_VALUE, letters[flags]))
        return false;
    take_option(call, letters[flags], "", letters[flags + 1] ? letters + flags + 1 : next);
    return !letters[flags + 1];
}

static struct perf_call parse_call(const struct description *description)
{
    const char *const *words = description->command_line.items;
    const size_t count = description->command_line.count;
    struct perf_call call = {0};
    if (!words)
        return call;
    size_t at = 0;
    while (at < count && strcmp(words[at++], "record") != 0)
        continue;
    while (at < count && words[at][0] == '-') {
        const char *word = words[at++], *next = at < count ? words[at] : NULL;
        if (!strcmp(word, "--"))
            break;
        if (word[1] == '-' ? take_long_option(&call, word + 2, next) : take_letters(&call, word + 1, next))
            at += next != NULL;
    }
    call.command_index = at;
    return call;
}

static enum run_mode mode_of(const struct description *description, const struct perf_call *call)
{
    if (call->pids || call->tids)
        return RUN_ATTACHED;
    if (description->command_line.count)
        return call->has_all_cpus || call->cpus || call->command_index == description->command_line.count
                   ? RUN_SYSTEM
                   : RUN_COMMAND;
    bool has_cpus = false;
    vector_each(event, &description->events) {
        if (event->attr.enable_on_exec)
            return RUN_COMMAND;
        has_cpus |= (event->attr.sample_type & PERF_SAMPLE_CPU) != 0;
    }
    return has_cpus ? RUN_SYSTEM : RUN_ATTACHED;
}

bool provenance_is_system_wide(const struct description *description)
{
    const struct perf_call call = parse_call(description);
    return mode_of(description, &call) == RUN_SYSTEM;
}

static char *describe_target(const struct perf_call *call)
{
    const char *const parts[][2] = {
        {"pid", call->pids}, {"tid", call->tids}, {"cpu", call->cpus}, {"cgroup", call->cgroup}};
    char *text = NULL;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i][1])
            text_append(&text, ", ", "%s %s", parts[i][0], parts[i][1]);
    return text;
}

static char *words_from(const struct description *description, size_t first)
{
    const size_t count = description->command_line.count;
    return first < count ? text_shell_words(description->command_line.items + first, count - first) : NULL;
}

static char *describe_origin(const struct description *description, const char *name)
{
    char *text = text_format("%s, by perf", name);
    if (description->perf_version)
        text_append(&text, " ", "%s", description->perf_version);
    AUTO_FREE char *arguments = words_from(description, 1);
    if (arguments)
        text_append(&text, ": ", "perf %s", arguments);
    return text;
}

/* Only with --clockid does a file tie its clock to the date. Otherwise it ended when it was last written. */
static uint64_t start_unix_ns(const struct perf_file *file, uint64_t start_ns)
{
    const struct description *description = &file->description;
    if (description->unix_offset_ns)
        return start_ns + description->unix_offset_ns;
    const uint64_t end_ns = file->written_unix_ns ? file->written_unix_ns : clock_ns(CLOCK_REALTIME);
    const uint64_t duration_ns = description->last_sample_ns - start_ns;
    return description->last_sample_ns > start_ns && duration_ns < end_ns ? end_ns - duration_ns : end_ns;
}

void provenance_describe(struct perf_file *file, const char *name, uint64_t start_ns, struct run_record *run)
{
    struct description *description = &file->description;
    const struct perf_call call = parse_call(description);
    AUTO_FREE char *command = words_from(description, call.command_index);
    AUTO_FREE char *target = describe_target(&call);
    AUTO_FREE char *origin = describe_origin(description, name);
    run->start_unix_us = start_unix_ns(file, start_ns) / NS_PER_US;
    run->mode = mode_of(description, &call);
    run->command = interner_keep(&description->texts, command);
    run->target = interner_keep(&description->texts, target);
    run->origin = interner_keep(&description->texts, origin);
    run->cpu_count = description->cpu_count;
    run->host = description->host;
    run->cpu_model = description->cpu_model ? description->cpu_model : description->cpu_id;
    run->kernel = description->kernel_release;
    run->architecture = description->architecture;
}
