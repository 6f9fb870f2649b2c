#include "cli/signals.h"

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

atomic_bool signals_interrupted;

void signals_note_interrupt(int cause)
{
    (void)cause;
    atomic_store(&signals_interrupted, true);
}

void signals_ignore_size_limit(void)
{
    signal(SIGXFSZ, SIG_IGN);
}

void signals_catch(void (*handler)(int cause))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    signals_ignore_size_limit();
}

bool signals_is_interrupted(void *unused)
{
    (void)unused;
    return atomic_load(&signals_interrupted);
}
