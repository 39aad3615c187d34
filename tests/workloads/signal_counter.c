/* signal_counter: makes the file ready, and writes an x to the file heard for each signal that it can catch.
 * Once the file stop exists, exits with 40 plus their number. */
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

static volatile sig_atomic_t count;
static int heard_fd;

static void hear(int number)
{
    (void)number;
    count += (int)write(heard_fd, "x", 1);
}

int main(void)
{
    heard_fd = creat("heard", 0666);
    for (int number = 1; number <= SIGRTMAX; number++)
        if (number != SIGCONT)
            signal(number, hear);
    close(creat("ready", 0666));
    while (access("stop", F_OK) != 0)
        usleep(5000);
    return 40 + count;
}
