/* An application for the end-to-end tests: look_up TEMPLATE SIZE... prints each size's origin and block,
 * and then the id of the snapshot, if it read one. */
#include <stdio.h>
#include <stdlib.h>

#include "ktune.h"

int main(int count, char **arguments)
{
    ktune *kt = NULL;
    ktune_device *device = NULL;
    ktune_kernel *opened = NULL;
    int failed = count < 2 || ktune_open(NULL, &kt) || ktune_device_open(kt, NULL, &device) ||
                 ktune_kernel_open(device, arguments[1], NULL, &opened);
    for (int i = 2; i < count && !failed; i++) {
        ktune_plan plan;
        int64_t size = strtoll(arguments[i], NULL, 10);
        failed = ktune_best(opened, &size, 1, &plan) != KTUNE_OK;
        printf("%s %u\n", ktune_origin_name(plan.origin), plan.stages[0].block[0]);
    }
    char id[KTUNE_SNAPSHOT_ID_SIZE];
    if (!failed && ktune_kernel_snapshot_id(opened, id) == KTUNE_OK)
        printf("snapshot %s\n", id);
    if (failed)
        fprintf(stderr, "%s\n", ktune_error_message());
    ktune_close(kt);
    return failed;
}
