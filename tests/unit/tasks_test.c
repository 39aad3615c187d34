/* Following processes and threads, on a made-up host. */
#include "base/quantity.h"
#include "recorder/host/procfs.h"
#include "recorder/pipeline/tasks.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/made_up_host.h"

#include <unistd.h>

#define SERVER_MAPS                                                                                          \
    "1000-2000 r-xp 00003000 08:01 11 /opt/server\n"                                                         \
    "2000-3000 rw-p 00004000 08:01 11 /opt/server\n"                                                         \
    "7000-9000 r-xp 00000000 08:01 12 /opt/libold.so (deleted)\n"

struct watched {
    struct images images;
    struct jits jits;
    struct tasks tasks;
};

static struct tasks *watch(struct watched *watched, const struct host *host)
{
    *watched = (struct watched){.images.host = host, .jits.host = host};
    watched->tasks = (struct tasks){.host = host, .images = &watched->images, .jits = &watched->jits};
    return &watched->tasks;
}

static void watched_free(struct watched *watched)
{
    tasks_free(&watched->tasks);
    images_free(&watched->images);
    jits_free(&watched->jits);
}

#define WATCH(host)                                                                                          \
    CLEANUP(watched_free) struct watched watched;                                                            \
    struct tasks *tasks = watch(&watched, host)

static const char *path_at(struct tasks *tasks, uint32_t pid, uint64_t address)
{
    const struct mapping *mapping = address_space_find(&tasks_process(tasks, pid)->space, address);
    return mapping ? mapping->image->record.path : "unmapped";
}

static const struct thread_record *record_of(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
    return &tasks_thread(tasks, (struct task_id){pid, tid})->record;
}

static void map(struct tasks *tasks, uint32_t pid, uint64_t start, const char *path)
{
    tasks_map(tasks, pid, &(struct mapping_report){.start = start, .size = 0x1000, .path = path});
}

TEST(a_stat_line_is_read_whatever_the_name_holds)
{
    struct procfs_stat status;
    assert_true(
        procfs_parse_stat("7 (a) R (b) D 3 7 7 0 -1 2097152 10 0 5 0 200 100 0 0 20 0 1 0 900 0 0 0 0 0 0 0 "
                          "0 0 0 0 0 0 0 0 17 6 0 0",
                          &status));
    const uint64_t tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
    assert_string_equal(status.name, "a) R (b");
    assert_int_equal(status.state, 'D');
    assert_true(status.is_kernel);
    assert_int_equal(status.parent_pid, 3);
    assert_int_equal(status.faults, 15);
    assert_int_equal(status.user_ns, 200 * tick_ns);
    assert_int_equal(status.system_ns, 100 * tick_ns);
    assert_int_equal(status.started_boot_ns, 900 * tick_ns);
    assert_int_equal(status.cpu, 6);
    assert_false(procfs_parse_stat("7 (a) R 3 7", &status));
    assert_false(procfs_parse_stat("7 (a)", &status));
    assert_false(procfs_parse_stat("", &status));
}

TEST(a_task_never_heard_of_is_read_from_the_host)
{
    made_up_process(*state, 10, "server", SERVER_MAPS);
    made_up_thread(*state, 10, 11, "worker");
    made_up_file(*state, "4:cpu,cpuacct:/old\n0::/web\n", "/proc/10/cgroup");
    made_up_file(*state, "Name:\tserver\nNSpid:\t10\t1\n", "/proc/10/status");
    AUTO_FREE char *link = host_path(*state, "/proc/10/exe");
    assert_int_equal(symlink("/opt/server", link), 0);
    WATCH(*state);

    const struct thread_record *worker = record_of(tasks, 10, 11);
    assert_string_equal(worker->name, "worker");
    assert_string_equal(worker->process_name, "server");
    assert_string_equal(worker->cgroup, "/web");
    assert_string_equal(worker->application->path, "/opt/server");
    assert_int_equal(worker->own_pid, 1);
    assert_string_equal(path_at(tasks, 10, 0x1fff), "/opt/server");
    assert_string_equal(path_at(tasks, 10, 0x2000), "unmapped");
    assert_string_equal(path_at(tasks, 10, 0x8000), "/opt/libold.so");
}

TEST(a_child_gets_a_copy_of_the_maps_and_a_thread_shares_them)
{
    made_up_process(*state, 10, "server", SERVER_MAPS);
    WATCH(*state);
    tasks_fork(tasks, (struct task_id){10, 10}, (struct task_id){20, 20});
    tasks_fork(tasks, (struct task_id){10, 10}, (struct task_id){10, 11});
    map(tasks, 10, 0x1000, "/opt/plugin.so");

    assert_string_equal(path_at(tasks, 20, 0x1000), "/opt/server");
    assert_string_equal(path_at(tasks, 10, 0x1000), "/opt/plugin.so");
    assert_ptr_equal(tasks_thread(tasks, (struct task_id){10, 11})->process, tasks_process(tasks, 10));
    assert_string_equal(record_of(tasks, 20, 20)->name, "server");
}

