/* Takes a demangled C++ or Rust name apart into its qualified name, which is always written, and details,
 * which are written only on request: each template argument and parameter, the return type, a trait, a
 * qualifier. A name in any other syntax has no details and is written unchanged. */
#pragma once

#include "base/id_map.h"
#include "base/vector.h"

/* A part of a name that was left out. */
struct name_detail {
    /* The key identifies the detail's place, such as "second argument of the class template", so that it is
     * the same in all names that are written alike. list_key identifies the brackets around it. */
    uint64_t key, list_key;
    uint32_t start, end; /* in the name */
    bool is_last_resort; /* it says little to a reader, so any other difference is shown first */
};
typedef VECTOR(struct name_detail) name_details;

struct outline {
    char *name;
    uint32_t size;
    uint32_t *token_ends; /* for each byte, the end of the bracketed group or operator name that it starts */
    uint32_t line;        /* written into the name of a lambda; 0 if unknown */
    struct id_map shown;  /* the keys of the details to write */
};

/* False for a name that has nothing to leave out, as no C function's has. It is a quick test. */
bool outline_is_needed(const char *name);

void outline_init(struct outline *outline, const char *name, uint32_t line);
void outline_free(struct outline *outline);

/* The name with the details that were asked for, for the caller to free. If left_out is not NULL, its
 * contents are replaced with the details that could be shown next. */
char *outline_write(const struct outline *outline, name_details *left_out);

/* The text of one detail without the details within it, for the caller to free. */
char *outline_write_detail(const struct outline *outline, const struct name_detail *detail);

/* Has outline_write include the detail at this place. The detail may be that of another name. */
void outline_show(struct outline *outline, const struct name_detail *detail);
