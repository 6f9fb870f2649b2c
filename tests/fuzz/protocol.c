/* Messages between the tuner and a worker, each with a body of one byte and a setup attached. */
#include <sys/socket.h>

#include "tests/fuzz/fuzz.h"
#include "tuner/measure/protocol.h"
#include "tuner/measure/worker_setup.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && write(ends[1], data, size) == (ssize_t)size);
    close(ends[1]);
    text attached = {0};
    for (char body; protocol_receive(ends[0], &body, 1, &attached);) {
        REQUIRE(attached.length < size);
        worker_setup setup;
        if (!worker_setup_read(&attached, -1, &setup))
            REQUIRE(strlen(setup.path) + strlen(setup.device) < attached.length);
        file_set_free(&setup.files);
    }
    text_free(&attached);
    close(ends[0]);
    return 0;
}
