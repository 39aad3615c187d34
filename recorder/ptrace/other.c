/* For any other processor, only the instruction and stack pointers are read. That needs Linux 5.3. */
#include "recorder/ptrace/cpu.h"

#if !HAS_DWARF_WALKER

#include <sys/ptrace.h>

bool cpu_read(pid_t tid, struct cpu_state *state)
{
    struct __ptrace_syscall_info info;
    if (ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof info, &info) <= 0)
        return false;
    *state = (struct cpu_state){.ip = info.instruction_pointer,
                                .stack_pointer = info.stack_pointer,
                                .is_32_bit = sizeof(void *) == 4};
    return true;
}

#endif
