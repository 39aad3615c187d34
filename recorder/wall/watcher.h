/* The thread that watches for waits. About a thousand times a second, at irregular moments, it has a follower
 * collect what has changed and look at threads. The main thread takes the changes from its queue. */
#pragma once

#include "base/error.h"
#include "recorder/wall/change.h"

struct watcher;

/* A socket that a thread was found waiting for. */
struct socket_sighting {
    uint32_t tid;
    uint64_t inode;
};
typedef VECTOR(struct socket_sighting) socket_sightings;

/* Takes over the follower, also after an error. Free the watcher in any case. */
MUST_CHECK struct error *watcher_start(struct follower *follower, struct watcher **watcher);
/* Ends the thread. Changes can still be taken. */
void watcher_stop(struct watcher *watcher);
/* NULL is allowed. */
void watcher_free(struct watcher *watcher);

void watcher_adopt(struct watcher *watcher, struct task_id task);
void watcher_forget(struct watcher *watcher, uint32_t tid);

/* Swaps the queue for the caller's empty list. Returns the time up to which all changes have now been given,
 * which is at least until_ns unless that is in the future. */
uint64_t watcher_take_changes(struct watcher *watcher, uint64_t until_ns, change_list *changes);

/* Readable when there are new sockets. They must be looked up soon, while they are still open. */
int watcher_fd(const struct watcher *watcher);
/* Appends them. */
void watcher_take_sockets(struct watcher *watcher, socket_sightings *sockets);
