/* The choice between NVRTC and nvcc. It is made anew for each configuration, since one may use what another
 * does not. */
#include "device/cuda/compiler.h"

#include <string.h>

#include "base/name.h"
#include "device/cuda/options.h"
#include "device/diagnostic.h"

static ktune_status version(const device_properties *device, text *out)
{
    text first = {0};
    ktune_status status = compiler_nvrtc.version(device, out);
    if (status != KTUNE_NO_DEVICE)
        return status;
    text_add(&first, error_message());
    if ((status = compiler_nvcc.version(device, out)))
        error_prefix("no CUDA compiler: %s, and ", text_string(&first));
    text_free(&first);
    return status;
}

/* Says why neither compiler made a binary. nvcc's message is the present one. */
static ktune_status refuse(ktune_status first, const char *first_message, ktune_status second)
{
    if (first == KTUNE_NO_DEVICE)
        return second == KTUNE_NO_DEVICE ? FAIL_AT(second, "no CUDA compiler: %s, and ", first_message)
                                         : second;
    if (second == KTUNE_NO_DEVICE)
        return FAIL(first,
                    "%s\nThose are NVRTC's errors. If nvcc compiles this source, ktune needs nvcc for "
                    "it, but %s",
                    first_message, error_message());
    /* The options may be NVRTC's own, and then its errors are the ones that matter. */
    if (second == KTUNE_COMPILE_FAILED && strstr(error_message(), "nvcc fatal"))
        return FAIL_AT(second, "%s\n", first_message);
    return second;
}

static ktune_status note_reason(compile_report *report, ktune_status first, const char *message)
{
    diagnostic cause = diagnostic_first_error(message);
    report->passed_over =
        arena_format(report->memory, "%s%.*s", first == KTUNE_NO_DEVICE ? "" : "NVRTC stops at ",
                     cause.length, cause.line);
    return report->passed_over ? KTUNE_OK : KTUNE_NO_MEMORY;
}

/* Where the source prefers nvcc, NVRTC still serves if nvcc is absent or fails. */
static ktune_status compile_preferring_nvcc(const device_properties *device, const compile_request *request,
                                            text *binary, kernel_usage *used)
{
    size_t length = binary->length;
    ktune_status by_nvcc = compiler_nvcc.compile(NULL, device, request, binary, used);
    if (by_nvcc != KTUNE_NO_DEVICE && by_nvcc != KTUNE_COMPILE_FAILED) {
        if (request->report)
            request->report->passed_over =
                "the source tests for what only nvcc and the system's headers define";
        return by_nvcc;
    }
    text nvcc_message = {0}, nvrtc_message = {0};
    text_add(&nvcc_message, error_message());
    text_truncate(binary, length);
    ktune_status status = compiler_nvrtc.compile(NULL, device, request, binary, used);
    if (status == KTUNE_NO_DEVICE || status == KTUNE_COMPILE_FAILED) {
        text_add(&nvrtc_message, error_message());
        error_set("%s", text_string(&nvcc_message));
        status = refuse(status, text_string(&nvrtc_message), by_nvcc);
    }
    text_free(&nvrtc_message);
    text_free(&nvcc_message);
    return status;
}

static ktune_status compile(struct backend_session *session, const device_properties *device,
                            const compile_request *request, text *binary, kernel_usage *used)
{
    if (request->tree.is_preferred)
        return compile_preferring_nvcc(device, request, binary, used);
    size_t length = binary->length;
    ktune_status first = compiler_nvrtc.compile(session, device, request, binary, used);
    /* A source without a tree has no host code, so nvcc would only repeat NVRTC's errors. */
    if (first != KTUNE_NO_DEVICE && (first != KTUNE_COMPILE_FAILED || !request->tree.root))
        return first;
    text message = {0};
    text_add(&message, error_message());
    text_truncate(binary, length);
    ktune_status status = compiler_nvcc.compile(session, device, request, binary, used);
    if (status)
        status = refuse(first, text_string(&message), status);
    else if (request->report)
        status = note_reason(request->report, first, text_string(&message));
    text_free(&message);
    return status;
}

/* The two may take different branches of such a source. */
static bool would_choose_another(const device_properties *device, const compile_request *request,
                                 const compile_report *report)
{
    text installed = {0};
    bool would = request->tree.is_preferred && report->compiler &&
                 name_starts_with(report->compiler, compiler_nvrtc.name) &&
                 compiler_nvcc.version(device, &installed) == KTUNE_OK;
    text_free(&installed);
    return would;
}

const kernel_compiler compiler_cuda_auto = {
    .name = "auto",
    .backend = "cuda",
    .chooses = true,
    .version = version,
    .hash_target = cuda_hash_target,
    .would_choose_another = would_choose_another,
    .compile = compile,
};
