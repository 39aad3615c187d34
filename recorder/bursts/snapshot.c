#include "recorder/bursts/snapshot.h"

#include "base/interner.h"
#include "base/text.h"
#include "recorder/host/host.h"
#include "recorder/host/mapping.h"

#include <inttypes.h>

#if defined(__x86_64__)

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#define CODE_SEGMENT_64_BIT 0x33

static bool read_thread(pid_t tid, struct replay_thread *thread)
{
    struct user_regs_struct r;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &r) != 0 || r.cs != CODE_SEGMENT_64_BIT)
        return false;
    *thread = (struct replay_thread){.registers = {r.rax, r.rcx, r.rdx, r.rbx, r.rsp, r.rbp, r.rsi, r.rdi,
                                                   r.r8, r.r9, r.r10, r.r11, r.r12, r.r13, r.r14, r.r15},
                                     .ip = r.rip,
                                     .flags = r.eflags,
                                     .fs_base = r.fs_base};
    return ptrace(PTRACE_GETREGSET, tid, (long)NT_X86_XSTATE,
                  &(struct iovec){thread->vector_state, sizeof thread->vector_state}) == 0;
}

#else

static bool read_thread(pid_t tid, struct replay_thread *thread)
{
    (void)tid;
    (void)thread;
    return false;
}

#endif

/* Reading a device's memory can have effects, so only that of files and of the process itself is ever read.
 */
static bool is_plain_memory(const char *path)
{
    static const char *const plain[] = {"[heap]",    "[stack",    "[vdso]",         "[anon",
                                        "/dev/shm/", "/dev/zero", "/dev/hugepages/"};
    static const char *const special[] = {"/dev/", "/sys/", "/proc/", "/dmabuf"};
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        if (text_starts_with(path, plain[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(special); i++)
        if (text_starts_with(path, special[i]))
            return false;
    return !*path || *path == '/';
}

void snapshot_parse_maps(struct snapshot *snapshot, char *text)
{
    uint64_t version = 0;
    snapshot->regions.count = 0;
    for (char *line; (line = strsep(&text, "\n")) && snapshot->regions.count < REPLAY_MOST_REGIONS;) {
        const char *permissions = line + strcspn(line, " ") + 1;
        struct mapping_report mapping;
        if (!mapping_next_of_any_kind(&line, &mapping) || *permissions != 'r' ||
            !is_plain_memory(mapping.path))
            continue;
        const bool is_constant =
            text_starts_with(permissions, "r-xp") && (mapping.inode || strcmp(mapping.path, "[vdso]") == 0);
        const uint64_t facts[] = {version,        mapping.start,  mapping.size,
                                  mapping.offset, mapping.device, mapping.inode};
        if (is_constant)
            version = interner_hash(facts, sizeof facts);
        vector_push(&snapshot->regions,
                    (struct replay_region){mapping.start, mapping.start + mapping.size,
                                           (permissions[2] == 'x' ? REGION_EXECUTABLE : 0U) |
                                               (permissions[3] == 's' ? REGION_SHARED : 0U) |
                                               (is_constant ? REGION_CONSTANT : 0U)});
    }
    snapshot->request.code_version = version;
    snapshot->request.region_count = (uint32_t)snapshot->regions.count;
}

bool snapshot_take(struct snapshot *snapshot, struct task_id task)
{
    AUTO_FREE char *maps = host_read_text(&this_host, "/proc/%" PRIu32 "/maps", task.tid);
    if (!maps || !read_thread((pid_t)task.tid, &snapshot->request.thread))
        return false;
    snapshot->request.pid = task.pid;
    snapshot_parse_maps(snapshot, maps);
    return true;
}
