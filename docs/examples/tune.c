/* Tunes a kernel whose configurations include one that crashes and one that hangs, then looks up the winner.
 *     cc tune.c $(pkg-config --cflags --libs ktune-tune)
 * With a template's path as its argument, it tunes that instead. */
#include <ktune_tune.h>
#include <stdio.h>

#define BODY                                                                                                 \
    "    if (MODE == 1) y[(1L << 44) + i] = 0;     /* crashes */\n"                                          \
    "    while (MODE == 2 && x[0] < 2) {}          /* hangs */\n"                                            \
    "    y[i] = MODE == 3 ? x[i] : 2 * x[i];       /* is wrong */\n"

/* clang-format off */
static const ktune_file files[] = {
    {"twice.json",
     "{\"ktune\": 1, \"name\": \"twice\", \"problem\": {\"n\": 65536},\n"
     " \"parameters\": {\"BLOCK\": [64, 256], \"MODE\": [0, 1, 2, 3]},\n"
     " \"constraints\": {\"whole_blocks\": \"n % BLOCK == 0\", \"few_faults\": \"MODE == 0 or BLOCK == 64\"},\n"
     " \"arguments\": {\"y\": {\"type\": \"float\", \"count\": \"n\", \"access\": \"out\"},\n"
     "               \"x\": {\"type\": \"float\", \"count\": \"n\", \"access\": \"in\"}},\n"
     " \"stages\": [{\"source\": {\"cuda\": \"twice.cu\", \"opencl\": \"twice.cl\"}, \"entry\": \"twice\",\n"
     "             \"arguments\": [\"y\", \"x\"], \"block\": [\"BLOCK\"], \"grid\": [\"n // BLOCK\"]}],\n"
     " \"verify\": {\"y\": {\"expect\": \"2 * x[i]\"}}}\n"},
    {"twice.cu",
     "__global__ void twice(float *y, const volatile float *x) {\n"
     "    int i = blockIdx.x * BLOCK + threadIdx.x;\n" BODY "}\n"},
    {"twice.cl",
     "__kernel void twice(__global float *y, __global const volatile float *x) {\n"
     "    int i = get_global_id(0);\n" BODY "}\n"}};
/* clang-format on */

static int print_trial(void *context, const ktune_tune_result *so_far, const ktune_trial *trial)
{
    (void)context;
    printf("%zu: %s: %s\n", so_far->trial_count, trial->config_text, ktune_trial_status_name(trial->status));
    return 0; /* anything else cancels */
}

int main(int count, char **arguments)
{
    ktune *kt = NULL;
    ktune_device *device;
    ktune_kernel *kernel;
    ktune_plan plan;
    ktune_tune_result *result = NULL;
    ktune_tune_options options = {.struct_size = sizeof options,
                                  .strategy = "exhaustive",
                                  .timeout_seconds = 2,
                                  .on_trial = print_trial};
    const int64_t n = 4096;
    int failed = ktune_open(NULL, &kt) || ktune_device_open(kt, NULL, &device) ||
                 (count > 1 ? ktune_kernel_open(device, arguments[1], NULL, &kernel)
                            : ktune_kernel_open_memory(device, files, 3, NULL, &kernel)) ||
                 ktune_tune(kernel, &n, 1, &options, &result) || ktune_best(kernel, &n, 1, &plan);
    if (failed)
        fprintf(stderr, "%s\n", ktune_error_message());
    else
        printf("%s wins, and the lookup is %s\n", result->best->config_text, ktune_origin_name(plan.origin));
    ktune_tune_result_free(result);
    ktune_close(kt);
    return failed;
}
