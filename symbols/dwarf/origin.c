#include "symbols/dwarf/origin.h"

#include "base/text.h"
#include "symbols/demangle.h"

#include <dwarf.h>

/* References between DIEs are followed this far, which also ends a cycle. */
#define REFERENCES_MAX 16
/* DW_LANG_C_plus_plus_17 and _20, which older headers lack. */
#define LANGUAGE_CXX_17 0x2a
#define LANGUAGE_CXX_20 0x2b

static Dwarf_Die abstract_root(struct reader *reader, Dwarf_Die die)
{
    for (int i = 0; i < REFERENCES_MAX && reader_follow(reader, &die, DW_AT_abstract_origin, &die); i++)
        continue;
    return die;
}

/* Moves from a definition towards the declaration that it completes. */
static bool step_to_declaration(struct reader *reader, Dwarf_Die *die)
{
    return reader_follow(reader, die, DW_AT_specification, die) ||
           reader_follow(reader, die, DW_AT_abstract_origin, die);
}

/* Follows specifications and abstract origins to the first DIE that has the attribute, or to the last DIE if
 * none has. */
static bool find_attribute(struct reader *reader, Dwarf_Die *die, unsigned name)
{
    for (int i = 0; !dwarf_hasattr(die, name); i++)
        if (i == REFERENCES_MAX || !step_to_declaration(reader, die))
            return false;
    return true;
}

static const char *inherited_text(struct reader *reader, Dwarf_Die die, unsigned name)
{
    return find_attribute(reader, &die, name) ? reader_text(reader, &die, name) : NULL;
}

static int language_of(Dwarf_Die *die)
{
    Dwarf_Die unit;
    uint64_t language;
    return dwarf_diecu(die, &unit, NULL, NULL) && die_number(&unit, DW_AT_language, &language) ? (int)language
                                                                                               : 0;
}

static bool has_qualified_names(int language)
{
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
           language == LANGUAGE_CXX_17 || language == LANGUAGE_CXX_20 || language == DW_LANG_Rust;
}

