#include "profile/load/source_files.h"

#include "base/text.h"
#include "profile/load/private.h"
#include "symbols/binary/kept_source.h"

char *source_member_name(const struct profile *profile, const struct profile_file *file)
{
    return text_format("%s:%s", identity_text(&profile->images.items[file->image].record.identity).text,
                       file->path);
}

/* A copy that was already newer than its binary gives way to the folders that the user names. */
static struct source *find_kept(const struct profile *profile, const struct profile_file *file)
{
    const struct identity *identity = &profile->images.items[file->image].record.identity;
    const struct source_search *named = &profile->request->sources;
    struct source *source = NULL;
    vector_each(input, &profile->private->inputs.recordings)
        source = source ?: kept_source_read(input->kept_folder, identity, file->path);
    if (!source || source->modified_ns <= identity->modified_ns ||
        !(named->search_dirs.count || named->base_dirs.count))
        return source;
    source_free(source);
    return NULL;
}

static struct error *find_source(const struct profile *profile, struct profile_file *file)
{
    AUTO_FREE char *name = source_member_name(profile, file);
    vector_each(archive, &profile->private->inputs.archives) {
        const struct archive_member *member = archive_find(*archive, MEMBER_SOURCE, name);
        if (!member)
            continue;
        CLEANUP(buffer_free) byte_buffer contents = {0};
        TRY(error_prefix(archive_read(member, &contents), "cannot read %s", file->path));
        file->source = source_from_memory(file->path, member->modified_ns, contents.items, contents.count);
        return NULL;
    }
    file->source = find_kept(profile, file);
    if (file->source)
        return NULL;
    struct source_search search = profile->request->sources;
    search.root = profile->request->root;
    return source_find(&search, file->path, &file->source);
}

const struct source *profile_source(struct profile *profile, uint32_t id)
{
    struct profile_file *file = &profile->files.items[id];
    if (file->source || file->missing)
        return file->source;
    struct error *error = find_source(profile, file);
    const uint64_t built_ns = profile->images.items[file->image].record.identity.modified_ns;
    if (error)
        file->missing = interner_keep(&profile->private->texts, error->message);
    else
        file->edited = built_ns && file->source->modified_ns > built_ns;
    error_free(error);
    return file->source;
}
