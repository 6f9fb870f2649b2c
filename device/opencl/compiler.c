#include "device/opencl/compiler.h"

#include <stdlib.h>
#include <string.h>

#include "device/opencl/diagnosis.h"
#include "device/opencl/pocl.h"

/* After an error in a macro, clang names the temporary file that defines it, which differs every time. */
static const char *without_spellings(char *log)
{
    for (char *start = log, *end; (start = strstr(start, " <Spelling=")) && (end = strstr(start, ">: "));)
        memmove(start, end + 1, strlen(end + 1) + 1);
    return log;
}

static void append_build_log(const backend_session *session, cl_program built)
{
    size_t length = 0;
    text log = {0};
    opencl.GetProgramBuildInfo(built, session->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &length);
    char *room = text_extend(&log, length);
    if (room && length > 1 &&
        opencl.GetProgramBuildInfo(built, session->device, CL_PROGRAM_BUILD_LOG, length, room, NULL) ==
            CL_SUCCESS)
        error_set("%s", without_spellings(room));
    text_free(&log);
}

static ktune_status explain_failed_build(const backend_session *session, cl_program built)
{
    cl_platform_id platform = NULL;
    opencl.GetDeviceInfo(session->device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), (void *)&platform,
                         NULL);
    if (opencl_explain_cache(platform))
        return KTUNE_DEVICE_FAILED;
    append_build_log(session, built);
    return KTUNE_COMPILE_FAILED;
}

static bool is_nvidia(const backend_session *session)
{
    char vendor[256] = "";
    opencl.GetDeviceInfo(session->device, CL_DEVICE_VENDOR, sizeof vendor - 1, vendor, NULL);
    return strstr(vendor, "NVIDIA") != NULL;
}

static bool is_rusticl(const backend_session *session)
{
    char name[256] = "";
    cl_platform_id platform = NULL;
    opencl.GetDeviceInfo(session->device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), (void *)&platform,
                         NULL);
    opencl.GetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name - 1, name, NULL);
    return strcmp(name, "rusticl") == 0;
}

static ktune_status build_anew(backend_session *session, const compile_request *request, const text *binary,
                               cl_program *built)
{
    cl_int code = CL_SUCCESS;
    const char *source = request->source;
    const unsigned char *image = binary ? (const unsigned char *)binary->data : NULL;
    *built = binary ? opencl.CreateProgramWithBinary(session->context, 1, &session->device, &binary->length,
                                                     &image, NULL, &code)
                    : opencl.CreateProgramWithSource(session->context, 1, &source, NULL, &code);
    TRY(opencl_check(code, "create the program"));

    text options = {0};
    text_add(&options, "-cl-kernel-arg-info");
    for (size_t i = 0; i < request->option_count; i++)
        text_join(&options, " ", request->options[i]);
    if (request->max_registers && is_nvidia(session))
        text_format(&options, " -cl-nv-maxrregcount=%lld", (long long)request->max_registers);
    ktune_status status = text_status(&options);
    if (status)
        goto done;
    status = opencl_check(opencl.BuildProgram(*built, 1, &session->device, options.data, NULL, NULL),
                          "build the program");
    if (status == KTUNE_COMPILE_FAILED)
        status = explain_failed_build(session, *built);
done:
    text_free(&options);
    return status;
}

/* Call release_unless_kept whatever the outcome. Even from PoCL's cache, a build takes some 50 ms. */
static ktune_status build(backend_session *session, const compile_request *request, const text *binary,
                          cl_program *built)
{
    size_t room = MINIMUM(request->programs_to_keep, COUNT_OF(session->kept));
    hash key = hash_of_string(request->source);
    for (size_t i = 0; i < request->option_count; i++)
        hash_string(&key, request->options[i]);
    hash_integer(&key, request->max_registers);
    for (size_t i = 0; i < room; i++)
        if (hash_equal(session->kept[i].key, key) && (*built = session->kept[i].program))
            return KTUNE_OK;
    TRY(build_anew(session, request, binary, built));
    if (!room)
        return KTUNE_OK;
    struct kept_program *oldest = &session->kept[session->kept_so_far++ % room];
    if (oldest->program)
        opencl.ReleaseProgram(oldest->program);
    *oldest = (struct kept_program){key, *built};
    return KTUNE_OK;
}

static void release_unless_kept(const backend_session *session, cl_program built)
{
    for (size_t i = 0; i < COUNT_OF(session->kept); i++)
        if (session->kept[i].program == built)
            return;
    if (built)
        opencl.ReleaseProgram(built);
}

