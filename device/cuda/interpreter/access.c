#include "device/cuda/interpreter/access.h"

#include <stdio.h>
#include <string.h>

#include "device/cuda/interpreter/report.h"

void access_begin(const ptx_step *step, int operand, ptx_access_kind kind, ptx_space space, uint32_t bytes,
                  ptx_access *access)
{
    const uint64_t *base = step_row(step, operand),
                   offset = (uint64_t)step->instruction->operands[operand].offset;
    access->instruction = step->instruction;
    access->kind = kind;
    access->space = space;
    access->lanes = step->lanes;
    access->bytes = bytes;
    access->needless = 0;
    access->stored = NULL;
    for (int lane = 0; lane < WARP_SIZE; lane++)
        access->addresses[lane] = base[lane] + offset;
}

static bool holds(const ptx_region *region, uint64_t address, uint64_t bytes)
{
    return region->bytes >= bytes && address - region->address <= region->bytes - bytes;
}

bool access_find_region(ptx_machine *machine, uint64_t address, ptx_region *region)
{
    const ptx_launch *launch = machine->launch;
    if (holds(&machine->recent, address, 1)) {
        *region = machine->recent;
        return true;
    }
    if (address - WORKSPACE_ADDRESS < sizeof machine->workspace) {
        *region = (ptx_region){WORKSPACE_ADDRESS, sizeof machine->workspace, (char *)machine->workspace,
                               "the grid's workspace"};
    } else if (address >> 56 == WINDOW_VARIABLE) {
        uint64_t number = (address - VARIABLE_ADDRESS(0) + ((uint64_t)1 << 39)) >> 40;
        if (number >= launch->module->variables.count || !launch->module->variables.items[number].data)
            return false;
        const ptx_variable *variable = &launch->module->variables.items[number];
        *region = (ptx_region){variable->address, variable->bytes, variable->data, variable->name};
    } else if (!launch->memory.find(launch->memory.context, address, region)) {
        return false;
    }
    machine->recent = *region;
    return true;
}

static uint64_t distance(const ptx_region *region, uint64_t address)
{
    return address < region->address ? region->address - address
                                     : address - MINIMUM(address, region->address + region->bytes);
}

ptx_region access_find_shared(const ptx_machine *machine, uint64_t address)
{
    const ptx_module *module = machine->launch->module;
    ptx_region nearest = {machine->dynamic_shared, machine->launch->dynamic_shared_bytes, NULL, NULL};
    bool has_one = nearest.bytes > 0;
    for (size_t i = 0; i < module->variables.count; i++) {
        const ptx_variable *variable = &module->variables.items[i];
        ptx_region own = {variable->address, variable->bytes, NULL, variable->name};
        if (variable->space != SPACE_SHARED || !variable->address)
            continue;
        if (!has_one || distance(&own, address) < distance(&nearest, address))
            nearest = own;
        has_one = true;
    }
    /* With no dynamic shared memory, the start of its place is still an address that a kernel may have. */
    return address >= machine->dynamic_shared && !machine->launch->dynamic_shared_bytes &&
                   address - machine->dynamic_shared < PTX_SHARED_GAP
               ? (ptx_region){machine->dynamic_shared, 0, NULL, NULL}
               : nearest;
}

/* Around the address, in its space. False for an address that is near nothing. */
static bool find_region(ptx_step *step, const ptx_span *span, ptx_region *region)
{
    ptx_space space = span->space;
    uint64_t address = span->address;
    uint32_t lane = span->lane;
    const ptx_launch *launch = step->machine->launch;
    if (space == SPACE_SHARED) {
        if (!holds(&step->machine->recent_shared, address, 1))
            step->machine->recent_shared = access_find_shared(step->machine, address);
        *region = step->machine->recent_shared;
        region->data = span->block->shared + region->address;
    } else if (space == SPACE_LOCAL) {
        *region =
            (ptx_region){0, step->frame->stack_base + step->frame->function->frame_bytes,
                         step->warp->stacks ? step->warp->stacks + lane * step->warp->stack_bytes : NULL,
                         "its local memory"};
    } else if (space == SPACE_PARAMETER) {
        *region = (ptx_region){0, launch->entry->parameter_bytes, (char *)launch->parameters,
                               "the kernel's parameters"};
    } else {
        return access_find_region(step->machine, address, region);
    }
    return true;
}

