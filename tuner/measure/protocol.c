#include "tuner/measure/protocol.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tuner/measure/request.h"

enum { PART_BYTES = 1 << 20, SMALL_BYTES = 4096 };
_Static_assert(sizeof(request) < SMALL_BYTES / 2 && sizeof(reply) < SMALL_BYTES / 2,
               "a body is sent from a buffer");

greeting protocol_greeting(void)
{
    greeting ours = {{0}};
    snprintf(ours.text, sizeof ours.text, "ktune %s, protocol %d.%zu.%zu", KTUNE_VERSION, PROTOCOL_VERSION,
             sizeof(request), sizeof(reply));
    return ours;
}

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

bool protocol_write(int socket, const void *data, size_t bytes)
{
    return transfer(socket, data, NULL, bytes);
}

bool protocol_read(int socket, void *data, size_t bytes)
{
    return transfer(socket, NULL, data, bytes);
}

bool protocol_send(int socket, const void *body, size_t body_bytes, const void *attached,
                   size_t attached_bytes)
{
    /* In one piece where it is small, so that the other side wakes only once. */
    char whole[SMALL_BYTES];
    size_t head_bytes = body_bytes + sizeof attached_bytes;
    if (head_bytes > sizeof whole)
        return false;
    size_t joined = MINIMUM(attached_bytes, sizeof whole - head_bytes);
    memcpy(whole, body, body_bytes);
    memcpy(whole + body_bytes, &attached_bytes, sizeof attached_bytes);
    if (joined)
        memcpy(whole + head_bytes, attached, joined);
    return protocol_write(socket, whole, head_bytes + joined) &&
           (joined == attached_bytes ||
            protocol_write(socket, (const char *)attached + joined, attached_bytes - joined));
}

bool protocol_receive(int socket, void *body, size_t body_bytes, text *attached)
{
    size_t length = 0;
    text_truncate(attached, 0);
    if (!protocol_read(socket, body, body_bytes) || !protocol_read(socket, &length, sizeof length))
        return false;
    /* A kernel on the CPU can overwrite what its worker sends, so memory follows the bytes that do arrive. */
    while (attached->length < length) {
        size_t part = MINIMUM(length - attached->length, PART_BYTES);
        char *room = text_extend(attached, part);
        if (!room || !protocol_read(socket, room, part))
            return false;
    }
    return text_extend(attached, 0) != NULL;
}

/* A descriptor travels with one byte. */
typedef struct descriptor_message {
    char byte;
    struct iovec body;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr message;
} descriptor_message;

static void open_descriptor_message(descriptor_message *self)
{
    *self = (descriptor_message){.body = {&self->byte, 1}};
    self->message = (struct msghdr){.msg_iov = &self->body,
                                    .msg_iovlen = 1,
                                    .msg_control = self->control,
                                    .msg_controllen = sizeof self->control};
}

bool protocol_send_descriptor(int socket, int descriptor)
{
    descriptor_message sent;
    open_descriptor_message(&sent);
    struct cmsghdr *head = CMSG_FIRSTHDR(&sent.message);
    *head = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof descriptor), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(head), &descriptor, sizeof descriptor);
    return TEMP_FAILURE_RETRY(sendmsg(socket, &sent.message, MSG_NOSIGNAL)) == 1;
}

bool protocol_receive_descriptor(int socket, int *descriptor)
{
    descriptor_message received;
    open_descriptor_message(&received);
    bool has_byte = TEMP_FAILURE_RETRY(recvmsg(socket, &received.message, MSG_CMSG_CLOEXEC)) == 1;
    const struct cmsghdr *head = has_byte ? CMSG_FIRSTHDR(&received.message) : NULL;
    if (head)
        memcpy(descriptor, CMSG_DATA(head), sizeof *descriptor);
    return head != NULL;
}
