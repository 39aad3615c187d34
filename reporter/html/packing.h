/* Puts the page's data into its script element, compressed if it is large. */
#pragma once

#include <stddef.h>

struct packed_data {
    const char *type; /* of the element */
    char *text;
    size_t size;
};

/* Takes the JSON, which is allocated and ends in a zero byte. Small data stays as it is, so that it can be
 * searched; the rest becomes gzip in base64. */
struct packed_data packing_pack(char *json, size_t size);
