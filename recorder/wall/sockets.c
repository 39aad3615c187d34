#include "recorder/wall/sockets.h"

#include "base/clock.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <inttypes.h>

/* Reading the tables may use at most 1/50 of a CPU, so wait 50 times its cost before the next. */
#define LOOK_SHARE_DIVISOR 50
/* That rationing begins only when this much has been spent in a burst. */
#define BURST_NS (20 * NS_PER_MS)
#define MOST_REMEMBERED 65536
#define HEX_DIGITS_PER_WORD 8
/* The columns of the internet tables, and of the unix table. */
#define LOCAL_COLUMN 1
#define PEER_COLUMN 2
#define STATE_COLUMN 3
#define INODE_COLUMN 9
#define UNIX_FLAGS_COLUMN 3
#define UNIX_INODE_COLUMN 6
#define UNIX_PATH_COLUMN 7

#define TCP_LISTENS "0A"
#define UNIX_LISTENS "00010000"

/* The cheapest come first. */
static const char *const tables[] = {"unix", "udp", "udp6", "tcp", "tcp6"};

/* Where that column starts, or the end of the line if there are fewer. */
static const char *column(const char *line, unsigned index)
{
    for (line += strspn(line, " "); index--; line += strspn(line, " "))
        line += strcspn(line, " ");
    return line;
}

struct endpoint {
    struct in6_addr address; /* an IPv4 address is in its mapped form */
    unsigned long port;
};

/* The kernel prints an address as one or four words in our byte order, then a colon and the port. */
static bool parse_endpoint(const char *text, struct endpoint *endpoint)
{
    const size_t digits = strspn(text, "0123456789ABCDEF"), count = digits / HEX_DIGITS_PER_WORD;
    if (text[digits] != ':' || digits % HEX_DIGITS_PER_WORD || (count != 1 && count != 4))
        return false;
    *endpoint = (struct endpoint){.port = strtoul(text + digits + 1, NULL, 16)};
    endpoint->address.s6_addr32[2] = htonl(UINT16_MAX);
    for (size_t i = 0; i < count; i++) {
        char word[HEX_DIGITS_PER_WORD + 1] = {0};
        memcpy(word, text + i * HEX_DIGITS_PER_WORD, HEX_DIGITS_PER_WORD);
        endpoint->address.s6_addr32[4 - count + i] = (uint32_t)strtoul(word, NULL, 16);
    }
    return true;
}

static char *name_internet(const char *table, const char *line)
{
    struct endpoint local, peer;
    if (!parse_endpoint(column(line, LOCAL_COLUMN), &local) ||
        !parse_endpoint(column(line, PEER_COLUMN), &peer))
        return NULL;
    const bool listens = text_starts_with(column(line, STATE_COLUMN), TCP_LISTENS);
    if (!peer.port)
        return text_format("%.3s port %lu%s", table, local.port, listens ? " (listening)" : "");
    char text[INET6_ADDRSTRLEN];
    if (IN6_IS_ADDR_V4MAPPED(&peer.address))
        return text_format("%.3s %s:%lu", table,
                           inet_ntop(AF_INET, &peer.address.s6_addr32[3], text, sizeof text), peer.port);
    return text_format("%.3s [%s]:%lu", table, inet_ntop(AF_INET6, &peer.address, text, sizeof text),
                       peer.port);
}

char *socket_line_parse(const char *table, const char *line, uint64_t *inode)
{
    const bool is_unix = strcmp(table, "unix") == 0;
    *inode = strtoull(column(line, is_unix ? UNIX_INODE_COLUMN : INODE_COLUMN), NULL, 10);
    if (!*inode)
        return NULL;
    if (!is_unix)
        return name_internet(table, line);
    const char *path = column(line, UNIX_PATH_COLUMN);
    const int length = (int)strcspn(path, "\n");
    const bool listens = text_starts_with(column(line, UNIX_FLAGS_COLUMN), UNIX_LISTENS);
    return length ? text_format("unix %.*s%s", length, path, listens ? " (listening)" : "")
                  : text_copy("unix socket");
}

/* Names those of the missing sockets that the table has, and removes them from the set. */
static void read_table(struct sockets *sockets, uint32_t tid, const char *table, struct id_map *missing)
{
    AUTO_FREE char *path = text_format("/proc/%" PRIu32 "/net/%s", tid, table);
    FILE *stream = host_open_stream(sockets->host, path);
    if (!stream)
        return;
    AUTO_FREE char *line = NULL;
    for (size_t capacity = 0; missing->count && getline(&line, &capacity, stream) > 0;) {
        uint64_t inode;
        AUTO_FREE char *name = socket_line_parse(table, line, &inode);
        if (name && id_map_get(missing, inode) != NO_ID) {
            id_map_put(&sockets->by_inode, inode, interner_add_text(&sockets->names, name));
            id_map_remove(missing, inode);
        }
    }
    fclose(stream);
}

/* The tables are those of a network namespace, so they are read once for all threads that share one. */
static void read_tables(struct sockets *sockets)
{
    CLEANUP(id_map_free) struct id_map missing = {0};
    CLEANUP(id_map_free) struct id_map namespaces = {0};
    vector_each(socket, &sockets->wanted)
        if (!sockets_name(sockets, socket->inode))
            id_map_put(&missing, socket->inode, 0);
    vector_each(socket, &sockets->wanted) {
        struct stat status = {0};
        if (id_map_get(&missing, socket->inode) == NO_ID ||
            !host_stat(sockets->host, &status, "/proc/%" PRIu32 "/ns/net", socket->tid) ||
            id_map_get(&namespaces, status.st_ino) != NO_ID)
            continue;
        id_map_put(&namespaces, status.st_ino, 0);
        for (size_t i = 0; i < COUNT_OF(tables) && missing.count; i++)
            read_table(sockets, socket->tid, tables[i], &missing);
    }
}

void sockets_look_up(struct sockets *sockets)
{
    const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (!sockets->wanted.count || sockets->next_look_ns > now_ns + BURST_NS * LOOK_SHARE_DIVISOR)
        return;
    if (sockets->by_inode.count > MOST_REMEMBERED) {
        id_map_clear(&sockets->by_inode);
        interner_free(&sockets->names);
    }
    const uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    read_tables(sockets);
    sockets->wanted.count = 0;
    if (sockets->next_look_ns < now_ns)
        sockets->next_look_ns = now_ns;
    sockets->next_look_ns += (clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns) * LOOK_SHARE_DIVISOR;
}

const char *sockets_name(const struct sockets *sockets, uint64_t inode)
{
    const uint32_t id = id_map_get(&sockets->by_inode, inode);
    return id == NO_ID ? NULL : sockets->names.entries.items[id].bytes;
}

void sockets_free(struct sockets *sockets)
{
    vector_free(&sockets->wanted);
    id_map_free(&sockets->by_inode);
    interner_free(&sockets->names);
}
