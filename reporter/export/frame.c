#include "reporter/export/frame.h"

#include "base/text.h"
#include "profile/model/function_names.h"

enum frame_kind frame_kind_of(const struct profile *profile, uint32_t function)
{
    if (function >= profile->functions.count)
        return FRAME_UNKNOWN;
    const struct profile_function *known = &profile->functions.items[function];
    const struct profile_image *image = &profile->images.items[known->image];
    if (image_traits(&image->record)->is_kernel)
        return FRAME_KERNEL;
    if (image_traits(&image->record)->is_wait)
        return FRAME_WAIT;
    if (known->unknown || image_is_label(&image->record))
        return FRAME_UNKNOWN;
    if (image_traits(&image->record)->is_generated)
        return image_traits(&image->record)->is_script ? FRAME_SCRIPT : FRAME_JIT;
    bool is_program = !image->is_system;
    vector_each(application, &profile->applications)
        is_program = is_program || application->image == known->image;
    return is_program ? FRAME_PROGRAM : FRAME_LIBRARY;
}

const char *frame_kind_name(enum frame_kind kind)
{
    static const char *const names[FRAME_KIND_COUNT] = {"program", "library", "kernel", "jit",
                                                        "script",  "wait",    "unknown"};
    return names[kind];
}

char *frame_label(const struct profile *profile, uint32_t function)
{
    if (function == CUT_FUNCTION)
        return text_copy(CUT_NAME);
    const struct profile_function *known = &profile->functions.items[function];
    const struct profile_image *image = &profile->images.items[known->image];
    if (known->unknown && image->record.kind != IMAGE_UNMAPPED && strcmp(known->name, UNKNOWN_NAME) == 0)
        return text_format("%s in %s", known->name, image->name);
    return text_copy(profile_shown_name(profile, function));
}