static bool is_class(int tag)
{
    return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

/* The innermost namespace, class or function around a DIE. *ordinal tells unnamed classes apart. */
static bool find_enclosing(Dwarf_Die *target, Dwarf_Die *enclosing, unsigned *ordinal)
{
    bool found = false;
    Dwarf_Die die, next;
    if (!dwarf_diecu(target, &die, NULL, NULL))
        return false;
    while (die.addr != target->addr && dwarf_child(&die, &die) == 0) {
        for (; dwarf_siblingof(&die, &next) == 0 && next.addr <= target->addr; die = next)
            *ordinal += is_class(dwarf_tag(&die)) && !dwarf_hasattr(&die, DW_AT_name) && found;
        const int tag = dwarf_tag(&die);
        if (die.addr != target->addr &&
            (is_class(tag) || tag == DW_TAG_namespace || tag == DW_TAG_subprogram)) {
            *enclosing = die;
            *ordinal = 1;
            found = true;
        }
    }
    return found;
}

static bool is_lambda(struct reader *reader, Dwarf_Die *type)
{
    Dwarf_Die member;
    for (int status = dwarf_child(type, &member); status == 0; status = dwarf_siblingof(&member, &member)) {
        const char *name = reader_text(reader, &member, DW_AT_name);
        if (name && text_starts_with(name, "operator()"))
            return true;
    }
    return false;
}

static char *name_unnamed(struct reader *reader, Dwarf_Die *enclosing, unsigned ordinal)
{
    if (dwarf_tag(enclosing) == DW_TAG_namespace)
        return text_copy("(anonymous namespace)");
    return text_format("{%s#%u}", is_lambda(reader, enclosing) ? "lambda" : "unnamed type", ordinal);
}

static char *qualified_name(struct reader *reader, Dwarf_Die die, unsigned depth)
{
    const char *name = inherited_text(reader, die, DW_AT_name);
    for (int i = 0; i < REFERENCES_MAX && step_to_declaration(reader, &die); i++)
        continue;
    Dwarf_Die enclosing;
    unsigned ordinal = 1;
    AUTO_FREE char *prefix = depth < REFERENCES_MAX && find_enclosing(&die, &enclosing, &ordinal)
                                 ? qualified_name(reader, enclosing, depth + 1)
                                 : NULL;
    AUTO_FREE char *own = name ? text_copy(name) : name_unnamed(reader, &die, ordinal);
    return prefix ? text_format("%s::%s", prefix, own) : text_copy(own);
}

static void index_bodies(struct origins *origins)
{
    struct unit *unit = origins->unit;
    for (size_t i = origins->earlier_body.count; i < unit->functions.count; i++) {
        const uintptr_t root = (uintptr_t)abstract_root(unit->reader, unit->functions.items[i].die).addr;
        vector_push(&origins->earlier_body, id_map_get(&origins->body_by_die, root));
        id_map_put(&origins->body_by_die, root, (uint32_t)i);
    }
}

static const char *keep_without_clones(struct origins *origins, const char *name)
{
    const uint32_t id = interner_add(origins->texts, name, name_length_without_clones(name));
    return origins->texts->entries.items[id].bytes;
}

static const char *name_from_body(struct origins *origins, const Dwarf_Die *root, const char *name)
{
    index_bodies(origins);
    for (uint32_t body = id_map_get(&origins->body_by_die, (uintptr_t)root->addr); body != NO_ID;
         body = origins->earlier_body.items[body]) {
        bool is_global;
        const char *symbol = symbol_table_alias(origins->symbols, origins->unit->functions.items[body].entry,
                                                name, &is_global);
        if (symbol && name_is_mangled(symbol))
            return keep_without_clones(origins, symbol);
        if (symbol && is_global && !symbol[name_length_without_clones(symbol)])
            return symbol;
    }
    return NULL;
}

static const char *choose_name(struct origins *origins, Dwarf_Die *copy, Dwarf_Die *root)
{
    struct reader *reader = origins->unit->reader;
    const char *linkage_name = inherited_text(reader, *root, DW_AT_linkage_name);
    if (!linkage_name)
        linkage_name = inherited_text(reader, *root, DW_AT_MIPS_linkage_name);
    if (linkage_name && name_is_mangled(linkage_name))
        return keep_without_clones(origins, linkage_name);
    const char *name = inherited_text(reader, *root, DW_AT_name);
    const char *symbol = name_from_body(origins, root, name);
    if (symbol || !name)
        return symbol;
    /* The units that dwz makes state no language. */
    if (!has_qualified_names(language_of(root) ? language_of(root) : language_of(copy)))
        return name;
    AUTO_FREE char *qualified = qualified_name(reader, *root, 0);
    return interner_keep(origins->texts, qualified);
}

/* -gline-tables-only gives an inlined function a bare name and no place, so that only its DIE tells it from
 * the others of that name. A mangled name is enough, unless it is that of a static function. */
static uint64_t variant_by_die(const char *name, Dwarf_Die *root)
{
    if (!name || (name_is_mangled(name) && !strstr(name, "_GLOBAL__N") && !text_starts_with(name, "_ZL")))
        return 0;
    /* Each file of split DWARF counts its offsets from 0. */
    uint64_t parts[2] = {dwarf_dieoffset(root)};
    dwarf_cu_info(root->cu, NULL, NULL, NULL, NULL, &parts[1], NULL, NULL);
    return interner_hash(parts, sizeof parts);
}

static struct origin describe(struct origins *origins, Dwarf_Die *copy, Dwarf_Die root)
{
    struct reader *reader = origins->unit->reader;
    struct origin origin = {.name = choose_name(origins, copy, &root)};
    Dwarf_Die die = root;
    uint64_t number;
    if (find_attribute(reader, &die, DW_AT_decl_line) && die_number(&die, DW_AT_decl_line, &number))
        origin.line = (uint32_t)number;
    die = root;
    if (find_attribute(reader, &die, DW_AT_decl_file) && die_number(&die, DW_AT_decl_file, &number))
        origin.file = line_table_path(reader_is_split(reader, &die) ? origins->unit->lines
                                                                    : reader_line_table(reader, &die),
                                      number, origins->texts);
    if (!origin.file)
        origin.variant = variant_by_die(origin.name, &root);
    return origin;
}

struct origin origins_find(struct origins *origins, struct expansion *expansion)
{
    if (expansion->origin == NO_ID) {
        const Dwarf_Die root = abstract_root(origins->unit->reader, expansion->die);
        expansion->origin = id_map_intern(&origins->known_by_die, (uintptr_t)root.addr, origins->known.count);
        if (expansion->origin == origins->known.count)
            vector_push(&origins->known, describe(origins, &expansion->die, root));
    }
    return origins->known.items[expansion->origin];
}

void origins_free(struct origins *origins)
{
    vector_free(&origins->known);
    vector_free(&origins->earlier_body);
    id_map_free(&origins->known_by_die);
    id_map_free(&origins->body_by_die);
}
