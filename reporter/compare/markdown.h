/* A table as GitHub-flavoured Markdown, for a pull request. It has the columns that text has. */
#pragma once

#include "reporter/table/table.h"

/* The warnings are part of the page, since nobody who reads it sees stderr. */
void markdown_write(const struct table *table, const struct quality *quality, FILE *out);
