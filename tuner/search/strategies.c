#include "tuner/search/search.h"

static const strategy *const strategies[] = {&strategy_auto, &strategy_exhaustive, &strategy_random};

const char *strategy_name(size_t index)
{
    return index < COUNT_OF(strategies) ? strategies[index]->name : NULL;
}

ktune_status strategy_find(const char *name, const strategy **result)
{
    const char *names[COUNT_OF(strategies) + 1] = {0};
    int index = 0;
    for (size_t i = 0; i < COUNT_OF(strategies); i++)
        names[i] = strategies[i]->name;
    if (name)
        TRY(name_choose(name, names, "strategy", KTUNE_INVALID_ARGUMENT, &index));
    *result = strategies[index];
    return KTUNE_OK;
}
