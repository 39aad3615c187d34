/* The samples that the user has chosen with keys, on top of those that the command line selects. */
#pragma once

#include "reporter/browse/browse.h"

/* All zero but own is the command line's selection. The strings are kept by the browser, one copy of each, so
 * two are equal if their pointers are. */
struct choice {
    const char *focus;       /* a pattern that replaces those of --focus */
    const char *ignore;      /* a list of patterns, as --ignore takes it, in addition to those given */
    const char *thread_spec; /* tid:N, which replaces any tid: given */
    const char *event_spec;  /* event:NAME, which replaces any event: given */
    bool own;
};

bool choice_equals(const struct choice *one, const struct choice *other);

/* The request for a choice. It borrows from the given request, and must be freed with choice_free_request. */
struct profile_request *choice_new_request(const struct choice *choice, const struct profile_request *given);
void choice_free_request(struct profile_request *request);

/* The command that prints a view of this request: the words, then the request's options and operands, quoted
 * for a shell. The words end in NULL. For the caller to free. */
char *choice_command(const struct profile_request *request, const char *const *words);

/* A value for an option that takes a list, with a backslash before each of its own commas. For the caller to
 * free. */
char *choice_escape_commas(const char *value);
