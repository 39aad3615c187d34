#include "listing/screen.h"

#include "base/text.h"
#include "profile/load/load.h"

#define FIRST_EVENT "instructions"
#define SECOND_EVENT "L1-dcache-misses"

static bool chooses_events(const struct profile_request *request)
{
    vector_each(operand, &request->operands)
        if (text_starts_with(*operand, "event:"))
            return true;
    return false;
}

static bool has_event(const struct profile *profile, const char *name)
{
    vector_each(event, &profile->events)
        if (strcmp(event->record.name, name) == 0)
            return true;
    return false;
}

struct error *screen_fit(struct profile_request *request, struct profile **profile, char **notice)
{
    const size_t count = (*profile)->events.count;
    if (profile_is_sampled(*profile) || count <= SCREEN_MOST_EVENTS || chooses_events(request) ||
        !has_event(*profile, FIRST_EVENT) || !has_event(*profile, SECOND_EVENT))
        return NULL;
    *notice = text_format("showing 2 of the %zu simulated events, to fit the screen. Choose others with "
                          "event:NAME,NAME; prep --info lists them",
                          count);
    profile_free(*profile);
    *profile = NULL;
    vector_push(&request->operands, "event:" FIRST_EVENT "," SECOND_EVENT);
    return profile_load(request, profile);
}
