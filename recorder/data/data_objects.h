/* Turns the address that a sample touched into an object and an offset, for a pipeline: prec --data, and
 * imports.
 *
 *     data_objects_new, data_objects_log_heap (for a command), (the command is forked), data_objects_attach,
 * data_objects_free */
#pragma once

#include "recorder/events/event.h"
#include "recorder/pipeline/pipeline.h"

struct data_objects;

/* Refuses --data where none of the events tells an address. */
MUST_CHECK struct error *data_objects_check_events(const event_list *events);

struct data_objects *data_objects_new(void);
/* Call it after the pipeline's last flush. NULL is allowed. */
void data_objects_free(struct data_objects *objects);

/* Appends to the command's environment what has it log its allocations. Where that cannot be done, the
 * recording gets a note that says why. */
void data_objects_log_heap(struct data_objects *objects, const char *command, bool for_bursts,
                           text_vector *environment);

/* Call it before the pipeline's source is opened. */
void data_objects_attach(struct data_objects *objects, struct pipeline *pipeline);
