#include "listing/halves.h"

#include "base/parallel.h"

#include <elf.h>

/* Less than this takes objdump little longer than starting it does. */
#define LEAST_HALVED_BYTES 16384
/* Decoding that starts within an instruction falls into step after a few of them. */
#define OVERLAP_BYTES 256
#define INSTRUCTION_ALIGNMENT 4

struct half {
    struct code_piece *pieces;
    decoded_piece *results;
    size_t count;
    struct error *error;
};

struct halving {
    const struct objdump_options *options;
    uint16_t machine;
    struct half halves[2];
};

bool halves_join(decoded_piece *first, uint64_t cut_address, decoded_piece *second)
{
    size_t kept = 0, skipped = 0;
    while (kept < first->count && skipped < second->count &&
           first->items[kept].address != second->items[skipped].address)
        ++*(first->items[kept].address < second->items[skipped].address ? &kept : &skipped);
    /* Near the cut, the first may have seen only a part of an instruction. */
    if (kept == first->count || skipped == second->count ||
        first->items[kept].address + LONGEST_INSTRUCTION > cut_address)
        return false;
    while (first->count > kept)
        free(first->items[--first->count].text);
    for (size_t i = skipped; i < second->count; i++)
        vector_push(first, second->items[i]);
    second->count = skipped;
    decoded_piece_free(second);
    return true;
}

/* On other machines, and with the user's options, an instruction's text may depend on those before it. */
static bool can_halve(const struct objdump_options *options, uint16_t machine)
{
    return (machine == EM_X86_64 || machine == EM_AARCH64) && !options->program &&
           !options->parameters.count && parallel_cpu_count() > 1;
}

static void decode_half(void *context, size_t index)
{
    struct halving *halving = context;
    struct half *half = &halving->halves[index];
    half->error =
        objdump_decode(halving->options, halving->machine, half->pieces, half->count, half->results);
}

/* The piece of this index is in both halves, which overlap from this offset in it. After a failure the
 * results are empty again. */
static bool decode_both(struct halving *halving, const struct code_piece *pieces, size_t count,
                        decoded_piece *results, size_t shared, size_t offset)
{
    AUTO_FREE struct code_piece *front = memory_copy(pieces, (shared + 1) * sizeof *pieces),
                                *back = memory_copy(pieces + shared, (count - shared) * sizeof *pieces);
    AUTO_FREE decoded_piece *later = memory_new(count - shared, sizeof *later);
    const bool is_cut = offset + OVERLAP_BYTES < pieces[shared].size;
    if (is_cut) {
        front[shared].size = offset + OVERLAP_BYTES;
        *back = (struct code_piece){back->address + offset, back->bytes + offset, back->size - offset, false};
    }
    halving->halves[0] = (struct half){front, results, shared + 1, NULL};
    halving->halves[1] = (struct half){back + !is_cut, later + !is_cut, count - shared - !is_cut, NULL};
    parallel_for(COUNT_OF(halving->halves), decode_half, halving);
    const bool is_whole =
        !halving->halves[0].error && !halving->halves[1].error &&
        (!is_cut || halves_join(&results[shared], front[shared].address + front[shared].size, later));
    error_free(halving->halves[0].error);
    error_free(halving->halves[1].error);
    decoded_piece_free(later);
    memcpy(results + shared + 1, later + 1, (count - shared - 1) * sizeof *later);
    for (size_t i = 0; i < count && !is_whole; i++)
        decoded_piece_free(&results[i]);
    return is_whole;
}

struct error *halves_decode(const struct objdump_options *options, uint16_t machine,
                            const struct code_piece *pieces, size_t count, decoded_piece *results)
{
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += pieces[i].size;
    if (bytes >= LEAST_HALVED_BYTES && can_halve(options, machine)) {
        size_t shared = 0, offset = bytes / 2;
        while (offset >= pieces[shared].size)
            offset -= pieces[shared++].size;
        if (decode_both(&(struct halving){.options = options, .machine = machine}, pieces, count, results,
                        shared, offset - offset % INSTRUCTION_ALIGNMENT))
            return NULL;
    }
    return objdump_decode(options, machine, pieces, count, results);
}
