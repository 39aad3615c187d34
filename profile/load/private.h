/* What a profile keeps for its own making, and for lookups after it. Only profile/load/ includes this. */
#pragma once

#include "profile/load/idle_threads.h"
#include "profile/load/inputs.h"
#include "profile/load/objects.h"
#include "profile/model/profile.h"

/* One numbering of an image's offsets. A file has one; the kernel has one for each boot, and JIT code one
 * for each process, each with names of its own. */
struct offset_space {
    uint32_t image;
    struct id_map locations[2]; /* by offset: exact addresses, and return addresses */
    VECTOR(struct name_record) names;
    struct id_map name_ids;
    VECTOR(struct name_record) functions; /* those of the names that have code */
    struct id_map function_ids;           /* by function_start */
};

/* Keys that are made of several fields, each with the id of its entry in the profile. */
struct key_table {
    struct interner keys;
    id_vector ids;
};

struct profile_private {
    bool is_whole;                  /* loaded by profile_load_whole */
    struct profile_request request; /* the caller's, with what the selection or is_whole needs added */
    struct idle_filter idle;
    struct selection selection;
    struct inputs inputs;
    struct interner texts;
    VECTOR(struct offset_space) spaces;
    id_vector location_spaces;
    struct key_table image_keys, space_keys, application_keys, thread_keys, process_keys, function_keys;
    struct id_map file_ids;        /* by the path's id in texts */
    struct id_map file_by_pointer; /* by the address of a path that a binary gave */
    inline_chain chain;
    struct object_catalog objects;
    struct spread_pool spreads;
};
