#include "recorder/unwind/code/flow.h"

#include "base/id_map.h"
#include "base/vector.h"

#define WINDOW_BYTES 512
#define MOST_INSTRUCTIONS_TO_RETURN 4096
#define MOST_INSTRUCTIONS_FROM_ENTRY 32768
#define MOST_FUNCTION_BYTES (1 << 20)
#define LONGEST_CALL_BYTES 8

/* The bytes around the instruction that was last decoded. */
struct window {
    const struct code *code;
    uint64_t start;
    size_t size;
    uint8_t bytes[WINDOW_BYTES];
};

struct path {
    uint64_t address;
    bool has_passed_call;
    struct value stack_at_call; /* the stack pointer at the last call */
    struct effect effect;
};
typedef VECTOR(struct path) path_vector;

/* A call that never returns is followed by unrelated code, so paths are tried in the order of how many calls
 * they have passed. */
struct search {
    struct window window;
    path_vector paths, paths_after_calls;
    struct id_map stack_by_address; /* the stack pointer's offset at each instruction that was visited */
    unsigned budget;
};

static bool decode_at(struct window *window, uint64_t address, struct instruction *instruction)
{
    const struct code *code = window->code;
    const uint64_t at = address - window->start;
    if (at < window->size && code->set->decode(window->bytes + at, window->size - (size_t)at, instruction))
        return true;
    window->start = address;
    window->size = code->read(code->context, address, window->bytes, WINDOW_BYTES);
    return code->set->decode(window->bytes, window->size, instruction);
}

static void search_free(struct search *search)
{
    vector_free(&search->paths);
    vector_free(&search->paths_after_calls);
    id_map_free(&search->stack_by_address);
}

static void search_start(struct search *search, uint64_t address, bool is_return)
{
    struct path first = {.address = address, .has_passed_call = is_return};
    effect_init(&first.effect);
    first.stack_at_call = first.effect.registers[search->window.code->set->stack_pointer];
    vector_push(&search->paths, first);
}

static bool take_path(struct search *search, struct path *path)
{
    if (!search->paths.count) {
        const path_vector emptied = search->paths;
        search->paths = search->paths_after_calls;
        search->paths_after_calls = emptied;
    }
    if (!search->paths.count || !search->budget)
        return false;
    *path = search->paths.items[--search->paths.count];
    return true;
}

/* A number for the path's stack pointer that is never NO_ID. */
static uint32_t stack_mark(const struct instruction_set *set, const struct path *path)
{
    return (uint32_t)path->effect.registers[set->stack_pointer].offset << 1;
}

/* A loop that moves the stack pointer either probes a large frame, and ends at a limit that it holds in a
 * register, or pushes an unknown number of words. */
static void leave_loop(const struct search *search, struct path *path, uint64_t loop_start)
{
    const struct instruction_set *set = search->window.code->set;
    const uint32_t earlier = id_map_get(&search->stack_by_address, loop_start);
    if (earlier == NO_ID || earlier == stack_mark(set, path) || path->has_passed_call)
        return;
    const bool probes = value_is_sum_of(path->effect.registers[set->probe_limit], set->stack_pointer);
    struct instruction correction = {0};
    instruction_add_move(&correction, MOVE_SUM, set->stack_pointer, probes ? set->probe_limit : NO_REGISTER,
                         0);
    effect_apply(&path->effect, set, &correction);
}

enum path_end {
    PATH_DEAD,
    PATH_AT_GOAL,
    PATH_RETURNED,
    PATH_JUMPED /* to an address that the code does not name */
};

