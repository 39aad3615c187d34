#include "symbols/binary/image_file.h"

#include "base/text.h"

#include <errno.h>
#include <sys/stat.h>

#define REMEDY "Record again, or name a folder that has the recorded build with --image-path"

/* perf record and perf archive keep binaries under ~/.debug. Before Linux 4.8 the link by build-id led to the
 * file itself, and since then to a folder. */
static void list_perf_cache(const struct identity *identity, text_vector *paths)
{
    const char *home = getenv("HOME");
    const struct identity_text id = identity_text(identity);
    static const char *const endings[] = {"/elf", "/vdso", ""};
    for (size_t i = 0; home && *home && identity->build_id_size && i < COUNT_OF(endings); i++) {
        AUTO_FREE char *path =
            text_format("%s/.debug/.build-id/%.2s/%s%s", home, id.text, id.text + 2, endings[i]);
        struct stat status;
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
            vector_push(paths, text_copy(path));
    }
}

static void list_candidates(const struct binary_search *search, const char *path,
                            const struct identity *identity, text_vector *paths)
{
    if (search->kept_folder)
        vector_push(paths, text_format("%s/%s", search->kept_folder, identity_text(identity).text));
    if (search->root)
        vector_push(paths, text_format("%s%s", search->root, path));
    vector_push(paths, text_copy(path));
    list_perf_cache(identity, paths);
    if (!search->image_paths)
        return;
    vector_each(folder, search->image_paths) {
        vector_push(paths, text_format("%s/%s", *folder, text_basename(path)));
        vector_push(paths, text_format("%s%s", *folder, path));
    }
}

static struct error *open_matching(const char *path, const struct identity *identity, struct elf_file **file)
{
    TRY(elf_file_open(path, file));
    const bool is_truncated = (*file)->is_truncated;
    if (!is_truncated && identity_matches(identity, &(*file)->identity))
        return NULL;
    elf_file_release(file);
    if (is_truncated)
        return error_new("%s is truncated", path);
    return error_new("%s has changed since it was recorded (its %s differs)", path,
                     identity->build_id_size ? "build-id" : "size or modification time");
}

static int richness(const struct elf_file *file)
{
    if (!file)
        return 0;
    return elf_file_has_dwarf(file) ? 3 : elf_file_section(file, ".symtab") ? 2 : 1;
}

struct error *image_file_find(const struct binary_search *search, const char *path,
                              const struct identity *identity, struct elf_file **file)
{
    if (!identity_is_known(identity))
        return error_new("%s could not be read when it was recorded or imported, so no file can be shown to "
                         "be the same. Make it readable, and record or import again",
                         path);
    CLEANUP(text_vector_free) text_vector candidates = {0};
    list_candidates(search, path, identity, &candidates);
    struct elf_file *best = NULL;
    struct error *refusal = NULL;
    for (size_t i = 0; i < candidates.count && !(best && elf_file_has_dwarf(best)); i++) {
        struct elf_file *found = NULL;
        struct error *error = open_matching(candidates.items[i], identity, &found);
        if (error && !refusal && error->errnum != ENOENT && error->errnum != ENOTDIR)
            refusal = error;
        else
            error_free(error);
        const bool is_better = richness(found) > richness(best);
        elf_file_close(is_better ? best : found);
        best = is_better ? found : best;
    }
    /* The recorder knew only the build-id, as is usual in an import from another machine. */
    if (!best && !identity->load_count) {
        error_free(refusal);
        return error_new("%s with the build-id %s is not on this machine. Fetch it, and name its folder with "
                         "--image-path",
                         path, identity_text(identity).text);
    }
    if (!best)
        return error_advise(refusal ? refusal : error_new("%s is gone, and no copy of it was kept", path),
                            REMEDY);
    error_free(refusal);
    *file = best;
    return NULL;
}
