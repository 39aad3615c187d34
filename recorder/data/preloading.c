#include "recorder/data/preloading.h"

#include "base/text.h"
#include "format/records.h"
#include "recorder/host/host.h"
#include "symbols/elf_file.h"

#include <unistd.h>

/* The file that execvp would run, or NULL. */
static char *find_program(const char *command)
{
    if (strchr(command, '/'))
        return text_copy(command);
    CLEANUP(text_vector_free) text_vector folders = {0};
    text_split(getenv("PATH") ?: "/bin:/usr/bin", ':', &folders);
    vector_each(folder, &folders) {
        char *path = text_format("%s/%s", **folder ? *folder : ".", command);
        if (access(path, X_OK) == 0)
            return path;
        free(path);
    }
    return NULL;
}

/* NULL for a static program, and for what is not ELF. */
static char *loader_of(const char *path)
{
    CLEANUP(elf_file_release) struct elf_file *file = NULL;
    error_free(elf_file_open(path, &file));
    return file ? elf_file_contents(file, elf_file_section(file, ".interp")) : NULL;
}

/* Another architecture's loader would complain on the program's stderr, and another C library's would fail.
 */
static struct error *check_loader(const char *command, const char *own_path)
{
    AUTO_FREE char *path = find_program(command);
    AUTO_FREE char *loader = path ? loader_of(path) : NULL, *own_loader = loader_of(own_path);
    struct stat theirs, ours;
    if (!loader || !own_loader || stat(loader, &theirs) != 0 || stat(own_loader, &ours) != 0 ||
        (theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino))
        return NULL;
    return error_new("%s uses another C library than prec does (%s)", command, loader);
}

struct error *preloading_prepare(const char *command, text_vector *environment)
{
    AUTO_FREE char *own_path = host_read_link(&this_host, "/proc/self/exe");
    if (!own_path)
        return error_new("prec cannot read /proc/self/exe");
    AUTO_FREE char *expected =
        text_format("%.*s/.." HEAP_LIBRARY_PATH, (int)(text_basename(own_path) - own_path - 1), own_path);
    AUTO_FREE char *library = realpath(expected, NULL);
    if (!library || access(library, R_OK) != 0)
        return error_new("%s is missing. Install prec again", expected);
    if (strpbrk(library, " :$"))
        return error_new("LD_PRELOAD cannot hold the path %s. Install prec in a folder without blanks, "
                         "colons and dollar signs",
                         library);
    TRY(check_loader(command, own_path));
    const char *earlier = getenv("LD_PRELOAD") ?: "";
    vector_push(environment, text_format("LD_PRELOAD=%s%s%s", library, *earlier ? ":" : "", earlier));
    return NULL;
}
