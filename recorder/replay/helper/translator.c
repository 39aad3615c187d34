#include "recorder/replay/helper/translator.h"

#include "base/memory.h"
#include "recorder/replay/fixed_map.h"
#include "recorder/replay/helper/instruction.h"

#define MOST_SITES (5 * TRACE_MOST_BLOCKS)
#define MOST_EXITS (3 * TRACE_MOST_BLOCKS + 1)
#define MOST_BLOCK_INSTRUCTIONS 48
/* No block, and no entry for indirect jumps, comes near this size. */
#define MOST_BLOCK_BYTES 16384
#define LANES_WORDS (1 + TRACE_INDEX_WORDS + TRACE_MASK_WORDS)
#define WORD_BYTES 8
#define BORROWED_REGISTERS 2
#define PREFIX_GS 0x65
#define OPCODE_JRCXZ 0xe3
#define OPCODE_SHORT_JUMP 0xeb

/* A direct jump that may still lead out of the arena. */
struct exit {
    uint64_t target;
    uint8_t *distance; /* NULL for a system call, which always leads out */
};

struct translator {
    struct arena *arena;
    code_reader *read_code;
    void *context;
    struct emitter out;

    struct trace_block blocks[TRACE_MOST_BLOCKS];
    const uint8_t *block_code[TRACE_MOST_BLOCKS];
    struct trace_site sites[MOST_SITES];
    struct exit exits[MOST_EXITS];
    uint32_t block_count, site_count, exit_count;
    struct id_map block_ids, branch_ids; /* by the address of the first instruction, and of the last */
};

/* The block in the making. */
struct draft {
    struct instruction instructions[MOST_BLOCK_INSTRUCTIONS];
    size_t count;
    int log, scratch; /* the borrowed registers */
    int64_t logged_bytes;
};

struct translator *translator_new(struct arena *arena, code_reader *read_code, void *context)
{
    struct translator *translator = memory_new(1, sizeof *translator);
    translator->arena = arena;
    translator->read_code = read_code;
    translator->context = context;
    fixed_map_init(&translator->block_ids, TRACE_MOST_BLOCKS);
    fixed_map_init(&translator->branch_ids, TRACE_MOST_BLOCKS);
    translator_forget(translator);
    return translator;
}

void translator_free(struct translator *translator)
{
    id_map_free(&translator->block_ids);
    id_map_free(&translator->branch_ids);
    free(translator);
}

const struct trace_block *translator_blocks(const struct translator *translator)
{
    return translator->blocks;
}

void translator_forget(struct translator *translator)
{
    struct arena *arena = translator->arena;
    translator->out.at = arena->first_block;
    translator->block_count = translator->site_count = 0;
    translator->exit_count = ARENA_INDIRECT_EXIT + 1;
    id_map_clear(&translator->block_ids);
    id_map_clear(&translator->branch_ids);
    for (size_t i = 0; i < ARENA_TARGETS; i++)
        arena->entries[i] = arena->no_entry;
}

static size_t used_bytes(const struct translator *translator)
{
    return (size_t)(translator->out.at - translator->arena->code);
}

bool translator_is_crowded(const struct translator *translator)
{
    return translator->block_count > TRACE_MOST_BLOCKS / 2 || translator->site_count > MOST_SITES / 2 ||
           used_bytes(translator) > ARENA_CODE_BYTES / 2;
}

static bool is_full(const struct translator *translator)
{
    return translator->block_count == TRACE_MOST_BLOCKS ||
           translator->site_count > MOST_SITES - TRACE_MOST_BLOCK_WORDS ||
           used_bytes(translator) > ARENA_CODE_BYTES - MOST_BLOCK_BYTES;
}

/* Such an instruction is a block of its own, which jumps to itself until its count is 0. */
static bool repeats(const struct instruction *instruction)
{
    return instruction->flow == FLOW_STRING || instruction->flow == FLOW_REPEAT;
}

