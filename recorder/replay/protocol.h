/* What prec and the replay helper send each other. The helper runs the program's code, so prec checks a reply
 * as it would any input from outside.
 *
 * prec starts the helper with a socket as descriptor 0, and passes it a new socket for each worker that it
 * wants. On that one it sends a replay_setup, and the worker answers with a replay_greeting. Each burst is
 * then a replay_request that carries a descriptor of the process's memory, followed by its regions; any
 * replay_questions, each of which prec answers with a replay_file; and a replay_reply, followed by its
 * samples and its calls. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Raise it with any change to this file. */
#define REPLAY_PROTOCOL 4

#define REPLAY_MOST_REGIONS 65536
#define REPLAY_MOST_FILES 32
#define REPLAY_MOST_CALLS 40000
#define REPLAY_SAMPLES_PER_COUNTER 2048
#define REPLAY_MOST_SAMPLES (REPLAY_COUNTERS * REPLAY_SAMPLES_PER_COUNTER)
#define REPLAY_REGISTERS 16
/* A thread has this many hardware breakpoints. */
#define REPLAY_MOST_MARKERS 4
#define REPLAY_MOST_WINDOWS (REPLAY_MOST_MARKERS - 1)
/* Holds the x87, SSE, AVX and AVX-512 parts of an XSAVE area. */
#define REPLAY_VECTOR_STATE_BYTES 4096

struct replay_cache {
    uint32_t sets, ways, line_size; /* the first and the last are powers of two */
};

struct replay_setup {
    uint32_t protocol;
    uint32_t wants_calls;
    struct replay_cache first_level, last_level;
};

struct replay_greeting {
    int32_t errnum; /* 0 if the worker is ready */
    char failed_step[60];
};

struct replay_thread {
    uint64_t registers[REPLAY_REGISTERS]; /* by their numbers in machine code: ax, cx, dx, bx, sp, ... */
    uint64_t ip, flags, fs_base;
    uint8_t vector_state[REPLAY_VECTOR_STATE_BYTES];
};

enum replay_region_flag {
    REGION_EXECUTABLE = 1 << 0,
    REGION_CONSTANT = 1 << 1, /* its contents last as long as the request's code_version does */
    REGION_SHARED = 1 << 2,   /* reading a page can allocate it, so it is read sparingly */
};

/* Memory that may be read. Regions come in order of address. */
struct replay_region {
    uint64_t start, end, flags;
};

struct replay_request {
    struct replay_thread thread;
    uint64_t code_version; /* the same for the same files mapped as code at the same addresses */
    uint64_t seed;
    uint32_t pid;
    uint32_t region_count;
};

/* Asks for a file that the burst reads. */
struct replay_question {
    int32_t descriptor; /* the program's; a negative one ends the questions, and gets no answer */
};

/* It carries a descriptor of the file, unless prec does not lend that. */
struct replay_file {
    uint64_t offset, size;
};

/* Each write counter follows its read counter. */
enum replay_counter {
    REPLAY_READS,
    REPLAY_WRITES,
    REPLAY_L1_READ_MISSES,
    REPLAY_L1_WRITE_MISSES,
    REPLAY_LL_READ_MISSES,
    REPLAY_LL_WRITE_MISSES,
    REPLAY_COUNTERS,
};

struct replay_counts {
    uint64_t steps;           /* blocks and accesses: what a burst's length is measured in */
    uint64_t instructions;    /* without those that have a rep prefix */
    uint64_t string_elements; /* that rep movs and rep stos have written */
    uint64_t system_calls;    /* that the burst went through */
    uint64_t of[REPLAY_COUNTERS];
    uint64_t new_lines;   /* that the burst touched for the first time */
    uint64_t cold_misses; /* those last-level misses that found a free way, so that the model was not warm */
};

/* A point of a burst that one hardware breakpoint can recognise in the real thread. */
struct replay_marker {
    uint64_t address;
    uint32_t hits;    /* it is this many'th access or execution since the burst's start; 0 for no marker */
    uint32_t is_code; /* otherwise it is data */
};

enum replay_end {
    END_LENGTH,      /* the burst was as long as it may be */
    END_KERNEL,      /* a system call, a wait for another thread, or memory that only the kernel can give */
    END_UNSUPPORTED, /* an instruction that cannot be replayed, or that faulted */
    END_COLLISION,   /* the process has memory where the helper has its own */
    END_COUNT,
};

/* A part of a burst that can be the one that counts. What comes before it then only warms the caches. */
struct replay_window {
    struct replay_counts counts;
    uint32_t hits_within; /* about how many hits of the later markers fall in it */
    uint32_t is_watched;  /* one of those is on data */
};

struct replay_reply {
    struct replay_window windows[REPLAY_MOST_WINDOWS]; /* each begins where the one before ends */
    struct replay_marker markers[REPLAY_MOST_MARKERS]; /* their ends; all zero if the burst has none */
    /* If not 0, there is one window, and the last two markers are hits of a pulse, this many steps apart. */
    uint64_t pulse_steps;
    uint32_t window_count; /* 0 if the burst was too short */
    uint32_t end;
    uint32_t sample_count, call_count;
};

#define CALL_NONE_YET UINT32_MAX
#define CALL_UNKNOWN (UINT32_MAX - 1)

/* A frame of a stack that changed during the burst. A caller comes before its callees. */
struct replay_call {
    uint64_t return_address;
    uint32_t caller; /* an index, or CALL_NONE_YET */
    /* If not 0, this is no call: the thread has returned from that many of the frames that it had at the
     * stop, the last time to return_address. */
    uint32_t returns;
};

/* A counter's samples are drawn evenly from each window. They come in order of counter. */
struct replay_sample {
    uint64_t ip, address;
    uint32_t call; /* an index, CALL_NONE_YET or CALL_UNKNOWN */
    uint16_t counter, window;
};
