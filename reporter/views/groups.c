/* Samples by process, thread, CPU, cgroup or source file: all of --by but time. */
#include "base/quantity.h"
#include "base/text.h"
#include "reporter/table/columns.h"
#include "reporter/views/views.h"

#include <inttypes.h>

enum thread_grouping {
    GROUP_PROCESSES,
    GROUP_THREADS,
    GROUP_CGROUPS,
};

/* A program with less than one part in this many of its task's samples is taken for the moment between fork
 * and exec, and gets no row of its own. */
#define PASSING_PROGRAM_PARTS 20

/* A task, which is a process or thread number in one run, or one of the programs that had that number. */
struct group {
    uint64_t samples;
    uint32_t newest_thread;   /* its names are the ones to show */
    uint32_t busiest_program; /* of a task */
};

struct groups {
    struct interner keys;
    VECTOR(struct group) by_id;
};

/* The task, or with in_program the thread's program within it. A cgroup is both. */
static uint32_t find_group(struct groups *groups, const struct profile_thread *thread,
                           enum thread_grouping grouping, bool in_program)
{
    const uint32_t key[] = {thread->run, thread->pid, grouping == GROUP_THREADS ? thread->tid : 0,
                            in_program ? thread->application : NO_ID};
    const uint32_t id = grouping == GROUP_CGROUPS ? interner_add_text(&groups->keys, thread->cgroup)
                                                  : interner_add(&groups->keys, key, sizeof key);
    if (id == groups->by_id.count)
        vector_push(&groups->by_id, (struct group){.busiest_program = NO_ID});
    return id;
}

/* For each thread, the one that stands for its row. Numbers are used again, so a number alone is no row. */
static uint32_t *find_leaders(const struct profile *profile, enum thread_grouping grouping)
{
    const size_t count = profile->threads.count;
    struct groups groups = {0};
    AUTO_FREE uint32_t *tasks = memory_new(count + 1, sizeof *tasks);
    AUTO_FREE uint32_t *programs = memory_new(count + 1, sizeof *programs);
    vector_reserve(&groups.by_id, count);
    for (uint32_t id = 0; id < count; id++) {
        tasks[id] = find_group(&groups, &profile->threads.items[id], grouping, false);
        programs[id] = find_group(&groups, &profile->threads.items[id], grouping, true);
        groups.by_id.items[programs[id]].newest_thread = id;
    }
    struct group *all = groups.by_id.items;
    vector_each(cell, &profile->cells) {
        const uint32_t thread = cell_context(profile, cell)->thread;
        struct group *task = &all[tasks[thread]], *program = &all[programs[thread]];
        task->samples += cell->amount.samples;
        program->samples += cell->amount.samples;
        if (task->busiest_program == NO_ID || program->samples > all[task->busiest_program].samples)
            task->busiest_program = programs[thread];
    }
    uint32_t *leaders = memory_new(count + 1, sizeof *leaders);
    for (size_t id = 0; id < count; id++) {
        const struct group *task = &all[tasks[id]];
        const bool passing = all[programs[id]].samples < task->samples / PASSING_PROGRAM_PARTS;
        leaders[id] = all[passing ? task->busiest_program : programs[id]].newest_thread;
    }
    interner_free(&groups.keys);
    vector_free(&groups.by_id);
    return leaders;
}

static uint64_t by_leader(const struct profile *profile, const struct cell *cell, void *context)
{
    const uint32_t *leaders = context;
    return leaders[cell_context(profile, cell)->thread];
}

static void add_thread_groups(struct table *table, enum thread_grouping grouping)
{
    const struct profile *profile = table->profile;
    AUTO_FREE uint32_t *leaders = find_leaders(profile, grouping);
    tally_cells(&table->tallies[0], profile, by_leader, leaders);
    vector_each(counted, &table->tallies[0].rows) {
        const struct profile_thread *thread = &profile->threads.items[counted->key];
        const char *const names[] = {thread->process_name, thread->name, thread->cgroup};
        struct row *row = table_add_row(&table->rows, counted->self, NULL);
        row->name = *names[grouping] ? names[grouping] : UNKNOWN_NAME;
        row->pid = thread->pid;
        row->tid = thread->tid;
        row->file_id = thread->process;
        if (grouping != GROUP_CGROUPS)
            row->application = table_application_name(table, thread->application);
    }
    table_arrange(table);
    columns_add_amounts(table, TOTAL_NONE);
}

/* NULL if the recording does not describe the row's process. */
static const struct profile_process *process_of(const struct spot *spot)
{
    const uint32_t id = spot->row->file_id;
    return id == NO_ID ? NULL : &spot->table->profile->processes.items[id];
}

static struct value get_parent(const struct spot *spot)
{
    const struct profile_process *process = process_of(spot);
    return process && process->record.parent_pid ? value_of_count(process->record.parent_pid)
                                                 : value_of_text(NULL);
}