static size_t logged_words(const struct instruction *instruction)
{
    size_t words = instruction->flow == FLOW_RETURN || instruction->flow == FLOW_STRING;
    for (size_t i = 0; i < instruction->access_count; i++)
        words += instruction->accesses[i].site.flags & SITE_LANES ? LANES_WORDS : 1;
    return words;
}

/* Decodes up to a branch, or as far as fits. The draft is empty if its first instruction cannot be replayed.
 */
static void decode_block(struct translator *translator, uint64_t ip, struct draft *draft)
{
    unsigned used = 1 << REGISTER_SP_NUMBER;
    size_t words = 1;
    for (draft->count = 0; draft->count < MOST_BLOCK_INSTRUCTIONS;) {
        struct instruction *instruction = &draft->instructions[draft->count];
        uint8_t bytes[INSTRUCTION_MOST_BYTES];
        instruction_decode(instruction, ip, bytes,
                           translator->read_code(translator->context, ip, bytes, sizeof bytes));
        words += logged_words(instruction);
        if (instruction->flow == FLOW_KERNEL || instruction->flow == FLOW_UNSUPPORTED ||
            (repeats(instruction) && draft->count) || words > TRACE_MOST_BLOCK_WORDS ||
            __builtin_popcount(used | instruction->used_registers) > REPLAY_REGISTERS - BORROWED_REGISTERS)
            break;
        used |= instruction->used_registers;
        ip += instruction->length;
        draft->count++;
        if (instruction->flow != FLOW_NEXT)
            break;
    }
    draft->log = __builtin_ctz(~used);
    draft->scratch = __builtin_ctz(~(used | 1U << draft->log));
}

static struct address next_log_words(struct draft *draft, int64_t count)
{
    draft->logged_bytes += count * WORD_BYTES;
    return address_at(draft->log, draft->logged_bytes - count * WORD_BYTES);
}

/* The load into scratch reaches the guard page if the log might lack room. The handler of that fault empties
 * the log and goes back one instruction. */
static void emit_opening(struct translator *translator, struct draft *draft)
{
    struct emitter *out = &translator->out;
    struct arena *arena = translator->arena;
    emit_move_near(out, MOVE_STORE, draft->log, &arena->spilled[0]);
    emit_move_near(out, MOVE_STORE, draft->scratch, &arena->spilled[1]);
    emit_move_near(out, MOVE_LOAD, draft->log, &arena->log_end);
    emit_move(out, MOVE_LOAD, draft->scratch, address_at(draft->log, TRACE_MOST_BLOCK_WORDS * WORD_BYTES));
    draft->logged_bytes = 0;
    emit_store_constant(out, next_log_words(draft, 1), translator->block_count);
}

static void emit_commit(struct translator *translator, const struct draft *draft)
{
    emit_move(&translator->out, MOVE_ADDRESS, draft->log, address_at(draft->log, draft->logged_bytes));
    emit_move_near(&translator->out, MOVE_STORE, draft->log, &translator->arena->log_end);
}

static void emit_giving_back(struct translator *translator, const struct draft *draft)
{
    emit_move_near(&translator->out, MOVE_LOAD, draft->log, &translator->arena->spilled[0]);
    emit_move_near(&translator->out, MOVE_LOAD, draft->scratch, &translator->arena->spilled[1]);
}

static void emit_logging(struct translator *translator, struct draft *draft, const struct access *access)
{
    struct emitter *out = &translator->out;
    translator->sites[translator->site_count++] = access->site;
    emit_move(out, MOVE_ADDRESS, draft->scratch, access->address);
    emit_move(out, MOVE_STORE, draft->scratch, next_log_words(draft, 1));
    if (access->site.flags & SITE_MASK_IS_BITS) {
        emit_store_avx512(out, access->index_vector, next_log_words(draft, TRACE_INDEX_WORDS));
        emit_store_mask(out, access->mask, next_log_words(draft, TRACE_MASK_WORDS));
    } else if (access->site.flags & SITE_LANES) {
        emit_store_avx(out, access->index_vector, next_log_words(draft, TRACE_INDEX_WORDS));
        emit_store_avx(out, access->mask, next_log_words(draft, TRACE_MASK_WORDS));
    }
}

