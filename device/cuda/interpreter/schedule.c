#include "device/cuda/interpreter/schedule.h"

#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "base/random.h"
#include "device/cuda/interpreter/barrier.h"
#include "device/cuda/interpreter/cluster.h"
#include "device/cuda/interpreter/deadlock.h"
#include "device/cuda/interpreter/report.h"

/* More blocks are resident than a warp has lanes, for kernels whose blocks look at one another. */
enum { RESIDENT_THREADS = 4096, RESIDENT_BLOCKS = 48, MAX_TURN = 400, POLLING_ROUNDS = 16 };

static void begin_step(ptx_step *step, const ptx_path *path)
{
    const ptx_instruction *instruction = &path->frame->function->code.items[path->next];
    uint64_t(*banks[BANK_COUNT])[WARP_SIZE] = {path->frame->registers,
                                               (ptx_row *)step->machine->launch->module->constants.items,
                                               step->warp->specials};
    step->frame = path->frame;
    step->instruction = instruction;
    step->form = instruction->form;
    step->lanes = step->present = path->lanes;
    step->from = path->from;
    step->repeats = false;
    for (int i = 0; i < instruction->atom_count; i++)
        step->rows[i] = banks[instruction->atoms[i].bank][instruction->atoms[i].row];
    if (instruction->has_guard)
        step->lanes &= row_truths(step->rows[instruction->atom_count - 1], instruction->negates_guard);
}

static ktune_status execute(ptx_step *step)
{
    const ptx_observer *observer = step->machine->observer;
    const ptx_opcode *opcode = step->form->opcode;
    if (!opcode)
        return step->lanes ? ptx_refuse_instruction(step->instruction, "") : KTUNE_OK;
    TRY(observer ? observer->before(step) : KTUNE_OK);
    if (opcode->flow >= FLOW_CALL)
        step_move(step, step->present & ~step->lanes, frame_position(step->frame, step->instruction) + 1);
    if (step->lanes && !(opcode->flow == FLOW_COMPUTE && step->instruction->is_unneeded))
        TRY(opcode->run(step));
    return observer ? observer->after(step) : KTUNE_OK;
}

/* ---- Instructions for which lanes must meet ---- */

static uint32_t members_of(const ptx_step *step, uint32_t lane)
{
    return step->form->opcode->flow == FLOW_WARP
               ? ALL_LANES
               : (uint32_t)step_row(step, step->instruction->operand_count - 1)[lane];
}

/* Those of the step's lanes that wait for none but `there`. */
static uint32_t ready_lanes(const ptx_step *step, uint32_t there)
{
    uint32_t ready = 0;
    EACH_LANE (lane, step->lanes)
        ready |= (uint32_t) !(members_of(step, lane) & step->warp->alive & ~there) << lane;
    return ready;
}

static ktune_status meet(ptx_step *step)
{
    uint32_t position = frame_position(step->frame, step->instruction),
             ready = ready_lanes(step, step->lanes);
    uint32_t waiting = step->lanes & ~ready;
    step->lanes = ready;
    step->present &= ~waiting;
    TRY(step->present ? execute(step) : KTUNE_OK);
    step_move(step, step->present, position + 1);
    warp_move(step->warp, (ptx_path){step->frame, position, waiting, step->from, WAIT_FOR_LANES, 0});
    return KTUNE_OK;
}

/* Copies the operands of the paths in `group` to the step's rows, or the results back. */
static void exchange_operands(ptx_step *joined, const ptx_path *group, uint32_t count, bool is_back)
{
    ptx_step own = {.machine = joined->machine, .warp = joined->warp};
    for (uint32_t i = 0; i < count; i++) {
        begin_step(&own, &group[i]);
        for (int k = 0; k < own.instruction->atom_count - own.instruction->has_guard; k++) {
            if (!is_back)
                row_write(joined->rows[k], own.rows[k], group[i].lanes);
            else if (own.instruction->atoms[k].is_written)
                row_write(own.rows[k], joined->rows[k], group[i].lanes & joined->lanes);
        }
        if (is_back)
            step_move(&own, group[i].lanes & joined->lanes, group[i].next + 1);
    }
}

/* Since Volta, lanes may meet at different instructions of one form, as in the two branches of an `if`. And
 * those that were waited for may have exited. */
static ktune_status meet_across_paths(ptx_step *step, const ptx_path *first, bool *has_met)
{
    ptx_machine *machine = step->machine;
    ptx_path group[WARP_SIZE];
    uint32_t count = 0, lanes = 0;
    begin_step(step, first);
    for (const ptx_path *path = step->warp->paths; path < step->warp->paths + step->warp->path_count;
         path++) {
        const ptx_instruction *other = &path->frame->function->code.items[path->next];
        if (path->wait == WAIT_FOR_LANES &&
            (path == first || (other->form == step->form && step->form->opcode->flow == FLOW_MEMBERS &&
                               other->atom_count - other->has_guard ==
                                   step->instruction->atom_count - step->instruction->has_guard))) {
            group[count++] = *path;
            lanes |= path->lanes;
        }
    }
    if (!machine->joined && !(machine->joined = calloc(PTX_MAX_ATOMS, sizeof(ptx_row))))
        return FAIL_MEMORY();
    for (int k = 0; k < step->instruction->atom_count; k++)
        step->rows[k] = machine->joined[k];
    exchange_operands(step, group, count, false);
    step->lanes = lanes;
    step->lanes = step->present = *has_met ? lanes : ready_lanes(step, lanes);
    if (!(*has_met = step->lanes))
        return KTUNE_OK;
    TRY(execute(step));
    exchange_operands(step, group, count, true);
    return KTUNE_OK;
}

