/* The source lines and instructions that the page shows: see Code in types.d.ts. */
#pragma once

#include "base/json.h"
#include "reporter/html/page_tree.h"

/* Writes keys into an open object, for the page tree's functions. The profile may gain functions and files.
 */
void code_write(struct json *json, struct profile *profile, const struct page_tree *kept,
                const char *objdump);