/* Runs a path to its end, and leaves the other sides of its branches for later. goal may be NULL. */
static enum path_end follow(struct search *search, struct path *path, const uint64_t *goal)
{
    const struct instruction_set *set = search->window.code->set;
    for (struct instruction instruction; !goal || path->address != *goal;) {
        if (!search->budget || id_map_get(&search->stack_by_address, path->address) != NO_ID ||
            !decode_at(&search->window, path->address, &instruction) || instruction.control == CONTROL_TRAP)
            return PATH_DEAD;
        search->budget--;
        id_map_put(&search->stack_by_address, path->address, stack_mark(set, path));
        path->effect.registers[set->program_counter].kind = VALUE_UNKNOWN;
        effect_apply(&path->effect, set, &instruction);
        const uint64_t target = path->address + (uint64_t)instruction.distance;
        path->address += instruction.length;
        switch (instruction.control) {
        case CONTROL_RETURN:
            return PATH_RETURNED;
        case CONTROL_JUMP:
            if (!instruction.is_direct)
                return PATH_JUMPED;
            path->address = target;
            break;
        case CONTROL_BRANCH:
            vector_push(&search->paths, *path);
            vector_last(&search->paths)->address = target;
            if (instruction.distance <= 0)
                leave_loop(search, path, target);
            break;
        case CONTROL_CALL:
            path->has_passed_call = true;
            path->stack_at_call = path->effect.registers[set->stack_pointer];
            vector_push(&search->paths_after_calls, *path);
            return goal && path->address == *goal ? PATH_AT_GOAL : PATH_DEAD;
        default:
            break;
        }
    }
    return PATH_AT_GOAL;
}

static bool is_on_stack(const struct instruction_set *set, struct value value)
{
    return value.kind == VALUE_LOADED &&
           (value.base == set->stack_pointer || value.base == set->frame_pointer);
}

/* Completes a path that ended in an indirect jump. That is a return if it goes to a word that the path took
 * off the stack. If the path has made a frame record, that leads back. Otherwise it is taken for a tail call.
 */
static void return_after_jump(const struct instruction_set *set, struct effect *effect)
{
    const struct value target = effect->registers[set->program_counter],
                       frame = effect->registers[set->frame_pointer];
    const bool has_made_record = frame.kind == VALUE_SUM && frame.base != set->frame_pointer;
    if (has_made_record) {
        struct instruction leave = {.overwritten = set->preserved & ~(UINT64_C(1) << set->frame_pointer)};
        instruction_add_move(&leave, MOVE_LOAD, set->program_counter, set->frame_pointer, 8);
        instruction_add_move(&leave, MOVE_LOAD, set->frame_pointer, set->frame_pointer, 0);
        effect_apply(effect, set, &leave);
    } else if (!is_on_stack(set, target) || target.offset != (target.base == set->frame_pointer ? 8 : 0)) {
        effect_apply(effect, set, &set->plain_return);
    }
}

static enum certainty judge_return(const struct instruction_set *set, const struct path *path,
                                   bool has_jumped)
{
    const struct value back = path->effect.registers[set->program_counter];
    const bool is_in_register = back.kind == VALUE_SUM && back.offset == 0 && back.base < MOST_REGISTERS;
    if (back.kind != VALUE_LOADED && !is_in_register)
        return FLOW_UNKNOWN;
    /* Running into the next function makes it seem that a call was made with an empty frame. */
    const bool called_without_frame = path->has_passed_call && back.kind == VALUE_LOADED &&
                                      back.base == path->stack_at_call.base &&
                                      back.offset <= path->stack_at_call.offset;
    const bool has_left_record = back.kind == VALUE_LOADED && back.base == set->frame_pointer;
    return called_without_frame || (has_jumped && !has_left_record) ? FLOW_GUESSED : FLOW_CERTAIN;
}

enum certainty flow_to_return(const struct code *code, uint64_t address, bool is_return,
                              struct effect *effect)
{
    CLEANUP(search_free) struct search search = {.window.code = code, .budget = MOST_INSTRUCTIONS_TO_RETURN};
    search_start(&search, address, is_return);
    enum certainty best = FLOW_UNKNOWN;
    for (struct path path; best != FLOW_CERTAIN && take_path(&search, &path);) {
        const enum path_end end = follow(&search, &path, NULL);
        if (end == PATH_JUMPED)
            return_after_jump(code->set, &path.effect);
        const enum certainty certainty =
            end == PATH_DEAD ? FLOW_UNKNOWN : judge_return(code->set, &path, end == PATH_JUMPED);
        if (certainty > best) {
            best = certainty;
            *effect = path.effect;
        }
    }
    return best;
}

