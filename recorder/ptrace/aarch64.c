#include "recorder/ptrace/cpu.h"

#if HAS_DWARF_WALKER && defined(__aarch64__)

#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#define SVC_INSTRUCTION 0xd4000001
#define INSTRUCTION_BYTES 4
#define CALL_NUMBER_REGISTER 8

union general_registers {
    struct user_regs_struct native;
    struct {
        uint32_t low[11], fp, ip, sp, lr, pc;
    } arm;
};

bool cpu_read(pid_t tid, struct cpu_state *state)
{
    union general_registers all;
    struct iovec bytes = {&all, sizeof all};
    if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &bytes) != 0)
        return false;
    if (bytes.iov_len < sizeof all.native) {
        *state = (struct cpu_state){
            .ip = all.arm.pc, .stack_pointer = all.arm.sp, .frame_pointer = all.arm.fp, .is_32_bit = true};
        return true;
    }
    const struct user_regs_struct *r = &all.native;
    /* By the time of the stop the kernel has forgotten any call, so only the code can tell of one. */
    const uint64_t code = (uint64_t)ptrace(PTRACE_PEEKTEXT, tid, r->pc - INSTRUCTION_BYTES, NULL);
    *state = (struct cpu_state){
        .ip = r->pc,
        .stack_pointer = r->sp,
        .frame_pointer = r->regs[REGISTER_FP],
        .call = {(uint32_t)code == SVC_INSTRUCTION ? CALL_POSSIBLE : CALL_NONE,
                 (long)r->regs[CALL_NUMBER_REGISTER],
                 (long)r->regs[0],
                 {0, r->regs[1], r->regs[2], r->regs[3], r->regs[4], r->regs[5]}},
    };
    memcpy(state->sampled, r, sizeof state->sampled);
    return true;
}

#endif
