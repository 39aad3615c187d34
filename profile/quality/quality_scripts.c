#include "profile/quality/quality_scripts.h"

#include "profile/sums/shares.h"

#include <inttypes.h>

/* A few frames go unread in every recording, while the interpreter starts. */
#define WORRYING_UNREAD_PERCENT 5.0
#define NOTABLE_INTERPRETER_PERCENT 10.0

static void check_unread(struct quality *quality, const struct profile *profile)
{
    const uint64_t unread = profile->unread_script_samples, all = profile->script_samples;
    if (!unread)
        return;
    const double percent = 100.0 * (double)unread / (double)all;
    const bool is_worrying = percent > WORRYING_UNREAD_PERCENT;
    quality_add(is_worrying ? &quality->warnings : &quality->notices,
                "%" PRIu64 " of %" PRIu64 " samples of Python (%.2f%%) are under [python frames not read]%s",
                unread, all, percent,
                is_worrying ? ", so its functions' shares are too low. Record a longer run, on a quieter "
                              "machine, or with sudo"
                            : "");
}

/* python, python3.12 or libpython3.12.so.1.0. The images' names are all that the default view knows. */
static bool is_interpreter(const struct profile_image *image)
{
    const char *name = image->name + (text_starts_with(image->name, "lib") ? strlen("lib") : 0);
    if (!text_starts_with(name, "python"))
        return false;
    const char *version = name + strlen("python");
    return !*version || *version == '3';
}

static void suggest_stacks(struct quality *quality, const struct profile *profile)
{
    double percent = 0;
    vector_each(cell, &profile->cells) {
        const uint32_t application =
            profile->applications.items[cell_context(profile, cell)->application].image;
        if (is_interpreter(&profile->images.items[cell_location(profile, cell)->image]) ||
            (application != NO_ID && is_interpreter(&profile->images.items[application])))
            percent += share_of_cell(profile, cell);
    }
    if (percent >= NOTABLE_INTERPRETER_PERCENT)
        quality_add(&quality->notices, "to see Python's own functions and lines, record with prec -g");
}

void quality_check_scripts(struct quality *quality, const struct profile *profile)
{
    if (profile->request->hides_script_frames)
        return;
    check_unread(quality, profile);
    if (!profile->has_stacks && profile_is_sampled(profile))
        suggest_stacks(quality, profile);
}
