#include "recorder/replay/helper/sandbox.h"

#include "base/memory.h"

#include <asm/prctl.h>
#include <errno.h>
#include <grp.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NOBODY 65534

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define KILL BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL)
#define UNLESS_EQUAL_SKIP(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, count)
#define ALLOW_CALL(number) UNLESS_EQUAL_SKIP(number, 1), ALLOW
/* Each of these arguments is an int, so its low half is all that the kernel reads. */
#define ALLOW_CALL_IF(number, argument, value)                                                               \
    UNLESS_EQUAL_SKIP(number, 4), LOAD(args[argument]), UNLESS_EQUAL_SKIP(value, 1), ALLOW, KILL

static bool install_filter(int socket)
{
    struct sock_filter rules[] = {
        LOAD(arch),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 1, 0),
        KILL,
        LOAD(nr),
        ALLOW_CALL(SYS_rt_sigreturn),
        ALLOW_CALL(SYS_mprotect),
        ALLOW_CALL(SYS_pread64),
        ALLOW_CALL(SYS_munmap),
        ALLOW_CALL(SYS_close),
        ALLOW_CALL(SYS_exit_group),
        ALLOW_CALL_IF(SYS_mmap, 3, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE),
        ALLOW_CALL_IF(SYS_arch_prctl, 0, ARCH_SET_GS),
        ALLOW_CALL_IF(SYS_recvmsg, 0, (uint32_t)socket),
        ALLOW_CALL_IF(SYS_sendmsg, 0, (uint32_t)socket),
        KILL,
    };
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(rules), rules}) == 0;
}

/* In a container, root may lack the right or the id to become nobody. It is then left with no capability. */
static bool drop_privileges(void)
{
    if (geteuid() == 0 &&
        (setgroups(0, NULL) != 0 || setresgid(NOBODY, NOBODY, NOBODY) != 0 ||
         setresuid(NOBODY, NOBODY, NOBODY) != 0) &&
        errno != EPERM && errno != EINVAL)
        return false;
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    const struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {{0}};
    return syscall(SYS_capset, &header, none) == 0;
}

const char *sandbox_enter(int socket)
{
    const pid_t parent = getppid();
    if (!drop_privileges())
        return "give up its privileges";
    /* A change of user would have cancelled this. */
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
        return "tie its life to prec's";
    /* It holds copies of the program's memory. */
    if (setrlimit(RLIMIT_CORE, &(struct rlimit){0}) != 0 || prctl(PR_SET_DUMPABLE, 0) != 0)
        return "hide its memory";
    return install_filter(socket) ? NULL : "install its seccomp filter";
}
