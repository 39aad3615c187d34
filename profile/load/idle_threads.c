#include "profile/load/idle_threads.h"

#include "base/quantity.h"
#include "base/text.h"

/* A thread is idle if one wait, or one place where it waits for work, takes this share of the run. */
#define IDLE_SHARE 0.9
/* So many threads that each spend this share of their time at one place, waiting for work, are a pool. */
#define FEWEST_WORKERS 3
#define WORKER_SHARE 0.5
/* A pool's loop is the deepest function with this share of its work. A wait is beside the work, and not a
 * part of it, if the loop's call that leads to the wait has less than the second share. */
#define LOOP_SHARE 0.9
#define BESIDE_SHARE 0.25
/* Nothing is set apart unless what remains could keep one thread going for this share of the run. */
#define LEAST_REMAINING_SHARE 0.5
#define MOST_FUNCTIONS_SHOWN 3

/* The time that one thread waited in one state under one stack. */
struct spell {
    uint32_t thread; /* in finder.threads */
    uint32_t place;  /* in finder.places */
    uint64_t weight, waits;
    const struct cell *heaviest;
};

struct surveyed_thread {
    const struct profile_thread *thread;
    uint64_t weight, waiting_weight;
    uint32_t longest_spell;
    bool is_idle;
};

/* A state and a stack, at which any number of threads wait. */
struct place {
    id_vector worker_spells;
};

struct finder {
    const struct profile *survey;
    struct interner thread_keys;
    struct id_map place_ids, spell_ids;
    id_vector thread_of; /* for each of the survey's threads, which a rename makes two of one */
    VECTOR(struct surveyed_thread) threads;
    VECTOR(struct place) places;
    VECTOR(struct spell) spells;
    id_vector positions;
    struct interner group_keys;
};

static bool is_waiting(enum thread_state state)
{
    return state != STATE_RUNNING && state != STATE_RUNNABLE;
}

static uint32_t callers_of(const struct profile *survey, const struct cell *cell)
{
    return survey->nodes.items[cell->node].parent;
}

static uint64_t span_ns(const struct profile *survey, uint32_t run)
{
    return (survey->runs.items[run].to_unix_us - survey->runs.items[run].from_unix_us) * NS_PER_US;
}

static void list_threads(struct finder *finder)
{
    vector_reserve(&finder->threads, finder->survey->threads.count);
    vector_reserve(&finder->thread_of, finder->survey->threads.count);
    vector_each(thread, &finder->survey->threads) {
        const uint32_t key[] = {thread->run, thread->tid};
        const uint32_t id = interner_add(&finder->thread_keys, key, sizeof key);
        if (id == finder->threads.count)
            vector_push(&finder->threads, (struct surveyed_thread){.longest_spell = NO_ID});
        finder->threads.items[id].thread = thread;
        vector_push(&finder->thread_of, id);
    }
}

static void add_cell(struct finder *finder, const struct cell *cell)
{
    const struct profile *survey = finder->survey;
    const uint32_t thread_id = finder->thread_of.items[cell_context(survey, cell)->thread];
    struct surveyed_thread *thread = &finder->threads.items[thread_id];
    const struct wait_record wait = profile_wait(survey, cell);
    thread->weight += cell->amount.weight;
    if (!is_waiting(wait.state))
        return;
    thread->waiting_weight += cell->amount.weight;
    if (wait.gap == GAP_SHORT)
        return;
    const uint32_t place = id_map_intern(&finder->place_ids, id_pair(callers_of(survey, cell), wait.state),
                                         finder->places.count);
    if (place == finder->places.count)
        vector_resize(&finder->places, place + 1);
    const uint32_t id = id_map_intern(&finder->spell_ids, id_pair(thread_id, place), finder->spells.count);
    if (id == finder->spells.count)
        vector_push(&finder->spells, (struct spell){thread_id, place, .heaviest = cell});
    struct spell *spell = &finder->spells.items[id];
    spell->weight += cell->amount.weight;
    spell->waits += wait.flags & WAIT_CONTINUES ? 0 : cell->amount.samples;
    if (cell->amount.weight > spell->heaviest->amount.weight)
        spell->heaviest = cell;
    if (thread->longest_spell == NO_ID || spell->weight > finder->spells.items[thread->longest_spell].weight)
        thread->longest_spell = id;
}

