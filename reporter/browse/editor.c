#include "reporter/browse/editor.h"

#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *choose_editor(void)
{
    static const char *const variables[] = {"EDITOR", "VISUAL"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *editor = getenv(variables[i]);
        if (editor && *editor)
            return editor;
    }
    return "vi";
}

/* Most editors take +LINE FILE. These take FILE:LINE, after the option given. */
static void add_arguments(text_vector *words, const char *editor, const char *path, uint32_t line)
{
    static const char *const others[][2] = {
        {"code", "--goto"}, {"codium", "--goto"}, {"subl", NULL}, {"hx", NULL}, {"zed", NULL}};
    /* A relative path could start with - or +, and be taken for an option or a command. */
    const char *prefix = *path == '/' ? "" : "./";
    AUTO_FREE char *program = memory_copy(editor, strcspn(editor, " "));
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (strcmp(text_basename(program), others[i][0]) != 0)
            continue;
        if (others[i][1])
            vector_push(words, text_copy(others[i][1]));
        vector_push(words, text_format("%s%s:%" PRIu32, prefix, path, line));
        return;
    }
    vector_push(words, text_format("+%" PRIu32, line));
    vector_push(words, text_format("%s%s", prefix, path));
}

/* prep ignores SIGPIPE, and the editor must not inherit that. */
static int spawn(pid_t *pid, char *const *words)
{
    posix_spawnattr_t attributes;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    const int errnum = posix_spawn(pid, words[0], NULL, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    return errnum;
}

/* $EDITOR is a piece of shell, as it is to git. The path is an argument of that shell, and never part of its
 * script. */
struct error *editor_run(const char *path, uint32_t line)
{
    const char *editor = choose_editor();
    CLEANUP(text_vector_free) text_vector words = {0};
    vector_push(&words, text_copy("/bin/sh"));
    vector_push(&words, text_copy("-c"));
    vector_push(&words, text_format("%s \"$@\"", editor));
    vector_push(&words, text_copy("sh"));
    add_arguments(&words, editor, path, line);
    vector_push(&words, NULL);
    pid_t pid;
    const int errnum = spawn(&pid, words.items);
    if (errnum)
        return error_system(errnum, "cannot run %s", editor);
    int status = 0;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return status ? error_new("the editor '%s' failed. Set EDITOR to the one that you use", editor) : NULL;
}