/* A process that had not ended has lived until the end of the run. */
static struct value get_lifetime(const struct spot *spot)
{
    const struct profile_process *process = process_of(spot);
    if (!process)
        return value_of_text(NULL);
    const uint64_t run_us = spot->table->profile->runs.items[process->run].status.wall_ns / NS_PER_US;
    const int64_t life_us =
        (int64_t)(process->record.end_us ? process->record.end_us : run_us) - process->record.start_us;
    const uint64_t life_ns = life_us > 0 ? (uint64_t)life_us * NS_PER_US : 0;
    return spot->column->key ? value_of_count(life_ns) : value_of_words("%s", quantity_time(life_ns).text);
}

static struct value get_command(const struct spot *spot)
{
    const struct profile_process *process = process_of(spot);
    return value_of_text(process && *process->record.command ? process->record.command : NULL);
}

static void build_processes(struct table *table)
{
    add_thread_groups(table, GROUP_PROCESSES);
    COLUMN_ADD(table, "pid", "pid", .width = 9, FIELD(column_id, pid));
    COLUMN_ADD(table, "process", "name", FIELD(column_text, name));
    columns_add_application(table, false);
    /* Recordings of format 1.0, and imported ones, do not describe their processes. */
    if (!table->profile->processes.count)
        return;
    COLUMN_ADD(table, "parent", "parent_pid", .width = 9, .get = get_parent);
    COLUMN_ADD(table, "lifetime", .width = 10, .get = get_lifetime);
    COLUMN_ADD(table, .key = "wall_ns", .get = get_lifetime);
    COLUMN_ADD(table, "command", "command", .get = get_command);
}

static void build_threads(struct table *table)
{
    add_thread_groups(table, GROUP_THREADS);
    COLUMN_ADD(table, "pid", "pid", .width = 9, FIELD(column_id, pid));
    COLUMN_ADD(table, "tid", "tid", .width = 9, FIELD(column_id, tid));
    columns_add_application(table, true);
    COLUMN_ADD(table, "thread", "name", FIELD(column_text, name));
}

static void build_cgroups(struct table *table)
{
    add_thread_groups(table, GROUP_CGROUPS);
    COLUMN_ADD(table, "cgroup", "name", FIELD(column_text, name));
}

static uint64_t by_cpu(const struct profile *profile, const struct cell *cell, void *context)
{
    (void)context;
    return cell_context(profile, cell)->cpu;
}

static void build_cpus(struct table *table)
{
    tally_cells(&table->tallies[0], table->profile, by_cpu, NULL);
    vector_each(counted, &table->tallies[0].rows) {
        struct row *row = table_add_row(&table->rows, counted->self, NULL);
        row->cpu = (uint32_t)counted->key;
        row->name =
            row->cpu == CPU_UNKNOWN ? UNKNOWN_NAME : table_keep(table, text_format("cpu%" PRIu32, row->cpu));
    }
    table_arrange(table);
    columns_add_amounts(table, TOTAL_NONE);
    COLUMN_ADD(table, .key = "cpu", FIELD(column_id, cpu));
    COLUMN_ADD(table, "cpu", "name", FIELD(column_text, name));
}

/* Code without a file has a row for each image. */
static uint64_t by_file(const struct profile *profile, const struct cell *cell, void *context)
{
    (void)context;
    const uint32_t file = cell_position(profile, cell)->file;
    return id_pair(file == NO_ID ? cell_location(profile, cell)->image : NO_ID, file);
}

static void build_files(struct table *table)
{
    const struct profile *profile = table->profile;
    tally_cells(&table->tallies[0], profile, by_file, NULL);
    vector_each(counted, &table->tallies[0].rows) {
        struct row *row = table_add_row(&table->rows, counted->self, NULL);
        table_describe_line(profile, row, (uint32_t)counted->key, 0);
        table_describe_image(table, profile, row,
                             cell_location(profile, &profile->cells.items[counted->cell])->image);
        row->name = row->file ?: UNKNOWN_NAME;
    }
    table_arrange(table);
    columns_add_amounts(table, TOTAL_NONE);
    columns_add_image(table, columns_need_image(table) ? "image name" : NULL);
    COLUMN_ADD(table, "file", "name", FIELD(column_text, name));
}

const struct view process_view = {"--by process", build_processes, KEEP_THREADS, NAME_IMAGES, false};
const struct view thread_view = {"--by thread", build_threads, KEEP_THREADS, NAME_IMAGES, false};
const struct view cgroup_view = {"--by cgroup", build_cgroups, KEEP_THREADS, NAME_IMAGES, false};
const struct view cpu_view = {"--by cpu", build_cpus, KEEP_CPUS, NAME_IMAGES, false};
const struct view file_view = {"--by file", build_files, 0, NAME_LINES, false};
