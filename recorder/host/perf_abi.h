/* linux/perf_event.h, with what we use of it that is newer than Linux 4.18's, the oldest headers that we
 * build on. The kernel that runs prec may be much newer than the one that it was built on. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

/* These two are enumerators, so their absence cannot be tested for. */
#define PERF_RECORD_KSYMBOL 17
#define PERF_FORMAT_LOST (1U << 4)

#ifndef PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER
#define PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER (1 << 0)
#endif
#ifndef PERF_RECORD_MISC_MMAP_BUILD_ID
#define PERF_RECORD_MISC_MMAP_BUILD_ID (1 << 14)
#endif

/* The word of flags in a perf_event_attr, for the flags that old headers do not name. */
struct __attribute__((may_alias)) perf_attr_flags {
    uint64_t older : 29;
    uint64_t ksymbol : 1, bpf_event : 1, aux_output : 1, cgroup : 1, text_poke : 1, build_id : 1;
    uint64_t inherit_thread : 1, remove_on_exec : 1, sigtrap : 1;
    uint64_t newer : 26;
};

static inline struct perf_attr_flags *perf_attr_flags(struct perf_event_attr *attr)
{
    return (struct perf_attr_flags *)(&attr->read_format + 1);
}