/* A thread that is woken often is idle only on a condition variable or a semaphore, where it waits for
 * another thread. On a socket it may as well be a client that waits for every answer. */
static bool is_idle(const struct finder *finder, const struct surveyed_thread *thread)
{
    if (thread->longest_spell == NO_ID)
        return false;
    const struct spell *spell = &finder->spells.items[thread->longest_spell];
    const struct wait_record wait = profile_wait(finder->survey, spell->heaviest);
    const uint64_t run_ns = span_ns(finder->survey, thread->thread->run);
    const bool wakes_rarely = spell->waits <= 1 + run_ns / NS_PER_S;
    return (double)spell->weight >= IDLE_SHARE * (double)run_ns &&
           (spell->waits <= 1 ||
            (wait.flags & WAIT_MAY_BE_IDLE && (wakes_rarely || wait.state == STATE_LOCK)));
}

/* Reading a connection is not counted, because waiting for a request looks just like waiting for an answer.
 */
static bool awaits_work(const struct wait_record *wait)
{
    return wait->flags & WAIT_MAY_BE_IDLE && (wait->state == STATE_LOCK || wait->state == STATE_POLL ||
                                              text_starts_with(wait->object, "listening"));
}

static uint32_t function_at(const struct profile *survey, uint32_t position)
{
    return survey->positions.items[position].function;
}

/* Programs build locks of their own on polls and semaphores, as PostgreSQL does, and then only a name tells.
 */
static bool passes_lock(const struct profile *survey, const id_vector *positions)
{
    for (size_t i = 0; i + 1 < positions->count; i++) {
        const char *full = survey->functions.items[function_at(survey, positions->items[i])].name;
        /* A condition variable has a lock among its parameters. */
        AUTO_FREE char *name = memory_copy(full, strcspn(full, "(<"));
        if (strstr(name, "Lock") || strstr(name, "_lock") || text_starts_with(name, "lock"))
            return true;
    }
    return false;
}

static bool is_beside_work(struct finder *finder, const struct place *place)
{
    const struct profile *survey = finder->survey;
    CLEANUP(id_vector_free) id_vector path = {0};
    profile_stack(survey, finder->spells.items[place->worker_spells.items[0]].heaviest->node, &path);
    if (passes_lock(survey, &path))
        return false;
    CLEANUP(id_map_free) struct id_map workers = {0};
    vector_each(spell, &place->worker_spells)
        id_map_put(&workers, finder->spells.items[*spell].thread, 0);
    /* work[N] is the work that shares the first N frames of the wait's stack. */
    AUTO_FREE double *work = memory_new(path.count + 2, sizeof *work);
    vector_each(cell, &survey->cells) {
        if (id_map_get(&workers, finder->thread_of.items[cell_context(survey, cell)->thread]) == NO_ID ||
            survey->nodes.items[cell->node].end != STACK_WHOLE ||
            profile_wait(survey, cell).flags & WAIT_MAY_BE_IDLE)
            continue;
        profile_stack(survey, cell->node, &finder->positions);
        work[0] += (double)cell->amount.weight;
        for (size_t i = 0;
             i < path.count && i < finder->positions.count &&
             function_at(survey, path.items[i]) == function_at(survey, finder->positions.items[i]);
             i++)
            work[i + 1] += (double)cell->amount.weight;
    }
    size_t loop = 0;
    while (loop < path.count && work[loop + 1] >= LOOP_SHARE * work[0])
        loop++;
    return work[loop + 1] <= BESIDE_SHARE * work[0];
}

