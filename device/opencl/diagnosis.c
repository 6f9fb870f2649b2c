#include "device/opencl/diagnosis.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fnmatch.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/name.h"

enum { NAME_CAPACITY = 256 };

static const char *variable_or(const char *name, const char *otherwise)
{
    const char *setting = getenv(name);
    return setting && *setting ? setting : otherwise;
}

static bool is_folder(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 && S_ISDIR(file.st_mode);
}

static void explain_library(const char *library, const char *listed_in)
{
    if (!dlopen(library, RTLD_LAZY | RTLD_LOCAL))
        error_append("; the driver that %s names did not load: %s", listed_in, dlerror());
}

/* The file's first line is the name of a library. */
static void explain_icd_file(const char *path)
{
    char library[PATH_MAX] = "";
    FILE *file = fopen(path, "re");
    bool has_line = file && fgets(library, sizeof library, file);
    if (file)
        fclose(file);
    library[strcspn(library, "\n")] = '\0';
    if (has_line && *library)
        explain_library(library, path);
    else
        error_append("; %s is unreadable or empty", path);
}

/* Those whose names match `pattern`. */
static size_t explain_icd_files(const char *folder, const char *pattern)
{
    size_t count = 0;
    DIR *listing = opendir(folder);
    if (!listing)
        return 0;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        char path[PATH_MAX];
        if (fnmatch(pattern, entry->d_name, 0) != 0)
            continue;
        snprintf(path, sizeof path, "%s/%s", folder, entry->d_name);
        explain_icd_file(path);
        count++;
    }
    closedir(listing);
    return count;
}

/* OCL_ICD_VENDORS is a folder of .icd files, one such file, or a library. */
static size_t explain_vendors(void)
{
    const char *usual = variable_or("OPENCL_VENDOR_PATH", "/etc/OpenCL/vendors");
    const char *chosen = variable_or("OCL_ICD_VENDORS", NULL);
    if (!chosen || is_folder(chosen))
        return explain_icd_files(chosen ? chosen : usual, "*.icd");
    if (!name_ends_with(chosen, ".icd"))
        explain_library(chosen, "OCL_ICD_VENDORS");
    else if (strchr(chosen, '/') || !explain_icd_files(usual, chosen))
        explain_icd_file(chosen);
    return 1;
}

size_t opencl_explain_drivers(void)
{
    size_t count = explain_vendors();
    for (const char *rest = variable_or("OCL_ICD_FILENAMES", ""); *(rest += strspn(rest, ":")); count++) {
        char library[PATH_MAX];
        size_t length = strcspn(rest, ":");
        snprintf(library, sizeof library, "%.*s", (int)length, rest);
        explain_library(library, "OCL_ICD_FILENAMES");
        rest += length;
    }
    return count;
}

/* Whether the folder is writable, or could be created. */
static bool can_write_in(const char *folder)
{
    char copy[PATH_MAX], *path = copy;
    snprintf(copy, sizeof copy, "%s", folder);
    while (access(path, F_OK) != 0 && strlen(path) > 1)
        path = dirname(path);
    return is_folder(path) && access(path, W_OK | X_OK) == 0;
}

bool opencl_explain_cache(cl_platform_id platform)
{
    char name[NAME_CAPACITY] = "", folder[PATH_MAX];
    opencl.GetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name - 1, name, NULL);
    if (strcmp(name, "Portable Computing Language") != 0)
        return false;
    const char *chosen = variable_or("POCL_CACHE_DIR", NULL), *caches = variable_or("XDG_CACHE_HOME", NULL),
               *home = variable_or("HOME", NULL);
    if (chosen)
        snprintf(folder, sizeof folder, "%s", chosen);
    else if (home && !caches)
        snprintf(folder, sizeof folder, "%s/.cache/pocl/kcache", home);
    else
        snprintf(folder, sizeof folder, "%s/pocl/kcache", caches ? caches : "/tmp");
    if (can_write_in(folder))
        return false;
    error_append("; PoCL cannot write its kernel cache %s: set POCL_CACHE_DIR to a writable folder", folder);
    return true;
}

void opencl_explain_platform(cl_platform_id platform)
{
    char name[NAME_CAPACITY] = "";
    opencl.GetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name - 1, name, NULL);
    error_append("; the platform '%s' has no device", name);
    if (strcmp(name, "rusticl") == 0 && !variable_or("RUSTICL_ENABLE", NULL))
        error_append(" unless RUSTICL_ENABLE names one, such as radeonsi, iris or llvmpipe");
    opencl_explain_cache(platform);
}
