#include "recorder/simulate/gather.h"

#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>

#define MOST_PROCESS_WARNINGS 5

typedef VECTOR(struct valgrind_log) log_vector;

struct site_key {
    uint64_t address;
    uint32_t thread, object;
};

struct gatherer {
    struct simulation *simulation;
    const struct valgrind_run *run;
    struct ledger *ledger;
    const struct site_sink *sink;
    size_t incomplete_count;

    /* These describe the process that is being read. */
    bool part_counts;
    uint32_t thread;
    struct interner objects, site_keys;
    VECTOR(struct simulated_site) sites;
};

static void log_vector_free(log_vector *logs)
{
    vector_each(log, logs)
        valgrind_log_free(log);
    vector_free(logs);
}

static FILE *open_file(const struct valgrind_run *run, const struct valgrind_log *log, const char *suffix)
{
    AUTO_FREE char *path =
        text_format("%s/%" PRIu64 ".%" PRIu32 ".%s", run->folder, log->exec_unix_ns, log->pid, suffix);
    return fopen(path, "re");
}

static void read_log(const struct valgrind_run *run, const char *name, log_vector *logs)
{
    char *end;
    struct valgrind_log log = {.exec_unix_ns = strtoull(name, &end, 10)};
    if (*end != '.' || !text_ends_with(name, ".log"))
        return;
    log.pid = (uint32_t)strtoul(end + 1, NULL, 10);
    FILE *in = open_file(run, &log, "log");
    if (!in)
        return;
    valgrind_log_parse(in, &log);
    fclose(in);
    /* A process that was killed before it logged its command has no costs. */
    if (log.command)
        vector_push(logs, log);
    else
        valgrind_log_free(&log);
}

static int compare_starts(const void *left_log, const void *right_log)
{
    const struct valgrind_log *left = left_log, *right = right_log;
    if (left->exec_unix_ns != right->exec_unix_ns)
        return ORDER(left->exec_unix_ns, right->exec_unix_ns);
    return left->elapsed_ms != right->elapsed_ms ? ORDER(left->elapsed_ms, right->elapsed_ms)
                                                 : ORDER(left->pid, right->pid);
}

/* Reads the logs in the order in which their processes started, so that a parent precedes its children. */
static struct error *read_logs(const struct valgrind_run *run, log_vector *logs)
{
    DIR *folder = opendir(run->folder);
    if (!folder)
        return error_system(errno, "cannot read the simulator's files in %s", run->folder);
    for (const struct dirent *entry; (entry = readdir(folder));)
        read_log(run, entry->d_name, logs);
    closedir(folder);
    vector_sort(logs, compare_starts);

    CLEANUP(id_map_free) struct id_map by_pid = {0};
    const struct valgrind_log *first = NULL;
    vector_each(log, logs) {
        log->is_forked = first && first->exec_unix_ns == log->exec_unix_ns;
        if (!log->is_forked) {
            first = log;
            id_map_clear(&by_pid);
        }
        const uint32_t parent = id_map_get(&by_pid, log->parent_pid);
        log->is_orphan = log->is_forked && parent == NO_ID;
        log->parent = log->is_orphan ? first : log->is_forked ? &logs->items[parent] : NULL;
        id_map_put(&by_pid, log->pid, (uint32_t)(log - logs->items));
    }
    return NULL;
}

static struct error *check_logs(const log_vector *logs)
{
    const struct valgrind_log *last = NULL;
    vector_each(log, logs) {
        if (log->unknown_instruction && log->died_of_illegal_instruction)
            return error_new(
                "cannot simulate %s: valgrind does not know the instruction %s. Build without "
                "-march=native; on x86-64 the usual cause is AVX-512, which -mno-avx512f turns off",
                log->command, log->unknown_instruction);
        /* The command is the first process, in the last program that it ran. */
        if (log->pid == logs->items[0].pid)
            last = log;
    }
    if (!last) {
        struct error *error =
            error_new("cannot simulate: valgrind did not start the command; its reason should be above");
        error->errnum = ENOEXEC;
        return error;
    }
    if (!last->is_finished && last->complaint)
        return error_new("cannot simulate %s: valgrind gave up with \"%s\". A newer valgrind may help",
                         last->command, last->complaint);
    return NULL;
}

static void begin_part(void *context, const struct callgrind_part *part)
{
    struct gatherer *gatherer = context;
    gatherer->part_counts = ledger_begin_part(gatherer->ledger, part);
    gatherer->thread = part->thread == gatherer->ledger->process.main_thread ? 0 : part->thread;
    if (!gatherer->simulation->description) {
        AUTO_FREE char *geometry = caches_text(&part->caches);
        gatherer->simulation->description = text_format("%s: %s", part->creator, geometry);
    }
}

static void add_cost(void *context, const char *object, uint64_t address, const struct costs *costs)
{
    struct gatherer *gatherer = context;
    if (!gatherer->part_counts)
        return;
    const struct site_key key = {address, gatherer->thread,
                                 object ? interner_add_text(&gatherer->objects, object) : NO_ID};
    const uint32_t index = interner_add(&gatherer->site_keys, &key, sizeof key);
    if (index == gatherer->sites.count)
        vector_push(&gatherer->sites,
                    (struct simulated_site){.thread = key.thread,
                                            .object = interner_keep(&gatherer->objects, object),
                                            .address = address});
    costs_add(&gatherer->sites.items[index].costs, costs);
}

