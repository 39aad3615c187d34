#include "annotate/annotation.h"

#include "base/escape.h"
#include "profile/model/function_names.h"

#include <fnmatch.h>

void annotation_init(struct annotation *annotation, const struct annotate_settings *settings,
                     struct profile *profile, bool colour)
{
    *annotation = (struct annotation){.settings = settings, .profile = profile};
    margin_init(&annotation->margin, profile, colour);
    tally_stacks(&annotation->functions, profile, tally_by_function, NULL);
}

void annotation_free(struct annotation *annotation)
{
    margin_free(&annotation->margin);
    tally_free(&annotation->functions);
}

const struct amount *annotation_shown(const struct annotation *annotation, const struct amount *self,
                                      const struct amount *total)
{
    const struct amount *shown = annotation->settings->total ? total : self;
    return shown && amounts_have_samples(annotation->profile, shown) ? shown : NULL;
}

/* A pattern matches the whole path, or any one part of it. */
static bool matches_any(const text_vector *patterns, const char *path)
{
    vector_each(pattern, patterns) {
        if (fnmatch(*pattern, path, 0) == 0)
            return true;
        for (const char *part = path; *(part += strspn(part, "/")); part += strcspn(part, "/")) {
            AUTO_FREE char *name = memory_copy(part, strcspn(part, "/"));
            if (fnmatch(*pattern, name, 0) == 0)
                return true;
        }
    }
    return false;
}

bool annotation_chooses_path(const struct annotate_settings *settings, const char *path)
{
    if (!path)
        return !settings->include_files.count;
    return (!settings->include_files.count || matches_any(&settings->include_files, path)) &&
           !matches_any(&settings->exclude_files, path);
}

bool annotation_admits(struct annotation *annotation, uint32_t file, const struct amount *self,
                       const struct amount *total)
{
    const struct amount *shown = annotation_shown(annotation, self, total);
    if (shown && amounts_reach(annotation->profile, shown, annotation->settings->threshold) &&
        annotation_chooses_path(annotation->settings,
                                file == NO_ID ? NULL : annotation->profile->files.items[file].path))
        return true;
    amount_add(&annotation->left_out, self);
    return false;
}

void annotation_print_total(const struct annotation *annotation, FILE *out, uint32_t function)
{
    const struct tally_row *row = tally_find(&annotation->functions, function);
    fputs(" /* ", out);
    escape_text(out, ESCAPE_TERMINAL, profile_shown_name(annotation->profile, function));
    fputs(" total: ", out);
    margin_print_counts(&annotation->margin, out, annotation->settings->total ? row->total : row->self);
    fputs(" */", out);
}
