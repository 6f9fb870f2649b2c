#include "device/cuda/interpreter/report.h"

#include <stdio.h>

static ptx_text name_index(uint64_t number, const uint32_t *shape)
{
    ptx_text name;
    unsigned long long x = number % shape[0], y = number / shape[0] % shape[1],
                       z = number / shape[0] / shape[1];
    if (shape[2] > 1)
        snprintf(name.text, sizeof name.text, "(%llu, %llu, %llu)", x, y, z);
    else if (shape[1] > 1)
        snprintf(name.text, sizeof name.text, "(%llu, %llu)", x, y);
    else
        snprintf(name.text, sizeof name.text, "%llu", x);
    return name;
}

ptx_text ptx_name_thread(const ptx_machine *machine, uint64_t block, uint32_t thread)
{
    ptx_text name;
    snprintf(name.text, sizeof name.text, "thread %.70s of block %.70s",
             name_index(thread, machine->launch->block).text, name_index(block, machine->launch->grid).text);
    return name;
}

ptx_text ptx_name_lane(const ptx_step *step, uint32_t lane)
{
    return ptx_name_thread(step->machine, step->warp->block->number, step->warp->number * WARP_SIZE + lane);
}

ptx_text ptx_name_place(const ptx_instruction *instruction)
{
    ptx_text name;
    if (instruction->place.line)
        snprintf(name.text, sizeof name.text, "%.300s:%u", instruction->place.file, instruction->place.line);
    else
        snprintf(name.text, sizeof name.text, "PTX line %u", instruction->ptx_line);
    return name;
}

static finding *add_finding(const ptx_machine *machine, finding_kind kind, const ptx_instruction *instruction)
{
    finding_list *found = machine->launch->found;
    return found ? finding_add(found, kind, instruction->place.file, instruction->place.line) : NULL;
}

void ptx_report(const ptx_machine *machine, finding_kind kind, const ptx_instruction *instruction,
                const char *format, ...)
{
    finding *added = add_finding(machine, kind, instruction);
    if (!added)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(added->message, sizeof added->message, format, arguments);
    va_end(arguments);
}

ktune_status ptx_fault(const ptx_machine *machine, finding_kind kind, const ptx_instruction *instruction,
                       const char *format, ...)
{
    char message[sizeof((finding *)NULL)->message];
    finding_list *found = machine->launch->found;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (found && found->count == MAX_FINDINGS)
        found->count--;
    if (found)
        found->ignored &= ~(1U << kind);
    ptx_report(machine, kind, instruction, "%s", message);
    return FAIL(KTUNE_KERNEL_FAULT, "%s: %s", ptx_name_place(instruction).text, message);
}

ktune_status ptx_refuse_instruction(const ptx_instruction *instruction, const char *detail)
{
    const char *spelling = instruction->form->spelling;
    return FAIL(KTUNE_UNDECIDED, "%s: the interpreter does not know the %s %s%s",
                ptx_name_place(instruction).text, *spelling == '%' ? "register" : "instruction", spelling,
                detail);
}