static ktune_status create_kernel(backend_session *session, cl_program built, const char *entry,
                                  cl_kernel *kernel, kernel_usage *used)
{
    cl_int code = CL_SUCCESS;
    *kernel = opencl.CreateKernel(built, entry, &code);
    if (code == CL_INVALID_KERNEL_NAME)
        return FAIL(KTUNE_COMPILE_FAILED, "the source has no kernel named '%s'", entry);
    TRY(opencl_check(code, "create the kernel"));
    size_t threads = 0;
    cl_ulong shared = 0, stack = 0;
    opencl.GetKernelWorkGroupInfo(*kernel, session->device, CL_KERNEL_WORK_GROUP_SIZE, sizeof threads,
                                  &threads, NULL);
    opencl.GetKernelWorkGroupInfo(*kernel, session->device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof shared, &shared,
                                  NULL);
    opencl.GetKernelWorkGroupInfo(*kernel, session->device, CL_KERNEL_PRIVATE_MEM_SIZE, sizeof stack, &stack,
                                  NULL);
    /* NVIDIA's driver may give 256 for any kernel, and rusticl 22 gives 32. They refuse a launch that is
     * really too large. */
    if ((threads == 256 && is_nvidia(session)) || (threads == 32 && is_rusticl(session)))
        opencl.GetDeviceInfo(session->device, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof threads, &threads, NULL);
    *used = (kernel_usage){
        .shared_bytes = (int64_t)shared, .local_bytes = (int64_t)stack, .max_threads = (int64_t)threads};
    return KTUNE_OK;
}

/* A program has a binary for each device of its context, and only ours is built. */
static ktune_status read_binary(const backend_session *session, cl_program built, text *binary)
{
    enum { MOST = 64 };
    cl_device_id devices[MOST] = {0};
    size_t sizes[MOST] = {0}, bytes = 0, ours = 0;
    unsigned char *images[MOST] = {0};
    TRY(opencl_check(
        opencl.GetProgramInfo(built, CL_PROGRAM_DEVICES, sizeof devices, (void *)devices, &bytes),
        "list the program's devices"));
    size_t count = bytes / sizeof(cl_device_id);
    TRY(opencl_check(
        opencl.GetProgramInfo(built, CL_PROGRAM_BINARY_SIZES, count * sizeof *sizes, sizes, NULL),
        "size the binary"));
    while (ours + 1 < count && devices[ours] != session->device)
        ours++;
    if (!(images[ours] = (unsigned char *)text_extend(binary, sizes[ours])))
        return FAIL_MEMORY();
    return opencl_check(
        opencl.GetProgramInfo(built, CL_PROGRAM_BINARIES, count * sizeof *images, (void *)images, NULL),
        "read the binary");
}

ktune_status opencl_create_kernel(backend_session *session, const compile_request *request,
                                  const text *binary, cl_kernel *kernel, kernel_usage *used)
{
    cl_program built = NULL;
    ktune_status status = build(session, request, binary, &built);
    if (status)
        goto done;
    status = create_kernel(session, built, request->entry, kernel, used);
done:
    release_unless_kept(session, built);
    return status;
}

static void hash_target(const device_properties *device, const compile_request *request, hash *state)
{
    static const char *const variables[] = {"POCL_EXTRA_BUILD_FLAGS", "AMD_OCL_BUILD_OPTIONS",
                                            "AMD_OCL_BUILD_OPTIONS_APPEND"};
    hash_string(state, device->name);
    hash_string(state, device->arch);
    hash_string(state, device->driver);
    if (device->is_cpu && request->block)
        pocl_hash_launch(request->block, request->grid, state);
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        hash_string(state, getenv(variables[i]));
}

static ktune_status compile(backend_session *session, const device_properties *device,
                            const compile_request *request, text *binary, kernel_usage *used)
{
    cl_program built = NULL;
    cl_kernel kernel = NULL;
    (void)device;
    ktune_status status = build(session, request, NULL, &built);
    if (status)
        goto done;
    if ((status = create_kernel(session, built, request->entry, &kernel, used)))
        goto done;
    if (!request->may_omit_binary || !pocl_caches_code(session))
        status = read_binary(session, built, binary);
done:
    if (kernel)
        opencl.ReleaseKernel(kernel);
    release_unless_kept(session, built);
    return status;
}

/* The driver's version already identifies its compiler. */
static ktune_status version(const device_properties *device, text *out)
{
    (void)device;
    (void)out;
    return KTUNE_OK;
}

const kernel_compiler compiler_opencl = {
    .backend = "opencl",
    .needs_device = true,
    .splits_options = true,
    .version = version,
    .hash_target = hash_target,
    .compile = compile,
};
