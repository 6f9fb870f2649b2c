#include "db/sync/publish.h"

#include <string.h>

#include "base/file.h"
#include "db/snapshot/snapshot.h"
#include "db/store/sql.h"

/* Only other nodes' new results cause another attempt, and those nodes publish later themselves. */
enum { MAX_ATTEMPTS = 4 };

typedef struct publisher {
    store *db;
    const char *address, *snapshot;
    const logger *log;
    snapshot_image image;
    int64_t data_version; /* SQLite's, when the image was built */
} publisher;

/* Empty if it is missing, cannot be read, or lacks the wrong results, which the id does not show. */
static hash_text published_id(const publisher *self)
{
    store *published = NULL;
    hash_text id = {0};
    if (store_open(self->snapshot, STORE_LOOK_UP, &published) == KTUNE_OK &&
        !store_lacks_wrong_results(published))
        id = store_snapshot_id(published);
    store_close(published);
    return id;
}

static ktune_status update_image(publisher *self)
{
    sync_summary summary;
    int64_t data_version = 0;
    TRY(sync_run(self->db, self->address, &(sync_options){.log = self->log}, &summary));
    /* Another process of this node may have done the pulling. */
    TRY(sql_run(self->db, &data_version, "PRAGMA data_version", ""));
    if (self->image.bytes.length && !summary.pulled && data_version == self->data_version)
        return KTUNE_OK;
    self->data_version = data_version;
    text_free(&self->image.bytes);
    return snapshot_build(self->db, INT64_MAX, &self->image);
}

/* A node may overwrite a snapshot that is newer than its own. But each pushes before it publishes and pulls
 * afterwards, so whichever renames last then sees all that the others had, and publishes again. */
static ktune_status publish(publisher *self)
{
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        hash_text seen = published_id(self);
        TRY(update_image(self));
        if (strcmp(seen.text, self->image.id.text) == 0)
            break;
        TRY(snapshot_check_replaceable(self->snapshot));
        if (strcmp(seen.text, published_id(self).text) == 0)
            TRY(file_replace(self->snapshot, self->image.bytes.data, self->image.bytes.length));
    }
    return KTUNE_OK;
}

ktune_status publish_snapshot(store *db, const char *address, const char *snapshot, const logger *log)
{
    publisher self = {.db = db, .address = address, .snapshot = snapshot, .log = log};
    ktune_status status = publish(&self);
    text_free(&self.image.bytes);
    return status;
}
