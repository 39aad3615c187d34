/* What each key does in the browser. */
#pragma once

#include "reporter/browse/browser.h"

/* The key is a byte or an enum key. What goes wrong becomes the browser's message. */
void keys_obey(struct browser *browser, int key);
