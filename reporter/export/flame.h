/* Decides what a flame graph shows: which frames, where, in what colour and with what words. */
#pragma once

#include "profile/compare/comparison.h"
#include "profile/sums/call_tree.h"

struct flame_frame {
    uint32_t depth;
    bool inlined;
    double left, width; /* as parts of the whole */
    uint32_t colour;    /* 0xRRGGBB */
    char *name, *detail;
};

struct flame_swatch {
    const char *label;
    uint32_t colour;
};

struct flame {
    VECTOR(struct flame_frame) frames; /* each before its callees; none if there are no samples */
    VECTOR(struct flame_swatch) legend;
    uint32_t depth;    /* how many rows */
    double least_part; /* narrower frames were left out; 0 if there were none */
    char *summary;
};

/* Of the first event. With a comparison, profile is its new side, and colours are verdicts. */
void flame_build(struct flame *flame, const struct profile *profile, const struct comparison *comparison);
void flame_free(struct flame *flame);
