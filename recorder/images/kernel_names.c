#include "recorder/images/kernel_names.h"

#include "base/clock.h"
#include "recorder/images/kernel_text.h"

/* Readings may use at most 1/50 of the time. */
#define READING_PAUSE_FACTOR 50

static void *read_symbols(void *argument)
{
    struct kernel_names *names = argument;
    const uint64_t used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    FILE *file = host_open_stream(names->host, "/proc/kallsyms");
    bool is_whole = false;
    if (file) {
        char buffer[BUFSIZ];
        setvbuf(file, buffer, _IOFBF, sizeof buffer);
        AUTO_FREE char *line = NULL;
        for (size_t capacity = 0; getline(&line, &capacity, file) > 0;)
            kallsyms_add(&names->next.table, line);
        is_whole = !ferror(file);
        fclose(file);
    }
    kallsyms_sort(&names->next.table);
    names->next.cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns;
    if (names->stores_text && is_whole)
        kernel_text_store(names->host, &names->next.table);
    __atomic_store_n(&names->is_read, true, __ATOMIC_RELAXED);
    return NULL;
}

static void take_reading(struct kernel_names *names)
{
    names->before = names->latest;
    names->latest = names->next;
    names->is_reading = false;
}

void kernel_names_start(struct kernel_names *names, bool stores_text)
{
    names->stores_text = stores_text;
    kallsyms_free(&names->before.table);
    names->before.exists = false;
    names->next = (struct kernel_reading){
        .number = names->epoch++, .started_ns = clock_ns(CLOCK_MONOTONIC), .exists = true};
    names->is_read = false;
    names->is_reading = pthread_create(&names->thread, NULL, read_symbols, names) == 0;
    if (!names->is_reading) {
        read_symbols(names);
        take_reading(names);
    }
}

void kernel_names_collect(struct kernel_names *names, bool waits)
{
    if (!names->is_reading || (!waits && !__atomic_load_n(&names->is_read, __ATOMIC_RELAXED)))
        return;
    pthread_join(names->thread, NULL);
    take_reading(names);
}

bool kernel_names_are_due(const struct kernel_names *names)
{
    return !names->is_reading && clock_ns(CLOCK_MONOTONIC) - names->latest.started_ns >=
                                     READING_PAUSE_FACTOR * names->latest.cost_ns;
}

static bool has_function(const struct kallsyms *table, const struct name_record *function)
{
    struct name_record found;
    return kallsyms_find(table, function->start, &found) && found.start == function->start &&
           strcmp(found.text, function->text) == 0;
}

bool kernel_names_find_between(const struct kernel_names *names, uint64_t address, struct name_record *name)
{
    struct name_record earlier, later;
    const bool was_named = kallsyms_find(&names->before.table, address, &earlier);
    const bool is_named = kallsyms_find(&names->latest.table, address, &later);
    /* No sizes are listed, so a function seems to reach over the place of a neighbour that is not there. One
     * that is in both readings therefore yields to one that came or went. */
    if (is_named && (!was_named || has_function(&names->latest.table, &earlier))) {
        *name = later;
        return true;
    }
    if (was_named && (!is_named || has_function(&names->before.table, &later))) {
        *name = earlier;
        return true;
    }
    return false;
}

void kernel_names_free(struct kernel_names *names)
{
    kernel_names_collect(names, true);
    kallsyms_free(&names->before.table);
    kallsyms_free(&names->latest.table);
}
