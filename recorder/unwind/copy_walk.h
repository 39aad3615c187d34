/* Walks the copy of a stack by the rules of its code. Where the copy ends, or the program has changed stacks,
 * the kernel's chain takes over, provided that it can be shown to join. */
#pragma once

#include "recorder/unwind/walk.h"

/* The sampled instruction is already the walk's last frame. */
enum stack_end copy_walk(struct walk *walk, const struct registers *sampled);
