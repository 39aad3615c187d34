/* A profile's samples as the page's script reads them: see Recording in types.d.ts. */
#pragma once

#include "base/json.h"
#include "profile/model/profile.h"

/* Both write keys into an open object. */
void data_write_samples(struct json *json, const struct profile *profile);
void data_write_description(struct json *json, const struct profile *profile);

void data_write_texts(struct json *json, const char *key, const text_vector *texts);
void data_write_ids(struct json *json, const char *key, const id_vector *ids);
