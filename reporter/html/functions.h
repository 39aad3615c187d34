/* The page's functions, and the lines that --own would charge: see Recording in types.d.ts. */
#pragma once

#include "base/json.h"
#include "reporter/html/page_tree.h"

/* Writes keys into an open object. */
void functions_write(struct json *json, const struct profile *profile, const struct page_tree *kept);
