#include "listing/assembly.h"

#include "base/sorted.h"
#include "listing/code.h"

/* Up to this many inlined instructions of other functions are listed between two of a function's own. More
 * than that become a gap. */
#define MOST_FOREIGN_IN_A_ROW 12

/* A location that is charged to a listed function. */
struct use {
    uint64_t address; /* within the instruction: for a return address, the last byte of the call */
    uint32_t location, stretch;
    bool is_return;
};

/* What one function's listing is made from. */
struct plan {
    VECTOR(struct use) uses; /* ascending */
    id_vector stretches;
};

static uint64_t key_by_location(const struct profile *profile, const struct cell *cell,
                                const struct location *location, const struct position *position,
                                void *context)
{
    (void)cell;
    const uint64_t *keys = context, id = (uint64_t)(location - profile->locations.items);
    if (position != location_position(profile, location))
        return TALLY_SKIP;
    return keys ? keys[id] : id;
}

static int compare_uses(const void *left, const void *right)
{
    return ORDER(((const struct use *)left)->address, ((const struct use *)right)->address);
}

static void find_uses(const struct assembly *assembly, const struct profile *profile, struct plan *plans)
{
    CLEANUP(id_map_free) struct id_map listed = {0};
    for (uint32_t i = 0; i < assembly->functions.count; i++)
        id_map_put(&listed, assembly->functions.items[i].function, i);
    CLEANUP(tally_free) struct tally used = {0};
    tally_stacks(&used, profile, key_by_location, NULL);
    vector_each(row, &used.rows) {
        const struct location *location = &profile->locations.items[row->key];
        const uint32_t index = id_map_get(&listed, location_position(profile, location)->function);
        const uint64_t address = location->address - (location->is_return && location->address);
        if (index != NO_ID)
            vector_push(&plans[index].uses,
                        (struct use){address, (uint32_t)row->key, NO_ID, location->is_return});
    }
    for (size_t i = 0; i < assembly->functions.count; i++)
        vector_sort(&plans[i].uses, compare_uses);
}

static uint64_t next_sampled_address(const struct plan *plan, const struct use *use)
{
    for (const struct use *later = use; later <= vector_last(&plan->uses); later++)
        if (!later->is_return && later->address > use->address)
            return later->address;
    return UINT64_MAX;
}

static void want_stretch(struct plan *plan, struct id_map *wanted, uint32_t stretch)
{
    if (stretch != NO_ID && id_map_intern(wanted, stretch, plan->stretches.count) == plan->stretches.count)
        vector_push(&plan->stretches, stretch);
}

static void choose_stretches(struct plan *plan, struct code *code, const struct profile *profile,
                             const struct profile_function *function)
{
    struct binary *binary = profile->images.items[function->image].binary;
    CLEANUP(id_map_free) struct id_map wanted = {0};
    if (!binary) {
        vector_each(use, &plan->uses)
            want_stretch(plan, &wanted, use->stretch = code_add_stored(code, profile, use->location));
        return;
    }
    struct symbol symbol;
    if (!plan->uses.count && !function->inlined && !function->unknown &&
        binary_symbol(binary, function->address, &symbol))
        want_stretch(plan, &wanted, code_add_symbol(code, profile, function->image, &symbol));
    uint32_t unnamed = NO_ID;
    vector_each(use, &plan->uses) {
        if (binary_symbol(binary, use->address, &symbol) ||
            binary_unnamed_function(binary, use->address, &symbol))
            use->stretch = code_add_symbol(code, profile, function->image, &symbol);
        else if (!use->is_return)
            use->stretch = unnamed = code_add_unnamed(code, profile, function->image, use->address,
                                                      next_sampled_address(plan, use));
        else if (unnamed != NO_ID && use->address < code->stretches.items[unnamed].end)
            use->stretch = unnamed;
        want_stretch(plan, &wanted, use->stretch);
    }
}

/* The index of the last instruction that starts at or before the address; count if there is none. */
static size_t instruction_holding(const struct instruction *instructions, size_t count, uint64_t address)
{
    const size_t after = sorted_search(instructions, count, sizeof *instructions,
                                       offsetof(struct instruction, address), address);
    return after ? after - 1 : count;
}

