#include "tuner/measure/protocol.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

enum { PART_BYTES = 1 << 20 };

static bool transfer(int socket, const void *from, void *to, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t moved = from ? send(socket, (const char *)from + done, bytes - done, MSG_NOSIGNAL)
                             : recv(socket, (char *)to + done, bytes - done, 0);
        if (moved == 0 || (moved < 0 && errno != EINTR))
            return false;
        done += moved > 0 ? (size_t)moved : 0;
    }
    return true;
}

bool protocol_send(int socket, const void *body, size_t body_bytes, const void *attached,
                   size_t attached_bytes)
{
    return transfer(socket, body, NULL, body_bytes) &&
           transfer(socket, &attached_bytes, NULL, sizeof attached_bytes) &&
           transfer(socket, attached, NULL, attached_bytes);
}

bool protocol_receive(int socket, void *body, size_t body_bytes, text *attached)
{
    size_t length = 0;
    text_truncate(attached, 0);
    if (!transfer(socket, NULL, body, body_bytes) || !transfer(socket, NULL, &length, sizeof length))
        return false;
    /* A kernel on the CPU can overwrite what its worker sends, so memory follows the bytes that do arrive. */
    while (attached->length < length) {
        size_t part = MINIMUM(length - attached->length, PART_BYTES);
        char *room = text_extend(attached, part);
        if (!room || !transfer(socket, NULL, room, part))
            return false;
    }
    return text_extend(attached, 0) != NULL;
}

ktune_status protocol_read_setup(const text *attached, worker_setup *result)
{
    *result = (worker_setup){0};
    const char *at = text_string(attached), *end = at + attached->length;
    for (size_t i = 0; at + strlen(at) < end; at += strlen(at) + 1, i++) {
        if (i < 2)
            *(i ? &result->device : &result->path) = at;
        else if (!*at)
            return file_set_unpack(&result->files, at + 1, (size_t)(end - at - 1));
        else if (i - 2 < TEMPLATE_MAX_SETTINGS)
            result->settings[i - 2] = at;
    }
    return FAIL(KTUNE_INVALID_INPUT, "the worker's setup is cut short");
}
