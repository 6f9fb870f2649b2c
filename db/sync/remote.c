#include "db/sync/remote.h"

#include <string.h>

bool remote_load_cursor(const remote *self, void *cursor, size_t size)
{
    memset(cursor, 0, size);
    if (self->cursor.length == size)
        memcpy(cursor, self->cursor.data, size);
    return self->cursor.length == size || self->cursor.length == 0;
}

ktune_status remote_save_cursor(remote *self, const void *cursor, size_t size)
{
    text_truncate(&self->cursor, 0);
    text_append(&self->cursor, cursor, size);
    return text_status(&self->cursor);
}