static const char *why_no_code(const struct profile_image *image, const struct use *use)
{
    struct symbol symbol;
    if (image_traits(&image->record)->is_kernel)
        return "a recording holds the kernel's names, but not its code";
    if (use->stretch != NO_ID)
        return "objdump did not decode it";
    if (image_traits(&image->record)->is_generated)
        return "this code was made at run time, and a recording holds such code only if the JIT wrote a "
               "jitdump";
    if (image->record.kind == IMAGE_UNMAPPED)
        return "these samples lay in no known mapping";
    if (!image->binary)
        return image->missing ? image->missing : "its binary was not found";
    if (use->is_return && !binary_symbol(image->binary, use->address, &symbol))
        return "no symbol says where its instructions start, so a call is listed by its last byte";
    return "the file at hand lacks this code, as a separate debug file does. Name the binary's folder with "
           "--image-path";
}

/* Builds one function's listing. */
struct lister {
    struct function_listing *listing;
    const struct profile *profile;
    const struct code *code;
    struct id_map sampled; /* an instruction's address -> a location in it */
    struct id_map ends;    /* the addresses at which the listed runs of instructions end */
};

/* Notes which instruction each use lies in, and lists by address those that lie in none. */
static void place_uses(struct lister *lister, const struct plan *plan)
{
    const struct profile *profile = lister->profile;
    struct function_listing *listing = lister->listing;
    vector_each(use, &plan->uses) {
        if (use->stretch != NO_ID) {
            const struct stretch *stretch = &lister->code->stretches.items[use->stretch];
            const size_t count = stretch->instructions.count;
            const size_t index = instruction_holding(stretch->instructions.items, count, use->address);
            if (index < count) {
                id_map_put(&lister->sampled, stretch->instructions.items[index].address, use->location);
                continue;
            }
        }
        const struct location *location = &profile->locations.items[use->location];
        if (!listing->no_code)
            listing->no_code = why_no_code(&profile->images.items[location->image], use);
        if (!listing->instructions.count || vector_last(&listing->instructions)->address != use->address)
            vector_push(&listing->instructions,
                        (struct instruction){.address = use->address,
                                             .position = *location_position(profile, location)});
    }
}

static bool is_sampled(const struct lister *lister, const struct instruction *instruction)
{
    return id_map_get(&lister->sampled, instruction->address) != NO_ID;
}

static bool is_own(const struct lister *lister, const struct instruction *instruction)
{
    return instruction->position.function == lister->listing->function || is_sampled(lister, instruction);
}

static void list_run(struct lister *lister, const struct stretch *stretch, size_t first, size_t end)
{
    const struct profile *profile = lister->profile;
    const char *name = profile->functions.items[lister->listing->function].name;
    const char *host = stretch->symbol && strcmp(stretch->symbol, name) != 0 ? stretch->symbol : NULL;
    for (size_t i = first; i < end; i++) {
        struct instruction instruction = stretch->instructions.items[i];
        const uint32_t location = id_map_get(&lister->sampled, instruction.address);
        if (location != NO_ID)
            instruction.position = *location_position(profile, &profile->locations.items[location]);
        instruction.foreign = !is_own(lister, &instruction);
        instruction.host = host;
        instruction.after_gap = i == first;
        vector_push(&lister->listing->instructions, instruction);
    }
    const bool whole = end == stretch->instructions.count;
    id_map_put(&lister->ends, whole ? stretch->end : stretch->instructions.items[end].address, 0);
}