static void emit_copy(struct translator *translator, const struct instruction *instruction)
{
    struct emitter *out = &translator->out;
    const int base = instruction->ip_register;
    if (base != REGISTER_NONE) {
        emit_move_near(out, MOVE_STORE, base, &translator->arena->spilled[2]);
        emit_constant(out, base, instruction->ip + instruction->length);
    }
    emit_bytes(out, instruction->bytes, instruction->length);
    if (base != REGISTER_NONE)
        emit_move_near(out, MOVE_LOAD, base, &translator->arena->spilled[2]);
}

/* Does from 1 to 65,536 elements, and leaves a multiple of that to do, so that a burst can end within a long
 * string. */
static void emit_string(struct translator *translator, struct draft *draft,
                        const struct instruction *instruction)
{
    struct emitter *out = &translator->out;
    const int count = REGISTER_CX_NUMBER, rest = draft->scratch;
    emit_move(out, MOVE_ADDRESS, rest, address_at(count, -1));
    emit_low_16_bits(out, count, rest);
    emit_not(out, count);
    emit_move(out, MOVE_ADDRESS, rest, (struct address){rest, count, .scale = 1, .displacement = 1});
    emit_not(out, count);
    emit_move(out, MOVE_ADDRESS, count, address_at(count, 1));
    emit_copy(translator, instruction);
    emit_move(out, MOVE_ADDRESS, count, address_at(rest, 0));
    emit_move(out, MOVE_STORE, REGISTER_DI_NUMBER, next_log_words(draft, 1));
}

/* Leaves an indirect jump's target in scratch and in the arena. */
static void emit_target(struct translator *translator, struct draft *draft,
                        const struct instruction *instruction)
{
    struct emitter *out = &translator->out;
    if (instruction->flow == FLOW_RETURN) {
        emit_pop(out, draft->scratch);
        if (instruction->popped_bytes)
            emit_move(out, MOVE_ADDRESS, REGISTER_SP_NUMBER,
                      address_at(REGISTER_SP_NUMBER, instruction->popped_bytes));
        emit_move(out, MOVE_STORE, draft->scratch, next_log_words(draft, 1));
    } else if (instruction->target_register != REGISTER_NONE) {
        emit_move(out, MOVE_ADDRESS, draft->scratch, address_at(instruction->target_register, 0));
    } else {
        emit_move(out, MOVE_ADDRESS, draft->scratch, instruction->accesses[0].address);
        if (instruction->accesses[0].site.flags & SITE_THREAD_LOCAL)
            EMIT(out, PREFIX_GS);
        emit_move(out, MOVE_LOAD, draft->scratch, address_at(draft->scratch, 0));
    }
    emit_move_near(out, MOVE_STORE, draft->scratch, &translator->arena->target);
}

/* Each indirect jump has a jump of its own, so that the CPU can predict them apart. */
static void emit_indirect_jump(struct translator *translator, const struct draft *draft)
{
    struct emitter *out = &translator->out;
    struct arena *arena = translator->arena;
    emit_low_16_bits(out, draft->log, draft->scratch);
    emit_move_near(out, MOVE_ADDRESS, draft->scratch, arena->entries);
    emit_move(out, MOVE_LOAD, draft->scratch,
              (struct address){draft->scratch, draft->log, .scale = WORD_BYTES});
    emit_move_near(out, MOVE_STORE, draft->scratch, &arena->next);
    emit_giving_back(translator, draft);
    emit_jump_through(out, &arena->next);
}

static void add_exit(struct translator *translator, uint8_t *distance, uint64_t target)
{
    struct exit *exit = &translator->exits[translator->exit_count++];
    exit->target = target;
    exit->distance = distance;
}

