#include "recorder/pipeline/lineage.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "recorder/pipeline/tasks.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

/* A server's children name themselves by overwriting their arguments, soon after they start. So the command
 * line is read once more, this long after the first time. */
#define SECOND_READ_DELAY_NS (100 * NS_PER_MS)
#define MOST_READS 2

void lineage_free(struct lineage *lineage)
{
    memory_release(&lineage->command);
}

void lineage_learn(struct lineage *lineage, const struct procfs_stat *status)
{
    if (lineage->is_dated)
        return;
    const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC),
                   age_ns = clock_ns(CLOCK_BOOTTIME) - status->started_boot_ns;
    lineage->start_ns = (int64_t)(now_ns - age_ns);
    lineage->record.parent_pid = status->parent_pid;
    lineage->is_launched = status->parent_pid == (uint32_t)getpid();
    lineage->is_dated = true;
}

void lineage_fork(struct lineage *child, const struct lineage *parent, uint64_t time_ns)
{
    child->record.parent_pid = parent->record.pid;
    child->command = text_copy(parent->command);
    child->start_ns = (int64_t)time_ns;
    child->is_launched = parent->is_launched;
    /* A source that does not date its events leaves the start to be learnt from the host. */
    child->is_dated = time_ns;
}

char *lineage_quote_command(const char *bytes, size_t size)
{
    /* A title that has overwritten the arguments is one word, padded with zeros or blanks. */
    size_t title_size = size;
    while (title_size && (!bytes[title_size - 1] || bytes[title_size - 1] == ' '))
        title_size--;
    if (!memchr(bytes, 0, title_size))
        return title_size ? memory_copy(bytes, title_size) : NULL;
    AUTO_FREE char *text = memory_copy(bytes, size);
    VECTOR(const char *) words = {0};
    for (const char *word = text; word < text + size; word += strlen(word) + 1)
        vector_push(&words, word);
    char *command = text_shell_words(words.items, words.count);
    vector_free(&words);
    return command;
}

static void set_command(struct lineage *lineage, char *command)
{
    free(lineage->command);
    lineage->record.command = lineage->command = command;
    lineage->record.written = (struct written_as){0};
}

static void read_command(struct lineage *lineage, const struct tasks *tasks)
{
    lineage->read_count++;
    if (!lineage->is_launched && !tasks->lineage_rules.keeps_every_command)
        return;
    char bytes[RECORD_MAX_TEXT];
    AUTO_CLOSE int fd = host_open(tasks->host, O_RDONLY, "/proc/%" PRIu32 "/cmdline", lineage->record.pid);
    const ssize_t size = fd < 0 ? -1 : file_read_at(fd, bytes, sizeof bytes, 0);
    char *command = size > 0 ? lineage_quote_command(bytes, (size_t)size) : NULL;
    if (command) {
        set_command(lineage, command);
        lineage->next_read_ns = tasks->now_ns + SECOND_READ_DELAY_NS;
    }
}

static void learn_from_host(struct lineage *lineage, const struct tasks *tasks)
{
    struct procfs_stat status;
    if (!lineage->is_dated &&
        procfs_thread_stat(tasks->host, lineage->record.pid, lineage->record.pid, &status))
        lineage_learn(lineage, &status);
}

void lineage_exec(struct lineage *lineage, const struct tasks *tasks)
{
    const bool was_dated = lineage->is_dated;
    learn_from_host(lineage, tasks);
    /* Until its exec, the command that we launched was a copy of prec, waiting for the run to start. */
    if (!was_dated && lineage->is_launched && tasks->now_ns)
        lineage->start_ns = (int64_t)tasks->now_ns;
    set_command(lineage, NULL);
    lineage->read_count = 0;
    lineage->next_read_ns = 0;
    read_command(lineage, tasks);
}

struct process_record *lineage_record(struct lineage *lineage, const struct tasks *tasks)
{
    if (lineage->read_count < MOST_READS && tasks->now_ns >= lineage->next_read_ns) {
        learn_from_host(lineage, tasks);
        read_command(lineage, tasks);
    }
    if (!lineage->is_dated)
        return NULL;
    if (!lineage->is_used) {
        const int64_t start_ns = lineage->start_ns - (int64_t)tasks->lineage_rules.run_start_ns;
        /* The command is forked early, and held until the run starts. */
        lineage->record.start_us = (lineage->is_launched ? MAX(start_ns, 0) : start_ns) / (int64_t)NS_PER_US;
        lineage->record.command = lineage->command;
        lineage->is_used = true;
    }
    return &lineage->record;
}

void lineage_write_ends(struct tasks *tasks, struct writer *writer)
{
    vector_each(thread, &tasks->threads)
        (*thread)->process->lineage.is_alive |= !(*thread)->sweeps_ended;
    const uint64_t run_start_ns = tasks->lineage_rules.run_start_ns;
    vector_each(process, &tasks->processes) {
        struct lineage *lineage = &(*process)->lineage;
        const uint64_t end_ns = lineage->last_exit_ns ? lineage->last_exit_ns : tasks->now_ns;
        if (lineage->is_used && !lineage->is_alive && !lineage->record.end_us && end_ns > run_start_ns) {
            lineage->record.end_us = MAX((end_ns - run_start_ns) / NS_PER_US, 1);
            lineage->record.written = (struct written_as){0};
            writer_add_process(writer, &lineage->record);
        }
        lineage->is_alive = false;
    }
}
