#include "recorder/simulate/valgrind_log.h"

#include "recorder/simulate/scan.h"

#include <ctype.h>

struct log_reader {
    struct valgrind_log *log;
    uint64_t elapsed_ms;
    char *loading;     /* the object whose addresses come next */
    char *bytes;       /* of the last instruction that could not be decoded */
    bool awaits_place; /* the next "at" line is where that was run */
};

static void replace(char **text, char *replacement)
{
    free(*text);
    *text = replacement;
}

/* Takes off "==DAYS:HH:MM:SS.mmm PID== " or the same with dashes, where a line has it. */
static const char *take_stamp(const char *line, uint64_t *elapsed_ms)
{
    static const unsigned scales[] = {1, 24, 60, 60, 1000};
    if ((!text_starts_with(line, "==") && !text_starts_with(line, "--")) || !isdigit((unsigned char)line[2]))
        return line;
    const char *at = line + 1;
    uint64_t time = 0;
    for (size_t field = 0; field < COUNT_OF(scales) && *at; field++) {
        char *end;
        time = time * scales[field] + strtoull(at + 1, &end, 10);
        at = end;
    }
    *elapsed_ms = time;
    at += strspn(at, " 0123456789");
    return at + strspn(at, "=- ");
}

/* Reads "0x0000001080, avma 0x0000109080": the code's link-time address, and its address in the process. */
static void add_object(struct log_reader *reader, const char *addresses)
{
    char *end;
    const uint64_t linked = strtoull(addresses, &end, 16);
    const char *loaded = end;
    if (!reader->loading || !take(&loaded, ", avma "))
        return;
    vector_push(
        &reader->log->objects,
        (struct loaded_object){reader->loading, strtoull(loaded, NULL, 16) - linked, reader->elapsed_ms});
    reader->loading = NULL;
}

/* valgrind writes a backslash before each blank that is part of a word. */
static char *first_word(const char *command)
{
    CLEANUP(text_vector_free) text_vector words = {0};
    text_split(command, ' ', &words);
    return text_copy(words.count ? words.items[0] : "");
}

static void read_trouble(struct log_reader *reader, const char *text)
{
    struct valgrind_log *log = reader->log;
    const char *rest;
    if (strstr(text, "unhandled instruction")) {
        replace(&reader->bytes, text_copy(strstr(text, "0x")));
    } else if (text_starts_with(text, "valgrind: Unrecognised instruction")) {
        /* With no bytes, it is a trap that the program would have run into on a real CPU too. */
        reader->awaits_place = reader->bytes != NULL;
    } else if (reader->awaits_place && text_starts_with(text, "at 0x") && (rest = strstr(text, ": "))) {
        replace(&log->unknown_instruction, text_format("%s in %s", reader->bytes, rest + 2));
        reader->awaits_place = false;
    } else if (text_starts_with(text, "Process terminating with default action of signal") &&
               strstr(text, "SIGILL")) {
        log->died_of_illegal_instruction = true;
    } else if (strstr(text, "execute setuid")) {
        log->refused_setuid = true;
    } else if (text_starts_with(text, "valgrind:") || text_starts_with(text, "Valgrind:") ||
               text_starts_with(text, "Callgrind:") || text_starts_with(text, "Error:") ||
               text_starts_with(text, "vex:")) {
        if (!log->complaint)
            log->complaint = text_copy(text);
    }
}

static void read_line(struct log_reader *reader, const char *line)
{
    struct valgrind_log *log = reader->log;
    const char *text = take_stamp(line, &reader->elapsed_ms);
    if (!log->command && take(&text, "Command: ")) {
        log->command = first_word(text);
        log->elapsed_ms = reader->elapsed_ms;
    } else if (take(&text, "Parent PID: ")) {
        log->parent_pid = (uint32_t)strtoul(text, NULL, 10);
    } else if (take(&text, "Reading syms from ")) {
        replace(&reader->loading, text_copy(text));
    } else if (take(&text, "svma ")) {
        add_object(reader, text);
    } else if (text_starts_with(text, "Collected :")) {
        log->is_finished = true;
    } else {
        read_trouble(reader, text);
    }
}

void valgrind_log_parse(FILE *in, struct valgrind_log *log)
{
    struct log_reader reader = {.log = log};
    AUTO_FREE char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, in) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        read_line(&reader, line);
    }
    free(reader.loading);
    free(reader.bytes);
}

void valgrind_log_free(struct valgrind_log *log)
{
    vector_each(object, &log->objects)
        free(object->path);
    vector_free(&log->objects);
    free(log->command);
    free(log->unknown_instruction);
    free(log->complaint);
}
