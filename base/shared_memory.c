#include "base/shared_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

bool shared_memory_is_allowed(size_t bytes)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes <= limit.rlim_cur;
}

/* A low number may be that of a standard stream which the host program has closed and still prints to. */
int shared_memory_open(void)
{
    int first = memfd_create("ktune-data", MFD_CLOEXEC);
    if (first < 0 || first > STDERR_FILENO)
        return first;
    int moved = fcntl(first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(first);
    return moved;
}

ktune_status shared_memory_map(int descriptor, size_t offset, size_t bytes, bool writable,
                               shared_memory *result)
{
    void *data =
        mmap(NULL, bytes, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, descriptor, (off_t)offset);
    if (data == MAP_FAILED)
        return FAIL(KTUNE_NO_MEMORY, "cannot map %zu bytes: %s", bytes, strerror(errno));
    *result = (shared_memory){data, bytes, -1};
    return KTUNE_OK;
}

ktune_status shared_memory_create(size_t bytes, shared_memory *result)
{
    int descriptor = shared_memory_open();
    ktune_status status = descriptor >= 0 && ftruncate(descriptor, (off_t)bytes) == 0
                              ? shared_memory_map(descriptor, 0, bytes, true, result)
                              : FAIL(KTUNE_NO_MEMORY, "cannot share %zu bytes: %s", bytes, strerror(errno));
    if (!status)
        result->descriptor = descriptor;
    else if (descriptor >= 0)
        close(descriptor);
    return status;
}

void shared_memory_free(shared_memory *block)
{
    if (block->data)
        munmap(block->data, block->bytes);
    if (block->data && block->descriptor >= 0)
        close(block->descriptor);
    *block = (shared_memory){0};
}
