#include "recorder/unwind/fallback.h"

#include "base/memory.h"

#if HAS_DWARF_WALKER

#include <libunwind.h>

/* libunwind reads tables a word for each byte, so this bounds its work on any input. */
#define MOST_READS 200000

/* Exported for remote unwinders, but in no installed header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table, unw_proc_info_t *info,
                        int need_unwind_info, void *argument);

/* The search table that libunwind is shown, at an address that no process has. It has one entry. */
#define TABLE_ADDRESS (UINT64_C(1) << 62)

struct fallback {
    unw_addr_space_t space;
};

struct request {
    const struct fallback_frame *frame;
    const struct stack_copy *stack;
    const struct registers *registers;
    unsigned reads;
    bool is_searching, left_copy;
};

static uint64_t section_start(const struct fallback_frame *frame)
{
    return frame->eh_frame->address + frame->bias;
}

static int find_procedure(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info, int need_unwind_info,
                          void *argument)
{
    struct request *request = argument;
    unw_dyn_info_t table = {
        .start_ip = ip,
        .end_ip = ip + 1,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = section_start(request->frame), .table_len = 1, .table_data = TABLE_ADDRESS},
    };
    request->is_searching = true;
    const int result = search_unwind_table(space, ip, &table, info, need_unwind_info, argument);
    request->is_searching = false;
    /* Told that there is no information, libunwind would guess. */
    return result < 0 ? -UNW_EINVAL : 0;
}

/* Words are aligned, so the first and last may overhang the section. */
static bool read_section(const struct fallback_frame *frame, uint64_t address, unw_word_t *word)
{
    const Elf_Data *data = frame->eh_frame->data;
    const uint64_t offset = address - section_start(frame);
    if (offset + WORD_BYTES - 1 >= data->d_size + WORD_BYTES - 1)
        return false;
    *word = 0;
    for (unsigned i = 0; i < WORD_BYTES; i++)
        if (offset + i < data->d_size)
            *word |= (unw_word_t)((const uint8_t *)data->d_buf)[offset + i] << 8 * i;
    return true;
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *word, int write,
                         void *argument)
{
    (void)space;
    struct request *request = argument;
    const struct fallback_frame *frame = request->frame;
    if (write || ++request->reads > MOST_READS)
        return -UNW_EINVAL;
    if (address == TABLE_ADDRESS) {
        *word = (uint64_t)frame->entry_offset << 32 | (uint32_t)(frame->address - section_start(frame));
        return 0;
    }
    if (stack_read(request->stack, address, word) || read_section(frame, address, word))
        return 0;
    /* libunwind also reads the personality routine's address and the code. The step depends on neither, so
     * zeros will do. */
    *word = 0;
    if (request->is_searching || address - (frame->address - WORD_BYTES) <= 3 * WORD_BYTES)
        return 0;
    request->left_copy = true;
    return -UNW_EINVAL;
}

/* On both architectures libunwind numbers registers as DWARF does. */
static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
                           void *argument)
{
    (void)space;
    const struct request *request = argument;
    if (write || number < 0 || number >= REGISTER_COUNT ||
        !registers_know(request->registers, (unsigned)number))
        return -UNW_EBADREG;
    *value = number == REGISTER_PC ? request->frame->address : request->registers->values[number];
    return 0;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the type is libunwind's */
static int find_dynamic_list(unw_addr_space_t space, unw_word_t *address, void *argument)
{
    (void)space, (void)address, (void)argument;
    return -UNW_ENOINFO;
}

static void release_procedure(unw_addr_space_t space, unw_proc_info_t *info, void *argument)
{
    (void)space, (void)info, (void)argument;
}

struct fallback *fallback_new(void)
{
    unw_accessors_t accessors = {
        .find_proc_info = find_procedure,
        .put_unwind_info = release_procedure,
        .get_dyn_info_list_addr = find_dynamic_list,
        .access_mem = access_memory,
        .access_reg = access_register,
    };
    struct fallback *fallback = memory_new(1, sizeof *fallback);
    fallback->space = unw_create_addr_space(&accessors, 0);
    if (!fallback->space)
        memory_exhausted();
    /* libunwind's cache is keyed by address alone, which would mix up the frames of different processes. */
    unw_set_caching_policy(fallback->space, UNW_CACHE_NONE);
    return fallback;
}

void fallback_free(struct fallback *fallback)
{
    unw_destroy_addr_space(fallback->space);
    free(fallback);
}

static bool take_register(unw_cursor_t *cursor, unw_regnum_t from, unsigned number, struct registers *caller)
{
    unw_word_t value;
    if (unw_get_reg(cursor, from, &value) < 0)
        return false;
    registers_set(caller, number, value);
    return true;
}

enum step_result fallback_step(struct fallback *fallback, const struct fallback_frame *frame,
                               const struct stack_copy *stack, struct registers *registers)
{
    struct request request = {.frame = frame, .stack = stack, .registers = registers};
    struct registers caller = {0};
    unw_cursor_t cursor;
    if (unw_init_remote(&cursor, fallback->space, &request) < 0 || unw_step(&cursor) <= 0 ||
        !take_register(&cursor, UNW_REG_IP, REGISTER_PC, &caller) ||
        !take_register(&cursor, UNW_REG_SP, REGISTER_SP, &caller))
        return request.left_copy ? STEP_OUTSIDE_COPY : STEP_INVALID;

    for (size_t i = 0; i < PRESERVED_COUNT; i++) {
        const uint8_t number = preserved_registers[i];
        unw_save_loc_t place;
        /* An epilogue has already taken back what was saved below the stack pointer. */
        if (!take_register(&cursor, number, number, &caller) && registers_know(registers, number) &&
            unw_get_save_loc(&cursor, number, &place) == 0 && place.type == UNW_SLT_MEMORY &&
            place.u.addr < registers->values[REGISTER_SP])
            registers_set(&caller, number, registers->values[number]);
    }
    for (unsigned number = 0; frame->is_signal && number < REGISTER_COUNT; number++)
        if (!registers_know(&caller, number))
            take_register(&cursor, (unw_regnum_t)number, number, &caller);
    *registers = caller;
    return STEP_DONE;
}

#else

/* Without rules, no step is ever asked for. */

struct fallback *fallback_new(void)
{
    return NULL;
}

void fallback_free(struct fallback *fallback)
{
    (void)fallback;
}

enum step_result fallback_step(struct fallback *fallback, const struct fallback_frame *frame,
                               const struct stack_copy *stack, struct registers *registers)
{
    (void)fallback, (void)frame, (void)stack, (void)registers;
    return STEP_INVALID;
}

#endif
