#include "tests/pmu/script.h"

#include "base/text.h"

#include <err.h>

struct pmu_script script = {.limit = 100000, .lock_kb = UINT32_MAX, .counters = 8, .rounds = 1};

struct setting {
    const char *key;
    uint64_t *number;
    char **text;
};

/* Owns the text of every setting, also of one that a later word replaces. */
static text_vector texts;

static void apply(const char *word, const struct setting *settings)
{
    const size_t length = strcspn(word, "=");
    for (; word[length] && settings->key; settings++) {
        if (strlen(settings->key) != length || strncmp(word, settings->key, length) != 0)
            continue;
        if (settings->text) {
            vector_push(&texts, text_copy(word + length + 1));
            *settings->text = *vector_last(&texts);
        } else {
            *settings->number = strtoull(word + length + 1, NULL, 0);
        }
        return;
    }
    errx(2, "the script has no setting '%s'", word);
}

static void read_line(char *line)
{
    struct scripted_core core = {0};
    struct scripted_run run = {.times = 1};
    const char *kind = strtok_r(line, " ", &line);
    const bool is_core = kind && strcmp(kind, "core") == 0;
    /* clang-format off */
    const struct setting settings[] = {
        {"release", .text = &script.release}, {"limit", .number = &script.limit},
        {"later_limit", .number = &script.later_limit}, {"lock_kb", .number = &script.lock_kb},
        {"counters", .number = &script.counters}, {"precise", .number = &script.precise},
        {"next_period", .number = &script.next_period}, {"skid", .number = &script.skid},
        {"bare_skid", .number = &script.bare_skid}, {"unknown", .number = &script.unknown},
        {"type", .number = &core.type}, {"lacks", .number = &core.lacks},
        {"cpu", .number = is_core ? &core.cpu : &run.cpu},
        {"path", .text = &script.path}, {"rounds", .number = &script.rounds},
        {"at", .number = &run.at}, {"us", .number = &run.us}, {"times", .number = &run.times},
        {"child", .number = &run.child}, {"guest", .number = &run.guest},
        {"data", .number = &run.data}, {"latency", .number = &run.latency}, {"source", .number = &run.source},
        {"cycles", .number = &run.per_us[0]}, {"instructions", .number = &run.per_us[1]},
        {"references", .number = &run.per_us[2]}, {"misses", .number = &run.per_us[3]},
        {"branches", .number = &run.per_us[4]},
        {0},
    };
    /* clang-format on */
    for (const char *word; kind && (word = strtok_r(NULL, " ", &line));)
        apply(word, settings);
    if (is_core)
        vector_push(&script.cores, core);
    else if (kind && strcmp(kind, "run") == 0)
        vector_push(&script.runs, run);
}

static __attribute__((constructor)) void read_script(void)
{
    AUTO_FREE char *text = text_copy(getenv("SCRIPTED_PMU"));
    for (char *rest = text; rest;)
        read_line(strsep(&rest, "\n"));
    if (!script.path || !script.release || !script.runs.count)
        errx(2, "$SCRIPTED_PMU must give a kernel's release, a program and a run");
}
