#include "recorder/command/compare.h"

#include "base/clock.h"
#include "base/terminal.h"
#include "base/text.h"
#include "recorder/command/compare_plan.h"
#include "recorder/command/compare_words.h"
#include "recorder/target/launch.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define PROGRESS_INTERVAL_NS (2 * NS_PER_S)
#define VERDICT_ROWS "10"

enum {
    OLD,
    NEW,
    SIDES
};

static const char *const side_names[SIDES] = {"old", "new"};
static const char *const session_names[SIDES] = {"previous", "current"};

struct side {
    struct command_words command;
    char *command_text;
    struct prec_settings settings; /* a shallow copy, with this side's command and file */
    struct prec_job job;
    bool is_open;
};

struct contest {
    const struct prec_job *template;
    const struct simulated_selection *selection;
    struct side sides[SIDES];
    struct compare_plan plan;
    off_t input_offset; /* where every run starts to read stdin; negative unless that is a file */
    int stop_signal;    /* that asked prec to stop, or 0 */
    int exit_status;    /* the first that was not 0 */
};

static const char *unfit_option(const struct prec_settings *settings)
{
    const struct session_options *session = &settings->recording.session;
    return settings->target.pids.count    ? "--pid"
           : settings->target.system_wide ? "--system-wide"
           : settings->target.cgroup      ? "--cgroup"
           : settings->duration_ns        ? "--duration"
           : session->append              ? "--append"
                                          : NULL;
}

struct error *compare_check(const struct prec_settings *settings)
{
    if (settings->operands.count != SIDES)
        return error_new("--compare takes two commands, each in quotes: prec --compare './old input' "
                         "'./new input'");
    if (unfit_option(settings))
        return error_new("--compare makes two new recordings of whole runs: leave out %s",
                         unfit_option(settings));
    if (settings->recording.session.name || settings->recording.session.output)
        return error_new("--compare writes previous.prec and current.prec. Choose their folder with "
                         "--session-dir, in place of %s",
                         settings->recording.session.name ? "--name" : "--output");
    for (size_t side = 0; side < SIDES; side++) {
        CLEANUP(command_words_free) struct command_words command = {0};
        TRY(error_prefix(command_words_split(&command, settings->operands.words[side]),
                         "cannot split the %s command into words", side_names[side]));
    }
    return NULL;
}

/* Both recordings carry it, so that runs of different calls are never taken for pairs. */
static uint64_t new_pairing_id(void)
{
    return (clock_ns(CLOCK_REALTIME) ^ (uint64_t)getpid() << 42) | 1;
}

static struct error *open_side(struct contest *contest, size_t index, uint64_t pairing_id)
{
    struct side *side = &contest->sides[index];
    side->settings = *contest->template->settings;
    TRY(command_words_split(&side->command, side->settings.operands.words[index]));
    const text_vector *words = &side->command.words;
    if (side->command.shell_character)
        terminal_say("no shell runs the %s command, so its %c is passed on as it is. For a shell, write "
                     "'sh -c \"COMMAND\"'",
                     side_names[index], side->command.shell_character);
    side->command_text = text_shell_words((const char *const *)words->items, words->count);
    side->settings.operands = (struct operands){.words = words->items, .count = words->count};
    side->settings.recording.session.name = session_names[index];
    side->settings.recording.session.keeps_previous = true;
    side->job = *contest->template;
    side->job.settings = &side->settings;
    side->job.facts.command = side->job.event_request.command = side->command_text;
    side->job.facts.pairing_id = pairing_id;
    side->is_open = true;
    return recording_open(&side->job.recording, &side->settings.recording);
}

/* Returns the first error. */
static struct error *close_sides(struct contest *contest, struct error *error)
{
    for (struct side *side = contest->sides; side < contest->sides + SIDES; side++) {
        struct error *at_close = side->is_open ? recording_close(&side->job.recording) : NULL;
        if (error)
            error_free(at_close);
        else
            error = at_close;
        command_words_free(&side->command);
        free(side->command_text);
    }
    return error;
}

static void rewind_input(const struct contest *contest)
{
    if (contest->input_offset >= 0)
        lseek(STDIN_FILENO, contest->input_offset, SEEK_SET);
}

static struct error *run_unrecorded(const struct contest *contest, char *const *words, struct launch *launch)
{
    struct error *error =
        launch_hold(launch, &contest->template->signals, &(struct launch_options){.words = words});
    if (!error)
        error = launch_release(launch);
    if (!error)
        launch_wait(launch);
    launch_close(launch);
    return error;
}

static int bytes_in_input_pipe(const struct contest *contest)
{
    int bytes = 0;
    if (contest->input_offset < 0 && !isatty(STDIN_FILENO))
        ioctl(STDIN_FILENO, FIONREAD, &bytes);
    return bytes;
}

/* Fills the caches, and finds a command that cannot start before any earlier recording is replaced. A
 * command that fails is still recorded, so that a later prep --fail-over sees the failure. */
static struct error *warm_up(struct contest *contest)
{
    const int piped_bytes = bytes_in_input_pipe(contest);
    terminal_say("warming up, with one unrecorded run of each command");
    for (size_t side = 0; side < SIDES && !contest->stop_signal; side++) {
        struct launch launch = {0};
        rewind_input(contest);
        struct error *error = run_unrecorded(contest, contest->sides[side].command.words.items, &launch);
        contest->stop_signal = launch.stop_signal;
        if (error) {
            contest->exit_status = launch.exit_status;
            return error;
        }
    }
    if (bytes_in_input_pipe(contest) < piped_bytes)
        terminal_say("the warm-up has read from the pipe on stdin, so the runs do not all get that input. "
                     "Redirect stdin from a file, which every run reads from its start");
    return NULL;
}

