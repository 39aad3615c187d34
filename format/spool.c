#include "format/spool.h"

#include "base/file.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_QUEUED_BYTES (8U << 20)

/* No bytes means a sync. */
struct transfer {
    uint64_t offset;
    byte_buffer bytes;
};
typedef VECTOR(struct transfer) transfer_vector;

struct spool {
    int fd;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    transfer_vector transfers;
    size_t queued_bytes;
    bool finishing;
    atomic_int failure;
};

static int perform(int fd, const struct transfer *transfer)
{
    if (!transfer->bytes.count)
        return fdatasync(fd) == 0 || errno == EINVAL ? 0 : errno;
    struct stat before;
    if (fstat(fd, &before) != 0)
        return errno;
    const int failure = file_write_at(fd, transfer->bytes.items, transfer->bytes.count, transfer->offset);
    /* A half-written block would read as damage, so it is cut off. If that fails too, the first error is the
     * one to report. */
    if (failure && ftruncate(fd, before.st_size) != 0)
        return failure;
    return failure;
}

static void *work(void *argument)
{
    struct spool *spool = argument;
    pthread_mutex_lock(&spool->lock);
    while (spool->transfers.count || !spool->finishing) {
        if (!spool->transfers.count) {
            pthread_cond_wait(&spool->changed, &spool->lock);
            continue;
        }
        transfer_vector transfers = spool->transfers;
        spool->transfers = (transfer_vector){0};
        const size_t taken_bytes = spool->queued_bytes;
        pthread_mutex_unlock(&spool->lock);
        vector_each(transfer, &transfers) {
            if (!spool->failure)
                spool->failure = perform(spool->fd, transfer);
            buffer_free(&transfer->bytes);
        }
        vector_free(&transfers);
        pthread_mutex_lock(&spool->lock);
        spool->queued_bytes -= taken_bytes;
        pthread_cond_broadcast(&spool->changed);
    }
    pthread_mutex_unlock(&spool->lock);
    return NULL;
}

struct spool *spool_start(int fd)
{
    struct spool *spool = memory_new(1, sizeof *spool);
    *spool = (struct spool){.fd = fd, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    /* Signals belong to the caller's threads. Blocking SIGXFSZ also turns a size limit into EFBIG. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int failure = pthread_create(&spool->thread, NULL, work, spool);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!failure)
        return spool;
    free(spool);
    errno = failure;
    return NULL;
}

void spool_write(struct spool *spool, uint64_t offset, byte_buffer *bytes)
{
    pthread_mutex_lock(&spool->lock);
    while (spool->queued_bytes > MOST_QUEUED_BYTES)
        pthread_cond_wait(&spool->changed, &spool->lock);
    vector_push(&spool->transfers, (struct transfer){offset, *bytes});
    spool->queued_bytes += bytes->capacity;
    pthread_cond_broadcast(&spool->changed);
    pthread_mutex_unlock(&spool->lock);
    *bytes = (byte_buffer){0};
}

void spool_sync(struct spool *spool)
{
    spool_write(spool, 0, &(byte_buffer){0});
}

int spool_failure(struct spool *spool)
{
    return spool->failure;
}

int spool_finish(struct spool *spool)
{
    pthread_mutex_lock(&spool->lock);
    spool->finishing = true;
    pthread_cond_broadcast(&spool->changed);
    pthread_mutex_unlock(&spool->lock);
    pthread_join(spool->thread, NULL);
    const int failure = spool->failure;
    free(spool);
    return failure;
}
