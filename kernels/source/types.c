#include "kernels/source/types.h"

#include <stdio.h>
#include <stdlib.h>

#include "kernels/source/constant.h"

enum { MAX_TYPE_NAMES = 4096, MAX_ALIGNMENT = 256 };
static const char ARITHMETIC_WORDS[] = "unsigned signed char short int long float double";

bool code_is_qualifier(const code_token *word)
{
    return code_in(
        word, "const volatile restrict __restrict __restrict__ static extern inline constexpr register "
              "typedef typename __inline__ __forceinline__ __noinline__ __device__ __host__ __global__ "
              "__shared__ __constant__ __managed__ __grid_constant__ __kernel __global __local __constant "
              "__private __read_only __write_only __read_write __extension__");
}

static bool is_language_qualifier(const type_scope *scope, const code_token *word)
{
    return code_in(word, scope->language->qualifiers);
}

bool code_is_attribute(const code_token *word)
{
    return code_in(word, "__attribute__ __attribute __launch_bounds__ __maxnreg__ __cluster_dims__ __align__ "
                         "alignas __declspec _Pragma");
}

/* A scalar type or a vector type, such as float16 (16 floats) or ulonglong2. */
static bool find_builtin(const char *name, const kernel_language *language, element_type *type)
{
    static const char *const stems[][2] = {{"char", "int8"},
                                           {"uchar", "uint8"},
                                           {"short", "int16"},
                                           {"ushort", "uint16"},
                                           {"int", "int32"},
                                           {"uint", "uint32"},
                                           {"long", "int64"},
                                           {"ulong", "uint64"},
                                           {"longlong", "int64"},
                                           {"ulonglong", "uint64"},
                                           {"float", "float32"},
                                           {"double", "float64"},
                                           {"half", "float16"},
                                           {"__half", "float16"},
                                           {"nv_bfloat16", "bfloat16"},
                                           {"__nv_bfloat16", "bfloat16"},
                                           {"__nv_fp8_e4m3", "float8_e4m3fn"},
                                           {"__nv_fp8_e5m2", "float8_e5m2"},
                                           {"bool", "bool"},
                                           {"size_t", "uint64"},
                                           {"ptrdiff_t", "int64"},
                                           {"dim", "uint32"},
                                           {"cuComplex", "float2"},
                                           {"cuFloatComplex", "float2"},
                                           {"cuDoubleComplex", "double2"}};
    for (size_t i = 0; i < COUNT_OF(stems); i++) {
        const char *lanes = name_starts_with(name, stems[i][0]) ? name + strlen(stems[i][0]) : "?";
        bool vector = code_word_in(lanes, language->vector_widths);
        if ((*lanes && !vector) ||
            (strcmp(stems[i][0], "dim") == 0 && (*lanes != '3' || !language->has_dim3)))
            continue;
        char sized[24];
        snprintf(sized, sizeof sized, "%s%s%s", stems[i][1], vector ? "x" : "", lanes);
        if (element_parse(sized, type))
            return false;
        *type = language_lay_out(language, *type);
        return true;
    }
    return false;
}

static code_type find_type(const type_scope *scope, const char *name)
{
    code_type type = {0};
    for (size_t i = scope->types.count; i-- > 0;)
        if (strcmp(scope->types.items[i].name, name) == 0)
            return scope->types.items[i].type;
    type.known = strcmp(name, "void") == 0 || find_builtin(name, scope->language, &type.element);
    type.name = type.known ? name : NULL;
    return type;
}

bool code_is_type(const type_scope *scope, const code_token *word)
{
    return code_is_name(word) && (code_in(word, ARITHMETIC_WORDS) || is_language_qualifier(scope, word) ||
                                  find_type(scope, word->text).name);
}

ktune_status code_name_type(type_scope *scope, const char *name, code_type type)
{
    if (scope->types.count == MAX_TYPE_NAMES)
        return FAIL(KTUNE_INVALID_INPUT, "the source names more than %d types", MAX_TYPE_NAMES);
    type.name = name;
    return ARRAY_PUSH(&scope->types, (code_variable){.name = name, .type = type});
}

/* Notes the alignment that the attribute at `at` asks for, and returns what follows it. */
static const code_token *read_attribute(const code_token *at, const code_token *end, code_variable *owner)
{
    code_span whole = {at, code_next(at + 1, end)};
    CODE_EACH (word, whole) {
        int64_t bytes = 0;
        if (code_in(word, "packed __packed__"))
            owner->alignment = MAXIMUM(owner->alignment, 1);
        if (code_in(word, "vector_size __vector_size__ ext_vector_type mode"))
            owner->count = 0;
        if (!code_in(word, "aligned __aligned__ __align__ alignas"))
            continue;
        bool understood = code_constant(code_inside(word + 1, whole.end), &bytes) && bytes > 1 &&
                          bytes <= MAX_ALIGNMENT && !(bytes & (bytes - 1)) && !owner->alignment;
        owner->alignment = understood ? (uint32_t)bytes : 0;
        owner->count = understood ? owner->count : 0;
    }
    return whole.end;
}

