#include "base/call.h"

#include <string.h>

#include "base/array.h"

ktune_status call_copy_options(const void *given, void *known, size_t known_size)
{
    size_t size = 0;
    memset(known, 0, known_size);
    if (!given)
        return KTUNE_OK;
    memcpy(&size, given, sizeof size);
    if (size < sizeof size || size > 4096)
        return FAIL(KTUNE_INVALID_ARGUMENT, "struct_size is %zu; set it to the sizeof of the struct", size);
    for (size_t i = known_size; i < size; i++)
        if (((const char *)given)[i])
            return FAIL(KTUNE_INVALID_ARGUMENT, "an option is set that ktune %s does not have yet",
                        KTUNE_VERSION);
    memcpy(known, given, MINIMUM(size, known_size));
    return KTUNE_OK;
}
