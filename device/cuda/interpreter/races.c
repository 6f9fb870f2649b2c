/* Each word remembers its last write and two reads. */
#include "device/cuda/interpreter/races.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/cuda/interpreter/access.h"
#include "device/cuda/interpreter/report.h"

enum { WORD = 4, READS = 2, PAGE_WORDS = 1024 };

typedef struct word_history {
    order_stamp write, reads[READS];
} word_history;

typedef struct watched_region {
    ptx_region region;
    word_history **pages; /* each made when it is first accessed */
} watched_region;

/* A block's notes have the order's, then the last access by each warp of its cluster, then its words. */
static size_t visit_count(const ptx_machine *machine)
{
    return machine->cluster_blocks > 1 ? (size_t)machine->cluster_blocks * MAX_WARPS : 0;
}

size_t races_block_bytes(const ptx_machine *machine)
{
    return order_block_bytes(machine) + visit_count(machine) * sizeof(order_stamp) +
           (machine->shared_bytes / WORD + 1) * sizeof(word_history);
}

static order_stamp *visits_of(const race_finder *self, const ptx_block *block)
{
    return (order_stamp *)((char *)block->notes + self->order_bytes);
}

static word_history *words_of(const race_finder *self, const ptx_machine *machine, const ptx_block *block)
{
    return (word_history *)(visits_of(self, block) + visit_count(machine));
}

static size_t page_count(const ptx_region *region)
{
    return region->bytes / WORD / PAGE_WORDS + 2;
}

race_finder races_open(const ptx_machine *machine)
{
    return (race_finder){.order_bytes = order_block_bytes(machine)};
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
    order_close(&self->order);
}

/* ---- Conflicts ---- */

static bool is_strong(const order_stamp *access)
{
    const ptx_form *form = access->instruction->form;
    return access->kind == ACCESS_ATOMIC || ((form->with & WITH_STRONG) && form->opcode->cost == COST_MEMORY);
}

/* A plain load before an atomic is a common shortcut: for any in global memory, and for a compare-and-swap
 * anywhere. */
static bool may_overlap(const order_stamp *read, const order_stamp *atomic, ptx_space space)
{
    return read->kind == ACCESS_READ && atomic->kind == ACCESS_ATOMIC &&
           (space == SPACE_GLOBAL || atomic->instruction->form->mode == MODE_CAS);
}

static inline bool conflicts(const order_view *view, ptx_space space, const order_stamp *old,
                             const order_stamp *own)
{
    return old->instruction && (old->bytes & own->bytes) && !order_follows(view, old, own->thread) &&
           !(is_strong(old) && is_strong(own)) && !may_overlap(old, own, space) &&
           !may_overlap(own, old, space);
}

/* ---- Accesses ---- */

/* At this line, or the other way round. */
static bool is_reported(const finding_list *found, const ptx_instruction *old, const ptx_instruction *own)
{
    for (size_t i = 0; found && i < found->count; i++) {
        const finding *known = &found->items[i];
        if (known->kind == FINDING_RACE &&
            ((known->place.line == old->place.line && known->other_line == own->place.line) ||
             (own->place.line && known->place.line == own->place.line &&
              strcmp(known->place.file, own->place.file) == 0)))
            return true;
    }
    return false;
}

static ptx_text name_maker(const ptx_machine *machine, const order_stamp *access)
{
    ptx_text name, thread = ptx_name_thread(machine, order_block_number(machine, access), access->thread);
    snprintf(name.text, sizeof name.text, "%s%.200s",
             access->agent == AGENT_THREAD    ? ""
             : access->agent == AGENT_PRODUCT ? "a wgmma of "
                                              : "a copy by ",
             thread.text);
    return name;
}

