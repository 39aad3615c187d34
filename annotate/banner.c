#include "annotate/banner.h"

#include "base/escape.h"
#include "profile/quality/heading.h"
#include "profile/sums/amounts.h"

static void print_patterns(FILE *out, const char *verb, const text_vector *patterns)
{
    if (!patterns->count)
        return;
    fprintf(out, " * %s files that match ", verb);
    vector_each(pattern, patterns) {
        escape_text(out, ESCAPE_TERMINAL, *pattern);
        fputc(pattern == vector_last(patterns) ? '\n' : ',', out);
    }
}

static void print_interpretation(const struct annotate_settings *settings, FILE *out)
{
    fprintf(out, " * Output annotated %s with samples\n",
            settings->assembly ? "assembly listing" : "source file");
    if (settings->threshold > 0)
        fprintf(out, " * Output %s where samples count reach %g%% of the samples\n",
                settings->assembly ? "functions" : "files", settings->threshold);
    else if (!settings->assembly && !settings->include_files.count && !settings->exclude_files.count)
        fputs(" * Output all files\n", out);
    print_patterns(out, "Output", &settings->include_files);
    print_patterns(out, "Leave out", &settings->exclude_files);
    if (settings->total)
        fputs(" * A call is charged with all that runs beneath it, so the counts add up to more than 100%\n",
              out);
}

/* Names the events whose counts land after the instruction that caused them. Timers are among them. */
static void print_skid(const struct profile *profile, FILE *out)
{
    bool any = false;
    vector_each(event, &profile->events) {
        if (!event_lands_late(&event->record))
            continue;
        fputs(any ? ", " : " * Counts of ", out);
        escape_text(out, ESCAPE_TERMINAL, event->record.name);
        any = true;
    }
    if (any)
        fputs(" land late (skid): the slow instruction may lie just before the one charged\n", out);
}

void banner_print(const struct annotation *annotation, FILE *out)
{
    fputs("/* \n * Command line: ", out);
    escape_text(out, ESCAPE_TERMINAL, annotation->settings->command_line);
    fputs(" \n * " BANNER_MARK, out);
    print_interpretation(annotation->settings, out);
    fputs(" * \n", out);
    CLEANUP(text_vector_free) text_vector lines = {0};
    heading_lines(annotation->profile, &lines);
    vector_each(line, &lines)
        fprintf(out, " * %s\n", *line);
    if (profile_is_modelled(annotation->profile))
        fputs(" * Counts are estimates. +- is a share's 95% interval in points, and " NO_NUMBER
              " is no number\n",
              out);
    print_skid(annotation->profile, out);
    fputs(" */\n", out);
}