TEST(an_exec_forgets_the_maps_and_takes_the_first_file_as_the_application)
{
    made_up_process(*state, 10, "sh", SERVER_MAPS);
    WATCH(*state);
    tasks_scan(tasks, 10);
    tasks_exec(tasks, 10, "cc1");
    assert_null(record_of(tasks, 10, 10)->application);
    assert_string_equal(path_at(tasks, 10, 0x1000), "unmapped");

    map(tasks, 10, 0x4000, "/opt/cc1");
    map(tasks, 10, 0x5000, "/opt/ld.so");
    assert_string_equal(record_of(tasks, 10, 10)->application->path, "/opt/cc1");
    assert_string_equal(record_of(tasks, 10, 10)->process_name, "cc1");
}

TEST(only_the_leader_renames_its_process)
{
    made_up_process(*state, 10, "server", SERVER_MAPS);
    WATCH(*state);
    tasks_rename(tasks, (struct task_id){10, 11}, "worker");
    assert_string_equal(record_of(tasks, 10, 11)->process_name, "server");
    tasks_rename(tasks, (struct task_id){10, 10}, "master");
    assert_string_equal(record_of(tasks, 10, 11)->process_name, "master");
    assert_string_equal(record_of(tasks, 10, 11)->name, "worker");
}

TEST(after_lost_records_the_maps_are_read_again)
{
    made_up_process(*state, 10, "server", SERVER_MAPS);
    WATCH(*state);
    tasks_scan(tasks, 10);
    made_up_process(*state, 10, "server", "1000-2000 r-xp 00000000 08:01 13 /opt/new.so\n");
    assert_string_equal(path_at(tasks, 10, 0x1000), "/opt/server");
    tasks_distrust(tasks);
    assert_string_equal(path_at(tasks, 10, 0x1000), "/opt/new.so");
    assert_string_equal(path_at(tasks, 10, 0x8000), "unmapped");
}

TEST(what_has_exited_outlasts_one_sweep_and_not_two)
{
    made_up_process(*state, 10, "server", SERVER_MAPS);
    WATCH(*state);
    tasks_scan(tasks, 10);
    made_up_exit(*state, 10);
    tasks_exit(tasks, (struct task_id){10, 10});
    assert_false(tasks_any_alive(tasks, false));
    tasks_sweep(tasks);
    assert_string_equal(path_at(tasks, 10, 0x1000), "/opt/server");
    tasks_sweep(tasks);
    assert_int_equal(tasks->processes.count, 0);
}

TEST(an_exit_that_was_never_announced_is_found)
{
    made_up_process(*state, 10, "server", SERVER_MAPS);
    WATCH(*state);
    tasks_scan(tasks, 10);
    made_up_exit(*state, 10);
    assert_true(tasks_any_alive(tasks, false));
    tasks_sweep(tasks);
    tasks_sweep(tasks);
    assert_false(tasks_any_alive(tasks, false));
}

TEST(an_absent_host_tells_nothing_and_ends_nothing)
{
    const uint32_t pid = (uint32_t)getpid();
    WATCH(&absent_host);
    map(tasks, pid, 0x1000, "/opt/server");
    assert_string_equal(record_of(tasks, pid, pid)->name, "[unknown]");
    assert_null(record_of(tasks, pid, pid)->cgroup);
    for (int i = 0; i < 100; i++)
        tasks_sweep(tasks);
    assert_string_equal(path_at(tasks, pid, 0x1000), "/opt/server");
}

#define ON_HOST(test) cmocka_unit_test_setup_teardown(test, made_up_host_new, made_up_host_free)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stat_line_is_read_whatever_the_name_holds),
        ON_HOST(a_task_never_heard_of_is_read_from_the_host),
        ON_HOST(a_child_gets_a_copy_of_the_maps_and_a_thread_shares_them),
        ON_HOST(an_exec_forgets_the_maps_and_takes_the_first_file_as_the_application),
        ON_HOST(only_the_leader_renames_its_process),
        ON_HOST(after_lost_records_the_maps_are_read_again),
        ON_HOST(what_has_exited_outlasts_one_sweep_and_not_two),
        ON_HOST(an_exit_that_was_never_announced_is_found),
        cmocka_unit_test(an_absent_host_tells_nothing_and_ends_nothing),
    };
    return cmocka_run_group_tests_name("tasks", tests, NULL, NULL);
}
