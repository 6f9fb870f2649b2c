/* Makes fork() wait while another thread holds a lock of the library's or of SQLite's, so that a child never
 * inherits one that nobody will release. */
#ifndef BASE_FORK_GUARD_H
#define BASE_FORK_GUARD_H

#include <sys/types.h>

/* Enclose every use of such a lock with these two, on one thread. They nest. */
void fork_guard_enter(void);
void fork_guard_leave(void);

/* As getpid(), without a system call. */
pid_t fork_guard_process(void);

#endif
