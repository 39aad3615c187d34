#include "profile/load/naming.h"

#include "base/sorted.h"
#include "base/terminal.h"
#include "profile/load/binaries.h"
#include "profile/load/catalog.h"

#include <sys/param.h>

/* How many names that start before an address are tried, where stored ranges nest. */
#define MOST_NESTED_NAMES 16

static void add_position(struct profile *profile, uint32_t image, uint32_t function_id,
                         const struct inline_level *level, bool inlined, uint64_t address)
{
    const uint32_t file = catalog_file(profile, level->file, image),
                   declared_in = catalog_file(profile, level->declared_in, image);
    struct profile_function *function = &profile->functions.items[function_id];
    if (function->inlined && !inlined)
        function->address = address;
    else if (function->inlined == inlined)
        function->address = MIN(function->address, address);
    function->inlined &= inlined;
    if (function->file == NO_ID && !function->unknown) {
        function->file = declared_in;
        function->line = level->declared_line;
    }
    vector_push(&profile->positions,
                (struct position){function_id, file, file == NO_ID ? 0 : level->line, inlined});
}

static void add_unknown_position(struct profile *profile, uint32_t image, uint64_t address)
{
    add_position(profile, image, catalog_function(profile, image, NULL, 0), &(struct inline_level){0}, false,
                 address);
}

static size_t charged_level(const struct profile *profile, const struct profile_image *image,
                            const inline_chain *chain)
{
    const enum inline_mode mode = profile->request->inline_mode;
    if (mode == INLINE_NONE || (mode == INLINE_USER && image->is_system))
        return 0;
    size_t level = chain->count - 1;
    for (; level > 0; level--) {
        const struct inline_level *at = &chain->items[level];
        const char *path = at->declared_in ? at->declared_in : at->file;
        if (at->function && (mode == INLINE_ALL || !path || !catalog_is_system_source(path)))
            break;
    }
    return level;
}

/* Where the mode looks at no inlined function, the ELF symbol names the row, whether or not DWARF was read.
 */
static void name_in_binary(struct profile *profile, uint32_t image_id, uint64_t address)
{
    const struct profile_image *image = &profile->images.items[image_id];
    const enum inline_mode mode = profile->request->inline_mode;
    inline_chain *chain = &profile->private->chain;
    chain->count = 0;
    if (profile_needs_dwarf(profile, image))
        binary_chain(image->binary, address, chain);
    vector_resize(chain, MAX(chain->count, 1));

    struct symbol symbol;
    const bool has_symbol = binary_symbol(image->binary, address, &symbol);
    const bool by_symbol = mode == INLINE_NONE || (mode == INLINE_USER && image->is_system);
    const size_t charged = charged_level(profile, image, chain);
    for (size_t i = 0; i <= charged; i++) {
        const struct inline_level *level = &chain->items[i];
        const uint32_t function = by_symbol && has_symbol
                                      ? catalog_function(profile, image_id, symbol.name, symbol.start)
                                      : catalog_function(profile, image_id, level->function,
                                                         catalog_file(profile, level->declared_in, image_id));
        add_position(profile, image_id, function, level, i > 0 && level->function,
                     i == 0 && has_symbol ? symbol.start : address);
    }
}

static int compare_names(const void *left, const void *right)
{
    return ORDER(((const struct name_record *)left)->start, ((const struct name_record *)right)->start);
}

/* Functions of one name in two files, such as the top levels of two scripts, are two functions. */
static void add_stored_position(struct profile *profile, uint32_t image, const struct name_record *name)
{
    const char *path = *name->file ? name->file : NULL;
    const struct inline_level level = {name->text, path, name->declared_line, path, name->line};
    const uint32_t function =
        catalog_function(profile, image, name->text, catalog_file(profile, path, image));
    add_position(profile, image, function, &level, false, name->start);
}

static void name_from_recording(struct profile *profile, const struct offset_space *space, uint64_t offset)
{
    const size_t after = sorted_first_above(&space->names, start, offset);
    for (size_t i = after; i > 0 && after - i < MOST_NESTED_NAMES; i--) {
        const struct name_record *name = &space->names.items[i - 1];
        if (offset - name->start < name->size) {
            add_stored_position(profile, space->image, name);
            return;
        }
    }
    add_unknown_position(profile, space->image, offset);
}

void naming_name_locations(struct profile *profile)
{
    struct profile_private *private = profile->private;
    struct progress progress = {.action = "naming addresses"};
    vector_each(space, &private->spaces) {
        if (profile->request->naming == NAME_IMAGES)
            space->names.count = 0;
        vector_sort(&space->names, compare_names);
    }
    for (size_t id = 0; id < profile->locations.count; id++) {
        struct location *location = &profile->locations.items[id];
        location->first_position = (uint32_t)profile->positions.count;
        if (profile->images.items[location->image].binary && !location->is_outside)
            name_in_binary(profile, location->image, location_lookup_address(location));
        else
            name_from_recording(profile, &private->spaces.items[private->location_spaces.items[id]],
                                location_lookup_address(location));
        location->position_count = (uint32_t)profile->positions.count - location->first_position;
        terminal_progress(&progress, id + 1, profile->locations.count);
    }
}

struct position profile_position_at(struct profile *profile, uint32_t image, uint64_t address)
{
    const size_t before = profile->positions.count;
    if (profile->images.items[image].binary)
        name_in_binary(profile, image, address);
    else
        add_unknown_position(profile, image, address);
    const struct position charged = *vector_last(&profile->positions);
    profile->positions.count = before;
    return charged;
}
