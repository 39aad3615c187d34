/* Turns the linker's names for C++, Rust, D, OCaml and Go functions back into the programmer's. */
#pragma once

#include "symbols/symbol.h"

/* A name over the first limit, or that would come to more than the second, stays mangled. */
#define MANGLED_MAX_BYTES 16384
#define DEMANGLED_MAX_BYTES 262144

bool name_is_mangled(const char *name);

/* The name's length without the suffixes that mark a compiler's clones: .cold, .part.0, .llvm.123... */
size_t name_length_without_clones(const char *name);

/* Of the first length bytes of a name, the length of the name of the function that this is a clone of; length
 * if it is none. A static function that the compiler has only renamed, as to parse.lto_priv.1, is no clone.
 */
size_t name_length_of_parent(const char *name, size_t length);

/* For the caller to free. Rust's hashes and the suffixes .llvm.N and .__uniq.N, which change from build to
 * build, are left out; other suffixes and @plt stay. */
char *demangle(const char *name, enum demangling demangling);
