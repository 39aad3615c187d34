/* What a thread was doing in a sample of elapsed time. In a recording this is the sample's innermost frame,
 * in an image of kind IMAGE_WAIT: the offset holds the state, and the stored name says what was waited for.
 * So a wait costs no more than any other frame, and every view that shows frames shows it. */
#pragma once

#include "format/records.h"

#define WAITS_IMAGE_PATH "[waits]"

/* The numbers of these enums are in the file. */
enum thread_state {
    STATE_RUNNING = 0,
    STATE_RUNNABLE = 1,
    STATE_SLEEP = 2,
    STATE_LOCK = 3,
    STATE_DISK = 4,
    STATE_PIPE = 5,
    STATE_NETWORK = 6,
    STATE_POLL = 7,
    STATE_CHILD = 8,
    STATE_PAGE_FAULT = 9,
    STATE_OTHER = 10,
    STATE_COUNT
};

/* Why a stretch of time has no stack. */
enum wait_gap {
    GAP_NONE = 0,      /* it has one */
    GAP_SHORT = 1,     /* waits that ended before they could be read */
    GAP_UNREAD = 2,    /* longer waits whose stack could not be read */
    GAP_UNSAMPLED = 3, /* time on a CPU, or in the queue for one, that no sample stands for */
};

enum wait_flag {
    WAIT_MAY_BE_IDLE = 1 << 0, /* of a kind in which workers wait for work, such as on a condition variable */
    WAIT_CONTINUES = 1 << 1,   /* the same wait as in the thread's sample before */
};

struct wait_record {
    enum thread_state state;
    enum wait_gap gap;
    uint32_t flags;
    const char *object;  /* "accounts_lock", "/var/db/wal", "tcp 10.0.0.2:5432"; empty if unknown */
    uint32_t holder_tid; /* of a lock; 0 if unknown */
    const char *holder_name;
};

/* As users type them: "running", "page-fault". The list ends in NULL. */
extern const char *const thread_state_names[STATE_COUNT + 1];

/* Waits for one object, with one holder, share a range of this many offsets. */
#define WAIT_OFFSETS 256

uint64_t wait_offset(const struct wait_record *wait);
/* The state, gap and flags that an offset holds. The texts are empty. */
struct wait_record wait_from_offset(uint64_t offset);

/* The stored name that carries a wait's object and holder, and the reverse. */
struct name_record wait_to_name(const struct wait_record *wait);
void wait_add_name(struct wait_record *wait, const struct name_record *name);

/* What reports call the frame: "[lock]", "[waiting for CPU]", "[short waits]". */
const char *wait_frame_name(const struct wait_record *wait);
