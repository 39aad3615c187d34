/* generate FILE.prec SAMPLES [DEPTH]: a large made-up recording of a busy server, for measuring the reader.
 * It has 256 CPUs and 10,000 threads in 20 applications; 50,000 addresses in 5,000 functions are hit, a few
 * of them often. With a DEPTH, nearly every sample has a stack of its own: it is a random walk of that many
 * frames on average, in which each function calls eight others, the first of them most. */
#include "base/quantity.h"
#include "base/terminal.h"
#include "base/text.h"
#include "format/writer.h"

#include <errno.h>
#include <fcntl.h>

enum {
    CPUS = 256,
    THREADS = 10000,
    APPLICATIONS = 20,
    ADDRESSES_EACH = 2500,
    FUNCTION_BYTES = 160,
    HZ = 997,
    CALLEES = 8,
    MOST_DEPTH = 256
};

struct server {
    char paths[APPLICATIONS][16];
    struct image_record images[APPLICATIONS];
    struct thread_record threads[THREADS];
    uint32_t running[CPUS];
    char name[32];
    uint64_t depth;
    unsigned short seed[3];
};

static enum name_answer find_name(void *context, const struct image_record *image, uint64_t offset,
                                  struct name_record *name)
{
    struct server *server = context;
    snprintf(server->name, sizeof server->name, "function_%u_%u", (unsigned)image->instance,
             (unsigned)(offset / FUNCTION_BYTES));
    *name = (struct name_record){offset - offset % FUNCTION_BYTES, FUNCTION_BYTES, .text = server->name};
    return NAME_FOUND;
}

/* Returns how many frames, of which the first is the leaf. */
static size_t walk_calls(struct server *server, struct image_record *image, struct frame *frames)
{
    const size_t count = server->depth / 2 + 1 + nrand48(server->seed) % server->depth;
    uint64_t function = 0;
    for (size_t i = count; i--;) {
        const double rank = erand48(server->seed);
        const uint64_t call = (uint64_t)(rank * rank * rank * rank * rank * rank * CALLEES);
        frames[i] = (struct frame){image, function * FUNCTION_BYTES + 16 * (call + 1), i > 0};
        function = (function * 37 + call * 11 + 1) % (16 * ADDRESSES_EACH / FUNCTION_BYTES);
    }
    return count;
}

/* A CPU changes thread at one sample in four. */
static struct error *add_samples(struct server *server, struct writer *writer, uint64_t samples)
{
    struct frame frames[2 * MOST_DEPTH];
    for (uint64_t i = 0; i < samples; i++) {
        const uint32_t cpu = i % CPUS;
        if (i < CPUS || nrand48(server->seed) % 4 == 0)
            server->running[cpu] = nrand48(server->seed) % THREADS;
        struct thread_record *thread = &server->threads[server->running[cpu]];
        const double rank = erand48(server->seed);
        frames[0] =
            (struct frame){thread->application, 16 * (uint64_t)(rank * rank * rank * ADDRESSES_EACH), false};
        const size_t depth = server->depth ? walk_calls(server, thread->application, frames) : 1;
        const uint64_t time_us = i * US_PER_S / CPUS / HZ + nrand48(server->seed) % 4;
        TRY(writer_add_sample(writer,
                              &(struct sample){time_us, thread, cpu, 0, 1, NS_PER_S / HZ, frames, depth,
                                               .end = server->depth ? STACK_WHOLE : STACK_FLAT}));
        if (i % (CPUS * HZ) == 0)
            TRY(writer_flush(writer, &(struct run_status){0}));
    }
    return writer_end_run(writer, &(struct run_status){0});
}

static struct error *generate(const char *path, const char *count, const char *depth)
{
    static struct server server;
    for (unsigned i = 0; i < APPLICATIONS; i++) {
        snprintf(server.paths[i], sizeof server.paths[i], "service%u", i);
        server.images[i] = (struct image_record){IMAGE_JIT, server.paths[i], .instance = i};
    }
    for (uint32_t i = 0; i < THREADS; i++) {
        const uint32_t pid = 1000 + i % APPLICATIONS;
        server.threads[i] = (struct thread_record){pid,
                                                   1000 + i,
                                                   pid,
                                                   0,
                                                   "worker",
                                                   server.paths[i % APPLICATIONS],
                                                   .application = &server.images[i % APPLICATIONS]};
    }
    uint64_t samples;
    TRY(quantity_parse_number(count, &samples));
    TRY(quantity_parse_number(depth, &server.depth));
    if (server.depth > MOST_DEPTH)
        return error_new("the depth is at most %d", MOST_DEPTH);
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT, 0644);
    if (fd < 0)
        return error_system(errno, "cannot create %s", path);
    struct writer *writer;
    TRY(writer_open(fd, &(struct writer_options){8 * GIB, .find_name = find_name, .context = &server},
                    &writer));
    const struct run_record run = {.mode = RUN_SYSTEM,
                                   .stacks = server.depth ? STACKS_DWARF : STACKS_NONE,
                                   .cpu_count = CPUS,
                                   .cpu_model = "Made-up CPU",
                                   .event_count = 1,
                                   .events = {{"cpu-clock", .frequency_hz = HZ, .flags = EVENT_USER,
                                               .unit = UNIT_NANOSECONDS, .measure = MEASURE_CPU_TIME}}};
    error_free(writer_begin_run(writer, &run));
    error_free(add_samples(&server, writer, samples));
    return writer_close(writer); /* which repeats any failure */
}

int main(int argc, char **argv)
{
    struct error *error = argc == 3 || argc == 4 ? generate(argv[1], argv[2], argc == 4 ? argv[3] : "0")
                                                 : error_new("usage: generate FILE.prec SAMPLES [DEPTH]");
    return error ? terminal_fail(error, 1) : 0;
}
