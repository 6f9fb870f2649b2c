/* An application for the end-to-end tests: look_up_goal TEMPLATE PARAMETER SIZE [OBJECTIVE REQUIRE]... makes
 * a view of a view for each pair, and prints the origin and the parameter of each, or its status. */
#include <stdio.h>
#include <stdlib.h>

#include "ktune.h"

int main(int count, char **arguments)
{
    ktune *kt = NULL;
    ktune_device *device = NULL;
    ktune_kernel *opened = NULL;
    int failed = count < 4 || ktune_open(NULL, &kt) || ktune_device_open(kt, NULL, &device) ||
                 ktune_kernel_open(device, arguments[1], NULL, &opened);
    for (int i = 4; i + 1 < count && !failed; i += 2) {
        ktune_plan plan;
        int64_t size = strtoll(arguments[3], NULL, 10), chosen = 0;
        ktune_status status = ktune_kernel_for_goal(opened, arguments[i], arguments[i + 1], &opened);
        if (!status && !(status = ktune_best(opened, &size, 1, &plan)))
            status = ktune_plan_int(&plan, arguments[2], &chosen);
        if (status)
            printf("%s: %s\n", ktune_status_name(status), ktune_error_message());
        else
            printf("%s %lld\n", ktune_origin_name(plan.origin), (long long)chosen);
    }
    if (failed)
        fprintf(stderr, "%s\n", ktune_error_message());
    ktune_close(kt);
    return failed;
}
