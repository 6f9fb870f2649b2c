/* Loads the functions of application_calls.h from the driver. */
#ifndef TESTS_BACKEND_APPLICATION_API_H
#define TESTS_BACKEND_APPLICATION_API_H

#include "base/symbols.h"
#include "device/cuda/driver.h"
#include "tests/backend/application_calls.h"

typedef struct application_api {
#define MEMBER(member, name, optional, parameters)                                                           \
    CUresult(*member) parameters; /* NOLINT(bugprone-macro-parentheses) */
    APPLICATION_FUNCTIONS(MEMBER)
#undef MEMBER
} application_api;

static inline ktune_status application_load(application_api *functions)
{
#define ENTRY(member, name, optional, parameters) {#name, offsetof(application_api, member), optional},
    static const symbol symbols[] = {APPLICATION_FUNCTIONS(ENTRY)};
#undef ENTRY
    void *handle = NULL;
    return symbols_load("libcuda.so.1", symbols, COUNT_OF(symbols), functions, &handle);
}

#endif
