/* pannotate's command line. */
#pragma once

#include "annotate/annotation.h"
#include "profile/compare/sides.h"

struct invocation {
    struct annotate_settings settings;
    struct profile_request request; /* with --diff, its operands are those that both sides share */
    side_operands sides[SIDE_COUNT];
    bool answered; /* --help or --version was printed, and there is no more to do */
};

/* An error is a wrong call. The invocation starts as zero, and is to be freed in any case. */
MUST_CHECK struct error *invocation_parse(struct invocation *invocation, int argc, char **argv);
void invocation_free(struct invocation *invocation);
