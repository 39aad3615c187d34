#include "reporter/report.h"

#include "base/quantity.h"
#include "base/terminal.h"
#include "base/text.h"
#include "listing/screen.h"
#include "profile/load/load.h"

void report_release(struct profile **profile)
{
    profile_free(*profile);
    *profile = NULL;
}

struct error *report_load(struct settings *settings, struct profile **profile)
{
    TRY(profile_load(&settings->request, profile));
    const struct view *view = settings->view;
    if (!settings->format->write_table)
        return NULL;
    if (view->keep & KEEP_TIME && !(*profile)->has_times && profile_is_sampled(*profile))
        return error_new("%s needs times, and perf recorded none. Record again without its --no-timestamp",
                         view->option);
    if (view->keep & KEEP_TIME && !(*profile)->has_times)
        return error_new(
            "%s needs times, and a simulated recording has none. Record again without --simulate",
            view->option);
    if (view->needs_stacks && profile_is_exact(*profile))
        return error_new("%s needs call stacks, and a simulated recording has none. Use -l or --lines, or "
                         "sample with prec -g",
                         view->option);
    if (view->needs_stacks && !(*profile)->has_stacks)
        return error_new("%s needs call stacks, and this recording has none. Record again with prec -g",
                         view->option);
    if (settings->on_screen && view != &info_view)
        return screen_fit(&settings->request, profile, &settings->screen_notice);
    return NULL;
}

void report_add_notices(const struct settings *settings, const struct profile *profile,
                        struct quality *quality)
{
    if (settings->screen_notice)
        vector_push(&quality->notices, text_copy(settings->screen_notice));
    if (settings->format->first_event_only && profile->events.count > 1)
        vector_push(&quality->notices,
                    text_format("--format %s shows one event, %s. Choose another with event:NAME",
                                settings->format->name, profile->events.items[0].record.name));
    if (settings->format->first_event_only && !profile->has_stacks)
        vector_push(
            &quality->notices,
            text_format(
                "%s recording has no call stacks, so no callers are shown. For those, sample with prec -g",
                profile_is_exact(profile) ? "a simulated" : "this"));
    const bool has_said_simulated = settings->format->first_event_only && profile_is_exact(profile);
    if (!profile_is_sampled(profile) && !has_said_simulated &&
        settings->format->write_table != table_write_json &&
        (!settings->layout.is_text || settings->layout.no_header))
        vector_push(&quality->notices, text_copy(profile_is_exact(profile)
                                                     ? "these counts are simulated"
                                                     : "these counts are estimates from simulated bursts"));
    if (!settings->verbose)
        return;
    vector_each(recording, &profile->recordings)
        vector_push(&quality->notices,
                    text_format("read %s (%s)", recording->path, quantity_size(recording->bytes).text));
    vector_each(image, &profile->images)
        vector_push(&quality->notices,
                    text_format("image %s: %s", image->record.path,
                                image->missing                           ? image->missing
                                : image->binary                          ? "found"
                                : image_has_stored_names(&image->record) ? "named in the recording"
                                                                         : "not opened"));
}

void report_write_table(const struct settings *settings, struct table *table, struct quality *quality,
                        FILE *out)
{
    table_fit_events(table);
    vector_each(notice, &table->notices)
        vector_push(&quality->notices, *notice);
    table->notices.count = 0;
    settings->format->write_table(table, quality, out);
}

void report_write(const struct settings *settings, struct profile *profile, FILE *out,
                  struct quality *quality)
{
    if (settings->format->write_table) {
        CLEANUP(table_free) struct table table;
        table_init(&table, profile, &settings->layout);
        settings->view->build(&table);
        quality_assess(quality, profile);
        report_write_table(settings, &table, quality, out);
    } else {
        settings->format->write_profile(profile, settings->objdump, out);
        quality_assess(quality, profile);
    }
    report_add_notices(settings, profile, quality);
}

void report_say(const struct quality *quality)
{
    vector_each(notice, &quality->notices)
        terminal_say("%s", *notice);
    vector_each(warning, &quality->warnings)
        terminal_say("%s", *warning);
}
