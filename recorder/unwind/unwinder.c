#include "recorder/unwind/unwinder.h"

#include "base/memory.h"
#include "recorder/unwind/copy_walk.h"

#include <linux/perf_event.h>

/* Leaves room for user frames whatever the chain holds. */
#define MOST_KERNEL_FRAMES (STACK_MAX_FRAMES / 2)

struct unwinder {
    enum stack_mode mode;
    struct fallback *fallback;
    struct start_sites start_sites;
    struct c_calls c_calls;
    struct unwind_frame frames[STACK_MAX_FRAMES], chain_frames[STACK_MAX_FRAMES];
};

uint64_t unwinder_register_mask(void)
{
    return SAMPLED_REGISTER_MASK;
}

void unwinder_describe_blocked(struct raw_sample *sample, struct blocked_registers *storage, uint64_t sp,
                               uint64_t pc, const uint64_t *arguments)
{
    struct registers known = {0};
    for (size_t i = 0; arguments && i < COUNT_OF(system_call_registers); i++)
        registers_set(&known, system_call_registers[i], arguments[i]);
    registers_set(&known, REGISTER_SP, sp);
    registers_set(&known, REGISTER_PC, pc);
    sample->ip = pc;
    sample->register_abi = PERF_SAMPLE_REGS_ABI_64;
    sample->registers = storage->values;
    sample->missing_registers = 0;
    for (unsigned i = 0; i < REGISTER_COUNT; i++) {
        storage->values[i] = known.values[sampled_registers[i]];
        sample->missing_registers |= (uint64_t)!registers_know(&known, sampled_registers[i]) << i;
    }
}

struct unwinder *unwinder_new(enum stack_mode mode)
{
    struct unwinder *unwinder = memory_new(1, sizeof *unwinder);
    unwinder->mode = HAS_DWARF_WALKER ? mode : STACKS_FRAME_POINTERS;
    unwinder->fallback = fallback_new();
    start_sites_learn(&unwinder->start_sites);
    return unwinder;
}

struct unwinder *unwinder_new_like(const struct unwinder *model)
{
    struct unwinder *unwinder = memory_new(1, sizeof *unwinder);
    unwinder->mode = model->mode;
    unwinder->fallback = fallback_new();
    unwinder->start_sites = model->start_sites;
    return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    fallback_free(unwinder->fallback);
    c_calls_free(&unwinder->c_calls);
    free(unwinder);
}

static bool is_marker(uint64_t entry)
{
    return entry >= (uint64_t)PERF_CONTEXT_MAX;
}

/* Takes the kernel's frames from the chain, and finds its user part. */
static void split_chain(struct walk *walk)
{
    const struct raw_sample *sample = walk->sample;
    uint64_t context = 0;
    size_t addresses = 0;
    if (sample->in_kernel)
        walk->frames[walk->count++] = (struct unwind_frame){sample->ip, false, .in_kernel = true};
    for (size_t i = 0; i < sample->chain_count; i++) {
        const uint64_t entry = sample->chain[i];
        if (is_marker(entry)) {
            if (walk->chain)
                break;
            context = entry;
            continue;
        }
        addresses++;
        if (context == (uint64_t)PERF_CONTEXT_USER) {
            if (walk->chain_length++ == 0)
                walk->chain = &sample->chain[i];
        } else if (context == (uint64_t)PERF_CONTEXT_KERNEL && sample->in_kernel && addresses > 1 &&
                   walk->count < MOST_KERNEL_FRAMES) {
            walk->frames[walk->count++] = (struct unwind_frame){entry, true, .in_kernel = true};
        }
    }
    walk->chain_is_full = sample->chain_limit && addresses >= sample->chain_limit;
}

static size_t count_known_frames(const struct walk *walk)
{
    size_t count = 0;
    for (size_t i = 0; i < walk->count; i++)
        count += walk->frames[i].address != UNKNOWN_CALLER;
    return count;
}

/* Walks the copy, and takes the kernel's chain instead if that gets further. */
static enum stack_end walk_both_ways(struct unwinder *unwinder, struct walk *walk,
                                     const struct registers *registers)
{
    struct walk by_chain = *walk;
    const enum stack_end end = copy_walk(walk, registers);
    if (end == STACK_WHOLE || !walk->chain_length || walk->chain_may_skip)
        return end;
    by_chain.frames = memcpy(unwinder->chain_frames, walk->frames, by_chain.count * sizeof *walk->frames);
    by_chain.leaf_has_no_record = walk->leaf_has_no_record;
    const enum stack_end chain_end = walk_chain(&by_chain, 1);
    if (chain_end == STACK_WHOLE || count_known_frames(&by_chain) > count_known_frames(walk)) {
        walk->count = by_chain.count;
        memcpy(walk->frames, by_chain.frames, walk->count * sizeof *walk->frames);
    } else if (unwinder->mode == STACKS_DWARF) {
        return end;
    }
    return chain_end == STACK_CUT_CHAIN && unwinder->mode == STACKS_DWARF ? end : chain_end;
}

static enum stack_end walk_user_code(struct unwinder *unwinder, struct walk *walk)
{
    const struct raw_sample *sample = walk->sample;
    const bool has_registers =
        HAS_DWARF_WALKER && sample->registers && sample->register_abi == PERF_SAMPLE_REGS_ABI_64;
    struct registers registers = {0};
    for (unsigned i = 0; has_registers && i < REGISTER_COUNT; i++)
        if (!(sample->missing_registers >> i & 1))
            registers_set(&registers, sampled_registers[i], sample->registers[i]);

    const uint64_t address = has_registers ? registers.values[REGISTER_PC]
                             : walk->chain ? walk->chain[0]
                                           : sample->ip;
    /* An exiting task has lost its memory, and in exec the registers are still the old program's. */
    if (sample->in_kernel && !walk->chain && !(has_registers && sample->stack_size))
        return walk->chain_is_full ? STACK_CUT_DEPTH : STACK_CUT_NO_USER;
    if (!walk_push(walk, address, false))
        return sample->in_kernel ? STACK_CUT_NO_USER : STACK_CUT_NO_RULE;
    return has_registers ? walk_both_ways(unwinder, walk, &registers) : walk_chain(walk, 1);
}

struct unwound_stack unwinder_walk(struct unwinder *unwinder, const struct raw_sample *sample,
                                   const struct unwind_process *process)
{
    struct walk walk = {
        .sample = sample,
        .find_mapping = process->find_mapping,
        .read_memory = process->read_memory,
        .context = process->context,
        .c_calls = &unwinder->c_calls,
        .fallback = unwinder->fallback,
        .start_sites = &unwinder->start_sites,
        .frames = unwinder->frames,
    };
    split_chain(&walk);
    enum stack_end end;
    if (process->is_kernel)
        end = walk.chain_is_full ? STACK_CUT_DEPTH : STACK_WHOLE;
    else
        end = walk_user_code(unwinder, &walk);

    /* A precise event's address is a little before the one in the registers, and is the one to charge. */
    if (!sample->in_kernel) {
        walk.frames[0] = (struct unwind_frame){sample->ip, false, .in_kernel = false};
        walk.count += walk.count == 0;
    }
    return (struct unwound_stack){
        .frames = walk.frames,
        .count = walk.count,
        .end = end,
        .is_32_bit = unwinder->mode == STACKS_DWARF && sample->register_abi == PERF_SAMPLE_REGS_ABI_32,
    };
}