enum certainty flow_from_entry(const struct code *code, uint64_t entry, uint64_t address,
                               struct effect *effect)
{
    CLEANUP(search_free) struct search search = {.window.code = code, .budget = MOST_INSTRUCTIONS_FROM_ENTRY};
    search_start(&search, entry, false);
    const uint8_t stack_pointer = code->set->stack_pointer;
    enum certainty best = FLOW_UNKNOWN;
    for (struct path path; take_path(&search, &path);) {
        const enum path_end end = follow(&search, &path, &address);
        if (end == PATH_AT_GOAL) {
            *effect = path.effect;
            return FLOW_CERTAIN;
        }
        /* A switch statement jumps with the frame in place, and a tail call without. */
        if (end == PATH_JUMPED && (best == FLOW_UNKNOWN || path.effect.registers[stack_pointer].offset <
                                                               effect->registers[stack_pointer].offset)) {
            *effect = path.effect;
            best = FLOW_GUESSED;
        }
    }
    return best;
}

static bool moves_stack_freely(const struct instruction_set *set, const struct instruction *instruction)
{
    for (unsigned i = 0; i < instruction->move_count; i++) {
        const struct move *move = &instruction->moves[i];
        if (move->kind != MOVE_STORE && move->operand == set->stack_pointer &&
            (move->kind == MOVE_LOAD ||
             (move->base != set->stack_pointer && move->base != set->frame_pointer)))
            return true;
    }
    return instruction->overwritten >> set->stack_pointer & 1;
}

bool flow_has_fixed_frame(const struct code *code, uint64_t start, uint64_t end)
{
    struct window window = {.code = code};
    struct instruction instruction;
    for (uint64_t at = start; at < end; at += instruction.length)
        if (end - start > MOST_FUNCTION_BYTES || !decode_at(&window, at, &instruction) ||
            moves_stack_freely(code->set, &instruction))
            return false;
    return true;
}

unsigned flow_count_calls(const struct code *code, uint64_t start, uint64_t end, uint64_t target,
                          uint64_t *return_address)
{
    struct window window = {.code = code};
    struct instruction instruction;
    unsigned count = 0;
    for (uint64_t at = start;
         at < end && at - start < MOST_FUNCTION_BYTES && decode_at(&window, at, &instruction);
         at += instruction.length) {
        if (instruction.control == CONTROL_CALL && instruction.is_direct &&
            at + (uint64_t)instruction.distance == target) {
            *return_address = at + instruction.length;
            count++;
        }
    }
    return count;
}

struct call flow_call_before(const struct code *code, uint64_t address)
{
    const struct instruction_set *set = code->set;
    struct call call = {.kind = CALL_UNREADABLE};
    uint8_t bytes[LONGEST_CALL_BYTES];
    /* Where the code starts less than a long call before the address, fewer bytes can be read. */
    size_t size = LONGEST_CALL_BYTES;
    while (size && code->read(code->context, address - size, bytes, size) < size)
        size -= set->alignment;
    if (size)
        call.kind = CALL_ABSENT;
    for (size_t length = set->alignment; length <= size; length += set->alignment) {
        struct instruction instruction;
        if (!set->decode(bytes + size - length, length, &instruction) || instruction.length != length ||
            instruction.control != CONTROL_CALL)
            continue;
        if (instruction.is_direct)
            return (struct call){CALL_DIRECT, (int32_t)(instruction.distance - (int64_t)length)};
        call.kind = CALL_INDIRECT;
    }
    return call;
}
