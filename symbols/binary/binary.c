#include "symbols/binary/binary_private.h"

#include "base/text.h"
#include "symbols/binary/answers.h"
#include "symbols/binary/clones.h"
#include "symbols/binary/debuginfod.h"
#include "symbols/binary/frozen.h"
#include "symbols/binary/image_file.h"
#include "symbols/demangle.h"
#include "symbols/dwarf/debug_info.h"
#include "symbols/frame_entries.h"
#include "symbols/go/table.h"

#include <elfutils/libdwfl.h>

struct binary {
    enum demangling demangling;
    struct identity identity;
    char *path;
    struct debug_search debug_search;
    struct split_search split_search;
    text_vector refusals;
    struct problems problems;

    struct frozen *frozen;                   /* NULL unless it was thawed; the files then are */
    struct elf_file *image, *debug, *shared; /* each may be NULL */

    /* Each is NULL until it is first needed. */
    struct symbol_table *symbols;
    struct go_table *go; /* read with the symbols */
    struct debug_info *debug_info;
    struct section_data *image_bytes;
    struct clones clones;
    struct range_index unwound_functions; /* what the unwind tables cover */
    bool has_unwound_functions;

    struct cache *cache;     /* NULL if none is used for these files */
    struct answers *answers; /* NULL until the first question, which settles the files */
    struct cache_key answers_key;
    size_t search_problem_count; /* those from before the first question, which every run finds anew */

    struct interner names;         /* demangled, and those of symbols without their clones' suffixes */
    struct id_map name_by_pointer; /* by the mangled name's address */
};

static struct binary *binary_new(const struct binary_search *search, const char *path)
{
    struct binary *binary = memory_new(1, sizeof *binary);
    binary->demangling = search->demangling;
    binary->cache = search->cache;
    binary->path = text_copy(path);
    binary->debug_search =
        (struct debug_search){search->root, search->kept_folder, search->image_paths, &binary->refusals};
    binary->split_search = (struct split_search){&binary->debug_search, binary->path};
    problems_init(&binary->problems);
    return binary;
}

/* Whether all that was asked of the files so far could be read. */
static bool check_files(struct binary *binary)
{
    const struct elf_file *files[] = {binary->image, binary->debug};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (files[i] && files[i]->has_changed) {
            problems_add_change(&binary->problems, files[i]->path);
            return false;
        }
    }
    return true;
}

/* A warning must come again in the next run, and split DWARF can come and go unseen by the key. So answers
 * that met either are not kept. */
static void keep_answers(struct binary *binary)
{
    CLEANUP(buffer_free) byte_buffer saved = {0};
    if (!binary->cache || !binary->answers || binary_problem(binary, binary->search_problem_count) ||
        !check_files(binary))
        return;
    if (binary->debug_info &&
        (debug_info_has_split_units(binary->debug_info) || !debug_info_is_intact(binary->debug_info)))
        return;
    if (answers_save(binary->answers, &saved))
        cache_store(binary->cache, &binary->answers_key, &(struct cursor){saved.items, saved.count, false},
                    1);
}

void binary_close(struct binary *binary)
{
    if (!binary)
        return;
    keep_answers(binary);
    answers_free(binary->answers);
    cache_key_free(&binary->answers_key);
    debug_info_close(binary->debug_info);
    symbol_table_free(binary->symbols);
    go_table_free(binary->go);
    section_data_close(binary->image_bytes);
    clones_free(&binary->clones);
    range_index_free(&binary->unwound_functions);
    elf_file_close(binary->image);
    elf_file_close(binary->debug);
    elf_file_close(binary->shared);
    if (binary->frozen)
        frozen_deinit(binary->frozen);
    free(binary->frozen);
    interner_free(&binary->names);
    id_map_free(&binary->name_by_pointer);
    problems_deinit(&binary->problems);
    text_vector_free(&binary->refusals);
    free(binary->path);
    free(binary);
}

/* The file that has the DWARF, or NULL. */
static struct elf_file *dwarf_holder(const struct binary *binary)
{
    struct elf_file *file = binary->debug ? binary->debug : binary->image;
    return file && elf_file_has_dwarf(file) ? file : NULL;
}