/* A function's variable is named after it, as in _ZZ6kernelPfE4tile. */
static const char *plain_name(const char *name)
{
    for (const char *at = strncmp(name, "_Z", 2) == 0 ? name + strlen(name) : name; at > name; at--) {
        char length[24];
        size_t digits = (size_t)snprintf(length, sizeof length, "%zu", strlen(at));
        if (*at && (size_t)(at - name) >= digits && strncmp(at - digits, length, digits) == 0)
            return at;
    }
    return name;
}

static ktune_status refuse_access(ptx_step *step, const ptx_span *span, uint32_t alignment,
                                  const ptx_region *region)
{
    const char *verb = span->kind == ACCESS_READ ? "reads" : "writes";
    unsigned long long address = span->address, bytes = span->bytes;
    ptx_text thread = ptx_name_lane(step, span->lane);
    if (!region)
        return ptx_fault(step->machine, FINDING_OUT_OF_BOUNDS, step->instruction,
                         "%s %s %llu bytes at the address %#llx, which is in no buffer", thread.text, verb,
                         bytes, address);
    bool is_shared = span->space == SPACE_SHARED, is_inside = holds(region, address, bytes);
    const char *name = region->name ? plain_name(region->name)
                       : is_shared  ? "dynamic shared memory"
                                    : "a buffer";
    long long offset = is_shared || span->space == SPACE_LOCAL ? (int32_t)(address - region->address)
                                                               : (long long)(address - region->address);
    if (is_inside)
        return ptx_fault(step->machine, FINDING_MISALIGNED, step->instruction,
                         "%s %s %llu bytes at offset %lld of %s%s, and that address is no multiple of %u",
                         thread.text, verb, bytes, offset, is_shared && region->name ? "shared " : "", name,
                         alignment);
    return ptx_fault(step->machine, FINDING_OUT_OF_BOUNDS, step->instruction,
                     "%s %s %llu bytes at offset %lld of %s%s, which has %zu bytes", thread.text, verb, bytes,
                     offset, is_shared && region->name ? "shared " : "", name, region->bytes);
}

static ptx_span span_of_lane(const ptx_access *access, uint32_t lane)
{
    return (ptx_span){.kind = access->kind,
                      .space = access->space,
                      .lane = lane,
                      .address = access->addresses[lane],
                      .bytes = access->bytes,
                      .block = access->block};
}

static ktune_status find_data(ptx_step *step, ptx_access *access)
{
    ptx_machine *machine = step->machine;
    const ptx_memory *memory = &machine->launch->memory;
    bool is_read_only = access->space == SPACE_PARAMETER && access->kind != ACCESS_READ;
    ptx_region region = {0};
    EACH_LANE (lane, access->lanes) {
        uint64_t address = access->addresses[lane];
        bool is_near = access->space != SPACE_LOCAL && holds(&region, address, access->bytes);
        if (!is_near) {
            ptx_span span = span_of_lane(access, lane);
            is_near = find_region(step, &span, &region);
        }
        if (is_near && holds(&region, address, access->bytes) && !(address & (access->bytes - 1)) &&
            !is_read_only) {
            access->data[lane] = region.data + (address - region.address);
            if (memory->prepare && access->space == SPACE_GLOBAL)
                TRY(memory->prepare(memory->context, address, access->bytes));
        } else if (machine->is_sample) {
            access->data[lane] = memset(machine->nowhere, 0, sizeof machine->nowhere);
        } else {
            ptx_span span = span_of_lane(access, lane);
            return refuse_access(step, &span, access->bytes, is_near && !is_read_only ? &region : NULL);
        }
    }
    return KTUNE_OK;
}

static ktune_status resolve_in_block(ptx_step *step, ptx_access *access)
{
    step->machine->has_read |=
        access->kind != ACCESS_WRITE && (access->space == SPACE_GLOBAL || access->space == SPACE_SHARED);
    if (access->kind != ACCESS_READ && access->space != SPACE_LOCAL)
        step->warp->block->cluster->idle_steps = 0;
    TRY(access->instruction->is_unneeded ? KTUNE_OK : find_data(step, access));
    return step->machine->observer ? step->machine->observer->access(step, access) : KTUNE_OK;
}

