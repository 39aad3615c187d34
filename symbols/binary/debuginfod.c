#include "symbols/binary/debuginfod.h"

#include "base/terminal.h"
#include "base/text.h"
#include "symbols/binary/binary.h"

#include <dlfcn.h>
#include <errno.h>

#define LIBRARY_NAME "libdebuginfod.so.1"
/* For a server that sends next to nothing; libdebuginfod's own default is 90. */
#define TIMEOUT_SECONDS "10"

typedef int progress_function(void *client, long done, long total);

struct library {
    void *(*begin)(void);
    void (*end)(void *client);
    void (*set_progress)(void *client, progress_function *function);
    int (*find)(void *client, const unsigned char *build_id, int size, char **path);
};

/* Both are of the process, as the terminal and the network are. */
static struct progress progress;
static bool servers_are_down;

static int show_progress(void *client, long done, long total)
{
    (void)client;
    terminal_progress(&progress, total > 0 ? (uint64_t)done : 0, total > 0 ? (uint64_t)total : 1);
    return 0;
}

/* It is never unloaded: curl leaves handlers behind. */
static bool load_library(struct library *library)
{
    void *handle = dlopen(LIBRARY_NAME, RTLD_LAZY);
    if (!handle)
        return false;
    *library = (struct library){dlsym(handle, "debuginfod_begin"), dlsym(handle, "debuginfod_end"),
                                dlsym(handle, "debuginfod_set_progressfn"),
                                dlsym(handle, "debuginfod_find_debuginfo")};
    return library->begin && library->end && library->set_progress && library->find;
}

/* A descriptor, or a negative errno. */
static int download(const struct library *library, const struct identity *identity, const char *name,
                    char **path)
{
    setenv("DEBUGINFOD_TIMEOUT", TIMEOUT_SECONDS, false);
    setenv("DEBUGINFOD_RETRY_LIMIT", "0", false);
    void *client = library->begin();
    if (!client)
        return -ENOMEM;
    AUTO_FREE char *action = text_format("fetching debug information for %s", text_basename(name));
    progress = (struct progress){.action = action};
    library->set_progress(client, show_progress);
    const int fd = library->find(client, identity->build_id, (int)identity->build_id_size, path);
    library->end(client);
    progress.action = NULL;
    terminal_clear_status();
    return fd;
}

bool binary_may_fetch(void)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    return urls && urls[strspn(urls, " ")];
}

struct elf_file *debuginfod_fetch(const struct identity *identity, const char *name,
                                  struct problems *problems)
{
    if (!binary_may_fetch() || !identity->build_id_size || servers_are_down)
        return NULL;
    struct library library;
    if (!load_library(&library)) {
        problems_add(problems, "DEBUGINFOD_URLS is set, but " LIBRARY_NAME " cannot be loaded. Install it "
                               "(libdebuginfod1 on Debian)");
        return NULL;
    }
    AUTO_FREE char *path = NULL;
    AUTO_CLOSE int fd = download(&library, identity, name, &path);
    if (fd < 0) {
        /* One wait is enough. */
        servers_are_down = fd == -ETIME || fd == -ETIMEDOUT;
        if (fd != -ENOENT)
            problems_add(
                problems,
                "cannot fetch debug information for %s from debuginfod: %s. Check DEBUGINFOD_URLS, or "
                "unset it",
                name, servers_are_down ? "it timed out" : strerror(-fd));
        return NULL;
    }
    struct elf_file *file = NULL;
    error_free(elf_file_from_fd(fd, path, &file));
    if (file && !file->is_truncated && identity_matches(identity, &file->identity)) {
        /* libdebuginfod writes a file once, but sets its access time, and so its change time, at each use. */
        file->stamp.changed_ns = 0;
        file->stamp.is_settled = true;
        return file;
    }
    problems_add(problems, "the file that debuginfod gave for %s does not belong to it. Remove %s", name,
                 path);
    elf_file_close(file);
    return NULL;
}