/* A file that did not belong matters only if none that does was found. */
static void report_refusals(struct binary *binary, const struct elf_file *found)
{
    vector_each(refusal, &binary->refusals)
        if (!found)
            problems_add(&binary->problems, "%s", *refusal);
    text_vector_free(&binary->refusals);
}

static void find_shared_file(struct binary *binary)
{
    if (dwarf_holder(binary))
        binary->shared = debug_file_find_shared(&binary->debug_search, binary->path, dwarf_holder(binary));
    report_refusals(binary, binary->shared);
    elf_file_spare_descriptor(binary->debug);
    elf_file_spare_descriptor(binary->shared);
}

static void find_debug_files(struct binary *binary)
{
    if (!dwarf_holder(binary) && identity_is_known(&binary->identity))
        binary->debug =
            debug_file_find(&binary->debug_search, binary->path, &binary->identity, binary->image);
    report_refusals(binary, binary->debug);
    find_shared_file(binary);
}

struct error *binary_find(const struct binary_search *search, const char *path,
                          const struct identity *identity, struct binary **binary)
{
    struct binary *found = binary_new(search, path);
    struct error *error = image_file_find(search, path, identity, &found->image);
    elf_file_spare_descriptor(found->image);
    found->identity = found->image && !identity->load_count ? found->image->identity : *identity;
    /* A debug file's segments have other offsets, so alone it is of no use without the recorded ones. */
    if (found->identity.load_count)
        find_debug_files(found);
    if (error && !found->debug) {
        binary_close(found);
        return error;
    }
    error_free(error);
    *binary = found;
    return NULL;
}

struct error *binary_from_memory(const struct binary_search *search, const char *name, const void *bytes,
                                 size_t size, struct binary **binary)
{
    struct elf_file *image;
    TRY(elf_file_from_memory(bytes, size, name, &image));
    *binary = binary_new(search, name);
    (*binary)->image = image;
    (*binary)->identity = image->identity;
    find_debug_files(*binary);
    return NULL;
}

struct error *binary_thaw(const struct binary_search *search, const void *frozen, size_t size,
                          struct binary **binary)
{
    struct binary *thawed = binary_new(search, NULL);
    thawed->frozen = memory_new(1, sizeof *thawed->frozen);
    struct error *error = frozen_read(thawed->frozen, frozen, size, &thawed->problems);
    if (error) {
        binary_close(thawed);
        return error;
    }
    thawed->identity = thawed->frozen->identity;
    thawed->symbols = symbol_table_from_list(&thawed->frozen->symbols);
    *binary = thawed;
    return NULL;
}

void binary_fetch_debug_info(struct binary *binary)
{
    if (binary->symbols || binary->answers)
        return;
    struct elf_file *fetched =
        dwarf_holder(binary) ? NULL : debuginfod_fetch(&binary->identity, binary->path, &binary->problems);
    if (fetched) {
        elf_file_close(binary->debug);
        binary->debug = fetched;
        find_shared_file(binary);
    }
    struct identity shared;
    if (dwarf_holder(binary) && !binary->shared && debug_file_shared_identity(dwarf_holder(binary), &shared))
        binary->shared = debuginfod_fetch(&shared, binary->path, &binary->problems);
}

const struct identity *binary_identity(const struct binary *binary)
{
    return &binary->identity;
}

uint16_t binary_machine(const struct binary *binary)
{
    return binary->frozen ? binary->frozen->machine
                          : (binary->image ? binary->image : binary->debug)->machine;
}

bool binary_has_debug_info(struct binary *binary)
{
    if (binary->frozen)
        return binary->frozen->has_debug_info;
    if (go_table_is_likely(binary->image))
        binary_symbol_table(binary);
    return dwarf_holder(binary) || binary->go;
}

const char *binary_problem(const struct binary *binary, size_t index)
{
    const struct interner *sentences = &binary->problems.sentences;
    return index < sentences->entries.count ? sentences->entries.items[index].bytes : NULL;
}

