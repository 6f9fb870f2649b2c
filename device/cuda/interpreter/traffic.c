#include "device/cuda/interpreter/traffic.h"

enum { BANKS = 32, BANK_BYTES = 4 };

/* Sorts what the lanes' addresses have above `shift`, without repeats. They mostly come in order. */
static unsigned list_distinct(const ptx_access *access, uint32_t lanes, unsigned shift, uint64_t *items)
{
    unsigned count = 0;
    EACH_LANE (lane, lanes) {
        uint64_t item = access->addresses[lane] >> shift;
        unsigned at = count;
        while (at && items[at - 1] > item)
            at--;
        if (at && items[at - 1] == item)
            continue;
        for (unsigned i = count++; i > at; i--)
            items[i] = items[i - 1];
        items[at] = item;
    }
    return count;
}

static unsigned passes_of_group(const ptx_access *access, uint32_t lanes, unsigned bytes)
{
    unsigned shift = (unsigned)__builtin_ctz(bytes), places = BANKS * BANK_BYTES / bytes, most = 0, count = 0;
    uint8_t by_place[BANKS] = {0};
    uint64_t items[WARP_SIZE];
    if (access->kind == ACCESS_ATOMIC)
        EACH_LANE (lane, lanes)
            items[count++] = access->addresses[lane] >> shift;
    else
        count = list_distinct(access, lanes, shift, items);
    for (unsigned i = 0; i < count; i++) {
        unsigned own = ++by_place[items[i] & (places - 1)];
        most = MAXIMUM(most, own);
    }
    return most;
}

static bool neighbours_agree(const ptx_access *access, unsigned distance, unsigned bytes)
{
    EACH_LANE (lane, access->lanes)
        if ((access->lanes >> (lane ^ distance) & 1) &&
            (access->addresses[lane] ^ access->addresses[lane ^ distance]) >= bytes)
            return false;
    return true;
}

/* A pass serves 128 bytes of registers, and so only a half or a quarter of a warp where accesses are wide. It
 * serves twice as many lanes if they load in pairs from the same address. */
bank_passes traffic_bank_passes(const ptx_access *access, unsigned bytes)
{
    bytes = MAXIMUM(bytes, BANK_BYTES);
    unsigned group = BANKS * BANK_BYTES / bytes;
    if (group < WARP_SIZE && access->kind == ACCESS_READ &&
        (neighbours_agree(access, 1, bytes) || neighbours_agree(access, 2, bytes)))
        group *= 2;
    bank_passes passes = {0, 0};
    for (unsigned first = 0; first < WARP_SIZE; first += group) {
        uint32_t lanes = access->lanes & (uint32_t)((((uint64_t)1 << group) - 1) << first);
        passes.needed += passes_of_group(access, lanes, bytes);
        passes.ideal += lanes != 0;
    }
    return passes;
}

unsigned traffic_addresses(const ptx_access *access, unsigned *most)
{
    uint64_t items[WARP_SIZE];
    unsigned count = list_distinct(access, access->lanes, 0, items);
    for (unsigned i = 0; most && i < count; i++) {
        unsigned lanes = 0;
        EACH_LANE (lane, access->lanes)
            lanes += access->addresses[lane] == items[i];
        *most = MAXIMUM(*most, lanes);
    }
    return count;
}

void traffic_sectors(const ptx_access *access, sector_list *result)
{
    result->count =
        list_distinct(access, access->lanes, (unsigned)__builtin_ctz(SECTOR_BYTES), result->items);
    result->lines = 0;
    for (unsigned i = 0; i < result->count; i++)
        result->lines += !i || result->items[i] / SECTORS_IN_LINE != result->items[i - 1] / SECTORS_IN_LINE;
}

double traffic_recall(sector_memory *memory, uint64_t sector)
{
    enum { WAYS = 4 };
    struct remembered_sector now = {sector, (float)memory->now.run, (float)memory->now.all,
                                    memory->now.window, memory->era};
    struct remembered_sector *set = &memory->entries[hash_mix(sector) % (REMEMBERED_SECTORS / WAYS) * WAYS],
                             *entry = set;
    for (struct remembered_sector *other = set; other < set + WAYS; other++) {
        if (other->era == memory->era && other->sector == sector) {
            double since =
                other->window == now.window ? memory->now.run - other->run : memory->now.all - other->all;
            *other = now;
            return MAXIMUM(since, 0);
        }
        entry = entry->era == memory->era && (other->era != memory->era || other->run < entry->run) ? other
                                                                                                    : entry;
    }
    *entry = now;
    return -1;
}
