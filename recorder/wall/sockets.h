/* Names sockets by their peer, port or path, from the tables in /proc/PID/net. A table takes milliseconds to
 * read, so each socket is looked up once, and the reading is rationed. */
#pragma once

#include "base/interner.h"
#include "recorder/wall/watcher.h"

/* Start with (struct sockets){.host = ...}. */
struct sockets {
    const struct host *host;
    socket_sightings wanted; /* append to it, and sockets_look_up will name them */
    struct id_map by_inode;
    struct interner names;
    uint64_t next_look_ns;
};

/* Names the wanted sockets, or leaves them for a later call if the tables were read too recently. */
void sockets_look_up(struct sockets *sockets);
/* "tcp 10.0.0.2:5432", "tcp port 80 (listening)" or "unix /run/a.sock", valid until the next look-up. NULL
 * if unknown. */
const char *sockets_name(const struct sockets *sockets, uint64_t inode);
void sockets_free(struct sockets *sockets);

/* Takes apart a line of the table "tcp", "tcp6", "udp", "udp6" or "unix". Returns the name for the caller to
 * free, or NULL for a heading or a malformed line. */
char *socket_line_parse(const char *table, const char *line, uint64_t *inode);
