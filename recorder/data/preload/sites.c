#include "recorder/data/preload/sites.h"

#include "recorder/data/preload/log.h"

#include <setjmp.h>
#include <stddef.h>
#include <unwind.h>

/* A step is one word, so that threads need no lock: a part of its path's hash, and a value. A collision
 * replaces it, which costs another unwinding. */
#define STEP_INDEX_BITS 16
#define VALUE_BITS 22
#define VALUE_MASK ((UINT64_C(1) << VALUE_BITS) - 1)
/* A value with this bit is a site. Any other is the index in the stack of the next return address. */
#define IS_SITE (1U << (VALUE_BITS - 1))
#define NO_STEP UINT32_MAX
/* aarch64 signs return addresses in their top bits. */
#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

static uint64_t steps[1U << STEP_INDEX_BITS];

static uint64_t extend(uint64_t hash, uint64_t word)
{
    hash = (hash ^ (word & ADDRESS_MASK)) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

static uint32_t recall(uint64_t hash)
{
    const uint64_t step = __atomic_load_n(&steps[hash % (1U << STEP_INDEX_BITS)], __ATOMIC_ACQUIRE);
    return step && !((step ^ hash) & ~VALUE_MASK) ? (uint32_t)(step & VALUE_MASK) : NO_STEP;
}

static void remember(uint64_t hash, uint32_t value)
{
    __atomic_store_n(&steps[hash % (1U << STEP_INDEX_BITS)], (hash & ~VALUE_MASK) | value, __ATOMIC_RELEASE);
}

struct walk {
    const uintptr_t *stack;
    const uintptr_t *frame_bottom; /* of the last frame found; NULL until the allocator's caller has been */
    size_t count;
    uintptr_t addresses[HEAP_SITE_FRAMES];
    uint32_t indexes[HEAP_SITE_FRAMES]; /* in the stack, of each address but the first */
};

#if defined(__x86_64__) || defined(__aarch64__)

/* The unwinder is a private copy of the compiler's, linked so that these two calls of its come here. Left
 * alone, it would read the code at an address that has no tables, and abort on tables that it cannot follow.
 */
static __thread __attribute__((tls_model("initial-exec"))) jmp_buf *way_out;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker chooses the names */
const void *__real__Unwind_Find_FDE(void *address, void *bases);
const void *__wrap__Unwind_Find_FDE(void *address, void *bases);
_Noreturn void __wrap_abort(void);

_Noreturn void __wrap_abort(void)
{
    _longjmp(*way_out, 1);
}

const void *__wrap__Unwind_Find_FDE(void *address, void *bases)
{
    const void *entry = __real__Unwind_Find_FDE(address, bases);
    if (!entry)
        __wrap_abort();
    return entry;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* The unwinder gives each return address with the stack pointer of the call, so the address was saved below
 * that. */
static _Unwind_Reason_Code take_frame(struct _Unwind_Context *context, void *argument)
{
    struct walk *walk = argument;
    const uintptr_t *bottom = (const uintptr_t *)_Unwind_GetCFA(context), address = _Unwind_GetIP(context);
    if (!walk->frame_bottom) {
        if (bottom >= walk->stack && !((address ^ walk->addresses[0]) & ADDRESS_MASK))
            walk->frame_bottom = bottom;
        return walk->frame_bottom || bottom <= walk->stack ? _URC_NO_REASON : _URC_END_OF_STACK;
    }
    if (!address || bottom <= walk->frame_bottom || (size_t)(bottom - walk->stack) >= IS_SITE)
        return _URC_END_OF_STACK;
#ifdef __x86_64__
    const uintptr_t *word = bottom - 1;
#else
    /* It is saved beside the frame pointer, near the bottom of the frame. */
    const uintptr_t *word = walk->frame_bottom;
    while (word + 1 < bottom && word < walk->frame_bottom + 512 && (*word ^ address) & ADDRESS_MASK)
        word++;
#endif
    if ((*word ^ address) & ADDRESS_MASK)
        return _URC_END_OF_STACK;
    walk->addresses[walk->count] = address & ADDRESS_MASK;
    walk->indexes[walk->count++] = (uint32_t)(word - walk->stack);
    walk->frame_bottom = bottom;
    return walk->count < HEAP_SITE_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* Before glibc 2.35 the unwinder takes a lock of the loader's. If a fork catches another thread with it, the
 * child can never have it, and so does without callers. */
static __attribute__((noinline)) void unwind(struct walk *walk)
{
    static uint32_t unwinding_threads, counted_in_pid;
    if (__atomic_load_n(&unwinding_threads, __ATOMIC_SEQ_CST) &&
        __atomic_load_n(&counted_in_pid, __ATOMIC_SEQ_CST) != log_pid())
        return;
    __atomic_store_n(&counted_in_pid, log_pid(), __ATOMIC_SEQ_CST);
    __atomic_add_fetch(&unwinding_threads, 1, __ATOMIC_SEQ_CST);
    jmp_buf here;
    way_out = &here;
    if (!_setjmp(here))
        _Unwind_Backtrace(take_frame, walk);
    way_out = NULL;
    __atomic_sub_fetch(&unwinding_threads, 1, __ATOMIC_SEQ_CST);
}

#else

static void unwind(struct walk *walk)
{
    (void)walk;
}

#endif

/* The same calls are one site at every depth and in every thread. */
static uint32_t number_site(const struct walk *walk)
{
    uint64_t hash = extend(1, walk->count);
    for (size_t i = 0; i < walk->count; i++)
        hash = extend(hash, walk->addresses[i]);
    const uint32_t known = recall(hash);
    if (known != NO_STEP)
        return known & ~IS_SITE;
    const uint32_t site = log_new_site();
    for (size_t i = 0; site && i < walk->count; i++)
        log_event(HEAP_FRAME, 0, walk->addresses[i], i, site);
    remember(hash, IS_SITE | site);
    return site;
}

static __attribute__((noinline)) uint32_t learn(uintptr_t return_address, const uintptr_t *stack)
{
    static bool is_populated;
    if (!__atomic_exchange_n(&is_populated, true, __ATOMIC_RELAXED))
        log_populate(steps, sizeof steps);
    struct walk walk = {.stack = stack, .count = 1, .addresses = {return_address}};
    unwind(&walk);
    const uint32_t site = number_site(&walk);
    uint64_t hash = extend(0, (uintptr_t)stack);
    for (size_t i = 0; i < walk.count; i++) {
        hash = extend(hash, walk.addresses[i]);
        remember(hash, i + 1 < walk.count ? walk.indexes[i + 1] : IS_SITE | site);
    }
    return site;
}

uint32_t site_find(uintptr_t return_address, const uintptr_t *stack)
{
    uint64_t hash = extend(extend(0, (uintptr_t)stack), return_address);
    for (uint32_t value; (value = recall(hash)) != NO_STEP; hash = extend(hash, stack[value]))
        if (value & IS_SITE)
            return value & ~IS_SITE;
    return learn(return_address, stack);
}
