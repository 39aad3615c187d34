#include "symbols/dwarf/debug_info.h"

#include "base/parallel.h"
#include "base/quantity.h"
#include "symbols/dwarf/origin.h"
#include "symbols/dwarf/unit_index.h"

/* The number of readers is limited because each has a libdw handle, which remembers the header of every unit
 * that it passes. */
#define READERS_MAX 8
/* Inflating a smaller section takes less time than starting a thread for it. */
#define PARALLEL_INFLATE_MIN_BYTES (16 * KIB)

struct debug_info {
    struct dwarf_sources sources;
    struct elf_file *package;
    const struct split_search *search;
    struct reader *readers[READERS_MAX]; /* the first is the calling thread's; others are NULL until needed */
    struct unit_index index;
    VECTOR(struct origins) units; /* by id; unit is NULL until it is read */
};

static uint64_t lowest_code_address(const struct elf_file *file)
{
    uint64_t lowest = UINT64_MAX;
    vector_each(section, &file->sections)
        if (section->flags & SHF_EXECINSTR && section->address < lowest)
            lowest = section->address;
    return lowest;
}

struct debug_info *debug_info_open(struct elf_file *file, struct elf_file *shared,
                                   const struct split_search *search, struct cache *cache,
                                   struct problems *problems)
{
    struct debug_info *info = memory_new(1, sizeof *info);
    info->package = split_package_find(search);
    info->sources =
        (struct dwarf_sources){dwarf_file_open(file, false), dwarf_file_open(shared, false),
                               dwarf_file_open(info->package, true), lowest_code_address(file), problems};
    info->search = search;
    dwarf_file_use_cache(info->sources.main, cache);
    dwarf_file_use_cache(info->sources.shared, cache);
    info->index.reader = info->readers[0] = reader_new(&info->sources);
    return info;
}

void debug_info_close(struct debug_info *info)
{
    if (!info)
        return;
    vector_each(origins, &info->units) {
        unit_close(origins->unit);
        origins_free(origins);
    }
    vector_free(&info->units);
    unit_index_free(&info->index);
    for (size_t i = 0; i < READERS_MAX; i++)
        if (info->readers[i])
            reader_free(info->readers[i]);
    dwarf_file_close(info->sources.main);
    dwarf_file_close(info->sources.shared);
    dwarf_file_close(info->sources.package);
    elf_file_close(info->package);
    free(info);
}

static uint32_t find_unit(struct debug_info *info, uint64_t address)
{
    const uint32_t id = unit_index_find(&info->index, address);
    vector_resize(&info->units, info->index.offsets.count);
    return id;
}

static struct origins *read_unit(struct debug_info *info, struct symbol_table *symbols, uint32_t id,
                                 size_t reader)
{
    struct origins *origins = &info->units.items[id];
    if (origins->unit)
        return origins;
    if (!info->readers[reader])
        info->readers[reader] = reader_new(&info->sources);
    *origins = (struct origins){
        .unit = unit_open(info->readers[reader], info->search, info->index.offsets.items[id]),
        .symbols = symbols,
        .texts = &info->readers[reader]->texts};
    return origins;
}

static int compare_pending(const void *left, const void *right)
{
    return ORDER(section_data_pending(*(struct section_data *const *)right),
                 section_data_pending(*(struct section_data *const *)left));
}

struct wanted_address {
    uint64_t unit_offset, address;
    uint32_t unit;
};

struct preparation {
    struct debug_info *info;
    const uint64_t *addresses;
    size_t count;
    struct symbol_source source;
    struct symbol_table *symbols;
    VECTOR(struct section_data *) pending; /* to be inflated whole, the largest first */
    VECTOR(struct wanted_address) wanted;  /* by unit, in the order of the file */
    VECTOR(size_t) firsts;                 /* where each unit's begin */
    atomic_size_t next_job;
};

/* The main file's units are left to load_units. */
static void list_pending_sections(struct preparation *preparation)
{
    const struct dwarf_sources *sources = &preparation->info->sources;
    const struct dwarf_file *files[] = {sources->main, sources->shared};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        for (enum dwarf_section section = 0; files[i] && section < DWARF_SECTION_COUNT; section++)
            if (section_data_pending(files[i]->sections[section]) >= PARALLEL_INFLATE_MIN_BYTES &&
                (files[i] != sources->main || section != DWARF_INFO))
                vector_push(&preparation->pending, files[i]->sections[section]);
    vector_sort(&preparation->pending, compare_pending);
}

static int compare_wanted(const void *left, const void *right)
{
    return ORDER(((const struct wanted_address *)left)->unit_offset,
                 ((const struct wanted_address *)right)->unit_offset);
}

/* Loads the units of those addresses that .debug_aranges lists, or of the others. */
static void load_units(struct preparation *preparation, bool are_listed)
{
    struct debug_info *info = preparation->info;
    const size_t first = preparation->wanted.count;
    for (const uint64_t *at = preparation->addresses; at < preparation->addresses + preparation->count;
         at++) {
        const uint32_t id = unit_index_lists(&info->index, *at) == are_listed ? find_unit(info, *at) : NO_ID;
        /* A unit that was read before is tied to its reader, which another thread may now have. */
        if (id != NO_ID && !info->units.items[id].unit)
            vector_push(&preparation->wanted,
                        (struct wanted_address){info->index.offsets.items[id], *at, id});
    }
    struct wanted_address *wanted = preparation->wanted.items;
    if (preparation->wanted.count > first)
        qsort(wanted + first, preparation->wanted.count - first, sizeof *wanted, compare_wanted);
    for (size_t i = first; i < preparation->wanted.count; i++) {
        if (i == first || wanted[i].unit != wanted[i - 1].unit) {
            vector_push(&preparation->firsts, i);
            dwarf_file_load_unit(info->sources.main, wanted[i].unit_offset, true);
        }
    }
}

