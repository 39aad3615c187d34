#include "recorder/replay/wire.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

bool wire_send(int socket, const void *bytes, size_t size, int descriptor)
{
    union control control = {.bytes = {0}};
    struct iovec rest = {(void *)bytes, size};
    struct msghdr message = {.msg_iov = &rest, .msg_iovlen = 1};
    if (descriptor != WIRE_NO_DESCRIPTOR) {
        control.header.cmsg_len = CMSG_LEN(sizeof descriptor);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&control.header), &descriptor, sizeof descriptor);
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
    }
    while (rest.iov_len) {
        const ssize_t count = TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL));
        if (count <= 0)
            return false;
        rest = (struct iovec){(char *)rest.iov_base + count, rest.iov_len - (size_t)count};
        message.msg_controllen = 0;
    }
    return true;
}

bool wire_receive(int socket, void *bytes, size_t size, int *descriptor)
{
    union control control;
    struct iovec rest = {bytes, size};
    if (descriptor)
        *descriptor = WIRE_NO_DESCRIPTOR;
    while (rest.iov_len) {
        const bool awaits_descriptor = descriptor && *descriptor == WIRE_NO_DESCRIPTOR;
        struct msghdr message = {.msg_iov = &rest,
                                 .msg_iovlen = 1,
                                 .msg_control = &control,
                                 .msg_controllen = awaits_descriptor ? CMSG_LEN(sizeof(int)) : 0};
        const ssize_t count = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
        if (count <= 0)
            return false;
        if (awaits_descriptor && message.msg_controllen && control.header.cmsg_type == SCM_RIGHTS)
            memcpy(descriptor, CMSG_DATA(&control.header), sizeof *descriptor);
        rest = (struct iovec){(char *)rest.iov_base + count, rest.iov_len - (size_t)count};
    }
    return true;
}
