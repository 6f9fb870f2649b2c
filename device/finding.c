#include "device/finding.h"

#include <stdio.h>
#include <string.h>

const char *const finding_names[FINDING_KIND_COUNT + 1] = {
    "wrong_output", "out_of_bounds", "misaligned", "uninitialised", "race", "barrier", "trap", NULL};

finding *finding_add(finding_list *list, finding_kind kind, const char *file, uint32_t line)
{
    file = file ? file : "";
    for (const finding *known = list->items; known < list->items + list->count; known++)
        if (known->kind == kind && known->place.line == line &&
            strncmp(known->place.file, file, sizeof known->place.file - 1) == 0)
            return NULL;
    if (list->count == MAX_FINDINGS || (list->ignored >> kind & 1))
        return NULL;
    finding *added = &list->items[list->count++];
    *added = (finding){.kind = kind, .place.line = line};
    snprintf(added->place.file, sizeof added->place.file, "%s", file);
    return added;
}
