/* What a recorder's thread asks of the kernel's scheduler in order to wake on time. */
#pragma once

/* From Linux 6.12, a thread with a short time slice gets a busy CPU as soon as it wakes. This asks for one
 * for the calling thread. It needs no privilege, and older kernels ignore it. */
void scheduler_ask_for_short_slice(void);
