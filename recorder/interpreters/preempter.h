/* Reads script frames for the samples that the kernel takes, which do not stop their thread.
 *
 * A reader is pinned to each CPU, and each sample there sends it a signal. Waking, it takes the CPU from the
 * sampled thread, which is then still, and reads its frames. The kernel's records of context switches prove
 * each reading: they show that the thread was preempted right after its sample, and that it ran nowhere until
 * the reading had ended. readings_longest_span_ns says how soon "right after" is.
 *
 * Nothing is opened or started until a process with an interpreter appears. */
#pragma once

#include "recorder/interpreters/interpreters.h"

struct preempter;

/* cpus are the online ones, and clock_offset_ns leads from the times in the kernel's records to ours. What
 * the arguments point to must outlive the preempter. It is NULL if interpreters is, and every call allows
 * that. */
struct preempter *preempter_new(struct interpreters *interpreters, const id_vector *cpus,
                                uint64_t clock_offset_ns);
/* Has a sampling event signal its CPU's reader, whenever there are interpreters. The descriptor stays the
 * caller's, to close after preempter_remove_cpu or preempter_free. */
void preempter_add_event(struct preempter *preempter, int event_fd, uint32_t cpu);
/* Forgets the events of that CPU. */
void preempter_remove_cpu(struct preempter *preempter, uint32_t cpu);
/* Whether samples now wake the readers, which makes each of them several times as costly. */
bool preempter_is_reading(const struct preempter *preempter);
void preempter_free(struct preempter *preempter);
