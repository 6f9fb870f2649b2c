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
#include "tuner/measure/protocol.h"

enum { POLL_MILLISECONDS = 50, OUTPUT_TAIL = 400, OUTPUT_KEPT = 16 << 20, FIRST_SPARE_DESCRIPTOR = 10 };

/* Filling buffers, and a slow reference, are no configuration's fault: they get this many times the limits.
 */
static const double PATIENCE_FACTOR = 10;
static const double GREETING_SECONDS = 60, STOP_SECONDS = 10;

/* Its own process group keeps the terminal's Ctrl-C away from it, and lets one signal end its compilers too.
 */
static int spawn(process *worker, int socket, int control)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawn_file_actions_adddup2(&actions, worker->output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, worker->output, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, socket, WORKER_SOCKET);
    posix_spawn_file_actions_adddup2(&actions, control, WORKER_CONTROL);
    posix_spawn_file_actions_adddup2(&actions, worker->mark.descriptor, WORKER_PHASE);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    char name[] = WORKER_PROGRAM, flag[] = WORKER_FLAG;
    int error =
        posix_spawn(&worker->id, worker->path, &actions, &attributes, (char *[]){name, flag, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return error;
}

/* A low number may be one that the worker's descriptors are moved to, or a standard stream that the host
 * program has closed and still prints to. */
static bool move_up(int *descriptor)
{
    int moved = *descriptor < 0 ? -1 : fcntl(*descriptor, F_DUPFD_CLOEXEC, FIRST_SPARE_DESCRIPTOR);
    if (moved >= 0) {
        close(*descriptor);
        *descriptor = moved;
    }
    return moved >= 0;
}

static bool open_pair(int *ours, int *theirs)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0)
        return false;
    *ours = pair[0];
    *theirs = pair[1];
    return move_up(ours) && move_up(theirs);
}

static void close_descriptor(int descriptor)
{
    if (descriptor >= 0)
        close(descriptor);
}

static void forget(process *worker)
{
    close_descriptor(worker->socket);
    close_descriptor(worker->control);
    close_descriptor(worker->output);
    shared_memory_free(&worker->mark);
    worker->id = 0;
    worker->busy = worker->paused = false;
}

ktune_status process_start(process *worker, const char *path, const setup_message *setup)
{
    int socket = -1, control = -1;
    TRY(shared_memory_create(sizeof(phase_mark), &worker->mark));
    worker->seen_mark = 0;
    worker->path = path;
    worker->state = AWAITS_GREETING;
    worker->socket = worker->control = -1;
    /* What drivers and kernels print is kept out of the results, and quoted if the worker dies. */
    worker->output = memfd_create("ktune-worker-output", MFD_CLOEXEC);
    bool opened = move_up(&worker->mark.descriptor) && move_up(&worker->output) &&
                  fcntl(worker->output, F_SETFL, O_APPEND) == 0 && open_pair(&worker->socket, &socket) &&
                  open_pair(&worker->control, &control);
    int error = opened ? spawn(worker, socket, control) : errno;
    close_descriptor(socket);
    close_descriptor(control);
    if (error) {
        forget(worker);
        return FAIL(KTUNE_IO_FAILED, "cannot start %s: %s", path, strerror(error));
    }
    /* A send that fails shows as a closed socket in process_wait. */
    greeting ours = protocol_greeting();
    protocol_write(worker->socket, &ours, sizeof ours);
    protocol_send(worker->socket, &(request){.kind = REQUEST_SETUP}, sizeof(request), setup->attached.data,
                  setup->attached.length);
    for (size_t i = 0; i < setup->descriptors.count; i++)
        protocol_send_descriptor(worker->socket, setup->descriptors.items[i]);
    return KTUNE_OK;
}

static bool await_readable(int descriptor, double seconds)
{
    double deadline = clock_seconds() + seconds;
    do {
        if (poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, POLL_MILLISECONDS) > 0)
            return true;
    } while (clock_seconds() < deadline);
    return false;
}

/* Returns the wait status of the process that ran the kernels, once that is gone and has left the device.
 * Its id is signalled only while its open socket shows that the id is still its own. */
