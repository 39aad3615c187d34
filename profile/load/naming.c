#include "profile/load/naming.h"

#include "base/sorted.h"
#include "base/terminal.h"
#include "base/text.h"
#include "profile/load/binaries.h"
#include "profile/load/catalog.h"
#include "symbols/runtime/jit_name.h"

#include <inttypes.h>
#include <sys/param.h>

/* How many names that start before an address are tried, where stored ranges nest. */
#define MOST_NESTED_NAMES 16
#define LOCATIONS_PER_PROGRESS 64

/* A binary's strings stay put, so their addresses stand for them. */
static uint32_t file_of(struct profile *profile, const char *path, uint32_t image)
{
    if (!path || !profile->images.items[image].binary)
        return catalog_file(profile, path, image);
    struct id_map *known = &profile->private->file_by_pointer;
    const uint32_t id = id_map_get(known, (uintptr_t)path);
    return id != NO_ID ? id : id_map_intern(known, (uintptr_t)path, catalog_file(profile, path, image));
}

static void add_position(struct profile *profile, uint32_t image, uint32_t function_id,
                         const struct inline_level *level, bool inlined, uint64_t address)
{
    const uint32_t file = file_of(profile, level->file, image),
                   declared_in = file_of(profile, level->declared_in, image);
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

/* Functions of one name are different functions if they are defined in different places. */
static uint32_t function_of_level(struct profile *profile, uint32_t image, const struct inline_level *level)
{
    const uint64_t parts[] = {file_of(profile, level->declared_in, image), level->declared_line,
                              level->variant};
    return catalog_function(profile, image, level->function, interner_hash(parts, sizeof parts));
}

/* A function of stripped code is called after its image and address, and still counts as unnamed. */
static uint32_t function_without_name(struct profile *profile, uint32_t image, uint64_t start)
{
    AUTO_FREE char *name = text_format("%s+0x%" PRIx64, profile->images.items[image].name, start);
    const uint32_t function = catalog_function(profile, image, name, start);
    profile->functions.items[function].unknown = true;
    return function;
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
    const bool is_unnamed =
        !has_symbol && !chain->items[0].function && binary_unnamed_function(image->binary, address, &symbol);
    const bool by_symbol = mode == INLINE_NONE || (mode == INLINE_USER && image->is_system);
    const size_t charged = charged_level(profile, image, chain);
    for (size_t i = 0; i <= charged; i++) {
        const struct inline_level *level = &chain->items[i];
        const uint32_t function =
            by_symbol && has_symbol ? catalog_function(profile, image_id, symbol.name, symbol.start)
            : i == 0 && is_unnamed  ? function_without_name(profile, image_id, symbol.start)
                                    : function_of_level(profile, image_id, level);
        add_position(profile, image_id, function, level, i > 0 && level->function,
                     i == 0 && (has_symbol || is_unnamed) ? symbol.start : address);
    }
}

static int compare_names(const void *left, const void *right)
{
    return ORDER(((const struct name_record *)left)->start, ((const struct name_record *)right)->start);
}

static void add_stored_position(struct profile *profile, uint32_t image, const struct name_record *name)
{
    CLEANUP(jit_name_free) struct jit_name parsed = {0};
    if (profile->images.items[image].record.kind == IMAGE_JIT &&
        profile->request->demangling != DEMANGLE_NONE)
        parsed = jit_name_parse(name->text);
    const char *path = *name->file ? name->file : parsed.file;
    const struct inline_level level = {.function = parsed.function ? parsed.function : name->text,
                                       .declared_in = parsed.file ? parsed.file : path,
                                       .declared_line = parsed.line ? parsed.line : name->declared_line,
                                       .file = path,
                                       .line = name->line,
                                       .variant = parsed.variant};
    add_position(profile, image, function_of_level(profile, image, &level), &level, false,
                 name->function_size ? name->function_start : name->start);
}

static const struct name_record *find_stored_name(const struct offset_space *space, uint64_t offset)
{
    const size_t after = sorted_first_above(&space->names, start, offset);
    for (size_t i = after; i > 0 && after - i < MOST_NESTED_NAMES; i--)
        if (offset - space->names.items[i - 1].start < space->names.items[i - 1].size)
            return &space->names.items[i - 1];
    return NULL;
}

static const struct offset_space *space_of(const struct profile *profile, size_t location)
{
    return &profile->private->spaces.items[profile->private->location_spaces.items[location]];
}

static void name_from_recording(struct profile *profile, const struct offset_space *space, uint64_t offset)
{
    const struct name_record *name = find_stored_name(space, offset);
    if (name)
        add_stored_position(profile, space->image, name);
    else
        add_unknown_position(profile, space->image, offset);
}

/* Script frames are recorded as callees of the interpreter's loop. What the compiler has inlined into that
 * loop does not call them, and would split each script function over many paths. */
static void drop_inlined_script_callers(struct profile *profile)
{
    bool has_scripts = false;
    vector_each(image, &profile->images)
        has_scripts |= image_traits(&image->record)->is_script;
    if (!has_scripts)
        return;
    vector_each(node, &profile->nodes) {
        const uint32_t image = profile->locations.items[node->location].image;
        if (node->parent != NO_ID && image_traits(&profile->images.items[image].record)->is_script)
            profile->locations.items[profile->nodes.items[node->parent].location].position_count = 1;
    }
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
            name_from_recording(profile, space_of(profile, id), location_lookup_address(location));
        location->position_count = (uint32_t)profile->positions.count - location->first_position;
        if (id % LOCATIONS_PER_PROGRESS == 0 || id + 1 == profile->locations.count)
            terminal_progress(&progress, id + 1, profile->locations.count);
    }
    drop_inlined_script_callers(profile);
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

const struct name_record *profile_stored_code(const struct profile *profile, uint32_t location)
{
    const struct offset_space *space = space_of(profile, location);
    const struct name_record *name =
        find_stored_name(space, location_lookup_address(&profile->locations.items[location]));
    return name && name->function_size ? catalog_code(space, name->function_start) : NULL;
}

struct position profile_stored_position_at(struct profile *profile, uint32_t location, uint64_t address)
{
    struct position position = *location_position(profile, &profile->locations.items[location]);
    const struct name_record *name = find_stored_name(space_of(profile, location), address);
    position.line = name ? name->line : 0;
    return position;
}
