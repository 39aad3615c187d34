/* Fits a page to the width of its terminal. A page that fits is left as it is. Otherwise columns first lose
 * their padding, and then the longest texts are cut in the middle. Figures are never cut. */
#pragma once

#include "reporter/table/page.h"

/* Narrows the page's columns. The lines are those that it was measured by. */
void fitting_narrow(struct page *page, const table_lines *lines);

/* The value's text, escaped and cut to its slot, for the caller to free. A tree's indentation is moved out of
 * the value and into the text. */
char *fitting_cut(const struct page *page, const struct slot *slot, struct value *value);
