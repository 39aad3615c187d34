/* The formats that hold a whole profile for a browser or another tool, whatever view was asked for. Each
 * has a function that says what it needs of the request, to call before profile_load, and one that writes. */
#pragma once

#include "profile/model/profile.h"

#include <stdio.h>

struct comparison;

typedef void export_preparer(struct profile_request *request);

/* These show the first event only. */
export_preparer folded_prepare, svg_prepare;
void folded_write(const struct profile *profile, FILE *out);
void svg_write(const struct profile *profile, FILE *out);
void svg_write_comparison(const struct comparison *comparison, FILE *out);

/* pprof's bytes are not for a terminal. */
export_preparer pprof_prepare, callgrind_prepare, firefox_prepare;
void pprof_write(const struct profile *profile, FILE *out);
void callgrind_write(const struct profile *profile, FILE *out);
void firefox_write(const struct profile *profile, FILE *out);

/* The page reads sources and runs objdump, which is NULL for the default. What it cannot get, it explains
 * in its place. */
export_preparer html_prepare;
void html_write(struct profile *profile, const char *objdump, FILE *out);
void html_write_comparison(const struct comparison *comparison, const char *objdump, FILE *out);
