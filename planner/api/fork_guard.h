/* Makes fork() wait while the library holds a lock, so that a child never inherits a locked one. */
#ifndef PLANNER_API_FORK_GUARD_H
#define PLANNER_API_FORK_GUARD_H

/* Registers the fork handlers, once. Thread-safe. */
void fork_guard_install(void);
/* Enclose every use of a lock with these two. They do not nest. */
void fork_guard_enter(void);
void fork_guard_leave(void);

#endif