/* Leaves worker_spells only at the places where a pool waits for work. */
static void find_pools(struct finder *finder)
{
    vector_each(thread, &finder->threads) {
        if (thread->is_idle || thread->longest_spell == NO_ID)
            continue;
        const struct spell *spell = &finder->spells.items[thread->longest_spell];
        const struct wait_record wait = profile_wait(finder->survey, spell->heaviest);
        if (awaits_work(&wait) && (double)spell->weight >= WORKER_SHARE * (double)thread->weight)
            vector_push(&finder->places.items[spell->place].worker_spells, thread->longest_spell);
    }
    vector_each(place, &finder->places)
        if (place->worker_spells.count < FEWEST_WORKERS || !is_beside_work(finder, place))
            place->worker_spells.count = 0;
}

static bool leaves_enough(const struct finder *finder)
{
    double remaining = 0, needed = 0;
    vector_each(thread, &finder->threads)
        remaining += (double)(thread->weight - (thread->is_idle ? thread->waiting_weight : 0));
    vector_each(place, &finder->places)
        vector_each(spell, &place->worker_spells)
            remaining -= (double)finder->spells.items[*spell].weight;
    for (uint32_t run = 0; run < finder->survey->runs.count; run++)
        needed += LEAST_REMAINING_SHARE * (double)span_ns(finder->survey, run);
    return remaining >= needed;
}

/* The innermost functions of the user's own, or of the system's if the stack has no other. */
static char *describe_stack(struct finder *finder, const struct cell *cell)
{
    const struct profile *survey = finder->survey;
    profile_stack(survey, cell->node, &finder->positions);
    const uint32_t executable = survey->applications.items[cell_context(survey, cell)->application].image;
    CLEANUP(id_vector_free) id_vector own = {0}, all = {0};
    for (size_t i = 0; i + 1 < finder->positions.count; i++) {
        const uint32_t id = function_at(survey, finder->positions.items[i]);
        const struct profile_function *function = &survey->functions.items[id];
        const bool is_own = function->file != NO_ID ? !survey->files.items[function->file].is_system
                                                    : function->image == executable ||
                                                          !survey->images.items[function->image].is_system;
        if (!function->unknown)
            vector_push(&all, id);
        if (!function->unknown && is_own && strcmp(function->name, "_start") != 0)
            vector_push(&own, id);
    }
    const id_vector *shown = own.count ? &own : &all;
    char *text = text_copy("");
    for (size_t i = shown->count > MOST_FUNCTIONS_SHOWN ? shown->count - MOST_FUNCTIONS_SHOWN : 0;
         i < shown->count; i++)
        text_append(&text, " > ", "%s", survey->functions.items[shown->items[i]].name);
    return text;
}

static bool may_be_hung(const struct wait_record *wait)
{
    return !(wait->flags & WAIT_MAY_BE_IDLE) && !wait->gap &&
           (wait->state == STATE_LOCK || wait->state == STATE_DISK || wait->state == STATE_PAGE_FAULT);
}

/* Threads at one place are one group, except that each lock that threads hang on has its own. */
static void add_to_group(struct finder *finder, const struct spell *spell, enum idle_kind kind,
                         struct profile *profile, struct interner *texts)
{
    const struct profile_thread *thread = finder->threads.items[spell->thread].thread;
    struct wait_record wait = profile_wait(finder->survey, spell->heaviest);
    wait.object = interner_keep(texts, wait.object);
    wait.holder_name = interner_keep(texts, wait.holder_name);
    const char *thread_name = interner_keep(texts, thread->name);
    const uint64_t key[] = {spell->place, kind,
                            kind == IDLE_HUNG ? interner_add_text(texts, wait.object) : 0};
    const uint32_t id = interner_add(&finder->group_keys, key, sizeof key);
    if (id == profile->idle_groups.count) {
        AUTO_FREE char *stack = describe_stack(finder, spell->heaviest);
        vector_push(&profile->idle_groups,
                    (struct idle_group){kind, .tid = thread->tid, .thread_name = thread_name,
                                        .stack = interner_keep(texts, stack), .wait = wait});
    }
    struct idle_group *group = &profile->idle_groups.items[id];
    group->thread_count++;
    group->weight += spell->weight;
    if (group->wait.object != wait.object)
        group->wait.object = "";
    if (group->thread_name != thread_name)
        group->thread_name = "";
}