static const char *name_lack(const order_stamp *old, const order_stamp *own)
{
    static const char *const waits[] = {[AGENT_PRODUCT] = "no wgmma.wait_group for it between",
                                        [AGENT_BULK_READ] = "no cp.async.bulk.wait_group for it between",
                                        [AGENT_BULK_WRITE] =
                                            "no cp.async.bulk.wait_group for its writes between",
                                        [AGENT_MBARRIER] = "no wait for its mbarrier between"};
    return old->agent != AGENT_THREAD                           ? waits[old->agent]
           : old->block != own->block                           ? "nothing to order the two blocks"
           : old->thread / WARP_SIZE != own->thread / WARP_SIZE ? "no barrier between"
                                                                : "no barrier or __syncwarp between";
}

static void report(const ptx_step *step, ptx_space space, const order_stamp *old, const order_stamp *own,
                   const char *missing)
{
    const ptx_machine *machine = step->machine;
    finding_list *found = machine->launch->found;
    size_t before = found ? found->count : 0;
    if (!found || (found->ignored >> FINDING_RACE & 1) ||
        is_reported(found, old->instruction, own->instruction))
        return;
    ptx_report(machine, FINDING_RACE, own->instruction, "%s %s %s memory that %s %s at %s, with %s",
               name_maker(machine, own).text, own->kind == ACCESS_READ ? "reads" : "writes",
               space == SPACE_SHARED ? "shared" : "global", name_maker(machine, old).text,
               old->kind == ACCESS_READ ? "reads" : "writes", ptx_name_place(old->instruction).text, missing);
    if (found->count > before)
        found->items[before].other_line = old->instruction->place.line;
}

/* The second read is of another thread than the first, from as far away as any was. Warps of one warpgroup
 * count as near each other while they multiply, since one wait ends all their reads. */
static inline void remember_read(const order_view *view, word_history *word, const order_stamp *own)
{
    order_stamp *last = &word->reads[0], *other = &word->reads[1];
    unsigned near = own->agent == AGENT_PRODUCT ? WARPGROUP_WARPS * WARP_SIZE : WARP_SIZE;
    if (last->instruction && !order_follows(view, last, own->thread) &&
        (!other->instruction || last->block != own->block ||
         (other->block == own->block &&
          ((last->thread ^ own->thread) >= near || (other->thread ^ own->thread) < near ||
           order_follows(view, other, own->thread)))))
        *other = *last;
    *last = *own;
}

