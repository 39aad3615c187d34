#include "tests/unit/support/script.h"

#include "base/interner.h"
#include "base/quantity.h"
#include "base/text.h"
#include "format/waits.h"
#include "format/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#define FUNCTION_BYTES 0x100
#define FIRST_FUNCTION 0x1000

struct script {
    int fd;
    struct writer *writer;
    struct interner texts, functions, image_paths;
    VECTOR(struct image_record *) images;
    struct run_record run;
    struct run_status status;
    struct thread_record thread;
    struct process_record process;
    struct wait_record wait;
    struct data_access data;
    struct object_record object;
    struct frame object_frames[OBJECT_MAX_FRAMES];
    struct burst_record burst;
    struct run_status ending; /* of this run alone */
    bool in_run, unfinished;
    uint64_t ring, cpu, use, weight, time, step, end, wall, user, system, lost, throttles;
};

static const char *unescaped(struct script *script, const char *word)
{
    AUTO_FREE char *text = text_copy(word);
    char *to = text;
    for (const char *at = word; *at; at++) {
        const bool is_escape = text_starts_with(at, "\\x") && strlen(at) >= 4;
        *to++ = (char)(is_escape ? strtol((char[]){at[2], at[3], 0}, NULL, 16) : *at);
        at += is_escape ? 3 : 0;
    }
    *to = '\0';
    return interner_keep(&script->texts, text);
}

static const char *next_word(struct script *script, char **rest)
{
    const char *word = strtok_r(NULL, " ", rest);
    return word ? unescaped(script, word) : "";
}

static uint64_t next_number(struct script *script, char **rest)
{
    return strtoull(next_word(script, rest), NULL, 0);
}

static struct image_record *find_image(struct script *script, const char *path)
{
    const uint32_t id = interner_add_text(&script->image_paths, path);
    if (id == script->images.count) {
        const struct image_record image = {.kind = !strcmp(path, "vmlinux")    ? IMAGE_KERNEL
                                                   : !strcmp(path, "[python]") ? IMAGE_SCRIPT
                                                                               : IMAGE_JIT,
                                           .path = interner_keep(&script->texts, path),
                                           .instance = interner_hash(path, strlen(path))};
        vector_push(&script->images, memory_copy(&image, sizeof image));
    }
    return script->images.items[id];
}

static enum name_answer find_name(void *context, const struct image_record *image, uint64_t offset,
                                  struct name_record *name)
{
    (void)image;
    struct script *script = context;
    if (offset == SCRIPT_UNREAD_OFFSET) {
        *name = (struct name_record){offset, 1, .text = "[python frames not read]"};
        return NAME_FOUND;
    }
    const char *text = script->functions.entries.items[(offset - FIRST_FUNCTION) / FUNCTION_BYTES].bytes;
    *name = (struct name_record){offset - offset % FUNCTION_BYTES, FUNCTION_BYTES, .text = text};
    const char *place = strstr(text, "@@"), *colon = place ? strrchr(place, ':') : NULL;
    if (colon) {
        AUTO_FREE char *function = memory_copy(text, (size_t)(place - text)),
                       *file = memory_copy(place + 2, (size_t)(colon - place - 2));
        const uint32_t first_line = (uint32_t)strtoul(colon + 1, NULL, 10);
        *name = (struct name_record){offset,
                                     1,
                                     interner_keep(&script->texts, function),
                                     interner_keep(&script->texts, file),
                                     first_line + (uint32_t)(offset % FUNCTION_BYTES),
                                     .declared_line = first_line};
    }
    return strcmp(text, "?") ? NAME_FOUND : NAME_NONE;
}

static void parse_event(struct script *script, char **rest)
{
    struct event_record *event = &script->run.events[script->run.event_count++];
    *event = (struct event_record){
        .name = next_word(script, rest), .frequency_hz = 1000, .flags = EVENT_USER | EVENT_KERNEL};
    event->generic = event->description = event->name;
    if (text_ends_with(event->name, "clock")) {
        event->unit = UNIT_NANOSECONDS;
        event->measure = strcmp(event->name, "wall-clock") ? MEASURE_CPU_TIME : MEASURE_WALL_TIME;
        event->description = event->measure == MEASURE_CPU_TIME ? "CPU time" : "elapsed time";
    }
    for (const char *word; *(word = next_word(script, rest));) {
        const char *value = strchr(word, '=') ? strchr(word, '=') + 1 : "";
        if (text_starts_with(word, "period=") || strcmp(word, "simulated") == 0)
            event->frequency_hz = 0;
        if (text_starts_with(word, "period="))
            event->period = strtoull(value, NULL, 0);
        else if (text_starts_with(word, "hz="))
            event->frequency_hz = strtoull(value, NULL, 0);
        else if (text_starts_with(word, "cpus="))
            event->cpus = value;
        else if (text_starts_with(word, "generic="))
            event->generic = value;
        else if (strcmp(word, "simulated") == 0 || strcmp(word, "modelled") == 0)
            *event =
                (struct event_record){event->name, event->generic, event->description, .flags = EVENT_USER,
                                      .method = *word == 's' ? METHOD_EXACT : METHOD_MODELLED};
        else if (strcmp(word, "denied") == 0)
            event->flags ^= EVENT_KERNEL | EVENT_KERNEL_DENIED;
        else
            event->flags |= EVENT_SKIDS;
    }
}

