/* An application for the end-to-end tests: prepare TEMPLATE SIZE loads that size's plan into a CUDA context.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "ktune.h"

static int enter_context(void *driver)
{
    void *context = NULL;
    int (*retain)(void **, int) = NULL, (*push)(void *) = NULL;
    *(void **)&retain = dlsym(driver, "cuDevicePrimaryCtxRetain");
    *(void **)&push = dlsym(driver, "cuCtxPushCurrent_v2");
    return retain(&context, 0) || push(context);
}

static int leave_context(void *driver)
{
    int (*pop)(void **) = NULL;
    *(void **)&pop = dlsym(driver, "cuCtxPopCurrent_v2");
    return pop(&(void *){NULL});
}

int main(int count, char **arguments)
{
    ktune *kt = NULL;
    ktune_device *device = NULL;
    ktune_kernel *opened = NULL;
    ktune_plan plan;
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    int failed = count != 3 || !driver || ktune_open(NULL, &kt) || ktune_device_open(kt, NULL, &device) ||
                 ktune_kernel_open(device, arguments[1], NULL, &opened) ||
                 ktune_best(opened, (int64_t[]){strtoll(arguments[2], NULL, 10)}, 1, &plan) ||
                 enter_context(driver);
    if (!failed)
        failed = (ktune_prepare(&plan, NULL) != KTUNE_OK) + leave_context(driver);
    printf("%s\n", failed ? ktune_error_message() : ktune_origin_name(plan.origin));
    ktune_close(kt);
    return failed;
}
