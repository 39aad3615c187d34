#include "symbols/dwarf/split.h"

#include "base/text.h"
#include "symbols/dwarf/path.h"

#include <dwarf.h>

/* The places for a file that the build left at built_path, which may also have moved with the image. */
static void list_candidates(const struct split_search *search, const char *built_path, const char *name,
                            text_vector *paths)
{
    const char *root = search->search->root ? search->search->root : "", *image = search->image_path;
    const int folder_length = (int)(text_basename(image) - image);
    if (*root)
        vector_push(paths, text_format("%s/%s", root, built_path));
    vector_push(paths, text_copy(built_path));
    vector_push(paths, text_format("%s%.*s%s", root, folder_length, image, name));
    vector_push(paths, text_format("%s%.*s%s", root, folder_length, image, text_basename(name)));
    if (!search->search->folders)
        return;
    vector_each(folder, search->search->folders) {
        vector_push(paths, text_format("%s/%s", *folder, name));
        vector_push(paths, text_format("%s/%s", *folder, text_basename(name)));
    }
}

struct elf_file *split_package_find(const struct split_search *search)
{
    AUTO_FREE char *path = text_format("%s.dwp", search->image_path);
    CLEANUP(text_vector_free) text_vector candidates = {0};
    list_candidates(search, path, text_basename(path), &candidates);
    struct elf_file *file = NULL;
    for (size_t i = 0; !file && i < candidates.count; i++)
        error_free(elf_file_open(candidates.items[i], &file));
    elf_file_spare_descriptor(file);
    return file;
}

