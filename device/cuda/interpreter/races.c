/* Each word remembers its last write and two reads. Barriers order accesses exactly, by vector clocks. Flags
 * and locks are judged leniently: an access is ordered before another if a fence or a release followed it,
 * and the other's side has since read anything with an atomic or a volatile load. */
#include "device/cuda/interpreter/races.h"

#include <stdlib.h>
#include <string.h>

#include "device/cuda/interpreter/access.h"
#include "device/cuda/interpreter/report.h"

enum { WORD = 4, READS = 2, PAGE_WORDS = 1024 };

typedef struct stamp {
    const ptx_instruction *instruction; /* NULL for none */
    uint32_t time, block;
    uint16_t thread;
    uint8_t bytes; /* a bit for each of the word */
    uint8_t kind;
    bool is_repeated; /* unordered threads have written this same value, so a reader cannot tell them apart */
} stamp;

typedef struct word_history {
    stamp write, reads[READS];
} word_history;

typedef struct watched_region {
    ptx_region region;
    word_history **pages; /* each made when it is first accessed */
} watched_region;

typedef struct warp_clock {
    uint32_t warps[MAX_WARPS]; /* what those did before this time is ordered before this warp's future */
    uint32_t lanes[WARP_SIZE][WARP_SIZE]; /* likewise among its own lanes */
    uint32_t released, acquired;
} warp_clock;

typedef struct block_notes {
    uint32_t acquired;
    warp_clock *clocks;
    word_history *shared;
} block_notes;

static size_t warp_count(const ptx_machine *machine)
{
    return (machine->threads + WARP_SIZE - 1) / WARP_SIZE;
}

size_t races_block_bytes(const ptx_machine *machine)
{
    return sizeof(block_notes) + warp_count(machine) * sizeof(warp_clock) +
           (machine->shared_bytes / WORD + 1) * sizeof(word_history);
}

static block_notes *notes_of(const ptx_block *block)
{
    block_notes *notes = block->notes;
    notes->clocks = (warp_clock *)(notes + 1);
    notes->shared = (word_history *)(notes->clocks + block->warp_count);
    return notes;
}

static size_t page_count(const ptx_region *region)
{
    return region->bytes / WORD / PAGE_WORDS + 2;
}

void races_close(race_finder *self, ptx_machine *machine)
{
    for (size_t i = 0; i < self->regions.count; i++) {
        watched_region *watched = &self->regions.items[i];
        for (size_t k = 0; k < page_count(&watched->region); k++)
            machine_release(machine, watched->pages[k], PAGE_WORDS * sizeof(word_history));
        free((void *)watched->pages);
    }
    free(self->regions.items);
    free(self->released.items);
}

/* ---- Order ---- */

static void join_lanes(race_finder *self, warp_clock *clock, uint32_t lanes)
{
    uint32_t joined[WARP_SIZE] = {0};
    self->now++;
    EACH_LANE (lane, lanes == ALL_LANES ? 0 : lanes)
        for (int other = 0; other < WARP_SIZE; other++)
            joined[other] = MAXIMUM(joined[other], clock->lanes[lane][other]);
    EACH_LANE (lane, lanes)
        joined[lane] = self->now;
    EACH_LANE (lane, lanes)
        memcpy(clock->lanes[lane], joined, sizeof joined);
}

void races_pass_barrier(race_finder *self, ptx_block *block, const ptx_barrier *barrier)
{
    warp_clock *clocks = notes_of(block)->clocks;
    uint32_t joined[MAX_WARPS] = {0};
    self->now++;
    for (uint32_t i = 0; i < block->warp_count; i++) {
        for (uint32_t other = 0; barrier->arrived[i] && other < block->warp_count; other++)
            joined[other] = MAXIMUM(joined[other], clocks[i].warps[other]);
        joined[i] = barrier->arrived[i] || !barrier->expected ? self->now : joined[i];
    }
    for (uint32_t i = 0; i < block->warp_count; i++)
        if (barrier->arrived[i])
            memcpy(clocks[i].warps, joined, sizeof joined);
}