static int end_process(process *worker)
{
    int reported = 0, own = W_EXITCODE(0, SIGKILL);
    shutdown(worker->control, SHUT_WR);
    bool answers = await_readable(worker->control, worker->state == AWAITS_GREETING ? 0 : STOP_SECONDS);
    if (!answers)
        kill(-worker->id, SIGKILL);
    bool has_report = answers && protocol_read(worker->control, &reported, sizeof reported);
    /* The host program may have reaped it already. */
    while (waitpid(worker->id, &own, 0) < 0 && errno == EINTR) {
    }
    return has_report ? reported : own;
}

void process_stop(process *worker)
{
    if (!worker->id)
        return;
    end_process(worker);
    forget(worker);
}

/* Its first process stays awake, to end the others if the tuner dies meanwhile. */
void process_pause(process *worker, bool paused)
{
    if (!worker->id || worker->paused == paused)
        return;
    worker->paused = paused;
    kill(-worker->id, paused ? SIGSTOP : SIGCONT);
    if (paused)
        kill(worker->id, SIGCONT);
}

static void keep_output(process *worker)
{
    text *printed = &worker->outcome.printed;
    off_t size = worker->keeps_output ? lseek(worker->output, 0, SEEK_END) : 0;
    size_t wanted = (size_t)MINIMUM(size, OUTPUT_KEPT);
    text_free(printed);
    char *room = size > 0 ? text_extend(printed, wanted) : NULL;
    if (!room)
        return;
    ssize_t length = pread(worker->output, room, wanted, 0);
    length = MAXIMUM(length, 0);
    for (ssize_t i = 0; i < length; i++)
        room[i] = room[i] ? room[i] : ' ';
    text_truncate(printed, (size_t)length - (length && room[length - 1] == '\n'));
    if (size > length)
        text_format(printed, "\n[and %s more bytes]", number_grouped((double)(size - length)).text);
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

static void follow_phase(process *worker)
{
    uint64_t mark = *(phase_mark *)worker->mark.data;
    if (mark == worker->seen_mark)
        return;
    worker->seen_mark = mark;
    worker->outcome.last_phase = (phase)(mark % PHASE_COUNT);
    worker->spent = 0;
}

/* Without a greeting, it is no worker that could run any kernel. */
static ktune_status note_death(process *worker)
{
    char line[OUTPUT_TAIL];
    text *message = &worker->outcome.attached;
    int status = end_process(worker), cause = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    follow_phase(worker);
    read_last_line(worker, line);
    keep_output(worker);
    forget(worker);
    bool outside = cause == SIGKILL || cause == SIGTERM || cause == SIGINT || cause == SIGHUP ||
                   cause == SIGQUIT || cause == SIGXCPU || cause == SIGXFSZ;
    worker->outcome.ended = outside ? ENDED_KILLED : ENDED_CRASH;
    text_truncate(message, 0);
    if (cause)
        text_format(message, "the worker died: %s", strsignal(cause));
    else
        text_format(message, "the worker exited with status %d", WEXITSTATUS(status));
    if (*line)
        text_format(message, "; it last printed: %s", line);
    if (worker->state == AWAITS_GREETING && !outside)
        return FAIL(KTUNE_IO_FAILED, "%s does not start: %s", worker->path, text_string(message));
    return KTUNE_OK;
}

ktune_status process_send(process *worker, const request *order, const text *attached, process_limits limits)
{
    if (worker->state == IS_READY && ftruncate(worker->output, 0) != 0)
        return FAIL(KTUNE_IO_FAILED, "cannot reset a worker's output: %s", strerror(errno));
    worker->busy = true;
    worker->limits = limits;
    text_truncate(&worker->outcome.warnings, 0);
    follow_phase(worker); /* to the end of the last request */
    worker->outcome.last_phase = PHASE_HOST;
    worker->spent = 0;
    protocol_send(worker->socket, order, sizeof *order, attached ? attached->data : NULL,
                  attached ? attached->length : 0);
    return KTUNE_OK;
}

static ktune_status read_greeting(process *worker)
{
    greeting ours = protocol_greeting(), theirs;
    if (!protocol_read(worker->socket, &theirs, sizeof theirs))
        return note_death(worker);
    if (memcmp(&ours, &theirs, sizeof ours) != 0)
        return FAIL(KTUNE_IO_FAILED, "%s is of another version (%.*s) than this library (%s)", worker->path,
                    (int)sizeof theirs.text, theirs.text, ours.text);
    worker->state = AWAITS_SETUP;
    return KTUNE_OK;
}

static ktune_status read_reply(process *worker)
{
    request_outcome *outcome = &worker->outcome;
    worker->spent = 0;
    if (worker->state == AWAITS_GREETING)
        return read_greeting(worker);
    if (!protocol_receive(worker->socket, &outcome->answer, sizeof outcome->answer, &outcome->attached))
        return note_death(worker);
    if (outcome->answer.is_warning) {
        text_append(&outcome->warnings, text_string(&outcome->attached), outcome->attached.length + 1);
    } else if (worker->state == AWAITS_SETUP && !outcome->answer.status) {
        worker->state = IS_READY;
    } else {
        outcome->ended = ENDED_ANSWER;
        worker->busy = false;
        keep_output(worker);
        if (worker->state == AWAITS_SETUP)
            process_stop(worker);
    }
    return KTUNE_OK;
}

static ktune_status check_time(process *worker)
{
    static const char *const activities[PHASE_COUNT] = {"preparing the data", "compiling", "running",
                                                        "running", "the reference"};
    const process_limits *limits = &worker->limits;
    request_outcome *outcome = &worker->outcome;
    follow_phase(worker);
    if (worker->state == AWAITS_GREETING && worker->spent > GREETING_SECONDS)
        return FAIL(KTUNE_IO_FAILED, "%s does not answer as " WORKER_PROGRAM " does", worker->path);
    double limit = PATIENCE_FACTOR * MAXIMUM(MAXIMUM(limits->setup, limits->compile), 60);
    if (outcome->last_phase == PHASE_RUN)
        limit = limits->run;
    else if (outcome->last_phase == PHASE_SETUP)
        limit = limits->setup;
    else if (outcome->last_phase == PHASE_COMPILE)
        limit = limits->compile;
    if (worker->spent <= limit)
        return KTUNE_OK;
    keep_output(worker);
    process_stop(worker);
    outcome->ended = ENDED_TIMEOUT;
    text_truncate(&outcome->attached, 0);
    text_format(&outcome->attached, "%s took more than %s", activities[outcome->last_phase],
                number_duration(1000 * limit).text);
    return KTUNE_OK;
}

static bool has_ended(const wait_end *end, const struct pollfd *watched)
{
    return watched->revents || (end->deadline > 0 && clock_seconds() >= end->deadline);
}

/* The later workers come first, so that none of them waits for a talkative one. */
ktune_status process_wait(process *workers, size_t count, const process_waiting *how, process **finished)
{
    struct pollfd sockets[KTUNE_MAX_JOBS + 2];
    sockets[count] = (struct pollfd){.fd = how->end.descriptor, .events = POLLIN};
    for (*finished = NULL; !*finished && !has_ended(&how->end, &sockets[count]);) {
        int running = 0;
        for (size_t i = 0; i < count; i++) {
            bool runs = workers[i].busy && !workers[i].paused;
            sockets[i] = (struct pollfd){.fd = runs ? workers[i].socket : -1, .events = POLLIN};
            running += runs;
        }
        TRY(cancel_check_poll(&how->cancel));
        if (!running && how->end.descriptor < 0)
            return KTUNE_OK;
        double start_time = clock_seconds();
        if (poll(sockets, count + 1, POLL_MILLISECONDS) < 0 && errno != EINTR)
            return FAIL(KTUNE_IO_FAILED, "cannot wait for the workers: %s", strerror(errno));
        /* Capped, so that time spent suspended, as by Ctrl-Z, counts against nobody. */
        double elapsed = MINIMUM(clock_seconds() - start_time, 4e-3 * POLL_MILLISECONDS) /
                         (how->share_cores ? MAXIMUM(running, 1) : 1);
        for (size_t i = count; i-- > 0;) {
            if (sockets[i].fd < 0)
                continue;
            workers[i].spent += elapsed;
            if (*finished)
                continue;
            TRY(sockets[i].revents ? read_reply(&workers[i]) : check_time(&workers[i]));
            *finished = workers[i].busy ? NULL : &workers[i];
        }
    }
    return KTUNE_OK;
}
