/* The user's cache: a bounded folder of entries that only ever save time. An entry is one file, which holds
 * its contents, its whole key and a checksum, and appears by a rename. So one that is damaged, half written
 * or made for another key is simply absent, and any number of processes and threads may share the folder.
 * Nothing here reports a failure of the file system, since the caller can always do without. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/quantity.h"

#define CACHE_DEFAULT_BYTES (256 * MIB)
/* This bounds the time that trimming the folder takes. */
#define CACHE_MAX_ENTRIES 2048

struct cache;

/* The cache that the environment describes; *cache is NULL if that is none. The only error is a malformed
 * PREC_CACHE_SIZE. The folder is not touched until the first load or store. */
MUST_CHECK struct error *cache_from_environment(struct cache **cache);
/* The first store makes the folder, and up to two above it. */
struct cache *cache_new(const char *folder, uint64_t most_bytes);

/* If anything was stored, removes the entries that were used longest ago until the bounds hold. NULL is
 * allowed, here and below, and is a cache that keeps nothing. */
void cache_close(struct cache *cache);

struct cache_key {
    char *label;       /* starts the file's name, for people: a build-id and a kind */
    byte_buffer bytes; /* all that the contents depend on */
};

/* Starts with what identifies this build of prec, so that no other's entries are ever read. */
PRINTF_LIKE(1) struct cache_key cache_key_new(const char *label_format, ...);
void cache_key_free(struct cache_key *key);

/* Fills an empty buffer with the entry's contents. False if there is no such entry. */
bool cache_load(struct cache *cache, const struct cache_key *key, byte_buffer *contents);
/* The same for contents of a known size. After a failure the bytes are all zero or untouched. */
bool cache_load_into(struct cache *cache, const struct cache_key *key, void *bytes, size_t size);

/* Replaces the entry with these parts, joined. If they would fill more than a quarter of the cache, the entry
 * is removed instead. */
void cache_store(struct cache *cache, const struct cache_key *key, const struct cursor *parts, size_t count);