static void parse_thread(struct script *script, char **rest)
{
    struct thread_record *thread = &script->thread;
    *thread = (struct thread_record){0};
    thread->pid = thread->own_pid = (uint32_t)next_number(script, rest);
    thread->tid = (uint32_t)next_number(script, rest);
    thread->name = thread->process_name = next_word(script, rest);
    const char *application = next_word(script, rest);
    thread->cgroup = next_word(script, rest);
    if (strcmp(application, "-") == 0 || strcmp(application, "idle") == 0) {
        thread->flags = THREAD_KERNEL | (*application == 'i' ? THREAD_IDLE : 0);
    } else {
        thread->application = find_image(script, application);
        thread->process_name = text_basename(application);
    }
}

static struct error *begin_run(struct script *script)
{
    if (script->in_run)
        return NULL;
    if (!script->writer)
        TRY(writer_open(script->fd,
                        &(struct writer_options){script->ring, .find_name = find_name, .context = script},
                        &script->writer));
    if (!script->run.event_count) {
        char words[] = "cpu-clock", *rest = words;
        parse_event(script, &rest);
    }
    script->run.is_timeless = run_method(&script->run) == METHOD_EXACT;
    if (script->run.is_timeless)
        script->run.simulation = "callgrind, with D1 32 KiB, 8-way, 64-byte lines";
    if (run_method(&script->run) == METHOD_MODELLED)
        script->run.simulation = "bursts, with D1 32 KiB, 8-way, 64-byte lines";
    script->run.stack_size = script->run.stacks ? 32768 : 0;
    script->in_run = true;
    return writer_begin_run(script->writer, &script->run);
}

static struct error *end_run(struct script *script)
{
    TRY(begin_run(script));
    const struct run_status status = {
        .exit_status = script->ending.exit_status,
        .peak_memory_bytes = script->ending.peak_memory_bytes,
        .flags = script->ending.flags | (script->ending.flags & RUN_PARTIAL ? 0 : RUN_EXITED) |
                 (script->user || script->system ? RUN_CPU_TIMES : 0),
        .wall_ns = script->wall ? script->wall * NS_PER_MS : script->time * NS_PER_US,
        .user_ns = script->user * NS_PER_MS,
        .system_ns = script->system * NS_PER_MS,
        .lost_samples = script->lost,
        .throttles = script->throttles,
    };
    script->in_run = false;
    script->ending = (struct run_status){0};
    script->run.pairing_id = script->run.pair_number = 0;
    script->time = script->burst.number = 0;
    script->run.start_unix_us += 3600 * US_PER_S;
    return (script->unfinished ? writer_flush : writer_end_run)(script->writer, &status);
}

static size_t parse_stack(struct script *script, char *text, struct frame *frames)
{
    size_t count = 1;
    for (const char *at = text; *at; at++)
        count += *at == ';';
    struct image_record *image =
        script->thread.application ? script->thread.application : find_image(script, "vmlinux");
    for (size_t i = count; i-- > 0;) {
        char *function = strsep(&text, ";");
        if (strchr(function, '`'))
            image = find_image(script, unescaped(script, strsep(&function, "`")));
        char *plus = strrchr(function, '+');
        uint64_t offset = 0;
        if (plus && plus[1] >= '0' && plus[1] <= '9') {
            offset = strtoull(plus + 1, NULL, 0);
            *plus = '\0';
        }
        const uint64_t id = interner_add_text(&script->functions, unescaped(script, function));
        frames[i] = (struct frame){image, FIRST_FUNCTION + id * FUNCTION_BYTES + offset + (i > 0), i > 0};
        if (!strcmp(function, "unread"))
            frames[i] = (struct frame){find_image(script, "[python]"), SCRIPT_UNREAD_OFFSET, false};
    }
    return count;
}

