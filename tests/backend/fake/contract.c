/* The checks that every call must pass, and the registry of live handles. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/backend/fake/fake.h"

bool fake_initialised;
CUresult fake_sticky_error;
_Thread_local bool fake_in_host_function;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const char *present_function = "exit";

void fake_violation(const char *what)
{
    const char *path = getenv("FAKE_CUDA_LOG");
    FILE *log = path ? fopen(path, "a") : NULL;
    fprintf(log ? log : stderr, "libcuda contract: %s: %s\n", present_function, what);
    if (log)
        fclose(log);
    abort();
}

double fake_setting(const char *variable, double otherwise)
{
    const char *setting = getenv(variable);
    return setting && *setting ? strtod(setting, NULL) : otherwise;
}

CUresult fake_enter(const char *function, need needs)
{
    if (fake_in_host_function)
        fake_violation("a host function called the driver");
    pthread_mutex_lock(&lock);
    present_function = function;
    if (needs >= NEEDS_INIT && !fake_initialised)
        fake_violation("cuInit has not succeeded");
    if (needs >= NEEDS_CONTEXT && !fake_current_context())
        fake_violation("no context is current on this thread");
    if (needs == NEEDS_HEALTHY_CONTEXT && fake_sticky_error)
        return fake_sticky_error;
    return fault_injected(function);
}

void fake_leave(const CUresult *entered)
{
    (void)entered;
    present_function = "exit";
    pthread_mutex_unlock(&lock);
}

typedef struct object {
    struct object *next;
    object_kind kind;
    size_t bytes;
    const void *owner;
    char *data;
} object;

static object *objects;

void *object_create(object_kind kind, size_t bytes, const void *owner)
{
    object *item = malloc(sizeof *item);
    void *data = NULL;
    if (!item || posix_memalign(&data, FAKE_TEXTURE_ALIGNMENT, bytes))
        fake_violation("the host is out of memory");
    *item = (object){objects, kind, bytes, owner, memset(data, 0, bytes)};
    objects = item;
    return data;
}

void object_require(object_kind kind, const void *handle)
{
    for (const object *item = objects; item; item = item->next)
        if (item->kind == kind && item->data == handle)
            return;
    fake_violation("the handle is not live, or is of another kind");
}

/* NULL stands for every object. */
static void remove_with_owned(uintptr_t handle)
{
    for (object **link = &objects; *link;) {
        object *item = *link;
        if (handle && (uintptr_t)item->data != handle && (uintptr_t)item->owner != handle) {
            link = &item->next;
            continue;
        }
        *link = item->next;
        if (item->kind == OBJECT_MODULE)
            fake_release_module((void *)item->data);
        free(item->data);
        free(item);
    }
}

void object_destroy(object_kind kind, void *handle)
{
    object_require(kind, handle);
    remove_with_owned((uintptr_t)handle);
}

void object_destroy_all(void)
{
    remove_with_owned(0);
}

size_t object_count(object_kind kind)
{
    size_t count = 0;
    for (const object *item = objects; item; item = item->next)
        count += item->kind == kind;
    return count;
}

size_t object_bytes(object_kind kind)
{
    size_t bytes = 0;
    for (const object *item = objects; item; item = item->next)
        bytes += item->kind == kind ? item->bytes : 0;
    return bytes;
}

void *object_find(object_kind kind, const void *address, size_t *bytes)
{
    for (const object *item = objects; item; item = item->next)
        if (item->kind == kind && (uintptr_t)address - (uintptr_t)item->data < (*bytes = item->bytes))
            return item->data;
    return NULL;
}

bool object_holds(object_kind kind, const void *start, size_t bytes)
{
    for (const object *item = objects; item; item = item->next) {
        size_t offset = (uintptr_t)start - (uintptr_t)item->data;
        if (item->kind == kind && offset <= item->bytes && bytes <= item->bytes - offset)
            return true;
    }
    return false;
}
