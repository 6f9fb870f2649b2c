#include "tuner/measure/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/number.h"

enum { MAX_WORKERS = 256, POLL_MILLISECONDS = 50, OUTPUT_TAIL = 400 };

/* Filling buffers, and a slow reference, are no configuration's fault: they get this many times the limits.
 */
static const double PATIENCE_FACTOR = 10;

/* Its own process group keeps the terminal's Ctrl-C away from it, and lets one signal end its compilers too.
 */
static int spawn(process *worker, int socket)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_adddup2(&actions, worker->output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, worker->output, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, socket, WORKER_SOCKET);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    char name[] = "ktune", command[] = WORKER_COMMAND;
    int error = posix_spawn(&worker->id, "/proc/self/exe", &actions, &attributes,
                            (char *[]){name, command, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return error;
}

static ktune_status start(process *worker)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0)
        return FAIL(KTUNE_IO_FAILED, "cannot start a worker: %s", strerror(errno));
    /* What drivers and kernels print is kept out of the results, and quoted if the worker dies. */
    worker->output = memfd_create("ktune-worker-output", MFD_CLOEXEC);
    worker->socket = pair[0];
    int error =
        worker->output < 0 || fcntl(worker->output, F_SETFL, O_APPEND) != 0 ? errno : spawn(worker, pair[1]);
    close(pair[1]);
    if (!error)
        return KTUNE_OK;
    close(pair[0]);
    if (worker->output >= 0)
        close(worker->output);
    worker->id = 0;
    return FAIL(KTUNE_IO_FAILED, "cannot start a worker: %s", strerror(error));
}

/* Returns its wait status. */
static int reap(process *worker)
{
    int status = 0;
    kill(-worker->id, SIGKILL);
    while (waitpid(worker->id, &status, 0) < 0 && errno == EINTR) {
    }
    close(worker->socket);
    close(worker->output);
    worker->id = 0;
    worker->busy = false;
    return status;
}

void process_stop(process *worker)
{
    if (worker->id)
        reap(worker);
}

static void read_last_line(const process *worker, char line[OUTPUT_TAIL])
{
    off_t size = lseek(worker->output, 0, SEEK_END);
    ssize_t length = pread(worker->output, line, OUTPUT_TAIL - 1, MAXIMUM(size - OUTPUT_TAIL + 1, 0));
    while (length > 0 && line[length - 1] == '\n')
        length--;
    line[MAXIMUM(length, 0)] = '\0';
    const char *start = strrchr(line, '\n');
    if (start)
        memmove(line, start + 1, strlen(start));
}

/* The socket closed. A dying process has its status already, so the kill in `reap` does not change it. */
static void note_death(process *worker)
{
    char line[OUTPUT_TAIL];
    read_last_line(worker, line);
    int status = reap(worker), cause = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    bool outside = cause == SIGKILL || cause == SIGTERM || cause == SIGINT || cause == SIGHUP ||
                   cause == SIGQUIT || cause == SIGXCPU || cause == SIGXFSZ;
    worker->ended = outside ? ENDED_KILLED : ENDED_CRASH;
    text_truncate(&worker->attached, 0);
    if (cause)
        text_format(&worker->attached, "the worker died: %s", strsignal(cause));
    else
        text_format(&worker->attached, "the worker exited with status %d", WEXITSTATUS(status));
    if (*line)
        text_format(&worker->attached, "; it last printed: %s", line);
}

ktune_status process_send(process *worker, const text *setup, const request *order, const text *attached)
{
    bool fresh = !worker->id;
    if (fresh)
        TRY(start(worker));
    else if (ftruncate(worker->output, 0) != 0)
        return FAIL(KTUNE_IO_FAILED, "cannot reset a worker's output: %s", strerror(errno));
    worker->busy = true;
    worker->skipped_replies = fresh;
    worker->now = PHASE_HOST;
    worker->spent = 0;
    /* A send that fails shows as a closed socket in process_wait. */
    if (fresh)
        protocol_send(worker->socket, &(request){.kind = REQUEST_SETUP}, sizeof *order, setup->data,
                      setup->length);
    protocol_send(worker->socket, order, sizeof *order, attached ? attached->data : NULL,
                  attached ? attached->length : 0);
    return KTUNE_OK;
}

/* Whether the request is over. */
static bool read_reply(process *worker)
{
    if (!protocol_receive(worker->socket, &worker->answer, sizeof worker->answer, &worker->attached)) {
        note_death(worker);
        return true;
    }
    worker->spent = 0;
    if (!worker->answer.done) {
        worker->now = worker->answer.next_phase;
        return false;
    }
    if (worker->skipped_replies > 0 && !worker->answer.status) {
        worker->skipped_replies--;
        return false;
    }
    if (worker->skipped_replies > 0)
        reap(worker);
    worker->ended = ENDED_ANSWER;
    worker->busy = false;
    return true;
}

static bool check_time(process *worker, const process_limits *limits)
{
    static const char *const activities[] = {"preparing the data", "compiling", "running", "the reference"};
    double limit = worker->now == PHASE_RUN ? limits->run_seconds
                   : worker->now == PHASE_COMPILE
                       ? limits->compile_seconds
                       : PATIENCE_FACTOR * MAXIMUM(MAXIMUM(limits->run_seconds, limits->compile_seconds), 60);
    if (worker->spent <= limit)
        return false;
    reap(worker);
    worker->ended = ENDED_TIMEOUT;
    text_truncate(&worker->attached, 0);
    text_format(&worker->attached, "%s took more than %s", activities[worker->now],
                number_duration(1000 * limit).text);
    return true;
}

ktune_status process_wait(process *workers, size_t count, const process_limits *limits, process **finished)
{
    for (*finished = NULL; !*finished;) {
        struct pollfd sockets[MAX_WORKERS];
        int busy = 0;
        count = MINIMUM(count, MAX_WORKERS);
        for (size_t i = 0; i < count; i++) {
            sockets[i] = (struct pollfd){.fd = workers[i].busy ? workers[i].socket : -1, .events = POLLIN};
            busy += workers[i].busy;
        }
        if (limits->interrupted && atomic_load(limits->interrupted))
            return FAIL(KTUNE_INTERRUPTED, "interrupted");
        if (!busy)
            return KTUNE_OK;
        double start_time = clock_seconds();
        if (poll(sockets, count, POLL_MILLISECONDS) < 0 && errno != EINTR)
            return FAIL(KTUNE_IO_FAILED, "cannot wait for the workers: %s", strerror(errno));
        /* Capped, so that time spent suspended, as by Ctrl-Z, counts against nobody. */
        double elapsed = MINIMUM(clock_seconds() - start_time, 4e-3 * POLL_MILLISECONDS) /
                         (limits->share_cores ? busy : 1);
        for (size_t i = 0; i < count; i++) {
            workers[i].spent += elapsed;
            if (!*finished && workers[i].busy &&
                (sockets[i].revents ? read_reply(&workers[i]) : check_time(&workers[i], limits)))
                *finished = &workers[i];
        }
    }
    return KTUNE_OK;
}
