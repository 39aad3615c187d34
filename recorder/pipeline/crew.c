#include "recorder/pipeline/crew.h"

#include "base/memory.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

struct helper {
    struct crew *crew;
    pthread_t thread;
};

struct crew {
    struct helper *helpers;
    size_t wanted_count, started_count;
    atomic_size_t next_index;

    pthread_mutex_t lock; /* guards the rest, which does not change while any helper works */
    pthread_cond_t has_work, is_done;
    crew_job *job;
    void *context;
    size_t job_count, working_count;
    bool is_ending;
};

static void do_jobs(struct crew *crew, size_t member)
{
    for (size_t index; (index = crew->next_index++) < crew->job_count;)
        crew->job(crew->context, index, member);
}

static void *help(void *argument)
{
    struct helper *helper = argument;
    struct crew *crew = helper->crew;
    pthread_mutex_lock(&crew->lock);
    while (!crew->is_ending) {
        if (crew->next_index >= crew->job_count) {
            pthread_cond_wait(&crew->has_work, &crew->lock);
            continue;
        }
        crew->working_count++;
        pthread_mutex_unlock(&crew->lock);
        do_jobs(crew, (size_t)(helper - crew->helpers) + 1);
        pthread_mutex_lock(&crew->lock);
        if (!--crew->working_count)
            pthread_cond_signal(&crew->is_done);
    }
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

struct crew *crew_new(size_t helper_count)
{
    struct crew *crew = memory_new(1, sizeof *crew);
    crew->helpers = memory_new(helper_count, sizeof *crew->helpers);
    crew->wanted_count = helper_count;
    pthread_mutex_init(&crew->lock, NULL);
    pthread_cond_init(&crew->has_work, NULL);
    pthread_cond_init(&crew->is_done, NULL);
    return crew;
}

void crew_free(struct crew *crew)
{
    if (!crew)
        return;
    pthread_mutex_lock(&crew->lock);
    crew->is_ending = true;
    pthread_mutex_unlock(&crew->lock);
    pthread_cond_broadcast(&crew->has_work);
    for (size_t i = 0; i < crew->started_count; i++)
        pthread_join(crew->helpers[i].thread, NULL);
    free(crew->helpers);
    free(crew);
}

static void start_helpers(struct crew *crew)
{
    while (crew->started_count < crew->wanted_count) {
        struct helper *helper = &crew->helpers[crew->started_count];
        helper->crew = crew;
        if (pthread_create(&helper->thread, NULL, help, helper) == 0)
            crew->started_count++;
        else
            crew->wanted_count = crew->started_count;
    }
}

void crew_run(struct crew *crew, size_t count, crew_job *job, void *context)
{
    start_helpers(crew);
    pthread_mutex_lock(&crew->lock);
    crew->job = job;
    crew->context = context;
    crew->job_count = count;
    crew->next_index = 0;
    pthread_mutex_unlock(&crew->lock);
    pthread_cond_broadcast(&crew->has_work);
    do_jobs(crew, 0);
    pthread_mutex_lock(&crew->lock);
    while (crew->working_count)
        pthread_cond_wait(&crew->is_done, &crew->lock);
    pthread_mutex_unlock(&crew->lock);
}
