/* --runtime-flags: has the runtimes that a command starts name their generated code. */
#pragma once

/* Changes our own environment, which the command inherits, so call it before any thread is started. Options
 * that are there stay, and take precedence. */
void runtime_flags_apply(void);