static struct error *add_samples(struct script *script, char **rest)
{
    static struct frame frames[4 * STACK_MAX_FRAMES];
    const uint64_t count = next_number(script, rest);
    struct sample sample = {.thread = &script->thread,
                            .cpu = (uint32_t)script->cpu,
                            .event = (uint32_t)script->use,
                            .frames = frames,
                            .wait = &script->wait,
                            .data = script->data};
    sample.frame_count = parse_stack(script, *rest, frames);
    if (!script->in_run && sample.frame_count > 1)
        script->run.stacks = STACKS_DWARF;
    TRY(begin_run(script));
    const struct event_record *event = &script->run.events[sample.event];
    sample.end = script->end ? (enum stack_end)script->end : script->run.stacks ? STACK_WHOLE : STACK_FLAT;
    if (event->method != METHOD_SAMPLED) {
        sample.time_us = script->burst.time_us;
        sample.burst = script->burst.number;
        sample.is_withheld = script->burst.gaps[sample.event] != BURST_GAP_NONE;
        sample.count = sample.weight = count;
        return count ? writer_add_sample(script->writer, &sample) : NULL;
    }
    sample.count = 1;
    sample.weight = script->weight  ? script->weight
                    : event->period ? event->period
                                    : NS_PER_S / event->frequency_hz;
    for (uint64_t i = 0; i < count; i++) {
        sample.time_us = script->time;
        script->time += script->step;
        TRY(writer_add_sample(script->writer, &sample));
    }
    return NULL;
}

static void parse_wait(struct script *script, char **rest)
{
    struct wait_record *wait = &script->wait;
    *wait = (struct wait_record){0};
    const char *state = next_word(script, rest);
    while (wait->state < STATE_OTHER && strcmp(state, thread_state_names[wait->state]) != 0)
        wait->state++;
    for (const char *word; *(word = next_word(script, rest));) {
        if (!strcmp(word, "short") || !strcmp(word, "unread") || !strcmp(word, "unsampled")) {
            wait->gap = *word == 's' ? GAP_SHORT : word[2] == 'r' ? GAP_UNREAD : GAP_UNSAMPLED;
        } else if (!strcmp(word, "idle") || !strcmp(word, "continues")) {
            wait->flags |= *word == 'i' ? WAIT_MAY_BE_IDLE : WAIT_CONTINUES;
        } else if (!strcmp(word, "holder")) {
            wait->holder_tid = (uint32_t)next_number(script, rest);
            wait->holder_name = next_word(script, rest);
        } else {
            wait->object = word;
        }
    }
}

static void parse_object(struct script *script, char **rest)
{
    struct object_record *object = &script->object;
    *object = (struct object_record){.frames = script->object_frames};
    const char *kind = next_word(script, rest);
    while (object->kind < OBJECT_KIND_COUNT && strcmp(kind, object_kind_name(object->kind)) != 0)
        object->kind++;
    script->data.object = object->kind < OBJECT_KIND_COUNT ? object : NULL;
    if (object->kind == OBJECT_HEAP && **rest) {
        object->frame_count = parse_stack(script, *rest, script->object_frames);
        return;
    }
    object->name = next_word(script, rest);
    object->image_path = next_word(script, rest);
    object->size = next_number(script, rest);
}

static struct error *add_burst(struct script *script, char **rest)
{
    TRY(begin_run(script));
    const uint64_t cpu_ms = next_number(script, rest);
    script->burst =
        (struct burst_record){script->burst.number + 1, script->time, .cpu_ns = cpu_ms * NS_PER_MS};
    script->time += cpu_ms * NS_PER_MS / NS_PER_US;
    for (size_t event = 0; event < script->run.event_count; event++)
        script->burst.gaps[event] = (uint8_t)next_number(script, rest);
    writer_add_burst(script->writer, &script->burst);
    return NULL;
}

static void parse_process(struct script *script, char **rest)
{
    script->process = (struct process_record){.pid = script->thread.pid};
    script->process.parent_pid = (uint32_t)next_number(script, rest);
    script->process.start_us = strtoll(next_word(script, rest), NULL, 0);
    script->process.end_us = next_number(script, rest);
    script->process.command = unescaped(script, *rest);
    script->thread.process = &script->process;
    script->thread.written = (struct written_as){0};
}

