#include "tuner/measure/supervisor.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tuner/measure/protocol.h"

/* Any signal but a child's that has not ended, and anything on the control socket, is the order to stop. */
static int await_child(pid_t child, int signals)
{
    int status = 0;
    for (;;) {
        struct pollfd watched[] = {{.fd = WORKER_CONTROL, .events = POLLIN},
                                   {.fd = signals, .events = POLLIN}};
        struct signalfd_siginfo cause = {0};
        if (poll(watched, COUNT_OF(watched), -1) < 0 && errno == EINTR)
            continue;
        if (watched[0].revents || read(signals, &cause, sizeof cause) < 0 || cause.ssi_signo != SIGCHLD)
            break;
        if (waitpid(child, &status, WNOHANG) == child)
            return status;
    }
    /* A process that is dying has its status already, so this does not change it. */
    kill(child, SIGKILL);
    waitpid(child, &status, 0);
    return status;
}

bool supervisor_fork(void)
{
    sigset_t caught, before;
    sigemptyset(&caught);
    sigaddset(&caught, SIGCHLD);
    sigaddset(&caught, SIGTERM);
    sigprocmask(SIG_BLOCK, &caught, &before);
    /* A child of the host program may hold the control socket open after the tuner has died. */
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    int signals = signalfd(-1, &caught, SFD_CLOEXEC);
    pid_t self = getpid(), child = signals < 0 ? -1 : fork();
    if (child < 0)
        return false;
    if (child == 0) {
        close(signals);
        close(WORKER_CONTROL);
        sigprocmask(SIG_SETMASK, &before, NULL);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != self)
            _exit(1);
        return true;
    }
    int status = await_child(child, signals);
    protocol_write(WORKER_CONTROL, &status, sizeof status);
    shutdown(WORKER_SOCKET, SHUT_RDWR); /* whoever else has come to hold it */
    kill(-self, SIGKILL);
    _exit(0);
}
