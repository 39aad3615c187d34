/* A profile's samples as the page's script reads them: see Recording in types.d.ts. */
#pragma once

#include "base/json.h"
#include "reporter/html/page_tree.h"

/* Both write keys into an open object. */
void data_write_samples(struct json *json, const struct profile *profile, const struct page_tree *kept,
                        uint32_t steps_joined);
void data_write_description(struct json *json, const struct profile *profile);

/* Writes one number for each event under each key. samples_key may be NULL. */
void data_write_amounts(struct json *json, const struct profile *profile, const char *weights_key,
                        const char *samples_key, const struct amount *amounts);
void data_write_texts(struct json *json, const char *key, const text_vector *texts);
void data_write_ids(struct json *json, const char *key, const id_vector *ids);
