#include "device/cuda/interpreter/deadlock.h"

#include <stdio.h>

#include "device/cuda/interpreter/report.h"

/* A loop that polls is shorter than the first. One that gives up by itself does so before the second. */
enum { LONGEST_POLL_STEPS = 1000, PATIENCE_STEPS = 200000 };

typedef struct waiter {
    const ptx_block *block;
    uint32_t thread;
    ptx_stall stall; /* its instruction is NULL for no waiter */
    int blame;       /* the higher, the likelier that its wait is the cause of the others' */
} waiter;

void deadlock_note_turn(ptx_warp *warp, uint64_t steps, bool has_stalled)
{
    warp->busy_steps = has_stalled ? 0 : warp->busy_steps + steps;
    if (warp->has_polled || (steps && warp->busy_steps > LONGEST_POLL_STEPS))
        warp->block->cluster->idle_steps = 0;
}

static waiter waiter_of(const ptx_warp *warp, const ptx_path *path)
{
    waiter result = {warp->block, warp->number * WARP_SIZE + (uint32_t)__builtin_ctz(path->lanes), {0}, 0};
    if (path->wait != WAIT_NONE) {
        result.stall.instruction = &path->frame->function->code.items[path->next];
    } else if (path->lanes >> warp->stall.lane & 1) {
        result.stall = warp->stall;
        result.blame = 1 + (warp->stall.arrivals > 0) + 2 * (warp->stall.bytes != 0);
    }
    return result;
}

/* Of those that wait at another instruction than `other`. */
static waiter find_waiter(const ptx_machine *machine, const ptx_cluster *cluster,
                          const ptx_instruction *other)
{
    waiter found = {.blame = -1};
    for (uint32_t rank = 0; rank < machine->cluster_blocks; rank++) {
        const ptx_block *block = cluster->blocks[rank];
        for (const ptx_warp *warp = block->warps; warp < block->warps + block->warp_count; warp++) {
            for (const ptx_path *path = warp->paths; path < warp->paths + warp->path_count; path++) {
                waiter own = waiter_of(warp, path);
                if (own.stall.instruction && own.stall.instruction != other && own.blame > found.blame)
                    found = own;
            }
        }
    }
    return found;
}

static ptx_text name_lack(ptx_stall stall)
{
    ptx_text lack = {""};
    if (stall.bytes < 0)
        snprintf(lack.text, sizeof lack.text, ", at an mbarrier that has got %d bytes more than it expects",
                 -stall.bytes);
    else if (stall.bytes)
        snprintf(lack.text, sizeof lack.text, ", at an mbarrier that expects %d more bytes", stall.bytes);
    else if (stall.arrivals)
        snprintf(lack.text, sizeof lack.text, ", at an mbarrier that lacks %d arrival%s", stall.arrivals,
                 stall.arrivals == 1 ? "" : "s");
    return lack;
}

ktune_status deadlock_check(const ptx_machine *machine, ptx_cluster *cluster, uint64_t steps)
{
    if (steps && (cluster->idle_steps += steps) < PATIENCE_STEPS)
        return KTUNE_OK;
    cluster->idle_steps = 0;
    waiter first = find_waiter(machine, cluster, NULL);
    if (!first.block || (steps && !first.blame))
        return KTUNE_OK;
    waiter second = find_waiter(machine, cluster, first.stall.instruction);
    ptx_text name = ptx_name_thread(machine, first.block->number, first.thread),
             lack = name_lack(first.stall);
    if (!second.block)
        return ptx_fault(machine, FINDING_BARRIER, first.stall.instruction, "%s waits here forever%s",
                         name.text, *lack.text ? lack.text : ", for more threads than arrive");
    return ptx_fault(machine, FINDING_BARRIER, first.stall.instruction,
                     "%s waits here forever%s, while %s waits at %s", name.text, lack.text,
                     ptx_name_thread(machine, second.block->number, second.thread).text,
                     ptx_name_place(second.stall.instruction).text);
}
