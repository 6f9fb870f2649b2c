#include "device/cuda/ptx.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/name.h"

#define NAME_PREFIX "ktune_lowered_"
#define SIGNATURE_FILE "ktune-signature"
#define TYPE_LABEL "ktune_type = "

enum { MAX_PARAMETERS = 4096, MAX_THREADS = 1 << 20 };

/* ktune_signature holds a string that spells each parameter's type, a zero, each one's size, the size of what
 * each points to, and a zero. Every name has a prefix, so that the source's macros cannot change it. */
static const char SIGNATURE[] =
    "\n#if __cplusplus >= 201103L\n"
    "#line 1 \"" SIGNATURE_FILE "\"\n"
    "template <class ktune_type> __device__ constexpr const char *ktune_spell() {\n"
    "    return __PRETTY_FUNCTION__;\n"
    "}\n"
    "template <class, class = char> struct ktune_pointee { enum { ktune_bytes = 0 }; };\n"
    "template <class ktune_type> struct ktune_pointee<ktune_type *, decltype(char(sizeof(ktune_type)))> {\n"
    "    enum { ktune_bytes = sizeof(ktune_type) };\n"
    "};\n"
    "template <class... ktune_types> struct ktune_list {\n"
    "    const char *ktune_names[sizeof...(ktune_types) + 1] = {ktune_spell<ktune_types>()..., 0};\n"
    "    unsigned long long ktune_sizes[2 * sizeof...(ktune_types) + 1] = {\n"
    "        sizeof(ktune_types)..., ktune_pointee<ktune_types>::ktune_bytes..., 0};\n"
    "};\n"
    "template <class... ktune_types> __device__ ktune_list<ktune_types...> ktune_list_of(void "
    "(*)(ktune_types...));\n";

void ptx_ask_signature(const char *entry, text *source)
{
    text_format(source,
                "%sextern \"C\" { __device__ decltype(ktune_list_of(%s)) ktune_signature; }\n#endif\n",
                SIGNATURE, entry);
}

bool ptx_blames_signature(ktune_status status)
{
    return status == KTUNE_COMPILE_FAILED && strstr(error_message(), SIGNATURE_FILE);
}

/* What follows the name in the line of a global variable that starts with `name` and then `after`. */
static const char *find_variable(const char *ptx, const char *name, size_t length, const char *after)
{
    for (const char *at = ptx, *end = ptx + strlen(ptx);
         length && (at = memmem(at, (size_t)(end - at), name, length)); at += length)
        if (at > ptx && at[-1] == ' ' && name_starts_with(at + length, after))
            return at + length;
    return NULL;
}

/* What follows the opening brace of an array's values; an empty list if it has none. NULL if it is absent. */
static const char *find_values(const char *ptx, const char *name, size_t length)
{
    const char *at = find_variable(ptx, name, length, "[");
    at = at ? at + strcspn(at, "{;") : NULL;
    return at && *at == '{' ? at + 1 : at ? "}" : NULL;
}

/* Moves past one value of a list. Trailing zeros may be left out, so the end reads as 0. */
static uint32_t take_number(const char **at)
{
    uint32_t number = (uint32_t)strtoul(*at, NULL, 10);
    *at += strcspn(*at, ",}");
    *at += **at == ',';
    return number;
}

/* The type in a string such as "const char *ktune_spell() [with ktune_type = float *]". */
static ktune_status read_type(const char *ptx, const char *pointer, arena *memory, const char **type)
{
    const char *name = pointer + strcspn(pointer, "(,}");
    const char *at = *name == '(' ? find_values(ptx, name + 1, strcspn(name + 1, ")")) : NULL;
    text spelled = {0};
    for (char next; at && (next = (char)take_number(&at));)
        text_append(&spelled, &next, 1);
    const char *start = strstr(text_string(&spelled), TYPE_LABEL), *end = start ? strrchr(start, ']') : NULL;
    ktune_status status = text_status(&spelled);
    if (end &&
        !(*type = arena_copy(memory, start + strlen(TYPE_LABEL), (size_t)(end - start) - strlen(TYPE_LABEL))))
        status = KTUNE_NO_MEMORY;
    text_free(&spelled);
    return status;
}

