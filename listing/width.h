/* Measures and cuts text by the columns that it takes on a terminal. The text is UTF-8 that has been escaped,
 * so it holds no control characters. */
#pragma once

#include "base/vector.h"

/* An East Asian character takes two columns, and a combining mark none. */
size_t width_of(const char *text);

/* How many bytes from the start fit into the columns. */
size_t width_prefix_size(const char *text, size_t columns);

/* The text, with "..." in place of its middle if it needs more columns. If the byte at must_show would be
 * left out, the text around it is kept between two such gaps; 0 asks for nothing. For the caller to free. */
char *width_cut_middle(const char *text, size_t columns, size_t must_show);

/* The same with "..." in place of its end. */
char *width_cut_end(const char *text, size_t columns);

/* Appends the lines of the text, broken at blanks where it has them. */
void width_wrap(const char *text, size_t columns, text_vector *lines);

/* The escaped form of a source line or name, with tabs turned into blanks. For the caller to free. */
char *width_escape(const char *bytes, size_t size);
