/* prep: reports on the recordings that prec makes. */
#include "base/terminal.h"
#include "reporter/comparing.h"
#include "reporter/follow.h"
#include "reporter/output.h"
#include "reporter/report.h"

#include <signal.h>

static struct error *report(struct settings *settings)
{
    CLEANUP(report_release) struct profile *profile = NULL;
    TRY(report_load(settings, &profile));
    TRY(output_check(settings->output, profile));
    FILE *out;
    TRY(output_open(settings->output, &out));
    CLEANUP(quality_free) struct quality quality = {0};
    report_write(settings, profile, out, &quality);
    TRY(output_close(settings->output, out));
    report_say(&quality);
    return NULL;
}

static struct error *archive(struct settings *settings)
{
    CLEANUP(report_release) struct profile *profile = NULL;
    TRY(output_archive(settings->archive, &settings->request, &profile));
    CLEANUP(quality_free) struct quality quality = {0};
    quality_assess(&quality, profile);
    report_say(&quality);
    if (!output_is_stdout(settings->archive))
        terminal_say("wrote %s. Read it anywhere with: prep -l %s", settings->archive, settings->archive);
    return NULL;
}

int main(int argc, char **argv)
{
    /* A reader that has seen enough must not cost us the warnings, or --fail-over's verdict. */
    signal(SIGPIPE, SIG_IGN);
    memory_prefer_huge_pages();
    CLEANUP(settings_free) struct settings settings;
    struct error *error = settings_parse(&settings, argc, argv);
    if (error)
        return terminal_fail(error, STATUS_WRONG_CALL);

    settings.request.uses_cache = true;
    enum exit_status status = STATUS_OK;
    if (settings.answered)
        error = output_close(NULL, stdout);
    else if (settings.archive)
        error = archive(&settings);
    else if (settings.diff)
        error = comparing_report(&settings, &status);
    else if (settings.browse)
        error = follow_browse(&settings);
    else if (settings.follow_ns)
        error = follow_run(&settings);
    else
        error = report(&settings);
    if (error)
        return terminal_fail(error, STATUS_FAILED);
    return (int)status;
}
