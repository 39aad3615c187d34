/* The runtimes with a JIT that we know, and how each is told to name its code. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct runtime_setting {
    const char *variable, *value;
    bool is_list; /* the variable holds options, and the value adds to those that are there */
};

struct runtime {
    const char *name;
    const char *images[4];              /* patterns for the names of its executable and its library */
    const char *flags;                  /* what to start it with */
    const char *when_running;           /* what to do if it is running already; NULL if there is no way */
    struct runtime_setting settings[3]; /* do what the flags do */
};

extern const struct runtime runtimes[];
extern const size_t runtime_count;

/* The runtime that an executable or a library of this name belongs to, or NULL. */
const struct runtime *runtime_of_image(const char *name);
