#include "recorder/replay/helper/system_calls.h"

#include <sys/syscall.h>

static bool imitate_read(uint64_t *registers, file_reader *read_file, void *context)
{
    const struct file_read read = {
        (int32_t)registers[REGISTER_DI_NUMBER], registers[REGISTER_SI_NUMBER], registers[REGISTER_DX_NUMBER],
        registers[REGISTER_AX_NUMBER] == SYS_pread64, registers[REGISTER_R10_NUMBER]};
    const int64_t count = read_file(context, &read);
    if (count >= 0)
        registers[REGISTER_AX_NUMBER] = (uint64_t)count;
    return count >= 0;
}

/* Calls that nearly always succeed, and change no memory but to add zeros to the heap, are taken to have done
 * so. If one fails for the real thread, that is unlikely to reach the markers, and the burst is not used. */
bool system_call_imitate(struct arena *arena, file_reader *read_file, void *context)
{
    uint64_t *const number_and_result = &arena->registers[REGISTER_AX_NUMBER];
    switch (*number_and_result) {
    case SYS_read:
    case SYS_pread64:
        return imitate_read(arena->registers, read_file, context);
    case SYS_write:
    case SYS_pwrite64:
        *number_and_result = arena->registers[REGISTER_DX_NUMBER];
        return true;
    case SYS_brk:
        *number_and_result = arena->heap_end = arena->registers[REGISTER_DI_NUMBER];
        return arena->heap_end != 0;
    case SYS_close:
    case SYS_munmap:
    case SYS_fsync:
    case SYS_fdatasync:
        *number_and_result = 0;
        return true;
    default:
        return false;
    }
}
