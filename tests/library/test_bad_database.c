/* No state of the database is fatal to a lookup, and a lookup changes none. */
#include <dirent.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "tests/library/fixture.h"

enum { NOBODY = 65534 };

/* The names and contents of the files in the database's folder. */
static hash folder_state(void)
{
    hash state = hash_start();
    struct dirent **entries = NULL;
    int count = scandir("store", &entries, NULL, alphasort);
    assert_true(count >= 0);
    for (int i = 0; i < count; i++) {
        hash_string(&state, entries[i]->d_name);
        free(entries[i]);
    }
    free((void *)entries);
    text content = {0};
    if (file_exists(DATABASE) && file_read(DATABASE, 1 << 24, &content) == KTUNE_OK)
        hash_bytes(&state, content.data, content.length);
    text_free(&content);
    return state;
}

static void assert_unchanged(hash before)
{
    assert_string_equal(hash_hex(folder_state()).text, hash_hex(before).text);
}

static void assert_model_and_warning(const char *words)
{
    hash before = folder_state();
    double start = clock_seconds();
    assert_int_equal(best(open_tile(NULL), 8, 8).origin, KTUNE_ORIGIN_MODEL);
    assert_true(clock_seconds() - start < 5);
    if (!strstr(text_string(&warnings), words))
        fail_msg("the warning is '%s'", text_string(&warnings));
    assert_int_not_equal(ktune_refresh(library), KTUNE_OK);
    close_library();
    assert_unchanged(before);
}

static sqlite3 *run_sql(const char *script)
{
    sqlite3 *connection = NULL;
    assert_int_equal(sqlite3_open(DATABASE, &connection), SQLITE_OK);
    assert_int_equal(sqlite3_exec(connection, script, NULL, NULL, NULL), SQLITE_OK);
    return connection;
}

static void a_missing_database_is_not_created(void **state)
{
    (void)state;
    assert_model_and_warning("no database");
}

static void an_empty_file_gives_the_models_plan(void **state)
{
    (void)state;
    write_file(DATABASE, "", 0);
    assert_model_and_warning("empty");
}

static void garbage_gives_the_models_plan(void **state)
{
    (void)state;
    write_file(DATABASE, tile_files[0].text, strlen(tile_files[0].text));
    assert_model_and_warning("not a database");
}

static void a_pipe_in_its_place_does_not_block(void **state)
{
    (void)state;
    assert_int_equal(mkfifo(DATABASE, 0644), 0);
    assert_int_equal(best(open_tile(NULL), 8, 8).origin, KTUNE_ORIGIN_MODEL);
    assert_non_null(strstr(text_string(&warnings), "not a regular file"));
}

static void a_truncated_database_gives_the_models_plan(void **state)
{
    (void)state;
    RECORD({.m = 8, .n = 8, .block = 32});
    const off_t lengths[] = {40000, 4096, 50};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        assert_int_equal(truncate(DATABASE, lengths[i]), 0);
        assert_model_and_warning("come from the model");
    }
}

static void a_damaged_page_anywhere_still_gives_a_plan(void **state)
{
    (void)state;
    RECORD({.m = 8, .n = 8, .block = 32}, {.m = 8, .n = 8, .block = 64, .status = TRIAL_CRASH});
    text sound = {0};
    ASSERT_OK(file_read(DATABASE, 1 << 24, &sound));
    for (size_t page = 0; page < sound.length / 4096; page++) {
        text damaged = {0};
        text_append(&damaged, sound.data, sound.length);
        memset(damaged.data + page * 4096 + 4084, 0xff, 12);
        write_file(DATABASE, damaged.data, damaged.length);
        assert_int_equal(best(open_tile(NULL), 8, 8).stage_count, 1);
        close_library();
        text_free(&damaged);
    }
    text_free(&sound);
}

static void a_foreign_database_gives_the_models_plan(void **state)
{
    (void)state;
    sqlite3_close(run_sql("CREATE TABLE recipes (name)"));
    assert_model_and_warning("not a ktune database");
}

static void a_foreign_database_in_wal_mode_gets_no_side_file(void **state)
{
    (void)state;
    sqlite3_close(run_sql("PRAGMA journal_mode = WAL; CREATE TABLE recipes (name)"));
    assert_model_and_warning("not a ktune database");
}

static void a_newer_database_gives_the_models_plan(void **state)
{
    (void)state;
    RECORD({.m = 8, .n = 8, .block = 32});
    sqlite3_close(run_sql("PRAGMA user_version = 1000"));
    assert_model_and_warning("upgrade ktune");
}

static void a_locked_database_is_waited_for_briefly(void **state)
{
    (void)state;
    RECORD({.m = 8, .n = 8, .block = 32});
    sqlite3 *holder = run_sql("BEGIN EXCLUSIVE");
    assert_model_and_warning("locked");
    ktune_kernel *tile = open_tile(NULL);
    sqlite3_close(holder);
    ASSERT_OK(ktune_refresh(library));
    assert_answer(tile, 8, 8, "exact", 32);
}

static void a_read_only_database_answers_without_a_home(void **state)
{
    (void)state;
    RECORD({.m = 8, .n = 8, .block = 32});
    unsetenv("HOME");
    hash before = folder_state();
    assert_int_equal(
        chmod(DATABASE, 0444) | chmod("store", 0555) | chmod("tile.json", 0444) | chmod("tile.cu", 0444), 0);
    /* Root may write anywhere. */
    bool dropped = geteuid() == 0 && seteuid(NOBODY) == 0;
    ktune_kernel *tile = open_tile(NULL);
    assert_int_equal((dropped && seteuid(0)) | chmod("store", 0755), 0);
    assert_answer(tile, 8, 8, "exact", 32);
    assert_int_equal(warnings.length, 0);
    assert_unchanged(before);
}

static void no_home_gives_the_models_plan(void **state)
{
    (void)state;
    unsetenv("HOME");
    ktune_options options = logging_options();
    options.database = options.cache = NULL;
    ASSERT_OK(ktune_open(&options, &library));
    assert_int_equal(best(open_tile(NULL), 8, 8).origin, KTUNE_ORIGIN_MODEL);
    assert_non_null(strstr(text_string(&warnings), "HOME"));
}

static void a_miss_is_not_stored_as_a_result(void **state)
{
    (void)state;
    RECORD({.m = 8, .n = 8, .block = 32});
    hash before = folder_state();
    assert_answer(open_tile(NULL), 9, 9, "nearest", 32);
    close_library();
    assert_unchanged(before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_missing_database_is_not_created),
        TEST(an_empty_file_gives_the_models_plan),
        TEST(garbage_gives_the_models_plan),
        TEST(a_pipe_in_its_place_does_not_block),
        TEST(a_truncated_database_gives_the_models_plan),
        TEST(a_damaged_page_anywhere_still_gives_a_plan),
        TEST(a_foreign_database_gives_the_models_plan),
        TEST(a_foreign_database_in_wal_mode_gets_no_side_file),
        TEST(a_newer_database_gives_the_models_plan),
        TEST(a_locked_database_is_waited_for_briefly),
        TEST(a_read_only_database_answers_without_a_home),
        TEST(no_home_gives_the_models_plan),
        TEST(a_miss_is_not_stored_as_a_result),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
