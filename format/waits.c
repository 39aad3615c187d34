#include "format/waits.h"

#include "base/interner.h"

#define STATE_MASK 15U
#define GAP_SHIFT 4
#define FLAGS_SHIFT 6
#define TWO_BITS 3U
/* The hash of the object is cut to this, which makes a collision unlikely among millions. */
#define OBJECT_MASK ((UINT64_C(1) << 54) - 1)

const char *const thread_state_names[STATE_COUNT + 1] = {"running", "runnable",   "sleep",   "lock",
                                                         "disk",    "pipe",       "network", "poll",
                                                         "child",   "page-fault", "other"};

static uint64_t hash_text(const char *text)
{
    return text && *text ? interner_hash(text, strlen(text)) : 0;
}

uint64_t wait_offset(const struct wait_record *wait)
{
    const uint64_t parts[] = {hash_text(wait->object), wait->holder_tid, hash_text(wait->holder_name)};
    const uint64_t object = parts[0] ? (interner_hash(parts, sizeof parts) & OBJECT_MASK) | 1 : 0;
    return object * WAIT_OFFSETS | wait->flags << FLAGS_SHIFT | wait->gap << GAP_SHIFT | wait->state;
}

struct wait_record wait_from_offset(uint64_t offset)
{
    const unsigned state = offset & STATE_MASK;
    return (struct wait_record){.state = state < STATE_COUNT ? state : STATE_OTHER,
                                .gap = offset >> GAP_SHIFT & TWO_BITS,
                                .flags = offset >> FLAGS_SHIFT & TWO_BITS,
                                .object = "",
                                .holder_name = ""};
}

struct name_record wait_to_name(const struct wait_record *wait)
{
    return (struct name_record){.start = wait_offset(wait) / WAIT_OFFSETS * WAIT_OFFSETS,
                                .size = WAIT_OFFSETS,
                                .text = wait->object,
                                .file = wait->holder_name,
                                .line = wait->holder_tid};
}

void wait_add_name(struct wait_record *wait, const struct name_record *name)
{
    wait->object = name->text;
    wait->holder_name = name->file;
    wait->holder_tid = name->line;
}

const char *wait_frame_name(const struct wait_record *wait)
{
    static const char *const by_state[STATE_COUNT] = {"[running, not sampled]",
                                                      "[waiting for CPU]",
                                                      "[sleep]",
                                                      "[lock]",
                                                      "[disk]",
                                                      "[pipe]",
                                                      "[network]",
                                                      "[poll]",
                                                      "[child]",
                                                      "[page fault]",
                                                      "[other wait]"};
    return wait->gap == GAP_SHORT    ? "[short waits]"
           : wait->gap == GAP_UNREAD ? "[unread waits]"
                                     : by_state[wait->state];
}
