#include "base/symbols.h"

#include <dlfcn.h>
#include <string.h>

ktune_status symbols_load(const char *library, const symbol *symbols, size_t count, void *table,
                          void **handle)
{
    *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    if (!*handle)
        return FAIL(KTUNE_NO_DEVICE, "%s", dlerror());
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(*handle, symbols[i].name);
        if (!address && !symbols[i].optional)
            return FAIL(KTUNE_NO_DEVICE, "%s is too old: it lacks %s", library, symbols[i].name);
        memcpy((char *)table + symbols[i].offset, &address, sizeof address);
    }
    return KTUNE_OK;
}
