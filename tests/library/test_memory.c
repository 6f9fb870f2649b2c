/* What a lookup allocates, and what happens when it cannot. The linker sends the library's calls here. */
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "tests/library/fixture.h"

static int64_t allocations, locks, live_bytes, failing_allocation = -1;

#define WRAP(type, name, parameters)                                                                         \
    type __real_##name parameters; /* NOLINT(bugprone-macro-parentheses) */                                  \
    type __wrap_##name parameters; /* NOLINT(bugprone-macro-parentheses) */                                  \
    type __wrap_##name parameters  /* NOLINT(bugprone-macro-parentheses) */

static void *count_in(void *block)
{
    live_bytes += (int64_t)malloc_usable_size(block);
    return block;
}

WRAP(void *, malloc, (size_t bytes))
{
    return allocations++ == failing_allocation ? NULL : count_in(__real_malloc(bytes));
}

WRAP(void *, calloc, (size_t count, size_t bytes))
{
    return allocations++ == failing_allocation ? NULL : count_in(__real_calloc(count, bytes));
}

WRAP(char *, strdup, (const char *string))
{
    return allocations++ == failing_allocation ? NULL : count_in(__real_strdup(string));
}

WRAP(void *, realloc, (void *block, size_t bytes))
{
    if (allocations++ == failing_allocation)
        return NULL;
    live_bytes -= (int64_t)malloc_usable_size(block);
    return count_in(__real_realloc(block, bytes));
}

WRAP(void, free, (void *block))
{
    live_bytes -= (int64_t)malloc_usable_size(block);
    __real_free(block);
}

WRAP(void *, mmap64, (void *at, size_t bytes, int protection, int flags, int file, off_t offset))
{
    if (allocations++ == failing_allocation)
        return MAP_FAILED;
    live_bytes += (int64_t)bytes;
    return __real_mmap64(at, bytes, protection, flags, file, offset);
}

WRAP(int, munmap, (void *at, size_t bytes))
{
    live_bytes -= (int64_t)bytes;
    return __real_munmap(at, bytes);
}

WRAP(int, pthread_mutex_lock, (pthread_mutex_t * mutex))
{
    locks++;
    return __real_pthread_mutex_lock(mutex);
}

static void repeated_lookups_neither_allocate_nor_lock(void **state)
{
    (void)state;
    RECORD({.m = 8, .n = 8, .block = 32});
    setenv("KTUNE_MISS_LOG", "misses", 1);
    ktune_kernel *tile = open_tile(NULL);
    for (int round = 0; round < 2; round++) {
        allocations = locks = 0;
        for (int i = 0; i < 20000; i++)
            best(tile, 1 + i % 200, 1 + i / 200);
        assert_true(round ? allocations == 0 && locks == 0 : allocations > 0 && locks > 0);
    }
}

static void memory_is_bounded_and_answers_survive_eviction(void **state)
{
    (void)state;
    RECORD({.m = 8, .n = 8, .block = 32, .vector = 2}, {.m = 900, .n = 900, .block = 512, .vector = 2});
    setenv("KTUNE_MISS_LOG", "misses", 1);
    ktune_kernel *tile = open_tile(NULL);
    static ktune_plan first[200];
    int64_t settled = 0;
    for (int i = 0; i < 200; i++)
        first[i] = best(tile, 1 + i * 5, 1 + i * 7);
    for (int i = 0; i < 100000; i++) {
        settled = i == 40000 ? live_bytes : settled;
        assert_int_equal(best(tile, 50, 2000 + 2 * i).sizes[1], 2000 + 2 * i);
    }
    assert_int_equal(live_bytes, settled);
    for (int i = 199; i >= 0; i--) {
        ktune_plan again = best(tile, 1 + i * 5, 1 + i * 7);
        assert_true(same_plan(&first[i], &again));
    }
}

enum { PLANS = 4 };

static ktune_status use_everything(ktune **kt, ktune_plan *plans)
{
    ktune_options options = {.struct_size = sizeof options, .database = DATABASE, .miss_log = "misses"};
    ktune_device *device = NULL;
    ktune_kernel *tile = NULL, *view = NULL;
    ktune_source *source = NULL;
    TRY(ktune_open(&options, kt));
    TRY(ktune_device_open(*kt, "profile:a100", &device));
    TRY(ktune_kernel_open_memory(device, tile_files, 2, (const char *[]){"SCALE=1.5", NULL}, &tile));
    TRY(ktune_kernel_open(device, "tile.json", NULL, &tile));
    TRY(ktune_kernel_restrict(tile, "sum([BLOCK, n] + [KIB]) > 0 and KIB == 1", &view));
    TRY(ktune_best(view, (int64_t[]){8, 8}, 2, &plans[0]));
    TRY(ktune_next(&plans[0], &plans[1]));
    TRY(ktune_best(tile, (int64_t[]){8, 6}, 2, &plans[2]));
    TRY(ktune_best(tile, (int64_t[]){8, 7}, 2, &plans[3]));
    TRY(ktune_plan_source(&plans[0], 0, &source));
    ktune_source_free(source);
    TRY(ktune_refresh(*kt));
    return ktune_write_misses(*kt);
}

static void any_allocation_may_fail_without_a_leak_or_another_answer(void **state)
{
    (void)state;
    RECORD({.m = 8, .n = 8, .block = 32, .vector = 4}, {.m = 8, .n = 8, .block = 64, .status = TRIAL_CRASH},
           {.m = 9, .n = 9, .block = 256, .status = TRIAL_WRONG},
           {.version = "earlier", .m = 9, .n = 9, .block = 512, .status = TRIAL_WRONG},
           {.device = "profile:h100", .m = 8, .n = 8, .block = 128, .vector = 2});
    ktune_plan sound[PLANS] = {0}, plans[PLANS];
    ktune *kt = NULL;
    allocations = 0;
    ASSERT_OK(use_everything(&kt, sound));
    ktune_close(kt);
    assert_true(sound[2].origin == KTUNE_ORIGIN_SIMILAR && sound[3].origin == KTUNE_ORIGIN_MODEL);
    int64_t total = allocations, refused = 0, faults = 0;
    for (int64_t turn = 0; turn < total; turn++) {
        allocations = live_bytes = 0;
        failing_allocation = turn;
        ktune_status status = use_everything(&kt, plans);
        ktune_close(kt);
        failing_allocation = -1;
        bool fine = !live_bytes && (!status || status == KTUNE_NO_MEMORY);
        for (int i = 0; i < PLANS && !status; i++)
            fine = fine && same_plan(&plans[i], &sound[i]);
        if (!fine)
            print_error("allocation %lld: %s, %lld bytes left: %s\n", (long long)turn,
                        ktune_status_name(status), (long long)live_bytes, ktune_error_message());
        faults += !fine;
        refused += status == KTUNE_NO_MEMORY;
    }
    assert_int_equal(faults, 0);
    assert_true(refused > total / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(repeated_lookups_neither_allocate_nor_lock),
        TEST(memory_is_bounded_and_answers_survive_eviction),
        TEST(any_allocation_may_fail_without_a_leak_or_another_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