ktune_status races_note_step(race_finder *self, const ptx_step *step)
{
    const ptx_opcode *opcode = step->form->opcode;
    if (opcode->flow == FLOW_COMPUTE || !step->lanes)
        return KTUNE_OK;
    warp_clock *clock = &notes_of(step->warp->block)->clocks[step->warp->number];
    if (opcode->flow == FLOW_WARP)
        join_lanes(self, clock, step->lanes);
    /* Of the instructions that name their lanes, only __syncwarp orders memory. */
    for (uint32_t left = opcode->flow == FLOW_MEMBERS && opcode->cost == COST_CONTROL ? step->lanes : 0;
         left;) {
        uint32_t first = (uint32_t)__builtin_ctz(left),
                 members = (uint32_t)step_row(step, 0)[first] | 1U << first;
        join_lanes(self, clock, members & (step->lanes | ~step->warp->alive));
        left &= ~members;
    }
    if (opcode->cost != COST_FENCE && !(step->form->with & WITH_RELEASE))
        return KTUNE_OK;
    while (self->released.count <= step->warp->block->number)
        TRY(ARRAY_PUSH(&self->released, 0));
    clock->released = self->released.items[step->warp->block->number] = ++self->now;
    return KTUNE_OK;
}

static bool is_ordered(const race_finder *self, const ptx_block *block, const stamp *old, const stamp *own)
{
    const block_notes *notes = block->notes;
    if (old->block != own->block)
        return old->block < self->released.count && self->released.items[old->block] > old->time &&
               notes->acquired > old->time;
    uint32_t old_warp = old->thread / WARP_SIZE, own_warp = own->thread / WARP_SIZE;
    const warp_clock *clock = &notes->clocks[own_warp];
    return old->thread == own->thread || clock->warps[old_warp] > old->time ||
           (old_warp == own_warp &&
            clock->lanes[own->thread % WARP_SIZE][old->thread % WARP_SIZE] > old->time) ||
           (notes->clocks[old_warp].released > old->time && clock->acquired > old->time);
}

static bool is_strong(const stamp *access)
{
    return access->kind == ACCESS_ATOMIC || (access->instruction->form->with & WITH_STRONG);
}

/* A plain load before an atomic is a common shortcut: for any in global memory, and for a compare-and-swap
 * anywhere. */
static bool may_overlap(const stamp *read, const stamp *atomic, ptx_space space)
{
    return read->kind == ACCESS_READ && atomic->kind == ACCESS_ATOMIC &&
           (space == SPACE_GLOBAL || atomic->instruction->form->mode == MODE_CAS);
}

static bool conflicts(const race_finder *self, const ptx_block *block, ptx_space space, const stamp *old,
                      const stamp *own)
{
    return old->instruction && (old->bytes & own->bytes) && !is_ordered(self, block, old, own) &&
           !(is_strong(old) && is_strong(own)) && !may_overlap(old, own, space) &&
           !may_overlap(own, old, space);
}

/* ---- Accesses ---- */

static bool is_reported_in_reverse(const finding_list *found, const ptx_instruction *old,
                                   const ptx_instruction *own)
{
    for (size_t i = 0; found && i < found->count; i++) {
        const finding *known = &found->items[i];
        if (known->kind == FINDING_RACE && known->place.line == old->place.line &&
            known->other_line == own->place.line)
            return true;
    }
    return false;
}

static void report(const ptx_step *step, ptx_space space, const stamp *old, const stamp *own)
{
    const ptx_machine *machine = step->machine;
    finding_list *found = machine->launch->found;
    size_t before = found ? found->count : 0;
    if (is_reported_in_reverse(found, old->instruction, own->instruction))
        return;
    const char *missing = old->block != own->block ? "nothing to order the two blocks"
                          : old->thread / WARP_SIZE != own->thread / WARP_SIZE
                              ? "no barrier between"
                              : "no barrier or __syncwarp between";
    ptx_report(machine, FINDING_RACE, own->instruction, "%s %s %s memory that %s %s at %s, with %s",
               ptx_name_thread(machine, own->block, own->thread).text,
               own->kind == ACCESS_READ ? "reads" : "writes", space == SPACE_SHARED ? "shared" : "global",
               ptx_name_thread(machine, old->block, old->thread).text,
               old->kind == ACCESS_READ ? "reads" : "writes", ptx_name_place(old->instruction).text, missing);
    if (found && found->count > before)
        found->items[before].other_line = old->instruction->place.line;
}