/* The next jump is taken only where the instruction with this short distance would have jumped. */
static void emit_short_condition(struct emitter *out, const uint8_t *opcode, size_t size)
{
    emit_bytes(out, opcode, size);
    EMIT(out, 2, OPCODE_SHORT_JUMP, EMITTED_JUMP_BYTES);
}

static void emit_direct_jumps(struct translator *translator, const struct instruction *last)
{
    struct emitter *out = &translator->out;
    const uint64_t target = repeats(last) ? last->ip : last->target;
    const bool is_conditional = last->condition != CONDITION_ALWAYS;
    if (last->flow == FLOW_SYSTEM_CALL) {
        add_exit(translator, NULL, last->ip + last->length);
        return;
    }
    if (last->flow == FLOW_LOOP)
        emit_short_condition(out, last->bytes, last->length - 1U);
    if (last->flow != FLOW_NEXT)
        add_exit(translator,
                 is_conditional ? emit_branch(out, last->condition, out->at) : emit_jump(out, out->at),
                 target);
    if (last->flow == FLOW_NEXT || last->flow == FLOW_LOOP || is_conditional)
        add_exit(translator, emit_jump(out, out->at), last->ip + last->length);
}

static void emit_closing(struct translator *translator, struct draft *draft, const struct instruction *last)
{
    struct emitter *out = &translator->out;
    const bool is_indirect = last->is_indirect || last->flow == FLOW_RETURN;
    if (is_indirect)
        emit_target(translator, draft, last);
    if (last->flow == FLOW_REPEAT)
        emit_move(out, MOVE_ADDRESS, REGISTER_CX_NUMBER, address_at(REGISTER_CX_NUMBER, -1));
    emit_commit(translator, draft);
    if (last->flow == FLOW_CALL) {
        emit_constant(out, draft->log, last->ip + last->length);
        emit_push(out, draft->log);
    }
    if (is_indirect) {
        emit_indirect_jump(translator, draft);
    } else {
        emit_giving_back(translator, draft);
        emit_direct_jumps(translator, last);
    }
}

static void emit_block(struct translator *translator, struct draft *draft)
{
    struct emitter *out = &translator->out;
    const struct instruction *last = &draft->instructions[draft->count - 1];
    const uint32_t first_exit = translator->exit_count;
    if (repeats(last)) {
        emit_short_condition(out, (const uint8_t[]){OPCODE_JRCXZ}, 1);
        add_exit(translator, emit_jump(out, out->at), last->ip + last->length);
    }
    emit_opening(translator, draft);
    for (const struct instruction *instruction = draft->instructions; instruction <= last; instruction++) {
        for (size_t i = 0; i < instruction->access_count; i++)
            emit_logging(translator, draft, &instruction->accesses[i]);
        if (instruction->flow == FLOW_NEXT || instruction->flow == FLOW_REPEAT)
            emit_copy(translator, instruction);
        else if (instruction->flow == FLOW_STRING)
            emit_string(translator, draft, instruction);
    }
    emit_closing(translator, draft, last);
    for (uint32_t exit = first_exit; exit < translator->exit_count; exit++) {
        if (translator->exits[exit].distance)
            emit_patch_distance(translator->exits[exit].distance, out->at);
        emit_store_constant_near(out, &translator->arena->exit, exit);
        emit_jump(out, translator->arena->leave);
    }
}

static enum block_exit exit_of(enum flow flow)
{
    switch (flow) {
    case FLOW_CALL:
        return BLOCK_CALL;
    case FLOW_RETURN:
        return BLOCK_RETURN;
    case FLOW_SYSTEM_CALL:
        return BLOCK_SYSTEM_CALL;
    case FLOW_STRING:
        return BLOCK_STRING;
    default:
        return BLOCK_OTHER;
    }
}

