#include "planner/api/memo.h"

#include <string.h>
#include <sys/mman.h>

#include "base/hash.h"

/* The index is set-associative: a key may use any of WAYS words from its hash on. At most a quarter of the
 * words are in use, so sizes that fit in the table do not evict each other. */
enum { ENTRIES = 1 << 15, PLACES = 4 * ENTRIES, WAYS = 16 };

/* The words of an entry. The sizes, the configuration and the stages follow. */
enum { WORD_SEQUENCE, WORD_KEY, WORD_NOTE, WORD_HEAD };
enum {
    HEAD_WORDS = (offsetof(ktune_plan, sizes) - offsetof(ktune_plan, origin)) / 8,
    STAGE_WORDS = sizeof(ktune_stage) / 8
};

static size_t mapped_bytes(const memo *table)
{
    return sizeof(uint64_t) * ENTRIES * table->stride + sizeof(uint32_t) * (PLACES + WAYS + ENTRIES);
}

ktune_status memo_open(memo *table, uint32_t sizes, uint32_t parameters, uint32_t stages)
{
    table->plan_bytes = sizeof(ktune_plan);
    table->size_words = sizes;
    table->config_words = (parameters + 1) / 2;
    table->stage_words = stages * STAGE_WORDS;
    table->stride = WORD_HEAD + HEAD_WORDS + sizes + table->config_words + table->stage_words;
    atomic_init(&table->epoch, 1);
    /* Untouched pages cost neither memory nor time, whereas calloc may clear them all. */
    void *pages = mmap(NULL, mapped_bytes(table), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return FAIL_MEMORY();
    table->entries = pages;
    table->index = (_Atomic uint32_t *)(table->entries + (size_t)ENTRIES * table->stride);
    table->places = (uint32_t *)(table->index + PLACES + WAYS);
    return KTUNE_OK;
}

void memo_free(memo *table)
{
    if (table->entries)
        munmap((void *)table->entries, mapped_bytes(table));
}

void memo_forget_all(memo *table)
{
    atomic_fetch_add(&table->epoch, 1);
}

static uint64_t hash_of(const int64_t *sizes, size_t count)
{
    uint64_t sum = count;
    for (size_t i = 0; i < count; i++)
        sum = (sum + (uint64_t)sizes[i]) * 0x9e3779b97f4a7c15U;
    return hash_mix(sum);
}

/* The upper bits of an index word. Never 0, which marks an unused way. */
static uint32_t tag_of(uint64_t hashed)
{
    return ((uint32_t)(hashed >> 32) | ENTRIES) & ~(uint32_t)(ENTRIES - 1);
}

static uint64_t key_word(const memo *table, size_t size_count)
{
    return atomic_load_explicit(&table->epoch, memory_order_acquire) << 8 | size_count;
}

/* Acquire loads keep the last read of the sequence number after them, and cost nothing on x86. */
static inline const _Atomic uint64_t *read_words(const _Atomic uint64_t *from, void *to, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        uint64_t word = atomic_load_explicit(&from[i], memory_order_acquire);
        memcpy((char *)to + i * sizeof word, &word, sizeof word);
    }
    return from + count;
}

static _Atomic uint64_t *write_words(_Atomic uint64_t *to, const void *from, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        uint64_t word = 0;
        memcpy(&word, (const char *)from + i * sizeof word, sizeof word);
        atomic_store_explicit(&to[i], word, memory_order_release);
    }
    return to + count;
}

static bool read_entry(const memo *table, const _Atomic uint64_t *entry, const int64_t *sizes,
                       size_t size_count, ktune_plan *plan, memo_note *note)
{
    uint64_t sequence = atomic_load_explicit(&entry[WORD_SEQUENCE], memory_order_acquire);
    const _Atomic uint64_t *stored_sizes = entry + WORD_HEAD + HEAD_WORDS;
    if ((sequence & 1) ||
        atomic_load_explicit(&entry[WORD_KEY], memory_order_acquire) != key_word(table, size_count))
        return false;
    for (size_t i = 0; i < size_count; i++)
        if (atomic_load_explicit(&stored_sizes[i], memory_order_acquire) != (uint64_t)sizes[i])
            return false;
    memset(plan, 0, table->plan_bytes);
    const _Atomic uint64_t *at = read_words(entry + WORD_NOTE, note, 1);
    at = read_words(at, (char *)plan + offsetof(ktune_plan, origin), HEAD_WORDS);
    at = read_words(at, plan->sizes, table->size_words);
    at = read_words(at, plan->configuration, table->config_words);
    for (uint32_t i = 0; i < plan->stage_count && i * STAGE_WORDS < table->stage_words; i++)
        at = read_words(at, &plan->stages[i], STAGE_WORDS);
    return atomic_load_explicit(&entry[WORD_SEQUENCE], memory_order_acquire) == sequence;
}

bool memo_find(const memo *table, const int64_t *sizes, size_t size_count, ktune_plan *plan, memo_note *note)
{
    uint64_t hashed = hash_of(sizes, size_count);
    const _Atomic uint32_t *ways = table->index + hashed % PLACES;
    for (int way = 0; way < WAYS; way++) {
        uint32_t entry = atomic_load_explicit(&ways[way], memory_order_acquire) ^ tag_of(hashed);
        if (entry < ENTRIES &&
            read_entry(table, table->entries + (size_t)entry * table->stride, sizes, size_count, plan, note))
            return true;
    }
    return false;
}

static void enter_in_index(memo *table, uint64_t hashed, uint32_t number)
{
    _Atomic uint32_t *former = &table->index[table->places[number]];
    if (atomic_load(former) % ENTRIES == number)
        atomic_store(former, 0);
    /* Takes the first way that is unused or has this tag from before a refresh, else the last. */
    uint32_t place = hashed % PLACES;
    for (int way = 1; way < WAYS; way++, place++) {
        uint32_t word = atomic_load(&table->index[place]);
        if (!word || (word ^ tag_of(hashed)) < ENTRIES)
            break;
    }
    table->places[number] = place;
    atomic_store_explicit(&table->index[place], tag_of(hashed) | number, memory_order_release);
}

void memo_add(memo *table, size_t size_count, const ktune_plan *plan, memo_note note)
{
    uint32_t number = table->next;
    table->next = (number + 1) % ENTRIES;
    _Atomic uint64_t *entry = table->entries + (size_t)number * table->stride;
    atomic_fetch_add(&entry[WORD_SEQUENCE], 1);
    _Atomic uint64_t *at = write_words(entry + WORD_KEY, &(uint64_t){key_word(table, size_count)}, 1);
    at = write_words(at, &note, 1);
    at = write_words(at, (const char *)plan + offsetof(ktune_plan, origin), HEAD_WORDS);
    at = write_words(at, plan->sizes, table->size_words);
    at = write_words(at, plan->configuration, table->config_words);
    for (uint32_t i = 0; i < plan->stage_count; i++)
        at = write_words(at, &plan->stages[i], STAGE_WORDS);
    atomic_fetch_add(&entry[WORD_SEQUENCE], 1);

    enter_in_index(table, hash_of(plan->sizes, size_count), number);
}
