#include "tuner/measure/worker_setup.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tuner/measure/protocol.h"

/* Lists a large file. The descriptor is -1 for any other. */
static ktune_status share_file(const file_set *files, const stored_file *file, setup_message *out,
                               int *descriptor)
{
    char *room = NULL;
    *descriptor = file_set_descriptor(files, file);
    if (*descriptor < 0 && file->length >= FILE_SET_LARGE_BYTES &&
        shared_memory_is_allowed(file->length + 1)) {
        TRY(file_set_add_room(&out->copies, file->path, file->length, &room));
        memcpy(room, file->data, file->length);
        *descriptor = file_set_descriptor(&out->copies, &(stored_file){file->path, room, file->length});
    }
    if (*descriptor < 0)
        return KTUNE_OK;
    text_format(&out->attached, "%zu %s%c", file->length, file->path, 0);
    return ARRAY_PUSH(&out->descriptors, *descriptor);
}

static ktune_status write_files(const file_set *files, bool shares, setup_message *out)
{
    file_set small = {0};
    ktune_status status = KTUNE_OK;
    for (size_t i = 0; i < files->files.count && !status; i++) {
        int descriptor = -1;
        if (shares)
            status = share_file(files, &files->files.items[i], out, &descriptor);
        if (!status && descriptor < 0)
            status = ARRAY_PUSH(&small.files, files->files.items[i]);
    }
    text_append(&out->attached, "", 1);
    file_set_pack(&small, &out->attached);
    file_set_free(&small);
    return status ? status : text_status(&out->attached);
}

/* Five strings; the settings and an empty string; the large files and an empty string; and the other files,
 * packed. A zero byte ends each string. */
ktune_status worker_setup_write(const bound_kernel *kernel, bool shares, setup_message *out)
{
    TRY(ARRAY_RESERVE(&out->descriptors, 1));
    int store = shared_memory_open();
    if (store < 0)
        return FAIL(KTUNE_IO_FAILED, "cannot share memory with workers: %s", strerror(errno));
    out->descriptors.items[out->descriptors.count++] = store;
    text_format(&out->attached, "%s%c%s%c%s%c%s%c%s%c", kernel->template->path, 0, kernel->device.name, 0,
                kernel->device.properties.name, 0, kernel->key.version, 0, kernel->cache ? kernel->cache : "",
                0);
    const char *settings[TEMPLATE_MAX_SETTINGS + 1];
    arena memory = {0};
    ktune_status status = kernel_list_settings(kernel, &memory, settings);
    for (size_t i = 0; !status && settings[i]; i++)
        text_format(&out->attached, "%s%c", settings[i], 0);
    arena_free(&memory);
    TRY(status);
    text_append(&out->attached, "", 1);
    return write_files(&kernel->template->files, shares, out);
}

void worker_setup_free_message(setup_message *message)
{
    if (message->descriptors.count)
        close(message->descriptors.items[0]);
    free(message->descriptors.items);
    text_free(&message->attached);
    file_set_free(&message->copies);
}

static ktune_status map_file(const char *listed, int socket, file_set *files)
{
    char *path = NULL;
    size_t length = strtoull(listed, &path, 10);
    int descriptor = -1;
    if (*path != ' ' || !protocol_receive_descriptor(socket, &descriptor))
        return FAIL(KTUNE_IO_FAILED, "a worker process could not receive its data");
    ktune_status status = file_set_add_mapped(files, path + 1, descriptor, length);
    close(descriptor);
    return status;
}

ktune_status worker_setup_read(const text *attached, int socket, worker_setup *result)
{
    *result = (worker_setup){.store = -1};
    const char **leading[] = {&result->path, &result->device, &result->model, &result->version,
                              &result->cache};
    const char *at = text_string(attached), *end = at + attached->length;
    bool in_files = false;
    (void)protocol_receive_descriptor(socket, &result->store);
    for (size_t i = 0; at + strlen(at) < end; at += strlen(at) + 1, i++) {
        if (i < COUNT_OF(leading))
            *leading[i] = at;
        else if (!*at && in_files)
            return file_set_unpack(&result->files, at + 1, (size_t)(end - at - 1));
        else if (!*at)
            in_files = true;
        else if (in_files)
            TRY(map_file(at, socket, &result->files));
        else if (i - COUNT_OF(leading) < TEMPLATE_MAX_SETTINGS)
            result->settings[i - COUNT_OF(leading)] = at;
    }
    return FAIL(KTUNE_INVALID_INPUT, "the worker's setup is cut short");
}
