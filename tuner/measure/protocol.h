/* How the tuner and a worker process talk. Each first sends its greeting. After that, every message is a
 * struct of request.h with bytes attached. */
#ifndef TUNER_MEASURE_PROTOCOL_H
#define TUNER_MEASURE_PROTOCOL_H

#include <stdint.h>

#include "base/text.h"

#define WORKER_PROGRAM "ktune-worker"
#define WORKER_FLAG "--worker"

/* A worker's descriptors. On the second, it sends the wait status of the process that ran the kernels, and
 * the tuner ends it by closing its own side. The third is shared memory that holds a phase_mark. */
enum { WORKER_SOCKET = 3, WORKER_CONTROL = 4, WORKER_PHASE = 5 };

enum { PROTOCOL_VERSION = 6 };

/* A worker's phase, plus PHASE_COUNT for each time that it has entered one. A message would wake the tuner
 * just as a kernel is timed. */
typedef _Atomic uint64_t phase_mark;

/* The two sides work together only if their greetings are equal. Its size never changes, so that any version
 * can tell what any other is. */
typedef struct greeting {
    char text[64];
} greeting;

greeting protocol_greeting(void);

/* These return false when the other side is gone. */
bool protocol_write(int socket, const void *data, size_t bytes);
bool protocol_read(int socket, void *data, size_t bytes);
bool protocol_send(int socket, const void *body, size_t body_bytes, const void *attached,
                   size_t attached_bytes);
bool protocol_receive(int socket, void *body, size_t body_bytes, text *attached);
bool protocol_send_descriptor(int socket, int descriptor);
bool protocol_receive_descriptor(int socket, int *descriptor);

#endif