static const code_token *skip_attributes(const code_token *at, const code_token *end, code_variable *owner)
{
    while (at < end && (code_is_attribute(at) || (code_is(at, "[") && code_is(at + 1, "["))))
        at = code_is(at, "[") ? code_next(at, end) : read_attribute(at, end, owner);
    return at;
}

typedef ARRAY(code_variable) member_list;

/* `plain` is cleared by anything but fields whose layout is certain. */
static ktune_status read_members(type_scope *scope, code_span body, member_list *members, bool *plain)
{
    CODE_EACH (at, body)
        *plain = *plain && !at->uncertain && !code_in(at, "virtual template using");
    while (body.first < body.end && *plain) {
        code_span one = {body.first, code_find(body, "; (")};
        while (code_is(one.end, "(") && code_is_attribute(one.end - 1))
            one.end = code_find((code_span){code_next(one.end, body.end), body.end}, "; (");
        if (code_in(one.first, "public private protected") && code_is(one.first + 1, ":")) {
            body.first += 2;
            continue;
        }
        if (code_is(one.end, "(")) { /* a method takes no room */
            *plain = !code_is(one.end + 1, "*") &&
                     (code_find(one, "= {") == one.end || code_find(one, "operator") < one.end);
            body.first = one.end;
            do /* a constructor may initialise members with braces */
                body.first = code_next(code_find(body, "; {"), body.end);
            while (body.first < body.end && code_is(body.first - 1, "}") && code_in(body.first, ", {"));
            continue;
        }
        body.first = MINIMUM(one.end + 1, body.end);
        if (one.first == one.end || code_find(one, "static friend") < one.end)
            continue;
        *plain = code_find(one, ": typedef") == one.end;
        code_variable shared;
        TRY(code_take_specifiers(scope, &one, &shared));
        do {
            code_variable member = code_take_declarator(&one, shared);
            *plain = *plain && member.name && member.count &&
                     (member.type.pointers ? scope->reads_pointers
                                           : member.type.known && member.type.element.bytes);
            TRY(ARRAY_PUSH(members, member));
        } while (one.first < one.end);
    }
    return KTUNE_OK;
}

/* Applies the struct's alignment to its members: 1 packs them all, and any other aligns only the first. */
static ktune_status lay_out(arena *memory, member_list *members, uint32_t alignment, code_type *type)
{
    element_builder builder = {0};
    ktune_status status = KTUNE_OK;
    for (size_t i = 0; i < members->count; i++) {
        code_variable *member = &members->items[i];
        element_type element = member->type.pointers ? element_pointer() : member->type.element;
        uint32_t natural = element.alignment;
        uint32_t wanted = MAXIMUM(member->alignment, alignment == 1 ? 1 : i ? 0 : alignment);
        member->alignment =
            wanted > natural || (wanted < natural && (wanted == 1 || alignment == 1)) ? wanted : 0;
        if ((status = element_add_field(&builder, memory, member->name, element, member->count,
                                        member->alignment)))
            goto done;
    }
    status = element_finish_struct(&builder, memory, &type->element);
done:
    type->known = status == KTUNE_OK;
    free(builder.fields.items);
    code_struct record = {type->name,
                          arena_copy(memory, members->items, members->count * sizeof *members->items),
                          members->count};
    type->record = arena_copy(memory, &record, sizeof record);
    return status == KTUNE_NO_MEMORY || !record.members || !type->record ? KTUNE_NO_MEMORY : KTUNE_OK;
}

/* From the word "struct" to the end of the name, or of the body if there is one. */
static ktune_status take_struct(type_scope *scope, code_span *rest, code_type *type)
{
    code_variable whole = {.count = 1};
    bool plain =
        code_in(rest->first, "struct class") && !scope->code->packs && scope->nesting < CODE_MAX_NESTING;
    const code_token *at = skip_attributes(rest->first + 1, rest->end, &whole);
    at += at < rest->end && code_is(at, "class"); /* enum class */
    const char *tag = at < rest->end && code_is_name(at) ? at++->text : NULL;
    const code_token *open = code_in(at, ": final") ? code_find((code_span){at, rest->end}, "{") : at;
    if (open >= rest->end || !code_is(open, "{")) {
        *type = find_type(scope, tag ? tag : "");
        type->name = tag ? tag : "struct";
        rest->first = at;
        return KTUNE_OK;
    }
    rest->first = skip_attributes(code_next(open, rest->end), rest->end, &whole);
    *type = (code_type){.name = tag                                                    ? tag
                                : rest->first < rest->end && code_is_name(rest->first) ? rest->first->text
                                                                                       : "unnamed"};
    plain = plain && open == at && whole.count && !open->uncertain && !rest->first[-1].uncertain;
    member_list members = {0};
    scope->nesting++;
    ktune_status status = read_members(scope, code_inside(open, rest->end), &members, &plain);
    scope->nesting--;
    if (status)
        goto done;
    if (plain && members.count && (status = lay_out(&scope->code->memory, &members, whole.alignment, type)))
        goto done;
    if (tag)
        status = code_name_type(scope, tag, *type);
done:
    free(members.items);
    return status;
}

