#include "listing/code.h"

#include "base/text.h"
#include "listing/halves.h"
#include "profile/load/naming.h"
#include "symbols/short/short_names.h"

#include <elf.h>
#include <inttypes.h>
#include <stdio.h>

/* How much is listed from a sampled address in code without bounds. With the longest instruction, it must fit
 * in the 64 bytes that an archive keeps after such an address. */
#define UNNAMED_BYTES 32

static uint32_t add_stretch(struct code *code, struct stretch stretch)
{
    const uint64_t key[] = {stretch.image, stretch.piece.address, stretch.end,
                            stretch.is_stored ? interner_hash(stretch.piece.bytes, stretch.piece.size) : 0};
    const uint32_t id = interner_add(&code->starts, key, sizeof key);
    if (id == code->stretches.count)
        vector_push(&code->stretches, stretch);
    return id;
}

uint32_t code_add_symbol(struct code *code, const struct profile *profile, uint32_t image,
                         const struct symbol *symbol)
{
    struct binary *binary = profile->images.items[image].binary;
    const uint8_t *bytes = binary_code(binary, symbol->start, symbol->size);
    if (!bytes || !symbol->size)
        return NO_ID;
    const struct code_piece piece = {symbol->start, bytes, (size_t)symbol->size, symbol->thumb};
    return add_stretch(code, (struct stretch){image, symbol->name, piece, symbol->start + symbol->size,
                                              .machine = binary_machine(binary), .is_whole = true});
}

uint32_t code_add_stored(struct code *code, const struct profile *profile, uint32_t location_id)
{
    const struct location *location = &profile->locations.items[location_id];
    const struct name_record *name = profile_stored_code(profile, location_id);
    uint16_t machine = EM_NONE;
    vector_each(run, &profile->runs)
        if (!machine && run->recording == profile->images.items[location->image].recording)
            machine = architecture_machine(run->record.architecture);
    if (!name || !name->code_size || !machine)
        return NO_ID;
    const struct code_piece piece = {name->function_start, name->code, name->code_size, false};
    const char *function = profile->functions.items[location_position(profile, location)->function].name;
    return add_stretch(code, (struct stretch){location->image, function, piece, piece.address + piece.size,
                                              .machine = machine, .is_whole = true, .is_stored = true,
                                              .location = location_id});
}

/* Without a symbol only the bytes can tell. ARM instructions are aligned words, and most of them start with
 * the condition "always". */
static bool looks_like_thumb(const struct code_piece *piece)
{
    size_t unconditional = 0;
    for (size_t top = 3; top < piece->size; top += 4)
        unconditional += piece->bytes[top] >> 4 == 0xe;
    return piece->address % 4 || unconditional * 2 < piece->size / 4;
}

uint32_t code_add_unnamed(struct code *code, const struct profile *profile, uint32_t image, uint64_t address,
                          uint64_t next)
{
    struct binary *binary = profile->images.items[image].binary;
    struct code_piece piece = {.address = address, .size = UNNAMED_BYTES + LONGEST_INSTRUCTION};
    while (piece.size && !(piece.bytes = binary_code(binary, address, piece.size)))
        piece.size--;
    if (!piece.size)
        return NO_ID;
    piece.thumb = binary_machine(binary) == EM_ARM && looks_like_thumb(&piece);
    const uint64_t shown = next - address < UNNAMED_BYTES ? next - address : UNNAMED_BYTES;
    if (piece.size > shown + LONGEST_INSTRUCTION)
        piece.size = (size_t)shown + LONGEST_INSTRUCTION;
    return add_stretch(
        code, (struct stretch){image, NULL, piece, address + shown, .machine = binary_machine(binary)});
}

static const char *name_target(const struct profile *profile, struct binary *binary,
                               const struct decoded *decoded, struct interner *texts)
{
    struct symbol symbol;
    if (decoded->target_at == NO_TARGET || !binary || !binary_symbol(binary, decoded->target, &symbol))
        return interner_keep(texts, decoded->text);
    char offset[24] = "";
    if (decoded->target != symbol.start)
        snprintf(offset, sizeof offset, "+0x%" PRIx64, decoded->target - symbol.start);
    AUTO_FREE char *name = profile->request->name_length == NAMES_SHORT ? short_names_qualified(symbol.name)
                                                                        : text_copy(symbol.name);
    AUTO_FREE char *text = text_format("%.*s <%s%s>%s", (int)decoded->target_at, decoded->text, name, offset,
                                       decoded->text + decoded->target_at);
    return interner_keep(texts, text);
}

static void fill_stretch(struct stretch *stretch, struct profile *profile, const decoded_piece *result,
                         struct interner *texts)
{
    struct binary *binary = profile->images.items[stretch->image].binary;
    vector_each(decoded, result) {
        if (decoded->address >= stretch->end) {
            stretch->end = decoded->address;
            break;
        }
        vector_push(
            &stretch->instructions,
            (struct instruction){
                .address = decoded->address,
                .text = name_target(profile, binary, decoded, texts),
                .target = decoded->target,
                .position = stretch->is_stored
                                ? profile_stored_position_at(profile, stretch->location, decoded->address)
                                : profile_position_at(profile, stretch->image, decoded->address),
            });
    }
}

static struct error *decode_machine(struct code *code, struct profile *profile, uint16_t machine,
                                    const struct objdump_options *options, struct interner *texts)
{
    AUTO_FREE struct code_piece *pieces = memory_new(code->stretches.count, sizeof *pieces);
    AUTO_FREE decoded_piece *results = memory_new(code->stretches.count, sizeof *results);
    size_t count = 0;
    vector_each(stretch, &code->stretches)
        if (stretch->machine == machine)
            pieces[count++] = stretch->piece;
    struct error *error = halves_decode(options, machine, pieces, count, results);
    decoded_piece *result = results;
    vector_each(stretch, &code->stretches) {
        if (stretch->machine == machine) {
            fill_stretch(stretch, profile, result, texts);
            decoded_piece_free(result++);
        }
    }
    return error;
}

struct error *code_decode(struct code *code, struct profile *profile, const struct objdump_options *options,
                          struct interner *texts)
{
    struct error *first = NULL;
    CLEANUP(id_map_free) struct id_map done = {0};
    vector_each(stretch, &code->stretches) {
        const uint16_t machine = stretch->machine;
        if (id_map_get(&done, machine) != NO_ID)
            continue;
        id_map_put(&done, machine, 0);
        struct error *error = decode_machine(code, profile, machine, options, texts);
        if (first)
            error_free(error);
        else
            first = error;
    }
    return first;
}

void code_free(struct code *code)
{
    vector_each(stretch, &code->stretches)
        vector_free(&stretch->instructions);
    vector_free(&code->stretches);
    interner_free(&code->starts);
}
