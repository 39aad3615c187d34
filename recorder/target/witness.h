/* The witness is a small child that sits in the tool's process group while a command runs.
 *
 * A signal sent to the group, as Ctrl-C is, reaches the command by itself, but one sent to the tool alone
 * must be passed on. The tool cannot tell the two apart, so it asks whether the witness got the signal too.
 * The witness also wakes a tool that has stopped along with its command, when only the command is continued.
 */
#pragma once

#include "recorder/target/child.h"

/* The pid is -1, with errno, if it could not be started. */
struct child witness_start(void);

/* For a signal that the tool has just taken. */
bool witness_got(const struct child *witness, int signal);

/* Has SIGCONT sent to the tool whenever this process is not stopped. A pid of 0 ends that. */
void witness_watch(const struct child *witness, pid_t pid);

/* Accepts a witness that is all zero, or has been ended before. */
void witness_end(struct child *witness);
