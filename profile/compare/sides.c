#include "profile/compare/sides.h"

#include "profile/load/load.h"
#include "profile/model/function_names.h"
#include "profile/narrow/by_data.h"
#include "profile/narrow/by_function.h"
#include "profile/narrow/request_options.h"

struct error *sides_take_recordings(struct profile_request *request, side_operands own_operands[SIDE_COUNT])
{
    size_t recordings = 0, shared = 0;
    vector_each(word, &request->operands) {
        if (!profile_operand_is_recording(*word)) {
            request->operands.items[shared++] = *word;
            continue;
        }
        if (recordings == SIDE_COUNT)
            return error_new("--diff takes two recordings");
        vector_push(&own_operands[recordings], *word);
        recordings++;
    }
    request->operands.count = shared;
    if (!recordings)
        vector_push(&own_operands[SIDE_OLD], "session:previous");
    return NULL;
}

struct error *sides_load(struct sides *sides, const struct profile_request *shared,
                         const side_operands own_operands[SIDE_COUNT])
{
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        struct profile_request *request = &sides->requests[side];
        *request = *shared;
        request->keep |= KEEP_RUNS;
        request->is_one_side = true;
        memset(&request->operands, 0, sizeof request->operands);
        vector_each(word, &shared->operands)
            vector_push(&request->operands, *word);
        vector_each(word, &own_operands[side])
            vector_push(&request->operands, *word);
        TRY(error_prefix(profile_load(request, &sides->profiles[side]), "the %s side",
                         comparison_side_name(side)));
    }
    profile_share_short_names(sides->profiles[SIDE_OLD], sides->profiles[SIDE_NEW]);
    TRY(by_data_check_sides(sides->profiles[SIDE_OLD], sides->profiles[SIDE_NEW]));
    return by_function_check_sides(sides->profiles[SIDE_OLD], sides->profiles[SIDE_NEW]);
}

struct error *sides_require_stacks(const struct sides *sides, const char *option)
{
    for (size_t side = 0; side < SIDE_COUNT; side++)
        if (!sides->profiles[side]->has_stacks)
            return error_new("%s needs call stacks, and the %s recording has none. Record both with prec -g",
                             option, comparison_side_name(side));
    return NULL;
}

void sides_free(struct sides *sides)
{
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        profile_free(sides->profiles[side]);
        vector_free(&sides->requests[side].operands);
    }
    *sides = (struct sides){0};
}
