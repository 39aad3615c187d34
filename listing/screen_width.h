/* How wide the text that prep or pannotate writes to stdout may be. */
#pragma once

#include "profile/model/request.h"

/* The terminal's columns if the text goes to one; elsewhere $COLUMNS, if it is set. 0, for no limit, unless
 * the request has short names: whole names are never cut. */
unsigned screen_columns(const struct profile_request *request, bool on_screen);
