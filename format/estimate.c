#include "format/estimate.h"

static const struct {
    const char *key, *reason;
} gaps[BURST_GAP_COUNT] = {
    [BURST_GAP_NONE] = {"none", ""},
    [BURST_GAP_FITS_CACHE] = {"fits_cache",
                              "the data fits the last-level cache, whose contents a burst cannot know"},
    [BURST_GAP_TOO_SHORT] = {"system_calls", "the code calls the kernel too often for the model to warm up"},
    [BURST_GAP_NOT_TIMED] = {"not_timed", "the bursts could not be timed"},
    [BURST_GAP_LOST] = {"not_replayed", "the bursts could not be replayed"},
    [BURST_GAP_NO_BURST] = {"no_burst", "no burst was taken"},
    [BURST_GAP_OTHER] = {"other", "of a cause that this prec does not know"},
};

const char *estimate_gap_reason(enum burst_gap gap)
{
    return gaps[gap].reason;
}

const char *estimate_gap_key(enum burst_gap gap)
{
    return gaps[gap].key;
}
