#include "cli/shards.h"

#include "base/name.h"
#include "cli/output.h"

enum { BY_SIZES, BY_CONFIGS };

/* Choices that differ only in a size that is no key are one study, and so have one hash. */
static hash hash_of_choice(const kernel_template *template, const size_choice *choice)
{
    hash state = hash_of_string(template->name);
    for (uint32_t i = 0; i < template->size_count; i++)
        hash_integer(&state, choice->given >> i & 1 && template->sizes[i].key ? choice->sizes[i] : 0);
    return state;
}

static ktune_status keep_own_sizes(subject *opened, shard part, arena *memory)
{
    size_list *problems = &opened->problems;
    size_t count = problems->count;
    hash *hashes = ARENA_NEW(memory, hash, count);
    bool *kept = ARENA_NEW(memory, bool, count);
    if (!hashes || !kept)
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        hashes[i] = hash_of_choice(opened->kernel->template, &problems->items[i]);
    TRY(shard_deal(part, hashes, count, kept));
    problems->count = 0;
    for (size_t i = 0; i < count; i++)
        if (kept[i])
            problems->items[problems->count++] = problems->items[i];
    log_write(&terminal_log, KTUNE_LOG_INFO, "shard %u/%u takes %zu of %zu size%s of %s", part.index,
              part.count, problems->count, count, count == 1 ? "" : "s", opened->kernel->template->name);
    return KTUNE_OK;
}

ktune_status shards_read(options *given, subject *opened, sweep_options *settings)
{
    settings->final_only = given->counts[FLAG_FINAL] > 0;
    settings->is_shard = given->counts[FLAG_SHARD] > 0;
    if (!settings->is_shard)
        return given->counts[FLAG_SHARD_BY] ? FAIL(KTUNE_INVALID_ARGUMENT, "--shard-by needs --shard")
                                            : KTUNE_OK;
    if (settings->final_only)
        return FAIL(KTUNE_INVALID_ARGUMENT, "--final is for the run after the shards, and takes no --shard");
    shard part;
    TRY(shard_parse(option_text(given, FLAG_SHARD), &part));
    bool enough_sizes = opened->problems.count >= MAXIMUM(part.count, 2) || given->counts[FLAG_MISSES];
    int by = enough_sizes ? BY_SIZES : BY_CONFIGS;
    if (given->counts[FLAG_SHARD_BY])
        TRY(name_choose(option_text(given, FLAG_SHARD_BY), (const char *[]){"sizes", "configs", NULL},
                        "--shard-by", KTUNE_INVALID_ARGUMENT, &by));
    if (by == BY_SIZES)
        return keep_own_sizes(opened, part, &given->memory);
    settings->part = part;
    return KTUNE_OK;
}
