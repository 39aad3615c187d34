/* What a recording holds, as the writer takes it and the reader gives it. docs/format.md has the bytes.
 * The numbers of the enums and flags are in the file: add, never renumber. Text may be NULL for the
 * writer, and is never NULL from the reader. */
#pragma once

#include "base/identity.h"

#define RUN_MAX_EVENTS 32
#define STACK_MAX_FRAMES 4096
/* The writer cuts longer text, such as a huge command line. */
#define RECORD_MAX_TEXT 8192
#define IMAGE_MAX_CONTENTS 65536
#define NAME_MAX_CODE 65536
#define CPU_MAX_NUMBER 65535
#define CPU_UNKNOWN UINT32_MAX

/* What a weight is counted in. */
enum event_unit {
    UNIT_EVENTS = 0,
    UNIT_NANOSECONDS = 1,
    UNIT_COUNT
};

/* What the weights of an event add up to. */
enum event_measure {
    MEASURE_OCCURRENCES = 0, /* how often it happened, as with cycles or cache misses */
    MEASURE_CPU_TIME = 1,
    MEASURE_WALL_TIME = 2, /* the elapsed time of threads, running or not */
    MEASURE_COUNT
};

/* How the figures were obtained, and so how they may differ from the truth. */
enum event_method {
    METHOD_SAMPLED = 0,
    METHOD_EXACT = 1,    /* a simulator counted every occurrence, so there is no noise */
    METHOD_MODELLED = 2, /* estimated by simulating parts of the run */
    METHOD_COUNT
};

/* Bits 0 and 5 are taken in the file: see record_codec.c. */
enum event_flag {
    EVENT_USER = 1 << 1,          /* user mode was sampled */
    EVENT_KERNEL = 1 << 2,        /* kernel mode was sampled */
    EVENT_KERNEL_DENIED = 1 << 3, /* kernel mode was wanted, and forbidden */
    EVENT_SKIDS = 1 << 4,         /* a hardware event that is not precise: its counts land late */
};

struct event_record {
    const char *name;              /* columns of several runs are merged by this */
    const char *generic;           /* perf's generic name for it, such as instructions, where it has one */
    const char *description;       /* a few words: "CPU time" */
    uint64_t period, frequency_hz; /* one is 0; both are 0 for an exact event */
    uint64_t unit_mask;
    uint32_t flags;
    enum event_unit unit;
    enum event_measure measure;
    enum event_method method; /* the same for all events of a file */
    const char *cpus;         /* those that have the event, such as "0-7,16"; empty if all do */
};

enum run_mode {
    RUN_COMMAND = 0,
    RUN_ATTACHED = 1,
    RUN_SYSTEM = 2,
};

enum stack_mode {
    STACKS_NONE = 0,
    STACKS_DWARF = 1,
    STACKS_FRAME_POINTERS = 2,
};

/* What is known of a run when it starts. */
struct run_record {
    uint64_t start_unix_us; /* the wall clock at time 0 of the run's samples */
    enum run_mode mode;
    enum stack_mode stacks;
    uint32_t stack_size;
    uint32_t cpu_count, cpu_mhz;
    const char *command; /* as typed to a shell; empty where none was launched */
    const char *target;  /* what else was watched: "pid 12,13", "cpu 0-3", "cgroup /a" */
    const char *host, *cpu_model, *kernel, *architecture, *boot_id;
    const char *simulation; /* the simulator and its cache geometry, in words; empty if sampled */
    bool is_timeless;       /* its samples have no times, and its duration is not the program's own */
    const char *origin;     /* what an imported run was converted from; empty for one of our own */
    /* Two runs with the same pairing id and pair number were made back to back. Both are 0 for other runs. */
    uint64_t pairing_id;
    uint32_t pair_number;
    uint32_t event_count;
    struct event_record events[RUN_MAX_EVENTS];
};

enum run_flag {
    RUN_FINISHED = 1 << 0,
    RUN_EXITED = 1 << 1,      /* exit_status is the command's */
    RUN_CPU_TIMES = 1 << 2,   /* user_ns and system_ns are known */
    RUN_PARTIAL = 1 << 3,     /* by --delay, --duration or a pause, only part of the command was sampled */
    RUN_KILLED = 1 << 4,      /* a signal ended the command, and exit_status is 128 plus its number */
    RUN_INTERRUPTED = 1 << 5, /* prec was told to stop while the command ran */
    RUN_PEAK_MEMORY_IS_BOUND = 1 << 6, /* the true peak is at most peak_memory_bytes */
    RUN_PARTLY_IMPORTED = 1 << 7,      /* some of the imported file could not be read; a note says why */
};

/* A run's running totals. */
struct run_status {
    uint64_t flags;
    uint64_t wall_ns, user_ns, system_ns;
    uint64_t samples;        /* the sum of the counts written; the writer fills this in */
    uint64_t lost_samples;   /* dropped by the kernel or the recorder */
    uint64_t lost_side_band; /* dropped map, name and fork records */
    uint64_t throttles;
    uint64_t exit_status;
    uint64_t clock_shift_us;    /* two's complement: how far steps and suspends have moved the wall clock */
    uint64_t peak_memory_bytes; /* the largest resident set of the command or of a child; 0 if unknown */
};

