#include "db/sync/record.h"

#include <endian.h>
#include <string.h>

enum { LENGTH_BYTES = 4 };

static void put_word(char *place, uint64_t word, size_t width)
{
    word = htobe64(word);
    memcpy(place, (const char *)&word + sizeof word - width, width);
}

void batch_add_word(text *out, uint64_t word, size_t width)
{
    char *place = text_extend(out, width);
    if (place)
        put_word(place, word, width);
}

static bool take_bytes(byte_span *rest, size_t length, const char **bytes)
{
    if (rest->length < length)
        return false;
    *bytes = rest->data;
    *rest = (byte_span){rest->data + length, rest->length - length};
    return true;
}

bool batch_take_word(byte_span *rest, size_t width, uint64_t *word)
{
    const char *bytes = NULL;
    *word = 0;
    if (!take_bytes(rest, width, &bytes))
        return false;
    memcpy((char *)word + sizeof *word - width, bytes, width);
    *word = be64toh(*word);
    return true;
}

void batch_add_hash(text *out, hash id)
{
    batch_add_word(out, id.high, sizeof id.high);
    batch_add_word(out, id.low, sizeof id.low);
}

bool batch_take_hash(byte_span *rest, hash *id)
{
    return rest->length >= sizeof *id && batch_take_word(rest, sizeof id->high, &id->high) &&
           batch_take_word(rest, sizeof id->low, &id->low);
}

void batch_add_record(text *batch, byte_span record)
{
    batch_add_word(batch, record.length, LENGTH_BYTES);
    text_append(batch, record.data, record.length);
}

bool batch_take_record(byte_span *rest, byte_span *record)
{
    uint64_t length = 0;
    bool whole = batch_take_word(rest, LENGTH_BYTES, &length) && take_bytes(rest, length, &record->data);
    record->length = length;
    return whole;
}

int64_t batch_count(const text *batch)
{
    int64_t count = 0;
    for (byte_span rest = {batch->data, batch->length}, record; batch_take_record(&rest, &record);)
        count++;
    return count;
}

static void write_field(text *out, char type, const void *bytes, size_t length)
{
    char *place = text_extend(out, 1 + length);
    if (place) {
        *place = type;
        memcpy(place + 1, bytes, length);
    }
}

static void write_column(text *out, sqlite3_value *column)
{
    int type = sqlite3_value_type(column);
    uint64_t word = 0;
    if (type == SQLITE_TEXT) {
        const char *string = (const char *)sqlite3_value_text(column);
        out->failed |= !string;
        if (string)
            write_field(out, 't', string, strlen(string) + 1);
    } else if (type == SQLITE_INTEGER) {
        word = htobe64((uint64_t)sqlite3_value_int64(column));
        write_field(out, 'i', &word, sizeof word);
    } else if (type == SQLITE_FLOAT) {
        memcpy(&word, &(double){sqlite3_value_double(column)}, sizeof word);
        word = htobe64(word);
        write_field(out, 'd', &word, sizeof word);
    } else if (type == SQLITE_BLOB && sqlite3_value_bytes(column) == sizeof(hash)) {
        write_field(out, 'h', sqlite3_value_blob(column), sizeof(hash));
    } else {
        write_field(out, 'n', "", 0);
    }
}

void record_write(text *batch, char kind, sqlite3_stmt *rows, int first, byte_span extra)
{
    size_t start = batch->length;
    batch_add_word(batch, 0, LENGTH_BYTES);
    text_append(batch, &kind, 1);
    for (int i = first, count = sqlite3_column_count(rows); i < count; i++)
        write_column(batch, sqlite3_column_value(rows, i));
    text_append(batch, extra.data, extra.length);
    if (!batch->failed)
        put_word(batch->data + start, batch->length - start - LENGTH_BYTES, LENGTH_BYTES);
}

static bool read_field(byte_span *rest, record_field *field)
{
    const char *type = NULL;
    uint64_t word = 0;
    if (!take_bytes(rest, 1, &type))
        return false;
    *field = (record_field){.type = *type};
    if (*type == 't')
        return take_bytes(rest, strnlen(rest->data, rest->length) + 1, &field->bytes);
    if (*type == 'h')
        return take_bytes(rest, sizeof(hash), &field->bytes);
    if (*type != 'n' && !batch_take_word(rest, sizeof word, &word))
        return false;
    field->integer = (int64_t)word; /* and so `real` */
    return true;
}

bool record_read(byte_span *rest, const char *types, record_field *fields)
{
    for (; *types; types++, fields++) {
        bool optional = *types < 'a';
        if (!read_field(rest, fields) ||
            (fields->type == 'n' ? !optional : fields->type != *types + (optional ? 'a' - 'A' : 0)))
            return false;
    }
    return true;
}

static int bind_field(sqlite3_stmt *statement, int index, const record_field *field)
{
    switch (field->type) {
    case 'h':
        return sqlite3_bind_blob(statement, index, field->bytes, sizeof(hash), SQLITE_STATIC);
    case 't':
        return sqlite3_bind_text(statement, index, field->bytes, -1, SQLITE_STATIC);
    case 'i':
        return sqlite3_bind_int64(statement, index, field->integer);
    case 'd':
        return sqlite3_bind_double(statement, index, field->real);
    default:
        return sqlite3_bind_null(statement, index);
    }
}

int record_bind(sqlite3_stmt *statement, int first, const record_field *fields, size_t count)
{
    int code = SQLITE_OK;
    for (size_t i = 0; i < count && code == SQLITE_OK; i++)
        code = bind_field(statement, first + (int)i, &fields[i]);
    return code;
}
