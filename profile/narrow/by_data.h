/* The spec data:NAME, which keeps the samples that touched the objects of that name. */
#pragma once

#include "profile/model/profile.h"
#include "profile/narrow/selection.h"

/* Makes a copy of a request load the objects and names that its selection needs, whatever its view needs. */
void by_data_widen_request(struct profile_request *request, const struct selection *selection);

/* Refuses a profile whose samples have no data, which that option or spec needs. */
MUST_CHECK struct error *by_data_require(const struct profile *profile, const char *option);

/* Call it once the objects have names. */
MUST_CHECK struct error *by_data_select(struct profile *profile, const struct selection *selection);

/* For the sides of a comparison, which are loaded with is_one_side: refuses a name that neither has. */
MUST_CHECK struct error *by_data_check_sides(const struct profile *old, const struct profile *new);
