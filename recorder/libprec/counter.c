#include "recorder/libprec/counter.h"

#include "recorder/libprec/user_page.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* read and close go through syscall, since libc's are points at which a thread may be cancelled. */

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* libprec uses only the lower half of the program's limit on descriptors. */
static bool can_spare(int fd)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd < limit.rlim_cur / 2;
}

static bool is_ours(const struct counter *counter)
{
    uint64_t id;
    return counter->is_open && ioctl(counter->fd, PERF_EVENT_IOC_ID, &id) == 0 && id == counter->id;
}

int prec_counter_open(struct counter *counter, void *attr)
{
    const int fd = (int)syscall(SYS_perf_event_open, attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return errno;
    const int errnum = !can_spare(fd) ? EMFILE : ioctl(fd, PERF_EVENT_IOC_ID, &counter->id) ? errno : 0;
    if (errnum) {
        syscall(SYS_close, fd);
        return errnum;
    }
    counter->is_open = true;
    counter->fd = fd;

    struct perf_event_mmap_page *page = mmap(NULL, page_size(), PROT_READ, MAP_SHARED, fd, 0);
    if (page != MAP_FAILED && page->cap_user_rdpmc)
        counter->page = page;
    else if (page != MAP_FAILED)
        munmap(page, page_size());
    return 0;
}

void prec_counter_close(struct counter *counter)
{
    if (counter->page)
        munmap(counter->page, page_size());
    if (is_ours(counter))
        syscall(SYS_close, counter->fd);
    *counter = (struct counter){0};
}

bool prec_counter_read(const struct counter *counter, uint64_t *count)
{
    if (counter->page && user_page_read(counter->page, cpu_read_register, count))
        return true;
    return is_ours(counter) && syscall(SYS_read, counter->fd, count, sizeof *count) == sizeof *count;
}
