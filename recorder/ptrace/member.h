/* Follows one borrowed member from outside, through /proc: its name, its execs, its exit, and the CPU time
 * that it uses. All of that time goes into some sample. Time in the kernel, and user time that no stop
 * caught, go into samples that have a label in place of an address. */
#pragma once

#include "recorder/ptrace/family.h"

/* Opens one of the thread's files in /proc. -1 with errno. */
int member_open(struct family *family, const struct member *member, const char *name);

/* Reads the status anew, and tells the pipeline of a new name or program. False if the thread has ended. */
bool member_read_status(struct family *family, struct member *member);

/* Reads the CPU times anew, and charges what is due to the labels. */
void member_read_times(struct family *family, struct member *member);
/* Whether it has used CPU time since its times were read. That is cheaper to ask than reading them. */
bool member_has_run(struct family *family, const struct member *member);

/* Whether its times rest on which ticks have hit it. They must then be read at each of those ticks, since
 * such a process may well have gone by the next census. */
bool member_is_young(const struct family *family, const struct member *member);

/* Whether it has used enough user time for a sample. */
bool member_is_due(const struct family *family, const struct member *member);
struct cpu_times member_uncharged(const struct member *member);
/* Returns the times that a visit is to stand for: the uncharged ones, and in advance half as much as was used
 * since the last visit. So each visit lies in the middle of its time, and on average nothing is left over
 * when the thread ends. */
struct cpu_times member_charge_visit(struct member *member);
/* Gives this sample the member's uncharged user time, and feeds it. */
void member_charge_sample(struct family *family, struct member *member, struct raw_sample *sample);
/* Charges that time to the label for what was not sampled, or tells the visitor of it. */
void member_charge_unsampled(struct family *family, struct member *member);

/* Charges what is left, when sampling or the thread has ended. */
void member_settle(struct family *family, struct member *member);
/* Settles, tells the pipeline of the exit and removes the member. */
void member_end(struct family *family, struct member *member);