static struct answers *open_answers(struct binary *binary)
{
    if (binary->answers)
        return binary->answers;
    binary->search_problem_count = binary->problems.sentences.entries.count;
    struct cache_key *key = &binary->answers_key;
    *key = cache_key_new("%s-names", identity_text(&binary->identity).text);
    const char *libdw_version = dwfl_version(NULL);
    buffer_blob(&key->bytes, libdw_version, strlen(libdw_version));
    if (binary->frozen || !elf_file_add_to_key(binary->image, &key->bytes) ||
        !elf_file_add_to_key(binary->debug, &key->bytes) || !elf_file_add_to_key(binary->shared, &key->bytes))
        binary->cache = NULL;
    byte_buffer saved = {0};
    cache_load(binary->cache, key, &saved);
    return binary->answers = answers_new(&saved);
}

static void add_go_functions(struct binary *binary)
{
    binary->go = go_table_read(binary->image);
    symbol_vector symbols = {0};
    struct go_function function;
    for (size_t i = 0; i < go_table_count(binary->go); i++)
        if (go_table_function(binary->go, i, &function))
            vector_push(&symbols, (struct symbol){function.name, function.start,
                                                  .size = function.end - function.start});
    symbol_table_add(binary->symbols, &symbols);
    vector_free(&symbols);
}

struct symbol_table *binary_symbol_table(struct binary *binary)
{
    if (binary->symbols)
        return binary->symbols;
    open_answers(binary);
    binary->symbols = symbol_table_read(binary->image, binary->debug, &binary->problems);
    add_go_functions(binary);
    if (!check_files(binary)) {
        /* In part of a table, a symbol without a size would cover its missing neighbours. */
        symbol_table_free(binary->symbols);
        binary->symbols = symbol_table_from_list(&(symbol_vector){0});
    }
    return binary->symbols;
}

static const char *display_name(struct binary *binary, const char *name)
{
    if (!name)
        return NULL;
    uint32_t id = id_map_get(&binary->name_by_pointer, (uintptr_t)name);
    if (id == NO_ID) {
        AUTO_FREE char *demangled = demangle(name, binary->demangling);
        id = interner_add_text(&binary->names, demangled);
        id_map_put(&binary->name_by_pointer, (uintptr_t)name, id);
    }
    return binary->names.entries.items[id].bytes;
}

static bool find_symbol(struct binary *binary, uint64_t address, struct symbol *symbol)
{
    if (symbol_table_find(binary_symbol_table(binary), address, symbol))
        return true;
    check_files(binary);
    return false;
}

static bool find_unnamed_function(struct binary *binary, uint64_t address, struct symbol *function)
{
    if (!binary->frozen && !binary->has_unwound_functions) {
        binary->has_unwound_functions = true;
        frame_entries_index_file(binary->image, &binary->unwound_functions);
    }
    const struct range *range = range_index_next(
        binary->frozen ? &binary->frozen->unnamed_functions : &binary->unwound_functions, address, NULL);
    if (range)
        *function = (struct symbol){.start = range->start, .size = range->end - range->start};
    return range;
}

static bool answer_with_symbol(struct binary *binary, enum question question, uint64_t address,
                               struct symbol *symbol)
{
    struct symbol found = {0};
    if (!answers_symbol(open_answers(binary), question, address, &found)) {
        (question == QUESTION_SYMBOL ? find_symbol : find_unnamed_function)(binary, address, &found);
        if (binary->cache)
            answers_add_symbol(binary->answers, question, address, &found);
    }
    if (!found.size)
        return false;
    *symbol = found;
    symbol->name = display_name(binary, found.name);
    return true;
}

bool binary_symbol(struct binary *binary, uint64_t address, struct symbol *symbol)
{
    return answer_with_symbol(binary, QUESTION_SYMBOL, address, symbol);
}

bool binary_unnamed_function(struct binary *binary, uint64_t address, struct symbol *function)
{
    return answer_with_symbol(binary, QUESTION_UNNAMED_FUNCTION, address, function);
}

static bool find_go_function(struct binary *binary, uint64_t address, struct go_function *function)
{
    binary_symbol_table(binary);
    return go_table_find(binary->go, address, function);
}