static bool is_interrupted(const struct contest *contest)
{
    return contest->stop_signal || contest->sides[OLD].job.is_interrupted ||
           contest->sides[NEW].job.is_interrupted;
}

/* False after a failure, which has been said. */
static bool record_run(struct contest *contest, struct prec_job *job, uint64_t *wall_ns)
{
    const uint64_t before_ns = job->wall_ns;
    job->facts.pair_number = contest->plan.pairs + 1;
    rewind_input(contest);
    const bool is_well = job->settings->method == METHOD_EXACT ? job_record_simulated(job, contest->selection)
                                                               : job_record_live(job);
    *wall_ns = job->wall_ns - before_ns;
    if (!contest->exit_status || !is_well)
        contest->exit_status = job->exit_status;
    contest->stop_signal = job->stop_signal ?: signals_next(&job->signals);
    return is_well;
}

static bool record_pair(struct contest *contest)
{
    const size_t first = compare_plan_starts_with_new(&contest->plan) ? NEW : OLD;
    uint64_t first_ns, second_ns;
    if (!record_run(contest, &contest->sides[first].job, &first_ns))
        return false;
    /* After a crash the pair is finished, so that there are always two recordings to tell of it. */
    if (contest->stop_signal)
        return true;
    if (!record_run(contest, &contest->sides[!first].job, &second_ns))
        return false;
    compare_plan_add_pair(&contest->plan, first_ns, second_ns);
    return true;
}

/* Progress is whole lines, because the commands may write to the terminal too. */
static bool record_pairs(struct contest *contest)
{
    const struct prec_settings *settings = contest->template->settings;
    const uint64_t wanted = settings->repeat ?: settings->method == METHOD_EXACT,
                   start_ns = clock_ns(CLOCK_MONOTONIC);
    for (uint64_t next_progress_ns = 0; !is_interrupted(contest);) {
        const uint64_t elapsed_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
        const uint32_t done = contest->plan.pairs;
        if (wanted ? done >= wanted : compare_plan_is_done(&contest->plan, elapsed_ns))
            break;
        if (elapsed_ns >= next_progress_ns) {
            next_progress_ns = elapsed_ns + PROGRESS_INTERVAL_NS;
            if (wanted)
                terminal_say("pair %" PRIu32 " of %" PRIu64, done + 1, wanted);
            else if (done < PLAN_USUAL_PAIRS)
                terminal_say("pair %" PRIu32 " of about %d", done + 1, PLAN_USUAL_PAIRS);
            else
                terminal_say("pair %" PRIu32 ": the times vary, so more pairs are needed", done + 1);
        }
        if (!record_pair(contest))
            return false;
    }
    return true;
}

static char *prep_beside_us(void)
{
    char own[PATH_MAX] = "";
    if (readlink("/proc/self/exe", own, sizeof own - 1) < 0)
        return text_copy("prep");
    return text_format("%.*sprep", (int)(text_basename(own) - own), own);
}

/* The verdict goes to stderr like all that prec says, because stdout belongs to the commands. */
static void give_verdict(const struct contest *contest)
{
    const char *folder = contest->template->settings->recording.session.folder;
    AUTO_FREE char *prep = prep_beside_us();
    const char *words[] = {prep,   "--diff", "--limit", VERDICT_ROWS, folder ? "--session-dir" : NULL,
                           folder, NULL};
    struct launch launch = {0};
    dup2(STDERR_FILENO, STDOUT_FILENO);
    struct error *error = run_unrecorded(contest, (char *const *)words, &launch);
    if (error)
        terminal_fail(error_prefix(error, "no verdict"), 0);

    const char *next[] = {"prep", "--diff", contest->template->settings->stacks ? "--tree" : "--lines",
                          "--session-dir", folder};
    AUTO_FREE char *next_text = text_shell_words(next, folder ? COUNT_OF(next) : COUNT_OF(next) - 2);
    terminal_say("%s %" PRIu32 " pair%s of runs. Next: %s",
                 is_interrupted(contest) ? "stopped after" : "recorded", contest->plan.pairs,
                 text_plural(contest->plan.pairs), next_text);
}

int compare_record(const struct prec_job *job, const struct simulated_selection *selection)
{
    struct contest contest = {.template = job,
                              .selection = selection,
                              .input_offset = isatty(STDIN_FILENO) ? -1 : lseek(STDIN_FILENO, 0, SEEK_CUR)};
    const uint64_t pairing_id = new_pairing_id();
    struct error *error = open_side(&contest, OLD, pairing_id);
    if (!error)
        error = open_side(&contest, NEW, pairing_id);
    if (!error && job->settings->method != METHOD_EXACT)
        error = warm_up(&contest);
    const int failure_status = contest.exit_status ?: EXIT_OWN_FAILURE;
    const bool is_well = !error && record_pairs(&contest);
    error = close_sides(&contest, error);
    if (error)
        return terminal_fail(error, failure_status);
    if (is_well && contest.plan.pairs)
        give_verdict(&contest);
    return contest.exit_status ?: contest.stop_signal ? 128 + contest.stop_signal : 0;
}
