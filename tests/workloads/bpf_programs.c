/* bpf_programs MILLISECONDS: loads a BPF program called first, runs it for that much CPU time and unloads it;
 * then does the same with one called second, which the kernel puts in the same place as a rule. Neither is
 * attached to anything: they run only on our request, on an empty packet. */
#include "spin.h"

#include <linux/bpf.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define STEPS 2000

static int run(const char *name, double milliseconds)
{
    static struct bpf_insn code[STEPS + 2];
    code[0] = (struct bpf_insn){.code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1};
    for (int i = 1; i <= STEPS; i++)
        code[i] = (struct bpf_insn){.code = BPF_ALU64 | BPF_MUL | BPF_K, .imm = 3};
    code[STEPS + 1] = (struct bpf_insn){.code = BPF_JMP | BPF_EXIT};
    static union bpf_attr load, test;
    load.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
    load.insn_cnt = STEPS + 2;
    load.insns = (uintptr_t)code;
    load.license = (uintptr_t) "MIT";
    strncpy(load.prog_name, name, sizeof load.prog_name - 1);
    const int fd = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof load);

    static const char packet[64];
    test.test.prog_fd = (uint32_t)fd;
    test.test.data_in = (uintptr_t)packet;
    test.test.data_size_in = sizeof packet;
    test.test.repeat = 1000;
    for (const double end = thread_cpu_ms() + milliseconds; thread_cpu_ms() < end;)
        if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &test, sizeof test) != 0)
            return 1;
    close(fd);
    /* The kernel frees the code a little later. */
    usleep(100000);
    return 0;
}

int main(int argc, char **argv)
{
    const double milliseconds = argc > 1 ? strtod(argv[1], NULL) : 100;
    return run("first", milliseconds) || run("second", milliseconds);
}