/* With `is_forced`, the first that wait go on without those that they wait for. */
static ktune_status wake_waiting(ptx_step *step, bool is_forced, bool *has_met)
{
    *has_met = false;
    for (uint32_t i = 0; i < step->warp->path_count && !*has_met; i++) {
        if (step->warp->paths[i].wait != WAIT_FOR_LANES)
            continue;
        *has_met = is_forced;
        TRY(meet_across_paths(step, &step->warp->paths[i], has_met));
    }
    return KTUNE_OK;
}

/* ---- Warps ---- */

static uint64_t rank_of(const ptx_warp *warp, const ptx_path *path)
{
    const ptx_function *function = path->frame->function;
    uint64_t order = function->blocks.items[function->code.items[path->next].block].order;
    return (uint64_t)((path->lanes & warp->passed_over) != 0) << 63 |
           (uint64_t)(0x7ff - path->frame->depth) << 52 | (order & 0x3ffffff) << 26 |
           (path->next & 0x3ffffff);
}

static const ptx_path *choose_path(const ptx_warp *warp)
{
    const ptx_path *chosen = NULL;
    for (const ptx_path *path = warp->paths; path < warp->paths + warp->path_count; path++)
        if (path->wait == WAIT_NONE && !(path->lanes & warp->stalled) &&
            (!chosen || rank_of(warp, path) < rank_of(warp, chosen)))
            chosen = path;
    return chosen;
}

/* To the end of its basic block, or to where it must wait. */
static ktune_status run_path(ptx_step *step, ptx_path path, uint64_t end)
{
    for (;;) {
        begin_step(step, &path);
        step->machine->steps++;
        ptx_flow flow = step->form->opcode ? step->form->opcode->flow : FLOW_COMPUTE;
        if (flow == FLOW_MEMBERS || flow == FLOW_WARP)
            return meet(step);
        TRY(execute(step));
        if (flow >= FLOW_CALL)
            return KTUNE_OK;
        path.next += !step->repeats;
        if (step->instruction->ends_block || (path.lanes & step->warp->stalled) ||
            step->machine->steps >= end) {
            step_move(step, path.lanes, path.next);
            return KTUNE_OK;
        }
    }
}

static ktune_status run_warp(ptx_step *step, uint32_t steps)
{
    ptx_machine *machine = step->machine;
    ptx_warp *warp = step->warp;
    uint32_t alive = warp->alive, last_lanes = 0;
    for (int lane = 0; lane < WARP_SIZE; lane++)
        warp->specials[SPECIAL_CLOCK][lane] = machine->steps;
    warp->has_polled = false;
    warp->stalled = 0;
    uint64_t start = machine->steps;
    for (uint64_t end = start + steps; machine->steps < end;) {
        const ptx_path *path = choose_path(warp);
        bool has_met = false;
        last_lanes = path ? path->lanes : 0;
        TRY(path ? run_path(step, *path, end) : wake_waiting(step, false, &has_met));
        if (warp->has_empty_frames)
            frames_close_empty(machine, warp);
        machine->steps += has_met;
        if (!path && !has_met)
            break;
    }
    /* Lanes that spin on a lock may be waiting for others of their own warp. */
    bool yields = warp->has_polled && last_lanes && (warp->alive & ~(warp->passed_over | last_lanes));
    warp->passed_over = yields ? warp->passed_over | last_lanes : 0;
    if (warp->has_polled && warp->path_count > 1)
        TRY(wake_waiting(step, false, &(bool){false}));
    deadlock_note_turn(warp, machine->steps - start, warp->stalled && !choose_path(warp));
    if (warp->alive == alive)
        return KTUNE_OK;
    barriers_release(machine, warp->block, false);
    cluster_note_exit(step);
    return KTUNE_OK;
}

/* ---- Blocks and clusters ---- */

static ktune_status refuse_more_steps(const ptx_machine *machine, const ptx_warp *warp)
{
    const ptx_path *path = &warp->paths[0];
    return FAIL(KTUNE_UNDECIDED,
                "%s: the launch has not ended after %s instructions, which is the interpreter's limit",
                ptx_name_place(&path->frame->function->code.items[path->next]).text,
                number_grouped((double)machine->launch->max_steps).text);
}

