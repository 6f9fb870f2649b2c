/* Makes fork() wait while another thread holds a lock of the library's or of SQLite's, so that a child never
 * inherits one that nobody will release. */
#ifndef BASE_FORK_GUARD_H
#define BASE_FORK_GUARD_H

/* Enclose every use of such a lock with these two, on one thread. They nest. */
void fork_guard_enter(void);
void fork_guard_leave(void);

#endif
