/* Fits a simulation to a terminal: it keeps a dozen events by default, and no screen holds their columns. */
#pragma once

#include "profile/model/profile.h"

/* With more events than this, their columns leave no room for names or code. */
#define SCREEN_MOST_EVENTS 4

/* If the profile is too wide and its request chose no events, adds a choice to the request, loads the profile
 * anew and sets *notice. That and *profile are for the caller to free, also after a failure. */
MUST_CHECK struct error *screen_fit(struct profile_request *request, struct profile **profile, char **notice);