/* Lists the runs of the function's instructions: all of its own body, and of inlined copies the sampled. */
static void list_stretch(struct lister *lister, const struct stretch *stretch)
{
    const struct instruction *instructions = stretch->instructions.items;
    const size_t count = stretch->instructions.count;
    for (size_t first = 0, end; first < count; first = end) {
        end = first + 1;
        if (!is_own(lister, &instructions[first]))
            continue;
        bool sampled = false, in_body = false;
        for (size_t i = first; i < count && i <= end + MOST_FOREIGN_IN_A_ROW; i++) {
            if (is_own(lister, &instructions[i])) {
                end = i + 1;
                sampled |= is_sampled(lister, &instructions[i]);
                in_body |= stretch->is_whole && !instructions[i].position.inlined;
            }
        }
        if (in_body && count - end <= MOST_FOREIGN_IN_A_ROW)
            end = count;
        if (sampled || in_body)
            list_run(lister, stretch, in_body && first <= MOST_FOREIGN_IN_A_ROW ? 0 : first, end);
    }
}

/* Where symbols overlap, an address can be listed twice. Its counts go to the last copy, so the function's
 * own copy is sorted last. */
static int compare_instructions(const void *left, const void *right)
{
    const struct instruction *one = left, *other = right;
    return one->address != other->address ? ORDER(one->address, other->address)
                                          : ORDER(other->foreign, one->foreign);
}

static void list_function(struct function_listing *listing, const struct plan *plan, const struct code *code,
                          const struct profile *profile)
{
    struct lister lister = {.listing = listing, .profile = profile, .code = code};
    place_uses(&lister, plan);
    vector_each(stretch, &plan->stretches)
        list_stretch(&lister, &code->stretches.items[*stretch]);
    vector_sort(&listing->instructions, compare_instructions);
    vector_each(instruction, &listing->instructions)
        if (instruction == listing->instructions.items ||
            id_map_get(&lister.ends, instruction->address) != NO_ID)
            instruction->after_gap = false;
    id_map_free(&lister.sampled);
    id_map_free(&lister.ends);
}

/* A call that was sampled and is also on the stack is two locations, so the tally is by instruction. */
static void count_instructions(struct assembly *assembly, const struct profile *profile,
                               const struct plan *plans)
{
    AUTO_FREE uint64_t *keys = memory_new(profile->locations.count + 1, sizeof *keys);
    for (size_t i = 0; i < profile->locations.count; i++)
        keys[i] = TALLY_SKIP;
    for (uint32_t i = 0; i < assembly->functions.count; i++) {
        const struct function_listing *listing = &assembly->functions.items[i];
        vector_each(use, &plans[i].uses)
            keys[use->location] =
                id_pair(i, (uint32_t)instruction_holding(listing->instructions.items,
                                                         listing->instructions.count, use->address));
    }
    tally_stacks(&assembly->counts, profile, key_by_location, keys);
    vector_each(row, &assembly->counts.rows) {
        struct instruction *instruction =
            &assembly->functions.items[row->key >> 32].instructions.items[(uint32_t)row->key];
        instruction->self = row->self;
        instruction->total = row->total;
    }
}

void assembly_build(struct assembly *assembly, struct profile *profile, const struct objdump_options *options,
                    const uint32_t *functions, size_t function_count)
{
    *assembly = (struct assembly){0};
    for (size_t i = 0; i < function_count; i++)
        vector_push(&assembly->functions, (struct function_listing){.function = functions[i]});
    AUTO_FREE struct plan *plans = memory_new(function_count + 1, sizeof *plans);
    find_uses(assembly, profile, plans);

    CLEANUP(code_free) struct code code = {0};
    for (size_t i = 0; i < function_count; i++)
        choose_stretches(&plans[i], &code, profile, &profile->functions.items[functions[i]]);
    assembly->failure = code_decode(&code, profile, options, &assembly->texts);

    for (size_t i = 0; i < function_count; i++)
        list_function(&assembly->functions.items[i], &plans[i], &code, profile);
    count_instructions(assembly, profile, plans);
    for (size_t i = 0; i < function_count; i++) {
        vector_free(&plans[i].uses);
        vector_free(&plans[i].stretches);
    }
}

void assembly_free(struct assembly *assembly)
{
    vector_each(listing, &assembly->functions)
        vector_free(&listing->instructions);
    vector_free(&assembly->functions);
    error_free(assembly->failure);
    tally_free(&assembly->counts);
    interner_free(&assembly->texts);
}