/* The second read is of another thread than the first, from as far away as any was. */
static void remember_read(const race_finder *self, const ptx_block *block, word_history *word, stamp own)
{
    stamp *last = &word->reads[0], *other = &word->reads[1];
    if (last->instruction && !is_ordered(self, block, last, &own) &&
        (!other->instruction || last->block != own.block ||
         (other->block == own.block &&
          (last->thread / WARP_SIZE != own.thread / WARP_SIZE ||
           other->thread / WARP_SIZE == own.thread / WARP_SIZE || is_ordered(self, block, other, &own)))))
        *other = *last;
    *last = own;
}

static void note_word(const race_finder *self, const ptx_step *step, ptx_space space, word_history *word,
                      stamp own, bool keeps_value)
{
    const ptx_block *block = step->warp->block;
    if (conflicts(self, block, space, &word->write, &own)) {
        own.is_repeated = keeps_value && word->write.kind == ACCESS_WRITE;
        if (!own.is_repeated && !(own.kind == ACCESS_READ && word->write.is_repeated))
            report(step, space, &word->write, &own);
    }
    if (own.kind == ACCESS_READ) {
        remember_read(self, block, word, own);
        return;
    }
    for (int i = 0; i < READS; i++)
        if (conflicts(self, block, space, &word->reads[i], &own) && !(keeps_value && own.is_repeated))
            report(step, space, &word->reads[i], &own);
    word->write = own;
}

static ktune_status find_global(race_finder *self, ptx_machine *machine, uint64_t address,
                                word_history **word)
{
    watched_region *watched = NULL;
    for (size_t i = 0; i < self->regions.count && !watched; i++)
        if (address - self->regions.items[i].region.address < self->regions.items[i].region.bytes)
            watched = &self->regions.items[i];
    if (!watched) {
        watched_region added = {{0}, NULL};
        access_find_region(machine, address, &added.region);
        TRY(ARRAY_RESERVE(&self->regions, self->regions.count + 1));
        if (!(added.pages = calloc(page_count(&added.region), sizeof *added.pages)))
            return FAIL_MEMORY();
        *(watched = &self->regions.items[self->regions.count++]) = added;
    }
    uint64_t number = address / WORD - watched->region.address / WORD;
    word_history **page = &watched->pages[number / PAGE_WORDS];
    TRY(*page ? KTUNE_OK : machine_allocate(machine, PAGE_WORDS * sizeof **page, (void **)page));
    *word = *page + number % PAGE_WORDS;
    return KTUNE_OK;
}

/* Lanes of one store that write the same word are compared with each other, and not with the memory. */
static bool stores_same_value(const ptx_access *access, uint32_t lane, const word_history *word, uint32_t now,
                              uint32_t offset, uint32_t bytes)
{
    if (!access->stored)
        return false;
    const char *old =
        word->write.time == now ? access->stored[word->write.thread % WARP_SIZE] : access->data[lane];
    return memcmp(old + offset, access->stored[lane] + offset, bytes) == 0;
}

ktune_status races_note_access(race_finder *self, ptx_step *step, const ptx_access *access)
{
    if (access->space != SPACE_SHARED && access->space != SPACE_GLOBAL)
        return KTUNE_OK;
    block_notes *notes = notes_of(step->warp->block);
    uint32_t bytes = MINIMUM(access->bytes, WORD);
    stamp own = {access->instruction, ++self->now, (uint32_t)step->warp->block->number, 0, 0,
                 access->kind,        false};
    EACH_LANE (lane, access->lanes) {
        own.thread = (uint16_t)(step->warp->number * WARP_SIZE + lane);
        own.bytes = (uint8_t)(((1U << bytes) - 1) << access->addresses[lane] % WORD);
        for (uint32_t offset = 0; offset < access->bytes; offset += WORD) {
            word_history *word = NULL;
            if (access->space == SPACE_SHARED)
                word = &notes->shared[(access->addresses[lane] + offset) / WORD];
            else
                TRY(find_global(self, step->machine, access->addresses[lane] + offset, &word));
            note_word(self, step, access->space, word, own,
                      stores_same_value(access, lane, word, own.time, offset, bytes));
        }
    }
    if (is_strong(&own) && (access->kind == ACCESS_READ || access->kind == ACCESS_ATOMIC))
        notes->acquired = notes->clocks[step->warp->number].acquired = self->now;
    if (step->form->opcode->flow == FLOW_WARP)
        join_lanes(self, &notes->clocks[step->warp->number], step->lanes);
    return KTUNE_OK;
}
