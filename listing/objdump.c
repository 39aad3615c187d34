#include "listing/objdump.h"

#include "base/file.h"
#include "base/quantity.h"
#include "base/text.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_OUTPUT_BYTES GIB
#define MOST_COMPLAINT_BYTES 4096

struct streams {
    int code, output, complaints;
};

static struct error *spawn(const char *program, const text_vector *parameters, struct streams streams,
                           pid_t *pid)
{
    VECTOR(const char *) words = {0};
    vector_push(&words, program);
    vector_push(&words, "--disassemble");
    vector_push(&words, "--disassemble-zeroes");
    vector_push(&words, "--no-show-raw-insn");
    vector_each(parameter, parameters)
        vector_push(&words, *parameter);
    vector_push(&words, "/proc/self/fd/0");
    vector_push(&words, NULL);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, streams.code, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, streams.output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, streams.complaints, STDERR_FILENO);
    const int errnum = posix_spawnp(pid, program, &actions, NULL, (char *const *)words.items, environ);
    posix_spawn_file_actions_destroy(&actions);
    vector_free(&words);
    return errnum ? error_system(errnum, "cannot run %s", program) : NULL;
}

/* Says why objdump failed, and quotes its message if it printed one. */
static struct error *failure(const char *program, int complaints, const char *otherwise)
{
    char said[MOST_COMPLAINT_BYTES] = "";
    if (file_read_at(complaints, said, sizeof said - 1, 0) <= 0)
        return error_new("%s %s", program, otherwise);
    const char *first = said + strspn(said, "\n");
    return error_new("%s said \"%.*s\"", program, (int)strcspn(first, "\n"), first);
}

/* Collects what the program prints for the code file. */
static struct error *run(const char *program, const text_vector *parameters, int code, int complaints,
                         byte_buffer *output)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_system(errno, "cannot run %s", program);
    AUTO_CLOSE int from = ends[0];
    pid_t pid;
    struct error *error = spawn(program, parameters, (struct streams){code, ends[1], complaints}, &pid);
    close(ends[1]);
    if (error)
        return error;
    error = error_prefix(file_read_all(from, MOST_OUTPUT_BYTES, output), "the output of %s", program);
    descriptor_release(&from);
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    if (error || !status)
        return error;
    return failure(program, complaints, WIFSIGNALED(status) ? "was killed" : "failed");
}

static struct error *decode_batch(const char *program, const text_vector *parameters,
                                  const struct architecture *architecture, const struct code_piece *pieces,
                                  size_t count, decoded_piece *results)
{
    AUTO_CLOSE int code = -1;
    TRY(code_file_write(architecture, pieces, count, &code));
    AUTO_CLOSE int complaints = memfd_create("complaints", MFD_CLOEXEC);
    if (complaints < 0)
        return error_system(errno, "cannot run %s", program);
    CLEANUP(buffer_free) byte_buffer output = {0};
    TRY(run(program, parameters, code, complaints, &output));
    if (!decoding_read((char *)output.items, pieces, count, results))
        return failure(program, complaints, "printed no instructions with addresses");
    return NULL;
}

static bool is_native(const struct architecture *architecture)
{
    struct utsname system;
    return !architecture->triplet ||
           (uname(&system) == 0 && text_starts_with(architecture->triplet, system.machine));
}

/* The plain name is also tried for another architecture, since objdump can be built for all of them. */
static struct error *decode_with_any(const struct objdump_options *options,
                                     const struct architecture *architecture, const struct code_piece *pieces,
                                     size_t count, decoded_piece *results)
{
    const text_vector *parameters = &options->parameters;
    if (options->program)
        return error_advise(decode_batch(options->program, parameters, architecture, pieces, count, results),
                            "Check --objdump%s", parameters->count ? " and --objdump-params" : "");
    AUTO_FREE char *program =
        is_native(architecture) ? text_copy("objdump") : text_format("%s-objdump", architecture->triplet);
    struct error *error = decode_batch(program, parameters, architecture, pieces, count, results);
    if (!error || error->errnum != ENOENT)
        return parameters->count ? error_advise(error, "Check --objdump-params") : error;
    if (is_native(architecture))
        return error_advise(error, "Install binutils, or name an objdump with --objdump");
    error_free(error);
    return error_advise(decode_batch("objdump", parameters, architecture, pieces, count, results),
                        "Install %s, or name one like it with --objdump", program);
}

struct error *objdump_decode(const struct objdump_options *options, uint16_t machine,
                             const struct code_piece *pieces, size_t count, decoded_piece *results)
{
    const struct architecture architecture = architecture_of(machine);
    const size_t most = machine == EM_ARM ? CODE_FILE_MAX_ARM_PIECES : CODE_FILE_MAX_PIECES;
    for (size_t done = 0; done < count; done += most) {
        const size_t batch = count - done < most ? count - done : most;
        TRY(error_prefix(decode_with_any(options, &architecture, pieces + done, batch, results + done),
                         "cannot disassemble code for %s", architecture.name));
    }
    return NULL;
}
