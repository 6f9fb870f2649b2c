#include "tuner/measure/protocol.h"

#include <errno.h>
#include <sys/socket.h>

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
    char *room = text_extend(attached, length);
    return room && transfer(socket, NULL, room, length);
}
