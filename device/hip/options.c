#include "device/hip/options.h"

#include <stdlib.h>
#include <string.h>

#include "base/name.h"

#define FLUSH "-fgpu-flush-denormals-to-zero"
#define INEXACT "-fno-hip-fp32-correctly-rounded-divide-sqrt"

/* Without leading dashes, since nvcc takes one or two. */
static const struct {
    const char *theirs, *ours[4];
} translations[] = {
    {"use_fast_math", {FLUSH, INEXACT, "-fapprox-func"}},
    {"ftz=true", {FLUSH}},
    {"prec-div=false", {INEXACT}},
    {"prec-sqrt=false", {INEXACT}},
    {"fmad=false", {"-ffp-contract=off"}},
    {"std=c++11", {"-std=c++14"}}, /* which the preamble needs */
    {"std=c++03", {"-std=c++14"}},
    {"std=c++0x", {"-std=c++14"}},
    {"std=gnu++11", {"-std=gnu++14"}},
    {"lineinfo", {NULL}},
    {"generate-line-info", {NULL}},
    {"expt-relaxed-constexpr", {NULL}},
    {"expt-extended-lambda", {NULL}},
    {"extended-lambda", {NULL}},
    {"extra-device-vectorization", {NULL}},
    {"restrict", {NULL}},
    {"disable-warnings", {NULL}},
};

/* These take a value, after a blank or an equals sign. ktune chooses the architecture itself, and the others
 * mean nothing to clang, or are its default. */
static const char *const dropped[] = {"offload-arch",
                                      "amdgpu-target",
                                      "mcpu",
                                      "arch",
                                      "gpu-architecture",
                                      "gencode",
                                      "generate-code",
                                      "code",
                                      "gpu-code",
                                      "Xptxas",
                                      "ptxas-options",
                                      "Xcompiler",
                                      "compiler-options",
                                      "ftz",
                                      "prec-div",
                                      "prec-sqrt",
                                      "fmad",
                                      "maxrregcount"};

static ktune_status add(hip_options *list, const char *word)
{
    return word ? ARRAY_PUSH(&list->words, word) : KTUNE_NO_MEMORY;
}

/* One string may hold several options, or an option and its value. A macro's value and a path may have
 * blanks. */
static ktune_status split(const char *option, hip_options *words)
{
    bool is_whole = *option != '-' || (option[1] && strchr("DI", option[1]));
    for (const char *at = option; *(at += strspn(at, " "));) {
        const char *next = is_whole ? strstr(at, " -") : strchr(at, ' ');
        while (is_whole && next && (!name_is_part(next[2]) || name_is_digit(next[2])) && next[2] != '-')
            next = strstr(next + 1, " -");
        size_t length = next ? (size_t)(next - at) : strlen(at);
        TRY(add(words, arena_copy(&words->memory, at, length)));
        at += length;
    }
    return KTUNE_OK;
}

/* `taken` tells that the option has used the word after it as its value. */
static ktune_status translate(hip_options *list, const char *word, const char *after, bool *taken)
{
    const char *name = word + strspn(word, "-");
    size_t length = strcspn(name, "=");
    for (size_t i = 0; i < COUNT_OF(translations) && name != word; i++) {
        if (strcmp(name, translations[i].theirs) != 0)
            continue;
        for (const char *const *ours = translations[i].ours; *ours; ours++)
            TRY(add(list, *ours));
        return KTUNE_OK;
    }
    for (size_t i = 0; i < COUNT_OF(dropped) && name != word; i++) {
        if (strlen(dropped[i]) != length || strncmp(name, dropped[i], length) != 0)
            continue;
        *taken = !name[length];
        if (name_starts_with(name, "maxrregcount") && !list->max_registers)
            list->max_registers = strtoll(*taken ? after : name + length + 1, NULL, 10);
        return KTUNE_OK;
    }
    if (strcmp(name, "std") == 0 && name != word && (*taken = *after)) {
        const char *joined = arena_format(&list->memory, "-std=%s", after);
        return joined ? translate(list, joined, "", &(bool){false}) : KTUNE_NO_MEMORY;
    }
    if (strcmp(word, "-mwavefrontsize64") == 0)
        list->wave_size = 64;
    /* The value of these is another tool's option, which is passed as it is. */
    *taken = *after && (strcmp(word, "-mllvm") == 0 || strcmp(word, "-Xclang") == 0);
    TRY(add(list, arena_string(&list->memory, word)));
    return *taken ? add(list, arena_string(&list->memory, after)) : KTUNE_OK;
}

static ktune_status add_own(const device_properties *device, const compile_request *request,
                            const char *headers, hip_options *list)
{
    /* Warnings would bury the errors. The unit's id would differ between binaries of the same code. */
    static const char *const always[] = {"-std=c++17", "-w", "-cuid=ktune",
                                         "-DHIP_ENABLE_WARP_SYNC_BUILTINS"};
    TRY(add(list, arena_format(&list->memory, "--offload-arch=%s", device->arch)));
    for (size_t i = 0; i < COUNT_OF(always); i++)
        TRY(add(list, always[i]));
    if (headers)
        TRY(add(list, arena_format(&list->memory, "-I%s", headers)));
    list->max_registers = request->max_registers;
    list->wave_size = request->warp_size ? request->warp_size : device->warp_size;
    if (list->wave_size == device->warp_size)
        return KTUNE_OK;
    if (list->wave_size != 64)
        return FAIL(KTUNE_OUT_OF_RESOURCES, "%s has no waves of %lld threads", device->arch,
                    (long long)list->wave_size);
    return add(list, "-mwavefrontsize64");
}

ktune_status hip_options_make(const device_properties *device, const compile_request *request,
                              const char *headers, hip_options *result)
{
    const char *const *given = request->source ? request->options : request->tree.options;
    size_t count = request->source ? request->option_count : request->tree.option_count;
    hip_options all = {0};
    ktune_status status = add_own(device, request, headers, result);
    for (size_t i = 0; i < count && !status; i++)
        status = split(given[i], &all);
    for (size_t i = 0; i < all.words.count && !status; i++) {
        bool taken = false;
        status = translate(result, all.words.items[i], i + 1 < all.words.count ? all.words.items[i + 1] : "",
                           &taken);
        i += taken;
    }
    hip_options_free(&all);
    return status;
}

void hip_options_free(hip_options *list)
{
    free((void *)list->words.items);
    arena_free(&list->memory);
}