/* The writer's note of where it last wrote a record. It starts as zero; zero it again after changing the
 * record, so that the record is written anew. */
struct written_as {
    uint64_t scope;
    uint32_t id;
};

enum image_kind {
    IMAGE_FILE = 0,   /* offsets are file offsets */
    IMAGE_VDSO = 1,   /* offsets are into contents */
    IMAGE_KERNEL = 2, /* here and in the next two, offsets are addresses */
    IMAGE_MODULE = 3,
    IMAGE_JIT = 4,      /* code in memory that no file backs, with or without names */
    IMAGE_UNMAPPED = 5, /* an address in no known mapping, or no address at all; offsets are 0 */
    IMAGE_SCRIPT = 6,   /* the lines of an interpreter's scripts; an offset is just a number for one */
    IMAGE_WAIT = 7,     /* what threads wait for: see waits.h */
    IMAGE_KIND_COUNT
};

/* The path of the IMAGE_UNMAPPED that stands for addresses which we could not place. Any other path is a
 * label for time that has no address, such as "[kernel]", and reports show it as the function too. */
#define UNMAPPED_PATH "[unknown]"
#define SKID_PATH "[skid]"
/* The library that prec --data preloads, under the folder in which prec is installed. */
#define HEAP_LIBRARY_PATH "/libexec/prec/heap.so"
/* In an IMAGE_SCRIPT, the frame above a native stack whose script frames could not be read. */
#define SCRIPT_UNREAD_OFFSET 0

/* What holds for every image of a kind. */
struct image_traits {
    bool is_file;          /* its path names a file, which can be kept and archived */
    bool is_elf;           /* its names and code are read from ELF: that file, or its contents */
    bool has_stored_names; /* the recording names its offsets */
    bool is_kernel;
    bool is_generated; /* its code was made at run time */
    bool is_script;    /* its frames are an interpreter's, woven in among the native ones */
    bool is_wait;      /* its frames are no code, but say what a thread waited for */
};

struct image_record {
    enum image_kind kind;
    /* A file's path as its process saw it. Otherwise what reports call it: [vdso], vmlinux, ext4.ko,
     * [jit], [unknown]. */
    const char *path;
    struct identity identity;
    /* Tells apart images with stored names that share a path: one boot's kernel, one process's JIT code. */
    uint64_t instance;
    const uint8_t *contents;
    size_t contents_size;
    struct written_as written;
    const char *runtime; /* what generated a JIT's code, such as "java"; empty if unknown */
};

enum thread_flag {
    THREAD_KERNEL = 1 << 0,
    THREAD_IDLE = 1 << 1, /* reports state its samples apart, outside every total */
};

/* Within a run, a process is known by its pid and its start. Its last record holds, since an exec changes its
 * command. */
struct process_record {
    uint32_t pid, parent_pid;
    const char *command; /* as typed to a shell; empty if unknown, or not ours to keep */
    int64_t start_us;    /* from the run's start; negative for one that is older */
    uint64_t end_us;     /* 0 while it lives */
    struct written_as written;
};

struct thread_record {
    uint32_t pid, tid;
    uint32_t own_pid; /* in the process's own PID namespace */
    uint32_t flags;
    const char *name, *process_name, *cgroup;
    struct image_record *application; /* the main executable; NULL if unknown, or for a kernel thread */
    struct written_as written;
    struct process_record *process; /* NULL if unknown */
};

/* What lies beyond a stack's outermost frame. */
enum stack_end {
    STACK_FLAT = 0, /* no stack was asked for */
    STACK_WHOLE = 1,
    STACK_CUT_COPY_FULL = 2,  /* deeper than --stack-size */
    STACK_CUT_COPY_SHORT = 3, /* the kernel's copy stopped at a stack page that was never touched */
    STACK_CUT_NO_RULE = 4,    /* code with no unwind tables, and no frame pointer that provably joins */
    STACK_CUT_INVALID = 5,    /* registers, stack or tables made no sense */
    STACK_CUT_DEPTH = 6,      /* the kernel's limit on chain length, or STACK_MAX_FRAMES */
    STACK_CUT_CHAIN = 7,      /* the frame-pointer chain ended early */
    STACK_CUT_NO_USER = 8,    /* the task had no user state to walk, as during exec and exit */
    STACK_END_COUNT = 16,     /* the rest are kept for more causes of a cut */
};

struct frame {
    struct image_record *image;
    uint64_t offset;
    bool is_return; /* the address after a call, so its line is that of offset - 1 */
};

/* Where the data that a sample touched was found. */
enum memory_level {
    LEVEL_UNKNOWN = 0,
    LEVEL_L1 = 1,
    LEVEL_FILL_BUFFER = 2,
    LEVEL_L2 = 3,
    LEVEL_L3 = 4,
    LEVEL_OTHER_CACHE = 5,
    LEVEL_RAM = 6,
    LEVEL_REMOTE_CACHE = 7,
    LEVEL_REMOTE_RAM = 8,
    LEVEL_IO = 9,
    LEVEL_COUNT
};

