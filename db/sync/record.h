/* One fact as bytes: a letter for its kind, and then its fields, each after a letter for its type. */
#ifndef DB_SYNC_RECORD_H
#define DB_SYNC_RECORD_H

#include "base/text.h"
#include "db/store/sql.h"

enum { RECORD_ID_OFFSET = 2, RECORD_MAX_FIELDS = 32 };

typedef struct byte_span {
    const char *data;
    size_t length;
} byte_span;

/* Big-endian integers of `width` bytes. Taking fails, and takes nothing, where too few bytes are left. */
void batch_add_word(text *out, uint64_t word, size_t width);
bool batch_take_word(byte_span *rest, size_t width, uint64_t *word);
void batch_add_hash(text *out, hash id);
bool batch_take_hash(byte_span *rest, hash *id);

void batch_add_record(text *batch, byte_span record);
bool batch_take_record(byte_span *rest, byte_span *record);
int64_t batch_count(const text *batch);

typedef struct record_field {
    char type; /* h an id, t a text, i an integer, d a double, n null */
    union {
        const char *bytes; /* of an id or a text; they lie in the record */
        int64_t integer;
        double real;
    };
} record_field;

/* Appends a record, with its length, whose fields are the columns from `first` on, and then `extra`. */
void record_write(text *batch, char kind, sqlite3_stmt *rows, int first, byte_span extra);
/* Reads one field for each letter of `types`, where a capital allows null. False if the bytes differ from
 * that. */
bool record_read(byte_span *rest, const char *types, record_field *fields);
/* Binds the fields to the parameters from `first` on, and yields SQLite's code. */
int record_bind(sqlite3_stmt *statement, int first, const record_field *fields, size_t count);

#endif
