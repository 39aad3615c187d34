#include "recorder/unwind/code/effect.h"

/* No stack frame is larger, and sums of two such offsets cannot overflow. */
#define MOST_OFFSET (1 << 28)

static const struct value unknown = {.kind = VALUE_UNKNOWN};

void effect_init(struct effect *effect)
{
    for (uint8_t number = 0; number < MOST_REGISTERS; number++)
        effect->registers[number] = (struct value){VALUE_SUM, number, 0};
    effect->restored_stack = unknown;
    effect->store_count = 0;
}

static struct value read_register(const struct effect *effect, unsigned number)
{
    return number == NO_REGISTER ? unknown : effect->registers[number];
}

static struct value add(struct value value, int32_t offset)
{
    const int64_t sum = (int64_t)value.offset + offset;
    if (offset && (value.kind != VALUE_SUM || sum > MOST_OFFSET || sum < -MOST_OFFSET))
        return unknown;
    value.offset = (int32_t)sum;
    return value;
}

static struct store *find_store(struct effect *effect, struct value address)
{
    for (struct store *store = effect->stores; store < effect->stores + effect->store_count; store++)
        if (store->address.base == address.base && store->address.offset == address.offset)
            return store;
    return NULL;
}

static struct value load(struct effect *effect, struct value address)
{
    if (address.kind != VALUE_SUM)
        return unknown;
    const struct store *store = find_store(effect, address);
    if (store)
        return store->value;
    return address.base == MOVED_STACK ? unknown : (struct value){VALUE_LOADED, address.base, address.offset};
}

/* Registers are saved before anything else is stored, so the stores that do not fit matter least. */
static void store(struct effect *effect, struct value address, struct value value)
{
    if (address.kind != VALUE_SUM)
        return;
    struct store *place = find_store(effect, address);
    if (!place && value.kind != VALUE_UNKNOWN && effect->store_count < EFFECT_MOST_STORES)
        place = &effect->stores[effect->store_count++];
    if (place)
        *place = (struct store){address, value};
}

static void move_stack(struct effect *effect, const struct instruction_set *set)
{
    uint8_t kept = 0;
    for (uint8_t i = 0; i < effect->store_count; i++)
        if (effect->stores[i].address.base != MOVED_STACK && effect->stores[i].value.base != MOVED_STACK)
            effect->stores[kept++] = effect->stores[i];
    effect->store_count = kept;
    for (unsigned number = 0; number < MOST_REGISTERS; number++)
        if (effect->registers[number].base == MOVED_STACK)
            effect->registers[number] = unknown;
    effect->registers[set->stack_pointer] = (struct value){VALUE_SUM, MOVED_STACK, 0};
}

/* Gives the stack pointer a base of its own, the first time that it is set from a loaded word. */
static void restore_stack(struct effect *effect, const struct instruction_set *set, struct value word,
                          int32_t offset)
{
    if (word.kind != VALUE_LOADED || effect->restored_stack.kind != VALUE_UNKNOWN)
        return;
    effect->restored_stack = word;
    effect->registers[set->stack_pointer] = add((struct value){VALUE_SUM, RESTORED_STACK, 0}, offset);
}

void effect_apply(struct effect *effect, const struct instruction_set *set,
                  const struct instruction *instruction)
{
    for (const struct move *move = instruction->moves; move < instruction->moves + instruction->move_count;
         move++) {
        const struct value base = read_register(effect, move->base), sum = add(base, move->offset);
        if (move->kind == MOVE_STORE)
            store(effect, sum, read_register(effect, move->operand));
        else if (move->operand != NO_REGISTER)
            effect->registers[move->operand] = move->kind == MOVE_LOAD ? load(effect, sum) : sum;
        if (move->kind == MOVE_SUM && move->operand == set->stack_pointer)
            restore_stack(effect, set, base, move->offset);
        else if (move->kind == MOVE_LOAD && move->operand == set->stack_pointer)
            restore_stack(effect, set, effect->registers[move->operand], 0);
    }
    uint64_t overwritten = instruction->control == CONTROL_CALL ? ~set->preserved : instruction->overwritten;
    for (overwritten &= (UINT64_C(1) << MOST_REGISTERS) - 1; overwritten; overwritten &= overwritten - 1)
        effect->registers[__builtin_ctzll(overwritten)] = unknown;
    if (effect->registers[set->stack_pointer].kind != VALUE_SUM)
        move_stack(effect, set);
}