/* False for a command that does not say how the run ended. */
static bool parse_ending(struct script *script, const char *command, char **rest)
{
    struct run_status *ending = &script->ending;
    if (!strcmp(command, "exit")) {
        ending->exit_status = next_number(script, rest);
    } else if (!strcmp(command, "killed")) {
        ending->exit_status = 128 + next_number(script, rest);
        ending->flags |= RUN_KILLED;
    } else if (!strcmp(command, "interrupted") || !strcmp(command, "partial")) {
        ending->flags |= *command == 'i' ? RUN_INTERRUPTED : RUN_PARTIAL;
    } else if (!strcmp(command, "memory")) {
        ending->peak_memory_bytes = next_number(script, rest);
        ending->flags |= *next_word(script, rest) ? RUN_PEAK_MEMORY_IS_BOUND : 0;
    } else {
        return false;
    }
    return true;
}

static struct error *obey(struct script *script, const char *command, char **rest)
{
    const struct {
        const char *name;
        uint64_t *value;
    } numbers[] = {{"ring", &script->ring},     {"cpu", &script->cpu},   {"use", &script->use},
                   {"weight", &script->weight}, {"time", &script->time}, {"step", &script->step},
                   {"end", &script->end},       {"wall", &script->wall}, {"user", &script->user},
                   {"system", &script->system}, {"lost", &script->lost}, {"throttles", &script->throttles}};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (strcmp(command, numbers[i].name) == 0) {
            *numbers[i].value = next_number(script, rest);
            return NULL;
        }
    }
    if (strcmp(command, "sample") == 0)
        return add_samples(script, rest);
    if (strcmp(command, "run") == 0)
        return end_run(script);
    if (strcmp(command, "event") == 0) {
        parse_event(script, rest);
    } else if (strcmp(command, "thread") == 0) {
        parse_thread(script, rest);
    } else if (strcmp(command, "mode") == 0) {
        const char letter = *next_word(script, rest);
        script->run.mode = letter == 's' ? RUN_SYSTEM : letter == 'a' ? RUN_ATTACHED : RUN_COMMAND;
    } else if (strcmp(command, "stacks") == 0) {
        script->run.stacks = STACKS_DWARF;
    } else if (strcmp(command, "unfinished") == 0) {
        script->unfinished = true;
    } else if (strcmp(command, "note") == 0) {
        TRY(begin_run(script));
        writer_add_note(script->writer, unescaped(script, *rest));
    } else if (strcmp(command, "wait") == 0) {
        parse_wait(script, rest);
    } else if (strcmp(command, "process") == 0) {
        parse_process(script, rest);
    } else if (strcmp(command, "object") == 0) {
        parse_object(script, rest);
    } else if (strcmp(command, "burst") == 0) {
        return add_burst(script, rest);
    } else if (strcmp(command, "data") == 0) {
        script->data.offset = next_number(script, rest);
        script->data.latency_cycles = (uint32_t)next_number(script, rest);
        script->data.level = (enum memory_level)next_number(script, rest);
    } else if (strcmp(command, "pair") == 0) {
        script->run.pairing_id = next_number(script, rest);
        script->run.pair_number = (uint32_t)next_number(script, rest);
    } else if (!parse_ending(script, command, rest)) {
        return error_new("unknown command '%s'", command);
    }
    return NULL;
}

static struct error *obey_all(struct script *script, const char *text)
{
    AUTO_FREE char *lines = text_format("thread 10 10 app app\n%s", text);
    for (char *left = lines, *line; (line = strsep(&left, "\n"));) {
        char *rest = NULL;
        const char *command = strtok_r(line, " ", &rest);
        if (command && *command != '#')
            TRY(obey(script, command, &rest));
    }
    return end_run(script);
}

struct error *script_record(const char *path, const char *text)
{
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    if (fd < 0)
        return error_system(errno, "cannot create %s", path);
    struct script script = {
        .fd = fd,
        .ring = GIB,
        .step = 1000,
        .run = {.start_unix_us = SCRIPT_START_UNIX_US,
                .cpu_count = 2,
                .cpu_mhz = 2000,
                .command = "./app",
                .host = "host",
                .cpu_model = "Test CPU",
                .kernel = "6.1.0",
                .architecture = "x86_64",
                .boot_id = "boot"},
    };
    struct error *error = obey_all(&script, text), *closing = writer_close(script.writer);
    vector_each(image, &script.images)
        free(*image);
    vector_free(&script.images);
    interner_free(&script.texts);
    interner_free(&script.functions);
    interner_free(&script.image_paths);
    if (!error)
        return closing;
    error_free(closing);
    return error;
}