/* NULL if there is no DWARF. */
static struct debug_info *open_debug_info(struct binary *binary)
{
    struct elf_file *file = binary->debug_info ? NULL : dwarf_holder(binary);
    if (!file)
        return binary->debug_info;
    open_answers(binary);
    struct identity shared;
    if (!binary->shared && debug_file_shared_identity(file, &shared))
        problems_add(
            &binary->problems,
            "the dwz file that %s refers to (build-id %s) is missing, so some inlined functions have no "
            "names. Install the whole debug package",
            file->path, identity_text(&shared).text);
    if (elf_file_section(file, ".debug_sup"))
        problems_add(&binary->problems,
                     "%s keeps part of its DWARF in a supplementary file, which prec does not read, so some "
                     "inlined functions have no names. Run dwz without -5",
                     file->path);
    /* Inflated sections are large, so they are kept only for a binary that is reported on again. */
    struct cache *cache = answers_had_chains(binary->answers) ? binary->cache : NULL;
    return binary->debug_info =
               debug_info_open(file, binary->shared, &binary->split_search, cache, &binary->problems);
}

static struct symbol_table *read_symbols(void *binary)
{
    return binary_symbol_table(binary);
}

void binary_prepare(struct binary *binary, const uint64_t *addresses, size_t count)
{
    AUTO_FREE uint64_t *wanted = memory_new(count, sizeof *wanted);
    size_t wanted_count = 0;
    const bool may_be_go = go_table_is_likely(binary->image);
    struct go_function function;
    for (size_t i = 0; i < count; i++)
        if (!answers_have(open_answers(binary), QUESTION_CHAIN, addresses[i]) &&
            !(may_be_go && find_go_function(binary, addresses[i], &function)))
            wanted[wanted_count++] = addresses[i];
    if (!wanted_count)
        return;
    if (open_debug_info(binary))
        debug_info_prepare(binary->debug_info, (struct symbol_source){read_symbols, binary}, wanted,
                           wanted_count);
    else
        binary_symbol_table(binary);
}

void binary_debug_chain(struct binary *binary, uint64_t address, inline_chain *chain)
{
    chain->count = 0;
    struct go_function function;
    /* Go's own table says what its DWARF does, is not compressed, and is there in a stripped program too. */
    if (binary->frozen)
        frozen_chain(binary->frozen, address, chain);
    else if (find_go_function(binary, address, &function))
        go_table_chain(binary->go, &function, address, chain);
    else if (open_debug_info(binary))
        debug_info_chain(binary->debug_info, binary->symbols, address, chain);
}

static void find_chain(struct binary *binary, uint64_t address, inline_chain *chain)
{
    binary_debug_chain(binary, address, chain);
    struct symbol symbol;
    if ((chain->count && chain->items[0].function) || !find_symbol(binary, address, &symbol))
        return;
    if (!chain->count)
        vector_resize(chain, 1);
    const uint32_t name = interner_add(&binary->names, symbol.name, name_length_without_clones(symbol.name));
    chain->items[0].function = binary->names.entries.items[name].bytes;
    chain->items[0].variant = clones_variant(&binary->clones, binary->symbols, &symbol);
}

void binary_chain(struct binary *binary, uint64_t address, inline_chain *chain)
{
    struct answers *answers = open_answers(binary);
    /* DWARF that has proved damaged gives nothing, even where an earlier run met no damage. */
    if (binary->debug_info && !debug_info_is_intact(binary->debug_info)) {
        find_chain(binary, address, chain);
    } else if (!answers_chain(answers, address, chain)) {
        find_chain(binary, address, chain);
        if (binary->cache)
            answers_add_chain(answers, address, chain);
    }
    vector_each(level, chain)
        level->function = display_name(binary, level->function);
}

const uint8_t *binary_code(struct binary *binary, uint64_t address, uint64_t size)
{
    if (binary->frozen)
        return frozen_code(binary->frozen, address, size);
    struct elf_file *image = binary->image;
    uint64_t offset, last_offset;
    if (!image || !size || !identity_offset(&image->identity, address, &offset) ||
        !identity_offset(&image->identity, address + size - 1, &last_offset) ||
        last_offset - offset != size - 1)
        return NULL;
    if (!binary->image_bytes)
        binary->image_bytes = section_data_open(
            image, &(struct elf_section){.name = "", .type = SHT_PROGBITS, .size = image->identity.size});
    const struct cursor code = section_data_load(binary->image_bytes, offset, size);
    check_files(binary);
    return code.left == size ? code.at : NULL;
}
