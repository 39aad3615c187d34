/* Writes the listing of pannotate --diff. */
#pragma once

#include "annotate/diff_listing.h"
#include "profile/quality/quality.h"

/* Text has the first event only. */
void diff_output_text(const struct diff_listing *listing, const struct annotate_settings *settings,
                      bool colour, FILE *out);
void diff_output_json(const struct diff_listing *listing, const struct quality *quality, FILE *out);
