#include "symbols/binary/image_file.h"

#include "base/text.h"

#include <errno.h>

#define REMEDY "Record again, or name a folder that has the recorded build with --image-path"

static void list_candidates(const struct binary_search *search, const char *path,
                            const struct identity *identity, text_vector *paths)
{
    if (search->kept_folder)
        vector_push(paths, text_format("%s/%s", search->kept_folder, identity_text(identity).text));
    if (search->root)
        vector_push(paths, text_format("%s%s", search->root, path));
    vector_push(paths, text_copy(path));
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
        return error_new("%s could not be read when it was recorded, so no file can be shown to be the same. "
                         "Make it readable, and record again",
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
    if (!best)
        return error_advise(refusal ? refusal : error_new("%s is gone, and no copy of it was kept", path),
                            REMEDY);
    error_free(refusal);
    *file = best;
    return NULL;
}
