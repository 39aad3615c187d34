/* Draws the browser's screen: the equivalent command, the sheet, what there is to say about it, and the keys.
 */
#pragma once

#include "reporter/browse/browser.h"

/* It also scrolls, so that the cursor is on the screen. */
void drawing_draw(struct browser *browser);
