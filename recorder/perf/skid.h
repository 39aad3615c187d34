/* Puts right a sample that was taken in a mode which its event does not count.
 *
 * An overflow interrupt comes some instructions late. If the program has entered the kernel by then, the
 * sample has a kernel address although only user mode was counted. */
#pragma once

#include "recorder/host/raw_sample.h"

/* user and kernel are the modes that the event counts. A stray sample moves to the user code that entered the
 * kernel, where its chain or registers show that, and otherwise to IP_SKIDDED. Others stay as they are. */
void skid_correct(struct raw_sample *sample, bool user, bool kernel);
