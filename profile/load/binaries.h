/* Opens the binaries behind a profile's locations, and turns their offsets into addresses. */
#pragma once

#include "profile/load/private.h"

/* Sets each image's binary or missing, and each location's address. */
void binaries_open(struct profile *profile);

/* The address to look up: a return address belongs to the call before it. */
static inline uint64_t location_lookup_address(const struct location *location)
{
    return location->address - location->is_return;
}

typedef VECTOR(uint64_t) address_vector;

/* The lookup addresses of each image, by image id, for the caller to free with binaries_free_addresses. */
address_vector *binaries_addresses(const struct profile *profile);
void binaries_free_addresses(const struct profile *profile, address_vector *addresses);