static void end_part(void *context, const struct callgrind_part *part)
{
    ledger_end_part(((struct gatherer *)context)->ledger, part);
}

static void warn(struct gatherer *gatherer, char *sentence)
{
    vector_push(&gatherer->simulation->report.warnings, sentence);
}

static bool is_running(const struct valgrind_run *run, uint32_t pid)
{
    vector_each(running, &run->running)
        if (*running == pid)
            return true;
    return false;
}

static void warn_of_process(struct gatherer *gatherer, const struct valgrind_log *log)
{
    const bool is_whole = log->is_finished || gatherer->ledger->process.ends_in_exec;
    if ((!log->refused_setuid && (is_whole || is_running(gatherer->run, log->pid))) ||
        gatherer->incomplete_count++ >= MOST_PROCESS_WARNINGS)
        return;
    const char *trouble =
        log->refused_setuid ? "could not run a set-user-ID program, which valgrind refuses to do"
        : log->complaint    ? "lacks some or all of its counts, since valgrind gave up on it"
                            : "lacks some or all of its counts: it was killed by SIGKILL, or ran "
                              "exec by a function whose name the simulator does not know";
    warn(gatherer, text_format("Process %" PRIu32 " (%s) %s.", log->pid, log->command, trouble));
}

static struct error *read_process(struct gatherer *gatherer, const struct valgrind_log *log)
{
    const struct callgrind_handler handler = {begin_part, gatherer->sink ? add_cost : NULL, end_part,
                                              gatherer};
    ledger_begin_process(gatherer->ledger, log);
    FILE *in = open_file(gatherer->run, log, "out");
    struct error *error = in ? callgrind_parse(in, &handler) : error_system(errno, "cannot open it");
    if (in)
        fclose(in);
    if (!error && log->is_finished && !gatherer->ledger->process.has_parts)
        error = error_new("it is empty");
    if (error && !log->is_finished) {
        /* The process was killed while it wrote this file, or is still writing it. */
        error_free(error);
        error = NULL;
        gatherer->ledger->process.ends_in_exec = false;
    }
    error = error_prefix(error, "callgrind's output for process %" PRIu32 " (%s) is damaged", log->pid,
                         log->command);
    error = error_advise(error, "If the disk is full, set TMPDIR to a folder with more room");
    warn_of_process(gatherer, log);

    if (!error && gatherer->sink && gatherer->sites.count)
        error =
            gatherer->sink->take(gatherer->sink->context, log, gatherer->sites.items, gatherer->sites.count);
    interner_free(&gatherer->objects);
    interner_free(&gatherer->site_keys);
    vector_free(&gatherer->sites);
    return error;
}

static void warn_of_run(struct gatherer *gatherer)
{
    const struct ledger *ledger = gatherer->ledger;
    const struct valgrind_run *run = gatherer->run;
    if (gatherer->incomplete_count > MOST_PROCESS_WARNINGS)
        warn(gatherer, text_format("In all, %zu processes are incomplete.", gatherer->incomplete_count));
    if (run->running.count)
        warn(gatherer,
             text_format("Processes that outlived the command (%zu of them) lack some or all of their "
                         "counts; have it wait for them. Remove %s once they have ended.",
                         run->running.count, run->folder));
    if (ledger->has_unseen_fork)
        warn(gatherer,
             text_copy("Some work is counted twice: a child inherited counts from its parent, which "
                       "forked by a function whose name the simulator does not know. Do not strip a "
                       "static program."));
    if (ledger->has_threads_at_fork)
        warn(gatherer, text_copy("Some work may be counted twice: a process with threads forked a child that "
                                 "started threads too, and they inherited the counts of the parent's."));
    if (ledger->has_threads_at_exec)
        warn(gatherer,
             text_copy("A process with threads ran exec, and what its other threads had done before "
                       "is missing."));
    if (ledger->starts_paused && !ledger->was_running)
        warn(gatherer, text_copy(NEVER_RESUMED_WARNING));
}

struct error *simulation_gather(struct simulation *simulation, const struct valgrind_run *run,
                                struct ledger *ledger, const struct site_sink *sink)
{
    CLEANUP(log_vector_free) log_vector logs = {0};
    TRY(read_logs(run, &logs));
    TRY(check_logs(&logs));

    struct gatherer gatherer = {.simulation = simulation, .run = run, .ledger = ledger, .sink = sink};
    vector_each(log, &logs)
        TRY(read_process(&gatherer, log));
    if (!simulation->description)
        return error_new("nothing was counted: the command was killed before the simulator could write. Stop "
                         "it with a signal other than SIGKILL");
    warn_of_run(&gatherer);
    simulation->totals = ledger->totals;
    simulation->was_paused = ledger->was_paused;
    return NULL;
}