static uint64_t key_of(struct idle_question question)
{
    const uint64_t parts[] = {id_pair(question.recording, question.run_number),
                              id_pair(question.tid, question.state), question.callers_signature};
    return interner_hash(parts, sizeof parts);
}

/* The key of an idle thread, all of whose waits are set apart, has no state and no stack. */
static struct idle_question about_thread(const struct profile *survey, const struct profile_thread *thread)
{
    const struct profile_run *run = &survey->runs.items[thread->run];
    return (struct idle_question){run->recording, run->number, .tid = thread->tid};
}

static struct idle_question about_spell(struct finder *finder, const struct spell *spell)
{
    const struct profile *survey = finder->survey;
    struct idle_question question = about_thread(survey, finder->threads.items[spell->thread].thread);
    question.state = profile_wait(survey, spell->heaviest).state;
    CLEANUP(id_vector_free) id_vector nodes = {0};
    for (uint32_t node = callers_of(survey, spell->heaviest); node != NO_ID;
         node = survey->nodes.items[node].parent)
        vector_push(&nodes, node);
    while (nodes.count)
        question.callers_signature = idle_stack_signature(
            question.callers_signature,
            survey->locations.items[survey->nodes.items[nodes.items[--nodes.count]].location].offset);
    return question;
}

static int by_importance(const void *left_group, const void *right_group)
{
    const struct idle_group *left = left_group, *right = right_group;
    return ORDER(right->kind == IDLE_HUNG, left->kind == IDLE_HUNG) ?: ORDER(right->weight, left->weight) ?: ORDER(left->tid, right->tid);
}

static void finder_free(struct finder *finder)
{
    interner_free(&finder->thread_keys);
    interner_free(&finder->group_keys);
    id_map_free(&finder->place_ids);
    id_map_free(&finder->spell_ids);
    vector_each(place, &finder->places)
        vector_free(&place->worker_spells);
    vector_free(&finder->thread_of);
    vector_free(&finder->threads);
    vector_free(&finder->places);
    vector_free(&finder->spells);
    vector_free(&finder->positions);
}

void idle_threads_find(const struct profile *survey, bool may_set_apart, struct idle_filter *filter,
                       struct profile *profile, struct interner *texts)
{
    CLEANUP(finder_free) struct finder finder = {.survey = survey};
    list_threads(&finder);
    vector_each(cell, &survey->cells)
        if (survey->events.items[cell_context(survey, cell)->event].record.measure == MEASURE_WALL_TIME)
            add_cell(&finder, cell);
    vector_each(thread, &finder.threads)
        thread->is_idle = is_idle(&finder, thread);
    find_pools(&finder);
    const bool sets_apart = may_set_apart && leaves_enough(&finder);

    vector_each(thread, &finder.threads) {
        if (!thread->is_idle)
            continue;
        const struct spell *spell = &finder.spells.items[thread->longest_spell];
        const struct wait_record wait = profile_wait(survey, spell->heaviest);
        if (sets_apart || may_be_hung(&wait))
            add_to_group(&finder, spell, may_be_hung(&wait) ? IDLE_HUNG : IDLE_ASLEEP, profile, texts);
        if (sets_apart)
            id_map_put(&filter->keys, key_of(about_thread(survey, thread->thread)), 0);
    }
    for (size_t i = 0; sets_apart && i < finder.places.count; i++) {
        vector_each(id, &finder.places.items[i].worker_spells) {
            add_to_group(&finder, &finder.spells.items[*id], IDLE_WORKERS, profile, texts);
            id_map_put(&filter->keys, key_of(about_spell(&finder, &finder.spells.items[*id])), 0);
        }
    }
    vector_sort(&profile->idle_groups, by_importance);
}

bool idle_filter_sets_apart(const struct idle_filter *filter, struct idle_question question)
{
    const struct idle_question thread = {question.recording, question.run_number, .tid = question.tid};
    return filter->keys.count && is_waiting(question.state) &&
           (id_map_get(&filter->keys, key_of(thread)) != NO_ID ||
            id_map_get(&filter->keys, key_of(question)) != NO_ID);
}

void idle_filter_free(struct idle_filter *filter)
{
    id_map_free(&filter->keys);
}
