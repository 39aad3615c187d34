/* How wide the text that prep or pannotate writes to stdout may be, and a stream that keeps to that. */
#pragma once

#include "profile/model/request.h"

#include <stdio.h>

/* The terminal's columns if the text goes to one; elsewhere $COLUMNS, if it is set. 0, for no limit, unless
 * the request has short names: whole names are never cut. */
unsigned screen_columns(const struct profile_request *request, bool on_screen);

/* A stream that passes a listing on to stdout, for the caller to close. A line that needs more columns is cut
 * in the middle of what follows its coloured margin, and a line of a block comment is wrapped. */
FILE *screen_open_fitted(unsigned columns);