/* Takes the rank out of a shared address. One that the instruction cannot reach stays, and is out of bounds.
 * A sample has only its own block. */
static ptx_block *take_rank(const ptx_step *step, ptx_block *unranked, uint64_t *address)
{
    ptx_block *own = step->warp->block;
    uint64_t rank = (*address >> RANK_SHIFT) - 1;
    bool reaches = step->form->space == SPACE_GENERIC || (step->form->with & WITH_CLUSTER);
    if (rank >= step->machine->cluster_blocks || (!reaches && rank != own->rank))
        return unranked;
    *address = SHARED_OFFSET(*address);
    return step->machine->is_sample ? own : own->cluster->blocks[rank];
}

static ktune_status resolve_in_space(ptx_step *step, ptx_access *access)
{
    uint64_t all = 0;
    access->block = step->warp->block;
    if (access->space == SPACE_SHARED || access->space == SPACE_LOCAL || access->space == SPACE_PARAMETER)
        EACH_LANE (lane, access->lanes)
            all |= access->addresses[lane] &= UINT32_MAX;
    if (access->space != SPACE_SHARED || !(all >> RANK_SHIFT))
        return resolve_in_block(step, access);
    uint32_t by_rank[MAX_CLUSTER_BLOCKS] = {0};
    EACH_LANE (lane, access->lanes)
        by_rank[take_rank(step, step->warp->block, &access->addresses[lane])->rank] |= 1U << lane;
    for (uint32_t rank = 0; rank < step->machine->cluster_blocks; rank++) {
        access->block = step->warp->block->cluster->blocks[rank];
        if ((access->lanes = by_rank[rank]))
            TRY(resolve_in_block(step, access));
    }
    return KTUNE_OK;
}

static ptx_space space_of(ptx_space named, uint64_t address)
{
    if (address >> 56 == WINDOW_PARAMETER)
        return SPACE_PARAMETER;
    if (named == SPACE_PARAMETER || address >> 56 == WINDOW_LOCAL)
        return SPACE_LOCAL;
    return address >> 56 == WINDOW_SHARED ? SPACE_SHARED : SPACE_GLOBAL;
}

ktune_status access_resolve(ptx_step *step, ptx_access *access)
{
    ptx_space named = access->space;
    uint32_t lanes = access->lanes, by_space[SPACE_COUNT] = {0};
    if (named != SPACE_GENERIC && named != SPACE_PARAMETER)
        by_space[named] = lanes & ~access->needless;
    else
        EACH_LANE (lane, lanes & ~access->needless)
            by_space[space_of(named, access->addresses[lane])] |= 1U << lane;
    for (access->space = SPACE_GLOBAL; access->space < SPACE_COUNT; access->space++)
        if ((access->lanes = by_space[access->space]))
            TRY(resolve_in_space(step, access));
    access->space = named;
    access->lanes = lanes;
    return KTUNE_OK;
}

ktune_status span_resolve(ptx_step *step, ptx_span *span, uint32_t alignment)
{
    const ptx_memory *memory = &step->machine->launch->memory;
    ptx_region region = {0};
    span->space = span->space == SPACE_GENERIC ? space_of(SPACE_GENERIC, span->address) : span->space;
    span->address &= span->space == SPACE_GLOBAL ? UINT64_MAX : UINT32_MAX;
    span->block = span->block ? span->block : step->warp->block;
    if (span->space == SPACE_SHARED)
        span->block = take_rank(step, span->block, &span->address);
    span->data = NULL;
    bool is_near =
        find_region(step, span, &region) && (span->space != SPACE_PARAMETER || span->kind == ACCESS_READ);
    if (!is_near || !region.data || !holds(&region, span->address, span->bytes) || span->address % alignment)
        return step->machine->is_sample ? KTUNE_OK
                                        : refuse_access(step, span, alignment, is_near ? &region : NULL);
    span->data = region.data + (span->address - region.address);
    return memory->prepare && span->space == SPACE_GLOBAL
               ? memory->prepare(memory->context, span->address, span->bytes)
               : KTUNE_OK;
}
