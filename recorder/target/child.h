/* A forked child with which the tool exchanges numbers over a socket. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct child {
    pid_t pid; /* as fork returns it: 0 in the child itself, and -1 with errno after a failure */
    int fd;    /* this process's end of the socket, which is closed at an exec */
};

struct child child_fork(void);

/* Both return false once the other end is closed. */
bool child_send(int fd, int number);
bool child_receive(int fd, int *number);

/* Waits for a child that has ended or is about to. */
void child_reap(pid_t pid);

/* Whether job control has stopped the process. */
bool child_is_stopped(pid_t pid);
