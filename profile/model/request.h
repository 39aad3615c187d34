/* What to read and how to name it: the recordings, specs and options that prep and pannotate share. */
#pragma once

#include "symbols/source.h"
#include "symbols/symbol.h"

enum inline_mode {
    INLINE_USER,
    INLINE_ALL,
    INLINE_NONE,
};

/* What a view needs kept apart in a profile's cells. Whatever is not kept is summed over, which is what
 * makes memory follow distinct addresses and not samples. */
enum profile_keep {
    KEEP_STACKS = 1 << 0,
    KEEP_THREADS = 1 << 1,
    KEEP_CPUS = 1 << 2,
    KEEP_RUNS = 1 << 3,
    KEEP_TIME = 1 << 4,
    KEEP_ALL = (1 << 5) - 1,
    KEEP_DATA = 1 << 5, /* objects, levels and latencies */
    /* Every cell ends in its wait, so this only makes it an error that the recording has none. */
    KEEP_WAITS = 1 << 6,
    /* With KEEP_DATA. Nearly every sample has an offset of its own, so only the view of them keeps this. */
    KEEP_OFFSETS = 1 << 7,
    NEEDS_DATA = 1 << 8, /* makes it an error that the recording has none */
};

/* How much a view needs to know about addresses. Each level costs more than the one before. */
enum profile_naming {
    NAME_IMAGES,    /* every location is its image's [unknown], and no binary is opened */
    NAME_FUNCTIONS, /* DWARF is read only where the inline mode needs it, so lines may be missing */
    NAME_LINES,
};

/* Whether text for people has short names. JSON has both kinds whatever this says. */
enum name_length {
    NAMES_USUAL, /* -D was not given: full names, unless the tool changes this to NAMES_SHORT for a screen */
    NAMES_FULL,
    NAMES_SHORT,
};

/* All zero is the default. Strings point into argv. */
struct profile_request {
    /* Filled by the options. */
    const char *session_dir;
    const char *root;
    text_vector image_paths;
    struct source_search sources;
    enum inline_mode inline_mode;
    enum demangling demangling;
    text_vector include_symbols, exclude_symbols; /* exact names of leaf functions */
    bool exclude_dependent;
    enum name_length name_length;
    text_vector focus, ignore; /* patterns for functions anywhere on a stack */
    bool charges_own_code;     /* --own */
    text_vector own_paths;     /* where the user's code is; none to guess */
    bool is_one_side;          /* of a comparison, so a pattern may match only on the other side */
    bool stacks_only_select; /* KEEP_STACKS is set for the selection alone, and the cells will have no callers
                              */
    bool hides_script_frames;
    bool includes_idle; /* threads that only wait are not set apart */

    /* Recordings, archives and specs, as typed. profile_load tells them apart. */
    VECTOR(const char *) operands;

    /* Filled by the view. */
    unsigned keep;
    enum profile_naming naming;
    uint64_t time_step_us; /* with KEEP_TIME; 0 chooses a round step that gives at most time_steps steps */
    uint32_t time_steps;
    bool merges_cpus; /* for profile_load_whole: no later request will select or keep CPUs */
    uint64_t last_us; /* if not 0, only this much of the end is read, and the rest skipped: for --follow */

    bool uses_cache; /* the user's cache of names is read and written; only a tool's main sets this */
};

static inline bool profile_request_selects_stacks(const struct profile_request *request)
{
    return request->focus.count || request->ignore.count || request->charges_own_code;
}

/* For output that is read on a screen: has it use short names, unless -D says otherwise. */
static inline void profile_request_prefer_short_names(struct profile_request *request)
{
    if (request->name_length == NAMES_USUAL)
        request->name_length = NAMES_SHORT;
}

void profile_request_free(struct profile_request *request);
