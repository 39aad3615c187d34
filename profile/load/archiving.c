#include "profile/load/archiving.h"

#include "base/text.h"
#include "profile/load/binaries.h"
#include "profile/load/catalog.h"
#include "profile/load/load.h"
#include "profile/load/source_files.h"

/* A listing of a sampled function shows lines that no sample hit, which may be in files of their own. */
static void add_listed_files(struct profile *profile, uint32_t image, const address_vector *addresses,
                             struct id_map *files)
{
    struct binary *binary = profile->images.items[image].binary;
    CLEANUP(id_map_free) struct id_map functions_seen = {0};
    inline_chain *chain = &profile->private->chain;
    vector_each(address, addresses) {
        struct symbol symbol;
        if (!binary_symbol(binary, *address, &symbol))
            symbol = (struct symbol){.start = *address, .size = 1};
        if (id_map_get(&functions_seen, symbol.start) != NO_ID)
            continue;
        id_map_put(&functions_seen, symbol.start, 0);
        for (uint64_t at = 0; at < symbol.size; at++) {
            binary_chain(binary, symbol.start + at, chain);
            vector_each(level, chain) {
                id_map_put(files, catalog_file(profile, level->file, image), 0);
                id_map_put(files, catalog_file(profile, level->declared_in, image), 0);
            }
        }
    }
}

/* A file that cannot be found is left out. */
static struct error *write_source(struct profile *profile, uint32_t file, uint32_t image,
                                  struct archive_writer *out)
{
    const struct source *source = profile_source(profile, file);
    if (!source)
        return NULL;
    AUTO_FREE char *name = source_member_name(
        profile, &(struct profile_file){.path = profile->files.items[file].path, .image = image});
    return archive_write_member(out, MEMBER_SOURCE, name, source->modified_ns, &source->contents);
}

/* Every image has its own copy of a file that several were built from, since which of them a later profile
 * meets first depends on its selection. */
static struct error *write_sources(struct profile *profile, uint32_t image, const address_vector *addresses,
                                   struct archive_writer *out)
{
    CLEANUP(id_map_free) struct id_map files = {0};
    if (binary_has_debug_info(profile->images.items[image].binary))
        add_listed_files(profile, image, addresses, &files);
    for (uint32_t id = 0; id < profile->files.count; id++)
        if (id_map_get(&files, id) != NO_ID)
            TRY(write_source(profile, id, image, out));
    return NULL;
}

/* Images with stored names have no identity, so one copy of a file serves them all. */
static struct error *write_stored_sources(struct profile *profile, struct archive_writer *out)
{
    CLEANUP(id_map_free) struct id_map written = {0};
    vector_each(location, &profile->locations) {
        const uint32_t file = location_position(profile, location)->file;
        if (file == NO_ID || !image_has_stored_names(&profile->images.items[location->image].record) ||
            id_map_get(&written, file) != NO_ID)
            continue;
        id_map_put(&written, file, 0);
        TRY(write_source(profile, file, location->image, out));
    }
    return NULL;
}

/* Images that share a build share a member, which must answer for the addresses of them all. */
static void gather_twins(const struct profile *profile, address_vector *addresses)
{
    const struct profile_image *images = profile->images.items;
    for (size_t id = 0; id < profile->images.count; id++) {
        for (size_t first = 0; first < id && addresses[id].count; first++) {
            if (!images[first].binary ||
                !identity_matches(&images[first].record.identity, &images[id].record.identity))
                continue;
            vector_each(address, &addresses[id])
                vector_push(&addresses[first], *address);
            addresses[id].count = 0;
        }
    }
}

static struct error *write_images(struct profile *profile, address_vector *addresses,
                                  struct archive_writer *out)
{
    gather_twins(profile, addresses);
    for (uint32_t id = 0; id < profile->images.count; id++) {
        const struct profile_image *image = &profile->images.items[id];
        if (!image->binary || !addresses[id].count || !image_traits(&image->record)->is_file)
            continue;
        CLEANUP(buffer_free) byte_buffer frozen = {0};
        binary_freeze(image->binary, addresses[id].items, addresses[id].count, &frozen);
        TRY(archive_write_member(out, MEMBER_BINARY, identity_text(&image->record.identity).text, 0,
                                 &frozen));
        TRY(write_sources(profile, id, &addresses[id], out));
    }
    return write_stored_sources(profile, out);
}

static struct error *write_archive(struct profile *profile, FILE *stream)
{
    struct archive_writer out = archive_write_start(stream);
    vector_each(input, &profile->private->inputs.recordings) {
        const struct ring_index *index = &input->reader.index;
        const char *name = text_basename(input->path);
        TRY(profile->recordings.items[input - profile->private->inputs.recordings.items].live
                ? archive_write_live_recording(&out, name, index, input->end)
                : archive_write_recording(&out, name, &index->range));
    }
    address_vector *addresses = binaries_addresses(profile);
    struct error *error = write_images(profile, addresses, &out);
    binaries_free_addresses(profile, addresses);
    if (!error)
        archive_write_end(&out);
    return error;
}

struct error *archiving_write(struct profile_request *request, FILE *out, struct profile **profile)
{
    *profile = NULL;
    CLEANUP(selection_free) struct selection selection = {0};
    TRY(selection_parse(&selection, request));
    if (selection.specs.count || request->include_symbols.count || request->exclude_symbols.count ||
        request->exclude_dependent || profile_request_selects_stacks(request))
        return error_new(
            "an archive holds whole recordings. Leave out %s, and select when you read the archive",
            selection.specs.count ? selection.specs.items[0] : "-i, -e, -x, --focus, --ignore and --own");
    request->keep = KEEP_STACKS | KEEP_DATA;
    request->naming = NAME_LINES;
    request->inline_mode = INLINE_ALL;
    request->includes_idle = true;
    request->hides_script_frames = false;
    TRY(profile_load(request, profile));
    struct error *error = write_archive(*profile, out);
    if (error) {
        profile_free(*profile);
        *profile = NULL;
    }
    return error;
}
