/* Branches, calls and the ends of threads. */
#include <string.h>

#include "device/cuda/interpreter/access.h"
#include "device/cuda/interpreter/instructions.h"
#include "device/cuda/interpreter/report.h"

static uint32_t next_position(const ptx_step *step)
{
    return frame_position(step->frame, step->instruction) + 1;
}

static ktune_status branch(ptx_step *step)
{
    step_move(step, step->lanes, step->instruction->targets[0]);
    return KTUNE_OK;
}

static ktune_status branch_by_index(ptx_step *step)
{
    EACH_LANE (lane, step->lanes) {
        uint32_t index = (uint32_t)step_row(step, 0)[lane];
        if (index >= step->instruction->target_count)
            return ptx_fault(step->machine, FINDING_TRAP, step->instruction,
                             "%s jumps beyond its table of cases", ptx_name_lane(step, lane).text);
        step_move(step, 1U << lane, step->instruction->targets[index]);
    }
    return KTUNE_OK;
}

static ktune_status exit_threads(ptx_step *step)
{
    warp_move(step->warp, (ptx_path){.lanes = step->lanes});
    return KTUNE_OK;
}

static ktune_status trap(ptx_step *step)
{
    if (step->machine->is_sample && step->machine->has_read)
        return exit_threads(step);
    const ptx_launch *launch = step->machine->launch;
    return ptx_fault(step->machine, FINDING_TRAP, step->instruction, "%s %s%s",
                     ptx_name_lane(step, (uint32_t)__builtin_ctz(step->lanes)).text,
                     step->form->opcode->flow == FLOW_CALL ? "fails an assertion" : "traps",
                     launch->module->names_workspace && !launch->is_cooperative
                         ? "; the kernel synchronises its grid, which needs a cooperative launch"
                         : "");
}

/* ---- Calls. Arguments and results are copied between the two frames, on each lane's stack ---- */

/* The operands of a call: (result), function, (arguments), prototype. */
typedef struct call_operands {
    const ptx_operand *result, *arguments; /* or NULL */
    int function;
} call_operands;

static call_operands operands_of(const ptx_instruction *call)
{
    call_operands parts = {.function = call->operand_count && call->operands[0].kind == OPERAND_ARGUMENTS};
    const ptx_operand *after = &call->operands[parts.function + 1];
    parts.result = parts.function && call->operands[0].count ? &call->operands[0] : NULL;
    parts.arguments =
        parts.function + 1 < call->operand_count && after->kind == OPERAND_ARGUMENTS ? after : NULL;
    return parts;
}

static ktune_status pass(ptx_step *step, const ptx_frame *callee, const ptx_slot *slot,
                         const ptx_atom *variable, bool is_result)
{
    const ptx_frame *caller = callee->caller;
    EACH_LANE (lane, step->lanes & callee->lanes) {
        uint64_t address =
            variable->bank == BANK_REGISTER ? caller->registers[variable->row][lane] : UINT64_MAX;
        if (!step->warp->stacks || address > callee->stack_base || address + slot->bytes > callee->stack_base)
            return ptx_refuse_instruction(callee->call, " with these arguments");
        char *stack = step->warp->stacks + lane * step->warp->stack_bytes;
        char *inner = stack + callee->stack_base + slot->offset, *outer = stack + address;
        memcpy(is_result ? outer : inner, is_result ? inner : outer, slot->bytes);
    }
    return KTUNE_OK;
}

static ktune_status enter(ptx_step *step, const ptx_function *function, uint32_t lanes)
{
    call_operands parts = operands_of(step->instruction);
    ptx_frame *frame = NULL;
    if (function->parameter_count != (parts.arguments ? parts.arguments->count : 0U))
        return ptx_refuse_instruction(step->instruction, " with these arguments");
    TRY(frame_open(step->machine, step->warp, function, step->frame, lanes, &frame));
    frame->call = step->instruction;
    for (uint32_t i = 0; parts.arguments && i < function->parameter_count; i++)
        TRY(pass(step, frame, &function->slots.items[function->has_result + i],
                 &step->instruction->atoms[parts.arguments->first + i], false));
    warp_move(step->warp, (ptx_path){frame, 0, lanes, PTX_NONE, WAIT_NONE, 0});
    return KTUNE_OK;
}

/* Of the driver's functions, `printf` prints nothing here. */
static ktune_status call_one(ptx_step *step, uint64_t address, uint32_t lanes)
{
    const ptx_module *module = step->machine->launch->module;
    uint64_t number = address - WINDOW_BASE(WINDOW_FUNCTION);
    const ptx_function *function = number < module->functions.count ? module->functions.items[number] : NULL;
    if (!function || function->is_entry)
        return ptx_fault(step->machine, FINDING_OUT_OF_BOUNDS, step->instruction,
                         "%s calls what is no function",
                         ptx_name_lane(step, (uint32_t)__builtin_ctz(lanes)).text);
    if (function->is_parsed)
        return enter(step, function, lanes);
    if (strcmp(function->name, "__assertfail") == 0)
        return trap(step);
    if (strcmp(function->name, "vprintf") != 0)
        return FAIL(KTUNE_UNDECIDED, "%s: the interpreter does not know the function %s",
                    ptx_name_place(step->instruction).text, function->name);
    step_move(step, lanes, next_position(step));
    return KTUNE_OK;
}

static ktune_status call(ptx_step *step)
{
    int operand = operands_of(step->instruction).function;
    if (operand >= step->instruction->operand_count || !step->instruction->operands[operand].count)
        return ptx_refuse_instruction(step->instruction, " with these operands");
    const uint64_t *addresses = step_row(step, operand);
    for (uint32_t left = step->lanes; (left &= step->warp->alive);) {
        uint64_t address = addresses[__builtin_ctz(left)];
        uint32_t lanes = 0;
        EACH_LANE (lane, left)
            lanes |= (uint32_t)(addresses[lane] == address) << lane;
        TRY(call_one(step, address, lanes));
        left &= ~lanes;
    }
    return KTUNE_OK;
}

static ktune_status return_to_caller(ptx_step *step)
{
    ptx_frame *frame = step->frame;
    if (!frame->caller)
        return exit_threads(step);
    const ptx_operand *result = operands_of(frame->call).result;
    if (result && frame->function->has_result)
        TRY(pass(step, frame, &frame->function->slots.items[0], &frame->call->atoms[result->first], true));
    frame->lanes &= ~step->lanes;
    step->warp->has_empty_frames = true;
    warp_move(step->warp, (ptx_path){frame->caller, frame_position(frame->caller, frame->call) + 1,
                                     step->lanes, frame->call->block, WAIT_NONE, 0});
    return KTUNE_OK;
}

const ptx_opcode ptx_control_instructions[] = {
    {"bra", "l", NULL, NULL, "uni", branch, COST_CONTROL, FLOW_BRANCH},
    {"brx.idx", "sl", NULL, NULL, "uni", branch_by_index, COST_CONTROL, FLOW_BRANCH},
    {"call", "*", NULL, NULL, "uni", call, COST_CONTROL, FLOW_CALL},
    {"ret", "", NULL, NULL, "uni", return_to_caller, COST_CONTROL, FLOW_END},
    {"exit", "", NULL, NULL, NULL, exit_threads, COST_CONTROL, FLOW_END},
    {"trap", "", NULL, NULL, NULL, trap, COST_CONTROL, FLOW_END},
    {"brkpt", "", NULL, NULL, NULL, trap, COST_CONTROL, FLOW_END},
    {0},
};