/* A type such as "unsigned long long int", with its words in any order and qualifiers between them. */
typedef struct arithmetic {
    const char *stem;
    bool is_unsigned;
} arithmetic;

static void add_arithmetic_word(const type_scope *scope, const code_token *word, arithmetic *sum,
                                code_type *type)
{
    char name[16];
    sum->is_unsigned |= code_is(word, "unsigned");
    if (!code_in(word, "unsigned signed int"))
        sum->stem = word->text;
    snprintf(name, sizeof name, "%s%s", sum->is_unsigned ? "u" : "", sum->stem ? sum->stem : "int");
    *type = (code_type){.macro = type->name ? NULL : word->macro, .name = word->text};
    type->known = find_builtin(name, scope->language, &type->element);
}

static void take_type_name(const type_scope *scope, code_span *rest, code_type *type)
{
    const code_token *word = rest->first;
    while (rest->end - word > 2 && code_is(word + 1, "::"))
        word += 2;
    bool qualified = word > rest->first && !code_in(word - 2, "std cuda");
    *type = find_type(scope, word->text);
    type->name = word->text;
    type->macro = type->macro || type->pointers ? type->macro : word->macro;
    rest->first = word + 1;
    if (qualified && !type->record)
        *type = (code_type){.name = word->text};
    while (rest->first < rest->end &&
           (code_in(rest->first, "< ::") || (code_is(word, "decltype") && code_is(rest->first, "(")))) {
        *type = (code_type){.name = word->text};
        rest->first = code_is(rest->first, "<")
                          ? code_after_angles(rest->first, rest->end)
                          : code_next(rest->first + code_is(rest->first, "::"), rest->end);
    }
}

static address_space space_of(const code_token *word, address_space otherwise)
{
    if (code_in(word, "__global global"))
        return SPACE_GLOBAL;
    if (code_in(word, "__constant constant __constant__"))
        return SPACE_CONSTANT;
    return code_in(word, "__local local __shared__") ? SPACE_LOCAL : otherwise;
}

ktune_status code_take_specifiers(type_scope *scope, code_span *rest, code_variable *shared)
{
    *shared = (code_variable){.count = 1};
    code_type *type = &shared->type;
    arithmetic sum = {0};
    address_space space = SPACE_UNNAMED;
    bool is_const = false, uncertain = false;
    while ((rest->first = skip_attributes(rest->first, rest->end, shared)) < rest->end) {
        const code_token *word = rest->first;
        if (code_is_qualifier(word) || is_language_qualifier(scope, word) ||
            (!type->name && code_is(word, "::"))) {
            space = space_of(word, space);
            is_const |= code_is(rest->first++, "const");
            continue;
        }
        if (code_in(word, ARITHMETIC_WORDS))
            add_arithmetic_word(scope, rest->first++, &sum, type);
        else if (type->name || !code_is_name(word))
            break;
        else if (code_in(word, "struct class union enum"))
            TRY(take_struct(scope, rest, type));
        else
            take_type_name(scope, rest, type);
        uncertain |= word->uncertain;
    }
    type->known = type->known && !uncertain && shared->count;
    type->is_const |= !type->pointers && (is_const || space == SPACE_CONSTANT);
    type->space = space ? space : type->space;
    return KTUNE_OK;
}

code_variable code_take_declarator(code_span *rest, code_variable shared)
{
    code_variable result = shared;
    code_span own = code_take_item(rest);
    const code_token *at = own.first;
    for (; at < own.end && !code_in(at, "= { :"); at = skip_attributes(at, own.end, &result)) {
        int64_t extent = 0;
        if (code_is(at, "*")) {
            result.type.pointers++;
        } else if (code_is(at, "[")) {
            result.extents =
                (code_span){result.extents.first ? result.extents.first : at, code_next(at, own.end)};
            bool counted = code_constant(code_inside(at, own.end), &extent) && extent > 0 &&
                           extent <= INT32_MAX / MAXIMUM(result.count, 1);
            result.count = counted ? result.count * extent : 0;
        } else if (code_is(at, "(") && code_is(at + 1, "*") && !result.name) { /* float (*rows)[4] */
            result.type.pointers++;
            result.name = code_is_name(code_next(at, own.end) - 2) ? code_next(at, own.end)[-2].text : NULL;
        } else if (code_is_attribute(at)) {
            continue;
        } else if (!code_is_qualifier(at)) {
            /* A second name means that the first was a macro, or a word that only the compiler knows. */
            result.type.known = result.type.known && code_is_name(at) && !result.name;
            result.name = code_is_name(at) ? at->text : result.name;
        }
        at = code_next(at, own.end);
    }
    result.initialised = at < own.end;
    return result;
}

ktune_status code_read_variable(type_scope *scope, code_span tokens, code_variable *result)
{
    TRY(code_take_specifiers(scope, &tokens, result));
    *result = code_take_declarator(&tokens, *result);
    result->type.pointers += result->extents.first && !result->type.pointers;
    return KTUNE_OK;
}