/* The units take longest, so they go first. Looking for an unlisted address passes over all of them, so the
 * listed ones are picked up before that. */
static void load_part(void *context, size_t job)
{
    struct preparation *preparation = context;
    if (!job) {
        load_units(preparation, true);
        load_units(preparation, false);
    } else if (job <= preparation->pending.count) {
        section_data_load(preparation->pending.items[job - 1], 0, 1);
    } else {
        preparation->symbols = preparation->source.read(preparation->source.context);
    }
}

static uint32_t innermost_expansion(const struct function *function, uint64_t address)
{
    const uint32_t call = range_index_find(&function->expansion_index, address);
    return call == NO_ID ? 0 : call;
}

static void prepare_unit(const struct preparation *preparation, size_t job, size_t reader)
{
    const struct wanted_address *first = &preparation->wanted.items[preparation->firsts.items[job]];
    struct origins *origins = read_unit(preparation->info, preparation->symbols, first->unit, reader);
    for (const struct wanted_address *wanted = first;
         wanted <= vector_last(&preparation->wanted) && wanted->unit == first->unit; wanted++) {
        struct function *function = unit_function(origins->unit, wanted->address);
        for (uint32_t id = function ? innermost_expansion(function, wanted->address) : NO_ID;
             id != NO_ID && function->expansions.items[id].origin == NO_ID;
             id = function->expansions.items[id].parent)
            origins_find(origins, &function->expansions.items[id]);
    }
}

static void prepare_units(void *context, size_t reader)
{
    struct preparation *preparation = context;
    for (size_t job; (job = preparation->next_job++) < preparation->firsts.count;)
        prepare_unit(preparation, job, reader);
}

void debug_info_prepare(struct debug_info *info, struct symbol_source symbols, const uint64_t *addresses,
                        size_t count)
{
    struct preparation preparation = {info, addresses, count, .source = symbols};
    list_pending_sections(&preparation);
    parallel_for(preparation.pending.count + 2, load_part, &preparation);
    const size_t unit_count = preparation.firsts.count;
    parallel_for(unit_count < READERS_MAX ? unit_count : READERS_MAX, prepare_units, &preparation);
    vector_free(&preparation.pending);
    vector_free(&preparation.wanted);
    vector_free(&preparation.firsts);
}

static struct inline_level level_at(struct origins *origins, struct origin origin, struct source_place place)
{
    const char *file = place.line ? line_table_path(origins->unit->lines, place.file, origins->texts) : NULL;
    return (struct inline_level){origin.name, origin.file,           origin.line,
                                 file,        file ? place.line : 0, origin.variant};
}

static void fill_chain(struct origins *origins, uint64_t address, inline_chain *chain)
{
    struct source_place place = line_table_find(origins->unit->lines, address);
    struct function *function = unit_function(origins->unit, address);
    if (!function) {
        if (place.line)
            vector_push(chain, level_at(origins, (struct origin){0}, place));
        return;
    }
    const uint32_t innermost = innermost_expansion(function, address);
    size_t depth = 0;
    for (uint32_t id = innermost; id != NO_ID; id = function->expansions.items[id].parent)
        depth++;
    vector_resize(chain, depth);
    for (uint32_t id = innermost; id != NO_ID; id = function->expansions.items[id].parent) {
        struct expansion *expansion = &function->expansions.items[id];
        chain->items[--depth] = level_at(origins, origins_find(origins, expansion), place);
        place = expansion->call;
    }
}

bool debug_info_has_split_units(const struct debug_info *info)
{
    vector_each(origins, &info->units)
        if (origins->unit && origins->unit->is_skeleton)
            return true;
    return false;
}

bool debug_info_is_intact(const struct debug_info *info)
{
    return dwarf_file_is_intact(info->sources.main) && dwarf_file_is_intact(info->sources.shared) &&
           dwarf_file_is_intact(info->sources.package);
}

static bool check_files(const struct debug_info *info)
{
    const struct dwarf_file *files[] = {info->sources.main, info->sources.shared, info->sources.package};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (dwarf_file_is_intact(files[i]))
            continue;
        const struct elf_file *file = files[i]->elf;
        if (file->has_changed)
            problems_add_change(info->sources.problems, file->path);
        else
            problems_add(
                info->sources.problems,
                "the debug information in %s is damaged or compressed in an unknown way, so lines and "
                "inlined functions are missing. Rebuild it, or reinstall its debug package",
                file->path);
        return false;
    }
    return true;
}

void debug_info_chain(struct debug_info *info, struct symbol_table *symbols, uint64_t address,
                      inline_chain *chain)
{
    const uint32_t id = find_unit(info, address);
    if (id != NO_ID)
        fill_chain(read_unit(info, symbols, id, 0), address, chain);
    if (!check_files(info))
        chain->count = 0;
}