static ktune_status run_block(ptx_step *step, ptx_block *block, uint32_t first, uint32_t steps)
{
    const ptx_machine *machine = step->machine;
    for (uint32_t i = 0; i < block->warp_count; i++) {
        step->warp = &block->warps[(first + i) % block->warp_count];
        if (step->warp->alive && machine->launch->max_steps && machine->steps > machine->launch->max_steps)
            return refuse_more_steps(machine, step->warp);
        TRY(step->warp->alive ? run_warp(step, steps) : KTUNE_OK);
    }
    return KTUNE_OK;
}

/* A sample lacks some of the threads that are waited for. */
static ktune_status force_on(ptx_step *step, ptx_block *block)
{
    step->machine->steps++;
    barriers_release(step->machine, block, true);
    for (step->warp = block->warps; step->warp < block->warps + block->warp_count; step->warp++)
        TRY(wake_waiting(step, true, &(bool){false}));
    return KTUNE_OK;
}

ktune_status cluster_advance(ptx_machine *machine, ptx_cluster *cluster, uint32_t first, uint32_t steps)
{
    ptx_step step;
    uint64_t start = machine->steps;
    step.machine = machine;
    for (uint32_t i = 0; i < machine->cluster_blocks; i++) {
        ptx_block *block = cluster->blocks[(first + i) % machine->cluster_blocks];
        uint64_t before = machine->steps;
        if (!block || !block->live_warps)
            continue;
        TRY(run_block(&step, block, first, steps));
        TRY(machine->is_sample && machine->steps == before ? force_on(&step, block) : KTUNE_OK);
    }
    return machine->is_sample ? KTUNE_OK : deadlock_check(machine, cluster, machine->steps - start);
}

/* ---- The grid ---- */

typedef struct residents {
    ARRAY(ptx_cluster *) clusters;
    uint64_t started;
    size_t room;
} residents;

/* False past the last. A part has the first and the last two, the other corners, and two in the middle. */
static bool next_cluster(const ptx_machine *machine, uint64_t started, uint64_t *number)
{
    const uint32_t *grid = machine->cluster_grid;
    uint64_t all = (uint64_t)grid[0] * grid[1] * grid[2],
             row = grid[0] > 2 && grid[0] < all / 2 ? grid[0] : 3;
    uint64_t part[PART_BLOCKS] = {0, 1, row - 1, all / 2 - 1, all / 2, all - row, all - 2, all - 1};
    bool runs_part = machine->launch->runs_part && all > PART_BLOCKS;
    *number = runs_part ? part[started % PART_BLOCKS] : started;
    return started < (runs_part ? PART_BLOCKS : all);
}

static ktune_status admit_clusters(ptx_machine *machine, residents *set)
{
    for (uint64_t number = 0; set->clusters.count < set->room && next_cluster(machine, set->started, &number);
         set->started++) {
        TRY(ARRAY_PUSH(&set->clusters, NULL));
        TRY(cluster_open(machine, number, UINT32_MAX, UINT32_MAX,
                         &set->clusters.items[set->clusters.count - 1]));
    }
    return KTUNE_OK;
}

static ktune_status run_residents(ptx_machine *machine, residents *set)
{
    random_state random = random_seeded(machine->launch->seed);
    for (uint64_t idle_rounds = 0;;) {
        uint64_t polls = machine->polls;
        TRY(admit_clusters(machine, set));
        if (!set->clusters.count)
            return KTUNE_OK;
        for (size_t turns = set->clusters.count; turns && set->clusters.count; turns--) {
            ptx_cluster **cluster = &set->clusters.items[random_below(&random, set->clusters.count)];
            uint32_t first = (uint32_t)random_below(&random, MAX_WARPS);
            TRY(cluster_advance(machine, *cluster, first, 1 + (uint32_t)random_below(&random, MAX_TURN)));
            if (!(*cluster)->live_blocks) {
                cluster_close(machine, *cluster);
                *cluster = set->clusters.items[--set->clusters.count];
                idle_rounds = 0;
            }
        }
        /* They may all be waiting for a block that a GPU would have started. */
        idle_rounds += machine->polls != polls;
        set->room +=
            machine->polls != polls && idle_rounds >= POLLING_ROUNDS && set->clusters.count == set->room;
    }
}

ktune_status grid_run(ptx_machine *machine)
{
    const ptx_launch *launch = machine->launch;
    if (launch->is_cooperative && launch->runs_part)
        return FAIL(KTUNE_UNDECIDED,
                    "the launch is too long to run whole, and a cooperative one cannot run in part");
    size_t blocks = MINIMUM(RESIDENT_THREADS / machine->threads, RESIDENT_BLOCKS);
    residents set = {.room =
                         launch->is_cooperative ? SIZE_MAX : MAXIMUM(blocks / machine->cluster_blocks, 2)};
    ktune_status status = run_residents(machine, &set);
    for (size_t i = 0; i < set.clusters.count; i++)
        cluster_close(machine, set.clusters.items[i]);
    free((void *)set.clusters.items);
    return status;
}

ktune_status ptx_run(const ptx_launch *launch, uint64_t *steps)
{
    ptx_machine machine;
    TRY(machine_open(&machine, launch, NULL, NULL));
    ktune_status status = grid_run(&machine);
    *steps += machine.steps;
    machine_close(&machine);
    return status;
}