static inline void note_word(const order_view *view, const ptx_step *step, ptx_space space,
                             word_history *word, order_stamp own, bool keeps_value)
{
    if (conflicts(view, space, &word->write, &own)) {
        own.is_repeated =
            keeps_value && word->write.kind == ACCESS_WRITE && word->write.agent == AGENT_THREAD;
        if (!own.is_repeated && !(own.kind == ACCESS_READ && word->write.is_repeated))
            report(step, space, &word->write, &own, name_lack(&word->write, &own));
    }
    if (own.kind == ACCESS_READ) {
        remember_read(view, word, &own);
        return;
    }
    for (int i = 0; i < READS; i++)
        if (conflicts(view, space, &word->reads[i], &own) && !(keeps_value && own.is_repeated))
            report(step, space, &word->reads[i], &own, name_lack(&word->reads[i], &own));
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

static void report_visit(const ptx_machine *machine, const order_stamp *visit, const ptx_block *block)
{
    ptx_report(
        machine, FINDING_RACE, visit->instruction,
        "%s accesses the shared memory of the block of rank %u in its cluster, which may have exited by then",
        name_maker(machine, visit).text, block->rank);
}

static void note_visit(const race_finder *self, const ptx_step *step, const ptx_block *block,
                       const order_stamp *own)
{
    if (block == step->warp->block)
        return;
    if (!block->live_warps)
        report_visit(step->machine, own, block);
    visits_of(self, block)[step->warp->block->rank * MAX_WARPS + step->warp->number] = *own;
}

void races_note_block_end(const race_finder *self, const ptx_machine *machine, const ptx_block *block)
{
    const order_stamp *visits = visits_of(self, block);
    for (const order_stamp *visit = visits; visit < visits + visit_count(machine); visit++) {
        bool is_over = !visit->instruction;
        for (uint32_t i = 0; i < block->warp_count && !is_over; i++) {
            order_view view = order_view_of(&self->order, machine, &block->warps[i]);
            is_over = order_follows(&view, visit, i * WARP_SIZE);
        }
        if (!is_over)
            report_visit(machine, visit, block);
    }
}

ktune_status races_note_access(race_finder *self, ptx_step *step, const ptx_access *access)
{
    if (access->space != SPACE_SHARED && access->space != SPACE_GLOBAL)
        return KTUNE_OK;
    order_view view = order_view_of(&self->order, step->machine, step->warp);
    word_history *shared = words_of(self, step->machine, access->block);
    uint32_t bytes = MINIMUM(access->bytes, WORD);
    order_stamp own = order_stamp_now(&self->order, step, access->kind, AGENT_THREAD, (ptx_shared_place){0});
    own.instruction = access->instruction;
    EACH_LANE (lane, access->lanes) {
        own.thread = (uint16_t)(step->warp->number * WARP_SIZE + lane);
        own.bytes = (uint8_t)(((1U << bytes) - 1) << access->addresses[lane] % WORD);
        for (uint32_t offset = 0; offset < access->bytes; offset += WORD) {
            word_history *word = NULL;
            if (access->space == SPACE_SHARED)
                word = &shared[(access->addresses[lane] + offset) / WORD];
            else
                TRY(find_global(self, step->machine, access->addresses[lane] + offset, &word));
            note_word(&view, step, access->space, word, own,
                      stores_same_value(access, lane, word, own.time, offset, bytes));
        }
    }
    note_visit(self, step, access->block, &own);
    order_note_access(&self->order, step,
                      is_strong(&own) && (access->kind == ACCESS_READ || access->kind == ACCESS_ATOMIC));
    return KTUNE_OK;
}

/* The copy engine and `wgmma` see a thread's stores only after a fence. What `cp.async` writes needs none in
 * practice, and CUTLASS has none there. */
static bool lacks_proxy_fence(const order_view *view, const order_stamp *write, const order_stamp *own)
{
    return write->agent == AGENT_THREAD && write->instruction && (write->bytes & own->bytes) &&
           write->kind != ACCESS_COPY_START && write->kind != ACCESS_COPY_END &&
           !order_is_fenced(view, write);
}

ktune_status races_note_span(race_finder *self, ptx_step *step, const ptx_span *span)
{
    bool is_shared = span->space == SPACE_SHARED;
    if (!is_shared && span->space != SPACE_GLOBAL)
        return KTUNE_OK;
    order_view view = order_view_of(&self->order, step->machine, step->warp);
    word_history *shared = words_of(self, step->machine, span->block);
    order_stamp own = order_stamp_now(&self->order, step, span->kind, span->agent, span->mbarrier);
    bool is_signal = span->block == span->mbarrier.block && span->address == span->mbarrier.address;
    bool crosses_proxies =
        is_shared && span->kind == ACCESS_READ && span->agent != AGENT_THREAD && !is_signal;
    own.thread = (uint16_t)(own.thread + span->lane);
    for (uint64_t at = span->address, end = at + span->bytes; at < end; at += WORD) {
        word_history *word = is_shared ? &shared[at / WORD] : NULL;
        TRY(is_shared ? KTUNE_OK : find_global(self, step->machine, at, &word));
        own.bytes = (uint8_t)((1U << MINIMUM(end - at, WORD)) - 1);
        note_word(&view, step, span->space, word, own, false);
        if (crosses_proxies && lacks_proxy_fence(&view, &word->write, &own))
            report(step, span->space, &word->write, &own, "no fence.proxy.async between");
    }
    note_visit(self, step, span->block, &own);
    return KTUNE_OK;
}
