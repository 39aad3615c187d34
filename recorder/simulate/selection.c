#include "recorder/simulate/selection.h"

#include "base/text.h"

struct error *option_simulate(void *field, const char *value)
{
    size_t index = 0;
    if (value)
        TRY(option_choose(value, (const char *const[]){"exact", "fast", NULL}, &index));
    *(enum event_method *)field = index ? METHOD_MODELLED : METHOD_EXACT;
    return NULL;
}

static struct error *refuse_name(const char *name)
{
    AUTO_FREE char *names = NULL;
    for (size_t index = 0; index < SIMULATED_EVENT_COUNT; index++)
        text_append(&names, ", ", "%s", simulated_events[index].name);
    return error_new("cannot simulate %s. The simulated events are %s", name, names);
}

static bool is_selected(const struct simulated_selection *selection, const struct simulated_event *event)
{
    for (size_t index = 0; index < selection->count; index++)
        if (selection->events[index] == event)
            return true;
    return false;
}

struct error *simulated_select(const event_specs *specs, struct simulated_selection *selection)
{
    selection->count = 0;
    vector_each(spec, specs) {
        const struct simulated_event *event = simulated_event_find(spec->name);
        if (!event)
            return refuse_name(spec->name);
        if (!spec->user)
            return error_new("cannot simulate %s in the kernel: the simulator sees user mode only",
                             spec->name);
        if (spec->mask || *spec->masks)
            return error_new("cannot simulate %s with a unit mask. Leave the mask out", spec->name);
        if (!is_selected(selection, event))
            selection->events[selection->count++] = event;
    }
    if (!specs->count)
        for (; selection->count < SIMULATED_EVENT_COUNT; selection->count++)
            selection->events[selection->count] = &simulated_events[selection->count];
    return NULL;
}

void simulated_describe(const struct simulated_selection *selection, enum event_method method,
                        struct run_record *run)
{
    run->event_count = (uint32_t)selection->count;
    for (size_t index = 0; index < selection->count; index++) {
        const struct simulated_event *event = selection->events[index];
        run->events[index] = (struct event_record){.name = event->name,
                                                   .generic = event->name,
                                                   .description = event->description,
                                                   .flags = EVENT_USER,
                                                   .method = method};
    }
}
