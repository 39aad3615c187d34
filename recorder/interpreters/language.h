/* What the recorder needs of an interpreted language. Everything that is particular to one is behind this, so
 * another needs only its own struct language and a row in interpreters.c. */
#pragma once

#include "recorder/host/host.h"
#include "recorder/images/script_lines.h"
#include "recorder/interpreters/remote.h"
#include "symbols/elf_file.h"

#define INTERPRETER_MOST_FRAMES 2048

struct address_range {
    uint64_t start, end;
};

static inline bool address_range_holds(struct address_range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

/* An interpreter as its binary describes it. The addresses are the link-time ones. */
struct interpreter_build {
    const struct language *language;
    /* The native function that runs scripts, and the part of it that the compiler has split off as cold. */
    struct address_range loop, cold_loop;
    struct address_range globals; /* the variable that leads to its threads, and holds its global lock */
    uint64_t code_type;           /* what a function's compiled code has as its type */
    const void *layout;           /* the language's own description of this version */
};

struct script_frame {
    uint32_t line;         /* an id in script_lines */
    bool is_first_in_loop; /* the outermost of the frames that one call of the loop is running */
};
typedef VECTOR(struct script_frame) script_frames;

/* An interpreter in one process. */
struct interpreter {
    struct interpreter_build build;
    uint64_t bias; /* from the build's addresses to the process's */
    const struct host *host;
    struct script_lines *lines;
    void *caches; /* the language's own; NULL at first */
};

struct language {
    const char *name;      /* "Python" */
    const char *file_mark; /* what the name of a library that holds the interpreter contains */
    /* What the name of a library contains that runs coroutines on native stacks of their own. */
    const char *stack_switcher_mark;
    const char *lock_name; /* what users call its global lock */

    /* Whether the binary holds this language's interpreter. If it does, but not one that we can read, this
     * leaves build->layout NULL and sets *obstacle to the reason, for the caller to free. */
    bool (*recognize)(struct elf_file *file, struct interpreter_build *build, char **obstacle);
    /* Appends the frames of a thread that is not running, innermost first; a thread that runs no script has
     * none. False if the memory made no sense. One thread at a time may call it for an interpreter. */
    bool (*read_frames)(struct interpreter *interpreter, const struct remote *remote, script_frames *frames);
    void (*free_caches)(void *caches);
};
