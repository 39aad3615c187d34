#include "recorder/replay/helper/arena.h"

#include "base/memory.h"

#include <string.h>
#include <sys/mman.h>

/* x87, SSE, AVX and the three parts of AVX-512. The CPU leaves out those that it lacks. */
#define VECTOR_STATE_PARTS 0xe7
#define XSAVE_PARTS_OFFSET 512
/* Carry, parity, adjust, zero, sign, direction and overflow. The others would trap, or are not ours to set.
 */
#define PROGRAM_FLAGS 0xcd5

/* bx, bp and r12 to r15, which a function must keep for its caller. */
static const int preserved_registers[] = {3, 5, 12, 13, 14, 15};

static void emit_vector_state(struct arena *arena, struct emitter *out, bool is_load)
{
    emit_constant(out, REGISTER_AX_NUMBER, VECTOR_STATE_PARTS);
    emit_constant(out, REGISTER_DX_NUMBER, 0);
    EMIT(out, 0x48, 0x0f, 0xae, is_load ? 0x2d : 0x25); /* xrstor64 or xsave64 */
    emit_distance(out, arena->vector_state);
}

static void emit_registers(struct arena *arena, struct emitter *out, enum move move)
{
    for (int reg = 0; reg < REPLAY_REGISTERS; reg++)
        emit_move_near(out, move, reg, &arena->registers[reg]);
}

static void emit_enter(struct arena *arena, struct emitter *out)
{
    arena->enter = (void (*)(void))out->at;
    for (size_t i = 0; i < COUNT_OF(preserved_registers); i++)
        emit_push(out, preserved_registers[i]);
    emit_move_near(out, MOVE_STORE, REGISTER_SP_NUMBER, &arena->own_stack_pointer);
    emit_vector_state(arena, out, true);
    emit_move_near(out, MOVE_LOAD, REGISTER_AX_NUMBER, &arena->flags);
    emit_push(out, REGISTER_AX_NUMBER);
    EMIT(out, 0x9d); /* popf */
    emit_registers(arena, out, MOVE_LOAD);
    emit_jump_through(out, &arena->next);
}

/* Each of the three ways out falls into the next. */
static void emit_ways_out(struct arena *arena, struct emitter *out)
{
    arena->no_entry = out->at;
    emit_store_constant_near(out, &arena->exit, ARENA_INDIRECT_EXIT);

    arena->leave = out->at;
    emit_registers(arena, out, MOVE_STORE);
    emit_move_near(out, MOVE_LOAD, REGISTER_SP_NUMBER, &arena->own_stack_pointer);
    EMIT(out, 0x9c); /* pushf */
    emit_pop(out, REGISTER_AX_NUMBER);
    emit_move_near(out, MOVE_STORE, REGISTER_AX_NUMBER, &arena->flags);
    emit_vector_state(arena, out, false);

    arena->abandon = out->at;
    emit_move_near(out, MOVE_LOAD, REGISTER_SP_NUMBER, &arena->own_stack_pointer);
    EMIT(out, 0xfc); /* cld */
    for (size_t i = COUNT_OF(preserved_registers); i-- > 0;)
        emit_pop(out, preserved_registers[i]);
    EMIT(out, 0xc3); /* ret */
}

struct arena *arena_new(void)
{
    struct arena *arena =
        mmap(NULL, sizeof *arena, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (arena == MAP_FAILED)
        return NULL;
    if (mprotect(arena->guard, sizeof arena->guard, PROT_NONE) != 0 ||
        mprotect(arena->code, sizeof arena->code, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) {
        arena_free(arena);
        return NULL;
    }
    struct emitter out = {arena->code};
    emit_enter(arena, &out);
    emit_ways_out(arena, &out);
    arena->first_block = out.at;
    return arena;
}

void arena_free(struct arena *arena)
{
    munmap(arena, sizeof *arena);
}

void arena_set_registers(struct arena *arena, const struct replay_thread *thread)
{
    memcpy(arena->registers, thread->registers, sizeof arena->registers);
    arena->flags = thread->flags & PROGRAM_FLAGS;
    memcpy(arena->vector_state, thread->vector_state, sizeof arena->vector_state);
    uint8_t *parts = arena->vector_state + XSAVE_PARTS_OFFSET;
    parts[0] &= VECTOR_STATE_PARTS;
    memset(parts + 1, 0, sizeof(uint64_t) - 1);
}
