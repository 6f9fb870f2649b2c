/* Prints the best known launch of gemm: best M N K */
#include <ktune.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **arguments)
{
    ktune *kt;
    ktune_device *device;
    ktune_kernel *gemm;
    ktune_plan plan;
    int64_t sizes[3] = {1024, 1024, 1024}, tile;
    for (int i = 1; i < count && i <= 3; i++)
        sizes[i - 1] = strtoll(arguments[i], NULL, 10);
    int failed = ktune_open(NULL, &kt) || ktune_device_open(kt, NULL, &device) ||
                 ktune_kernel_open(device, "gemm", NULL, &gemm) || ktune_best(gemm, sizes, 3, &plan) ||
                 ktune_plan_int(&plan, "TILE_M", &tile);
    if (failed)
        fprintf(stderr, "%s\n", ktune_error_message());
    else
        printf("%s TILE_M=%d blocks=%u\n", ktune_origin_name(plan.origin), (int)tile, plan.stages[0].grid[0]);
    ktune_close(kt);
    return failed;
}