ktune_status ptx_read_signature(const char *ptx, compile_report *report)
{
    static const char name[] = "ktune_signature";
    const char *at = find_values(ptx, name, strlen(name));
    unsigned long values = at ? strtoul(find_variable(ptx, name, strlen(name), "[") + 1, NULL, 10) : 0;
    /* Without a pointer in it, the compiler writes the struct as bytes. */
    size_t count = at && *at == '}' ? 0 : (values - 2) / 3;
    if (!at || count > MAX_PARAMETERS)
        return KTUNE_OK;
    compiled_parameter *list = ARENA_NEW(report->memory, compiled_parameter, count + 1);
    if (!list)
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        TRY(read_type(ptx, at, report->memory, &list[i].type));
        if (!list[i].type)
            return KTUNE_OK;
        take_number(&at);
    }
    take_number(&at);
    for (size_t i = 0; i < 2 * count; i++)
        *(i < count ? &list[i].bytes : &list[i - count].pointee_bytes) = take_number(&at);
    report->parameters = list;
    report->parameter_count = count;
    return KTUNE_OK;
}

void ptx_ask_names(const compile_request *request, text *source)
{
    for (size_t i = 0; i <= request->symbol_count; i++) {
        const char *name = i ? request->symbols[i - 1] : request->entry;
        text_format(source,
                    "\n#line 1 \"%s\"\nextern \"C\" { __device__ void *" NAME_PREFIX
                    "%zu = (void *)%s%s; }\n",
                    i ? "symbols" : "entry", i,
                    *name == '&' || *name == '(' || name_ends_with(name, ")") ? "" : "&", name);
    }
}

const char *ptx_read_name(const char *ptx, size_t number, arena *memory)
{
    char name[64];
    snprintf(name, sizeof name, NAME_PREFIX "%zu", number);
    const char *at = find_variable(ptx, name, strlen(name), " = ");
    if (!at)
        return NULL;
    at += strlen(" = ");
    at += name_starts_with(at, "generic(") ? strlen("generic(") : 0;
    return arena_copy(memory, at, strcspn(at, ");\n"));
}

void ptx_remove_names(char *ptx)
{
    for (char *at = ptx; (at = strstr(at, " " NAME_PREFIX));) {
        char *start = at;
        while (start > ptx && start[-1] != '\n')
            start--;
        at += strcspn(at, "\n");
        /* Debugging information also names it. */
        if (name_starts_with(start, ".global ") || name_starts_with(start, ".visible .global "))
            memset(start, ' ', (size_t)(at - start));
    }
}

int64_t ptx_max_threads(const char *ptx, const char *lowered_name)
{
    size_t length = strlen(lowered_name);
    for (const char *at = ptx; (at = strstr(at, ".entry "));) {
        at += strlen(".entry ");
        if (strncmp(at, lowered_name, length) != 0 || at[length] != '(')
            continue;
        size_t head = strcspn(at, "{;");
        const char *bound = memmem(at, head, ".maxntid ", 9);
        bound = bound ? bound : memmem(at, head, ".reqntid ", 9);
        if (!bound)
            continue;
        int64_t threads = 1;
        for (char *next = (char *)bound + 8; *next == ' ' || *next == ',';) {
            long extent = strtol(next + 1, &next, 10);
            threads = MINIMUM(threads * MINIMUM(MAXIMUM(extent, 1), MAX_THREADS), MAX_THREADS);
        }
        return threads;
    }
    return 0;
}

void ptx_restore_file_names(text *ptx)
{
    char folder[PATH_MAX];
    if (!getcwd(folder, sizeof folder))
        return;
    size_t length = strlen(folder);
    length -= length == 1; /* the root ends in its slash */
    for (char *at = ptx->data; at && (at = strstr(at, "\t.file\t")) && (at = strchr(at, '"'));) {
        at++;
        if (strncmp(at, folder, length) == 0 && at[length] == '/') {
            memmove(at, at + length + 1, strlen(at + length + 1) + 1);
            text_truncate(ptx, ptx->length - length - 1);
        }
    }
}
