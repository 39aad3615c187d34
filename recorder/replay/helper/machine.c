#include "recorder/replay/helper/machine.h"

#include "base/memory.h"

#include <asm/prctl.h>
#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define SIGNAL_STACK_BYTES (256 << 10)

static const int fault_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};

/* A signal handler has no other way to find it. */
static struct machine *the_machine;

static bool is_within(uintptr_t address, const void *start, size_t size)
{
    return address - (uintptr_t)start < size;
}

static bool empty_log(struct machine *machine)
{
    struct arena *arena = machine->arena;
    const size_t count = (size_t)(arena->log_end - arena->log);
    arena->log_end = arena->log;
    return !count || machine->client.take_log(machine->client.context, arena->log, count);
}

static void handle_fault(int number, siginfo_t *info, void *context)
{
    struct machine *machine = the_machine;
    struct arena *arena = machine->arena;
    greg_t *ip = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    const uintptr_t address = (uintptr_t)info->si_addr;
    if (!is_within((uintptr_t)*ip, arena->code, sizeof arena->code))
        _exit(128 + number);
    enum replay_end end = END_UNSUPPORTED;
    if (number == SIGSEGV && is_within(address, arena->guard, sizeof arena->guard)) {
        end = END_LENGTH;
        *ip -= EMITTED_NEAR_BYTES;
        if (empty_log(machine))
            return;
    } else if (number == SIGSEGV && machine->client.fetch(machine->client.context, address, &end)) {
        return;
    }
    machine->end = end;
    machine->has_ended = true;
    *ip = (greg_t)arena->abandon;
}

static void set_fault_action(const struct sigaction *action)
{
    for (size_t i = 0; i < COUNT_OF(fault_signals); i++)
        sigaction(fault_signals[i], action, NULL);
}

bool machine_open(struct machine *machine, const struct machine_client *client)
{
    *machine = (struct machine){.client = *client, .arena = arena_new()};
    if (!machine->arena)
        return false;
    the_machine = machine;
    machine->translator = translator_new(machine->arena, client->read_code, client->context);
    /* The stack pointer is the program's when a fault comes. */
    machine->signal_stack = memory_new(1, SIGNAL_STACK_BYTES);
    set_fault_action(&(struct sigaction){.sa_sigaction = handle_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK});
    return sigaltstack(&(stack_t){.ss_sp = machine->signal_stack, .ss_size = SIGNAL_STACK_BYTES}, NULL) == 0;
}

void machine_close(struct machine *machine)
{
    set_fault_action(&(struct sigaction){.sa_handler = SIG_DFL});
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    free(machine->signal_stack);
    translator_free(machine->translator);
    arena_free(machine->arena);
    the_machine = NULL;
}

enum replay_end machine_run(struct machine *machine, const struct replay_thread *thread)
{
    struct arena *arena = machine->arena;
    if (syscall(SYS_arch_prctl, ARCH_SET_GS, thread->fs_base) != 0)
        return END_UNSUPPORTED;
    arena_set_registers(arena, thread);
    arena->log_end = arena->log;
    arena->heap_end = 0;
    machine->has_ended = false;
    enum replay_end end = END_LENGTH;
    for (arena->next = translator_find(machine->translator, thread->ip, &end); arena->next;
         arena->next = translator_follow_exit(machine->translator, &end)) {
        arena->enter();
        if (machine->has_ended) {
            end = machine->end;
            break;
        }
        if (translator_exit_is_system_call(machine->translator) &&
            !system_call_imitate(arena, machine->client.read_file, machine->client.context)) {
            end = END_KERNEL;
            break;
        }
    }
    empty_log(machine);
    return end;
}