static void add_block(struct translator *translator, struct draft *draft)
{
    const struct instruction *last = &draft->instructions[draft->count - 1];
    const uint32_t id = translator->block_count, first_site = translator->site_count;
    translator->block_code[id] = translator->out.at;
    emit_block(translator, draft);
    const bool has_branch = last->flow != FLOW_NEXT && !repeats(last);
    translator->blocks[id] = (struct trace_block){
        .sites = translator->sites + first_site,
        .first_ip = draft->instructions[0].ip,
        .last_ip = last->ip,
        .branch = has_branch ? id_map_intern(&translator->branch_ids, last->ip, id) : TRACE_NO_BRANCH,
        .site_count = (uint8_t)(translator->site_count - first_site),
        .instruction_count = repeats(last) ? 0 : (uint8_t)draft->count,
        .last_length = last->length,
        .exit = (uint8_t)exit_of(last->flow)};
    id_map_put(&translator->block_ids, draft->instructions[0].ip, translator->block_count++);
}

const uint8_t *translator_find(struct translator *translator, uint64_t ip, enum replay_end *end)
{
    if (is_full(translator)) {
        *end = END_LENGTH;
        return NULL;
    }
    const uint32_t id = id_map_get(&translator->block_ids, ip);
    if (id != NO_ID)
        return translator->block_code[id];
    struct draft draft;
    decode_block(translator, ip, &draft);
    if (!draft.count) {
        *end = draft.instructions[0].flow == FLOW_KERNEL ? END_KERNEL : END_UNSUPPORTED;
        return NULL;
    }
    add_block(translator, &draft);
    return translator->block_code[translator->block_count - 1];
}

/* An entry compares the jump's target with its own by jrcxz, which is the one test that needs no flags. */
static void add_entry(struct translator *translator, uint64_t target, const uint8_t *code)
{
    struct emitter *out = &translator->out;
    struct arena *arena = translator->arena;
    const uint8_t *const entry = out->at, **const chain = &arena->entries[target % ARENA_TARGETS];
    emit_move_near(out, MOVE_STORE, REGISTER_CX_NUMBER, &arena->spilled[0]);
    emit_move_near(out, MOVE_STORE, REGISTER_AX_NUMBER, &arena->spilled[1]);
    emit_move_near(out, MOVE_LOAD, REGISTER_AX_NUMBER, &arena->target);
    emit_constant(out, REGISTER_CX_NUMBER, -target);
    emit_move(out, MOVE_ADDRESS, REGISTER_CX_NUMBER,
              (struct address){REGISTER_CX_NUMBER, REGISTER_AX_NUMBER, .scale = 1});
    emit_move_near(out, MOVE_LOAD, REGISTER_AX_NUMBER, &arena->spilled[1]);
    EMIT(out, OPCODE_JRCXZ, EMITTED_NEAR_BYTES + EMITTED_JUMP_BYTES);
    emit_move_near(out, MOVE_LOAD, REGISTER_CX_NUMBER, &arena->spilled[0]);
    emit_jump(out, *chain);
    emit_move_near(out, MOVE_LOAD, REGISTER_CX_NUMBER, &arena->spilled[0]);
    emit_jump(out, code);
    *chain = entry;
}

bool translator_exit_is_system_call(const struct translator *translator)
{
    const uint64_t exit = translator->arena->exit;
    return exit != ARENA_INDIRECT_EXIT && !translator->exits[exit].distance;
}

const uint8_t *translator_follow_exit(struct translator *translator, enum replay_end *end)
{
    struct arena *arena = translator->arena;
    const struct exit *exit = arena->exit == ARENA_INDIRECT_EXIT ? NULL : &translator->exits[arena->exit];
    const uint8_t *code = translator_find(translator, exit ? exit->target : arena->target, end);
    if (code && !exit)
        add_entry(translator, arena->target, code);
    else if (code && exit->distance)
        emit_patch_distance(exit->distance, code);
    return code;
}
