/* Gives a number to each stack that calls the allocator.
 *
 * Unwinding a stack takes microseconds, so each is unwound once. That shows in which words of the stack its
 * return addresses lie. A later call with the same stack pointer and return address reads the next of those
 * words, and so on up, for as long as it finds addresses that have been seen there. It therefore reads only
 * words that an unwinding has read. */
#pragma once

#include <stdint.h>

/* stack is the caller's stack pointer at its call of the allocator, or a fixed distance below that. A new
 * site is written to the log, which must be open. */
uint32_t site_find(uintptr_t return_address, const uintptr_t *stack);