enum object_kind {
    OBJECT_UNKNOWN = 0,   /* offsets are addresses */
    OBJECT_GLOBAL = 1,    /* the name is its symbol, or empty for an image's data that has none */
    OBJECT_HEAP = 2,      /* the blocks that one stack allocated; offsets are within a block */
    OBJECT_STACK = 3,     /* the name is the thread's; offsets count down from the stack's top */
    OBJECT_FILE = 4,      /* the name is its path, and offsets are file offsets */
    OBJECT_ANONYMOUS = 5, /* other memory that no file backs; offsets are within the mapping */
    OBJECT_KERNEL = 6,    /* offsets are 0 */
    OBJECT_KIND_COUNT
};

#define OBJECT_MAX_FRAMES 32

/* What holds the data that samples touch. */
struct object_record {
    enum object_kind kind;
    const char *name;
    const char *image_path; /* of a global: the binary that defines it */
    uint64_t size;          /* of a global; 0 if unknown */
    /* Of heap blocks: the return addresses that led to the allocator, the innermost first. */
    const struct frame *frames;
    size_t frame_count;
    struct written_as written;
};

/* All zero where the event does not tell. */
struct data_access {
    struct object_record *object;
    uint64_t offset;
    uint32_t latency_cycles;
    enum memory_level level;
};

/* What the tools that take bursts and those that report them both say of the figures. */
#define BURST_COUNTS_CAVEAT                                                                                  \
    "trust the shares more than the counts, which can be as little as half of the truth. Their intervals "   \
    "cover only the spread between bursts"

/* Why a burst gives no number for an event. */
enum burst_gap {
    BURST_GAP_NONE = 0,
    BURST_GAP_FITS_CACHE = 1, /* the data fits the last-level cache, and a burst cannot tell what is in it */
    BURST_GAP_TOO_SHORT = 2,  /* system calls ended the burst before the model was warm */
    BURST_GAP_NOT_TIMED = 3,
    BURST_GAP_LOST = 4,     /* its instructions could not be replayed */
    BURST_GAP_NO_BURST = 5, /* the record is of CPU time that no burst stands for */
    BURST_GAP_OTHER = 6,    /* what a reader makes of a cause that it does not know */
    BURST_GAP_COUNT
};

/* A short stretch of a modelled run that was simulated, and that stands for a longer one. */
struct burst_record {
    uint32_t number; /* from 1 within its run, in the order of time */
    uint64_t time_us;
    uint64_t cpu_ns;              /* the program's CPU time that it stands for */
    uint8_t gaps[RUN_MAX_EVENTS]; /* by event: an enum burst_gap */
};

struct wait_record;

/* For MEASURE_WALL_TIME, a sample is a stretch of time that starts at time_us and lasts for its weight. */
struct sample {
    uint64_t time_us; /* since the start of the run; need not be in order */
    struct thread_record *thread;
    uint32_t cpu;
    uint32_t event;             /* an index into the run's events */
    uint64_t count;             /* how many occurrences this stands for; at least 1 */
    uint64_t weight;            /* of them all together */
    const struct frame *frames; /* the leaf first; at least one */
    size_t frame_count;
    enum stack_end end;
    /* NULL for a running thread with a stack. The writer adds the wait as the innermost frame, and for a wait
     * with a gap it ignores the frames. */
    const struct wait_record *wait;
    struct data_access data;
    uint32_t burst; /* in a modelled run, the number of the burst that it is from; otherwise 0 */
    /* Its burst has a gap for this event. The weight is then in no sum, and only tells which rows of a report
     * lack too much to be given a number. */
    bool is_withheld;
};

/* The function at a range of offsets, in an image with stored names. A function that has several lines is
 * several ranges with the same text and file. Within an image, a name is known by its start. */
struct name_record {
    uint64_t start, size;
    const char *text;
    const char *file;             /* the function's source file; empty if unknown, and then it has no lines */
    uint32_t line, declared_line; /* of this range, and of the function's definition; 0 if unknown */
    /* These are of the whole function, where the range is a part of one. The size is 0 if unknown. */
    uint64_t function_start, function_size;
    const uint8_t *code; /* its machine code, which the writer stores once a scope; may be empty */
    size_t code_size;
};

const struct image_traits *image_traits(const struct image_record *image);

static inline bool image_has_stored_names(const struct image_record *image)
{
    return image_traits(image)->has_stored_names;
}

/* Whether the image is a label, as UNMAPPED_PATH explains. */
bool image_is_label(const struct image_record *image);

static inline bool run_is_of_wall_time(const struct run_record *run)
{
    return run->event_count && run->events[0].measure == MEASURE_WALL_TIME;
}

static inline enum event_method run_method(const struct run_record *run)
{
    return run->event_count ? run->events[0].method : METHOD_SAMPLED;
}

/* The word that reports use, such as heap. */
const char *object_kind_name(enum object_kind kind);

/* The word that messages use: sampled, simulated or modelled. */
const char *event_method_name(enum event_method method);
