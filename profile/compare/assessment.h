/* Everything that limits trust in a comparison. */
#pragma once

#include "profile/compare/comparison.h"
#include "profile/quality/quality.h"

/* Fills a zeroed quality with that of both sides, each sentence marked old: or new:, and with the
 * comparison's own warnings. As with quality_assess, call it after the view has looked for its source files.
 */
void comparison_assess(struct quality *quality, const struct comparison *comparison);
