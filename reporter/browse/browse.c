#include "reporter/browse/browse.h"

#include "base/clock.h"
#include "base/quantity.h"
#include "reporter/browse/display.h"
#include "reporter/browse/drawing.h"
#include "reporter/browse/keys.h"

#include <sys/param.h>

/* A signal that comes just before the wait for a key does not interrupt it, so no wait is longer than this.
 */
#define LONGEST_WAIT_MS 500
#define LIVE_WAIT_MS 20
/* Rereading may use at most a fifth of a CPU, so the pause after a snapshot is four times its duration or
 * more. */
#define PAUSE_FACTOR 4

struct follower {
    struct rereading rereading;
    uint64_t next_ns;
};

bool browse_has_view(const struct view *view)
{
    return view == &functions_view || view == &lines_view || view == &callees_view || view == &callers_view ||
           view == &thread_view;
}

static void plan_next_snapshot(struct follower *follower, const struct browser *browser)
{
    follower->next_ns = clock_ns(CLOCK_MONOTONIC) +
                        MAX(browser->settings->refresh_ns, PAUSE_FACTOR * browser->snapshot->duration_ns);
}

/* Starts or finishes a rereading, if one is due. True if the screen has changed. */
static bool follow(struct follower *follower, struct browser *browser)
{
    if (!follower->rereading.is_running) {
        if (browser->snapshot->is_live && clock_ns(CLOCK_MONOTONIC) >= follower->next_ns)
            rereading_start(&follower->rereading, browser->settings->request);
        return false;
    }
    if (!follower->rereading.is_done)
        return false;
    struct snapshot *snapshot;
    struct error *error = rereading_finish(&follower->rereading, &snapshot);
    error = error ?: browser_refresh(browser, snapshot);
    browser_report(browser, error_prefix(error, "showing earlier samples"));
    plan_next_snapshot(follower, browser);
    return true;
}

static void interact(struct browser *browser)
{
    struct follower follower = {0};
    plan_next_snapshot(&follower, browser);
    for (bool has_changed = true; !browser->is_done;) {
        if (has_changed)
            drawing_draw(browser);
        const int key = display_read_key(browser->snapshot->is_live ? LIVE_WAIT_MS : LONGEST_WAIT_MS);
        if (key == PRESS_HANG_UP)
            break;
        if (key != PRESS_NOTHING && key != PRESS_RESIZE)
            keys_obey(browser, key);
        has_changed = follow(&follower, browser) || key != PRESS_NOTHING;
    }
    display_close();
    if (follower.rereading.is_running) {
        struct snapshot *snapshot;
        error_free(rereading_finish(&follower.rereading, &snapshot));
        snapshot_free(snapshot);
    }
}

struct error *browse_run(const struct browse_settings *settings)
{
    CLEANUP(browser_free) struct browser browser = {.settings = settings};
    TRY(snapshot_load(settings->request, &browser.snapshot));
    const struct place first = {
        .kind = PLACE_VIEW, .choice.own = settings->request->charges_own_code, .view = settings->view};
    TRY(browser_go(&browser, &first));
    TRY(display_open());
    interact(&browser);
    return NULL;
}
