#include "tests/unit/support/made_up_host.h"

#include "base/file.h"
#include "base/text.h"
#include "tests/unit/support/check.h"

#include <ftw.h>

static int remove_entry(const char *path, const struct stat *status __attribute__((unused)),
                        int kind __attribute__((unused)), struct FTW *place __attribute__((unused)))
{
    return remove(path);
}

static int remove_tree(const char *path)
{
    return nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

int made_up_host_new(void **state)
{
    struct host *host = memory_new(1, sizeof *host);
    host->root = mkdtemp(text_copy(P_tmpdir "/prec-host-XXXXXX"));
    *state = host;
    return !host->root;
}

int made_up_host_free(void **state)
{
    AUTO_FREE struct host *host = *state;
    AUTO_FREE char *root = (char *)host->root;
    return remove_tree(root);
}

void made_up_file(const struct host *host, const char *text, const char *path_format, ...)
{
    TEXT_FORMAT_ARGUMENTS(name, path_format);
    AUTO_FREE char *path = host_path(host, "%s", name);
    AUTO_FREE char *folder = memory_copy(path, (size_t)(text_basename(path) - path));
    expect_success(file_make_folders(folder));
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

void made_up_thread(const struct host *host, uint32_t pid, uint32_t tid, const char *name)
{
    AUTO_FREE char *stat = text_format("%u (%s) S 1", tid, name);
    for (int field = 5; field <= 52; field++)
        text_append(&stat, " ", "0");
    made_up_file(host, stat, "/proc/%u/stat", tid);
    made_up_file(host, name, "/proc/%u/task/%u/comm", pid, tid);
}

void made_up_process(const struct host *host, uint32_t pid, const char *name, const char *maps)
{
    made_up_thread(host, pid, pid, name);
    made_up_file(host, maps, "/proc/%u/maps", pid);
    made_up_file(host, "0::/\n", "/proc/%u/cgroup", pid);
}

void made_up_exit(const struct host *host, uint32_t pid)
{
    AUTO_FREE char *path = host_path(host, "/proc/%u", pid);
    assert_int_equal(remove_tree(path), 0);
}
