#include "recorder/ptrace/cpu.h"

#if HAS_DWARF_WALKER && defined(__x86_64__)

#include <sys/ptrace.h>
#include <sys/user.h>

#define CODE_SEGMENT_32_BIT 0x23

bool cpu_read(pid_t tid, struct cpu_state *state)
{
    struct user_regs_struct r;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &r) != 0)
        return false;
    const bool is_32_bit = r.cs == CODE_SEGMENT_32_BIT, is_in_call = (int)r.orig_rax >= 0;
    *state = (struct cpu_state){
        .ip = r.rip,
        .stack_pointer = r.rsp,
        .frame_pointer = r.rbp,
        .is_32_bit = is_32_bit,
        .sampled = {r.rax, r.rbx, r.rcx, r.rdx, r.rsi, r.rdi, r.rbp, r.rsp, r.rip, r.r8, r.r9, r.r10, r.r11,
                    r.r12, r.r13, r.r14, r.r15},
        /* 32-bit programs number their calls differently. */
        .call = {is_in_call ? CALL_CERTAIN : CALL_NONE,
                 is_32_bit ? -1 : (long)r.orig_rax,
                 is_32_bit ? (int)r.rax : (long)r.rax,
                 {r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9}},
    };
    return true;
}

#endif