static uint64_t unit_id(Dwarf_Die *unit)
{
    uint64_t id = 0;
    if (!die_number(unit, DW_AT_GNU_dwo_id, &id))
        dwarf_cu_info(unit->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    return id;
}

bool split_is_skeleton(Dwarf_Die *unit)
{
    return dwarf_hasattr(unit, DW_AT_dwo_name) || dwarf_hasattr(unit, DW_AT_GNU_dwo_name);
}

/* Addresses, and before DWARF 5 range lists, stay in the binary, where the linker can fill them in. */
static void borrow_from_skeleton(struct dwarf_view *view, const struct dwarf_file *main, Dwarf_Die *skeleton)
{
    uint64_t base = 0;
    if (!die_number(skeleton, DW_AT_addr_base, &base))
        die_number(skeleton, DW_AT_GNU_addr_base, &base);
    view->sections[DWARF_ADDR] = section_data_span(main->sections[DWARF_ADDR]);
    cursor_bytes(&view->sections[DWARF_ADDR], base);
    base = 0;
    die_number(skeleton, DW_AT_GNU_ranges_base, &base);
    if (dwarf_hasattr(skeleton, DW_AT_GNU_dwo_name))
        view->sections[DWARF_RANGES] = section_data_load(main->sections[DWARF_RANGES], base, UINT64_MAX);
}

static bool find_unit(struct split_unit *split, const struct reader *reader, struct dwarf_view *view,
                      Dwarf_Die *skeleton)
{
    borrow_from_skeleton(view, reader->sources->main, skeleton);
    split->handle = dwarf_handle_open(reader->sources->main, view);
    Dwarf_CU *unit = NULL;
    while (dwarf_get_units(split->handle.dwarf, unit, &unit, NULL, NULL, &split->die, NULL) == 0)
        if (dwarf_tag(&split->die) == DW_TAG_compile_unit && unit_id(&split->die) == unit_id(skeleton))
            return true;
    dwarf_handle_close(&split->handle);
    return false;
}

/* The unit's row in the package's index, from 1; 0 if it has none. Leaves index after the hash table. */
static uint64_t find_row(const struct dwarf_file *package, struct cursor *index, uint64_t id)
{
    const uint64_t slot_count = dwarf_file_number(package, index, 4);
    const uint8_t *ids = cursor_bytes(index, slot_count * 8), *rows = cursor_bytes(index, slot_count * 4);
    for (uint64_t tries = 0; rows && tries < slot_count; tries++) {
        const size_t slot = (size_t)((id + tries * (id >> 32 | 1)) & (slot_count - 1));
        const uint64_t row = elf_file_number(package->elf, rows + slot * 4, 4);
        if (!row || elf_file_number(package->elf, ids + slot * 8, 8) == id)
            return row;
    }
    return 0;
}

/* The DW_SECT_ numbers of DWARF 5, section 7.3.5.3, which the dwarf.h of Debian 11 lacks. */
enum {
    COLUMN_INFO = 1,
    COLUMN_ABBREV = 3,
    COLUMN_STR_OFFSETS = 6,
    COLUMN_RNGLISTS = 8,
};

static enum dwarf_section column_section(uint64_t column, bool is_version_5)
{
    switch (column) {
    case COLUMN_INFO:
        return DWARF_INFO;
    case COLUMN_ABBREV:
        return DWARF_ABBREV;
    case COLUMN_STR_OFFSETS:
        return DWARF_STR_OFFSETS;
    default:
        return column == COLUMN_RNGLISTS && is_version_5 ? DWARF_RNGLISTS : DWARF_SECTION_COUNT;
    }
}

static bool open_from_package(struct split_unit *split, const struct reader *reader, Dwarf_Die *skeleton)
{
    const struct dwarf_file *package = reader->sources->package;
    struct cursor index = section_data_load(package->sections[DWARF_CU_INDEX], 0, UINT64_MAX);
    const bool is_version_5 = dwarf_file_number(package, &index, 4) != 2;
    const uint64_t column_count = dwarf_file_number(package, &index, 4) & UINT8_MAX;
    const uint64_t row_count = dwarf_file_number(package, &index, 4);
    const uint64_t row = find_row(package, &index, unit_id(skeleton));
    /* One row of section kinds, then the rows of offsets, then those of sizes. */
    const uint8_t *cells = cursor_bytes(&index, (1 + 2 * row_count) * column_count * 4);
    if (!cells || !row || row > row_count)
        return false;
    struct dwarf_view view = {.sections[DWARF_STR] = section_data_span(package->sections[DWARF_STR])};
    for (const uint8_t *cell = cells; cell < cells + column_count * 4; cell += 4) {
        const enum dwarf_section section =
            column_section(elf_file_number(package->elf, cell, 4), is_version_5);
        if (section != DWARF_SECTION_COUNT)
            view.sections[section] = section_data_load(
                package->sections[section], elf_file_number(package->elf, cell + row * column_count * 4, 4),
                elf_file_number(package->elf, cell + (row_count + row) * column_count * 4, 4));
    }
    return find_unit(split, reader, &view, skeleton);
}

static bool open_from_file(struct split_unit *split, const struct reader *reader, Dwarf_Die *skeleton)
{
    split->file = dwarf_file_open(split->elf, true);
    struct dwarf_view view;
    for (enum dwarf_section i = 0; i < DWARF_SHOWN_COUNT; i++)
        view.sections[i] = section_data_load(split->file->sections[i], 0, UINT64_MAX);
    /* Nothing more is read from it, and a program can have more units than we have descriptors. */
    descriptor_release(&split->elf->fd);
    return dwarf_file_is_intact(split->file) && find_unit(split, reader, &view, skeleton);
}

bool split_unit_open(struct split_unit *split, struct reader *reader, const struct split_search *search,
                     Dwarf_Die *skeleton)
{
    if (reader->sources->package && open_from_package(split, reader, skeleton))
        return true;
    const char *name = reader_text(
        reader, skeleton, dwarf_hasattr(skeleton, DW_AT_dwo_name) ? DW_AT_dwo_name : DW_AT_GNU_dwo_name);
    if (!name)
        return false;
    AUTO_FREE char *built_path = path_join(reader_text(reader, skeleton, DW_AT_comp_dir), name);
    CLEANUP(text_vector_free) text_vector candidates = {0};
    list_candidates(search, built_path, name, &candidates);
    const char *refused = NULL;
    vector_each(path, &candidates) {
        error_free(elf_file_open(*path, &split->elf));
        if (!split->elf)
            continue;
        if (open_from_file(split, reader, skeleton))
            return true;
        refused = refused ? refused : *path;
        split_unit_close(split);
    }
    if (refused)
        problems_add(reader->sources->problems,
                     "%s is from another build of %s, or damaged, so its inlined functions are not shown. "
                     "Record again, or use prep --archive before rebuilding",
                     refused, search->image_path);
    else
        problems_add(reader->sources->problems,
                     "%s is missing, so the inlined functions in that part of %s are not shown. "
                     "Name its folder with --image-path",
                     built_path, search->image_path);
    return false;
}

void split_unit_close(struct split_unit *split)
{
    dwarf_handle_close(&split->handle);
    dwarf_file_close(split->file);
    elf_file_close(split->elf);
    *split = (struct split_unit){0};
}
