/* One ELF image with its debug information: address -> function, inline chain and line. Addresses are
 * link-time addresses. Strings and bytes live as long as the binary. Different binaries may be used by
 * different threads at once; one binary by one thread at a time. A file that shrinks or changes while
 * open gives wrong answers to nobody: see binary_problem. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/identity.h"
#include "symbols/cache/cache.h"
#include "symbols/symbol.h"

/* Where to look for a binary and its debug files, and how to name what is in them. */
struct binary_search {
    const char *kept_folder;        /* RECORDING.images, or NULL */
    const char *root;               /* a sysroot, or NULL */
    const text_vector *image_paths; /* more folders, or NULL */
    enum demangling demangling;
    struct cache *cache; /* gives the answers of earlier runs and keeps this one's; or NULL */
};

struct binary;

/* Opens the file that was at path when it had this identity. Only a file that matches is used; a matching
 * debug file alone will do. The error says what was found in its place, and the remedy. The search must
 * outlive the binary. */
MUST_CHECK struct error *binary_find(const struct binary_search *search, const char *path,
                                     const struct identity *identity, struct binary **binary);

/* Opens a copy of an image in memory: the vdso. */
MUST_CHECK struct error *binary_from_memory(const struct binary_search *search, const char *name,
                                            const void *bytes, size_t size, struct binary **binary);

/* Keeps its new answers in the cache. NULL is allowed. */
void binary_close(struct binary *binary);

/* With its load segments, even where the recording had none. */
const struct identity *binary_identity(const struct binary *binary);

/* False where no symbol covers the address. Reads no DWARF. */
bool binary_symbol(struct binary *binary, uint64_t address, struct symbol *symbol);

/* For an address that no symbol covers: the bounds of its function, where the unwind tables give them. The
 * result has no name. */
bool binary_unnamed_function(struct binary *binary, uint64_t address, struct symbol *function);

/* Says which addresses binary_chain is about to be asked for, so that only their units are read, and in
 * parallel where that helps. Optional; other addresses still work. */
void binary_prepare(struct binary *binary, const uint64_t *addresses, size_t count);

/* Replaces the chain's contents with the levels at address, outermost first. Without debug information
 * there is one level, from the symbol; with no symbol either, none. */
void binary_chain(struct binary *binary, uint64_t address, inline_chain *chain);

/* Whether DWARF, or the table of a Go program, was found. Cheap: inflates nothing. */
bool binary_has_debug_info(struct binary *binary);

/* Whether DEBUGINFOD_URLS names any server. */
bool binary_may_fetch(void);

/* Asks the servers in DEBUGINFOD_URLS, if it is set, for debug information that was not found, with a
 * timeout, and progress on a terminal. Call it before the first lookup, from one thread at a time. */
void binary_fetch_debug_info(struct binary *binary);

/* What went wrong in the lookups so far (DWARF that cannot be read, a missing or newer .dwo, a debug file
 * that was refused, a file changed under us), as sentences with remedies; NULL past the last. */
const char *binary_problem(const struct binary *binary, size_t index);

/* The machine code at an address; NULL if it is not all at hand, as with a debug file alone. */
const uint8_t *binary_code(struct binary *binary, uint64_t address, uint64_t size);

/* The ELF header's e_machine. */
uint16_t binary_machine(const struct binary *binary);

/* A frozen binary answers without its files, in an archive: every call above gives what it gave before,
 * under any demangling, for these addresses and for all of the functions that hold them (or 64 bytes
 * either side, where none does), and binary_symbol does so for every address. Archives are kept for
 * good, so the bytes are part of the released format. */
void binary_freeze(struct binary *binary, const uint64_t *addresses, size_t count, byte_buffer *frozen);
MUST_CHECK struct error *binary_thaw(const struct binary_search *search, const void *frozen, size_t size,
                                     struct binary **binary);
