/* Sends and receives whole messages, and a descriptor with them, over a stream socket. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define WIRE_NO_DESCRIPTOR (-1)

/* Both are false if the other end is closed, or if the socket's timeout has passed. size is at least 1 where
 * a descriptor goes with the bytes. */
bool wire_send(int socket, const void *bytes, size_t size, int descriptor);
/* descriptor is NULL where none is expected. Otherwise it is the caller's to close. */
bool wire_receive(int socket, void *bytes, size_t size, int *descriptor);
