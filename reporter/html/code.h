/* The source lines and instructions that the page shows: see Code in types.d.ts. */
#pragma once

#include "base/json.h"
#include "profile/model/profile.h"

/* Writes keys into an open object. The profile may gain functions and files. */
void code_write(struct json *json, struct profile *profile, const char *objdump);
