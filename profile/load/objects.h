/* Brings the objects that samples touched into the profile, and names them once its locations have names. */
#pragma once

#include "format/scope_decoder.h"
#include "profile/model/profile.h"

/* All zero is empty. */
struct object_catalog {
    struct interner keys, accesses;
    uint32_t last_access;
    VECTOR(id_vector) stacks; /* by object, until they are named: the locations that allocated it */
};

/* The id of the object. Heap blocks have a location for each of their frames. */
uint32_t objects_add(struct profile *profile, const struct object_record *record, const uint32_t *locations);

/* The id in profile.accesses of what the request keeps of a sample's data. object is the profile's id. */
uint32_t objects_add_access(struct profile *profile, uint32_t object, const struct stored_extras *extras);

/* Gives every object the name that reports show, and makes those that then cannot be told apart one. */
void objects_name(struct profile *profile);

void objects_free(struct profile *profile);
