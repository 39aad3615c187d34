#include "recorder/images/kernel_code.h"

#include "base/interner.h"
#include "base/text.h"

#define NO_EPOCH UINT64_MAX

static struct announced_code *add_piece(struct kernel_code *code, const struct name_record *piece)
{
    const struct announced_code added = {piece->start, piece->size, text_copy(piece->text),
                                         .last_epoch = NO_EPOCH};
    vector_push(&code->pieces, memory_copy(&added, sizeof added));
    return *vector_last(&code->pieces);
}

/* Returns whether any piece was there. */
static bool vacate(struct kernel_code *code, const struct name_record *place)
{
    bool was_taken = false;
    vector_each(each, &code->pieces) {
        struct announced_code *piece = *each;
        if (!piece->is_gone && piece->start < place->start + place->size &&
            place->start < piece->start + piece->size)
            was_taken = piece->is_gone = true;
    }
    return was_taken;
}

void kernel_code_add(struct kernel_code *code, const struct name_record *piece,
                     const struct image_record *kernel)
{
    vacate(code, piece);
    const uint64_t identity[] = {kernel->instance, piece->start, piece->size,
                                 interner_hash(piece->text, strlen(piece->text))};
    add_piece(code, piece)->image = (struct image_record){
        .kind = kernel->kind, .path = kernel->path, .instance = interner_hash(identity, sizeof identity)};
}

void kernel_code_remove(struct kernel_code *code, const struct name_record *piece, uint64_t last_epoch)
{
    if (vacate(code, piece) || last_epoch == NO_EPOCH)
        return;
    struct announced_code *removed = add_piece(code, piece);
    removed->is_gone = true;
    removed->last_epoch = last_epoch;
}

struct image_record *kernel_code_sample(struct kernel_code *code, uint64_t address)
{
    vector_each(piece, &code->pieces)
        if (!(*piece)->is_gone && address - (*piece)->start < (*piece)->size)
            return &(*piece)->image;
    return NULL;
}

static bool give_name(const struct announced_code *piece, struct name_record *name)
{
    *name = (struct name_record){piece->start, piece->size, .text = piece->name};
    return true;
}

bool kernel_code_find(const struct kernel_code *code, uint64_t instance, struct name_record *name)
{
    vector_each(piece, &code->pieces)
        if ((*piece)->last_epoch == NO_EPOCH && (*piece)->image.instance == instance)
            return give_name(*piece, name);
    return false;
}

bool kernel_code_find_removed(const struct kernel_code *code, uint64_t epoch, uint64_t address,
                              struct name_record *name)
{
    vector_each(piece, &code->pieces)
        if ((*piece)->last_epoch == epoch && address - (*piece)->start < (*piece)->size)
            return give_name(*piece, name);
    return false;
}

void kernel_code_sweep(struct kernel_code *code, uint64_t first_epoch_kept, bool forgets_all)
{
    size_t kept = 0;
    vector_each(each, &code->pieces) {
        struct announced_code *piece = *each;
        if (piece->is_gone ? piece->last_epoch != NO_EPOCH && piece->last_epoch >= first_epoch_kept
                           : !forgets_all) {
            code->pieces.items[kept++] = piece;
        } else {
            free(piece->name);
            free(piece);
        }
    }
    code->pieces.count = kept;
}

void kernel_code_free(struct kernel_code *code)
{
    kernel_code_sweep(code, NO_EPOCH, true);
    vector_free(&code->pieces);
}
