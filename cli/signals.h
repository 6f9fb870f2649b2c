/* The signals that the command answers. */
#ifndef CLI_SIGNALS_H
#define CLI_SIGNALS_H

#include <stdatomic.h>
#include <stdbool.h>

/* Set by the first Ctrl-C or SIGTERM after signals_catch(signals_note_interrupt). */
extern atomic_bool signals_interrupted;
void signals_note_interrupt(int cause);

/* A limit on file size is then reported like a full disk. */
void signals_ignore_size_limit(void);
/* That, and `handler` for the first Ctrl-C and the first SIGTERM. Call it after the devices are open, because
 * a driver may install handlers too. */
void signals_catch(void (*handler)(int cause));

/* For a cancel_check. */
bool signals_is_interrupted(void *unused);

#endif
