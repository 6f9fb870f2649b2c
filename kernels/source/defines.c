#include "kernels/source/defines.h"

#include <math.h>
#include <string.h>

#include "base/utf8.h"
#include "kernels/source/lines.h"

static bool has_string(value item)
{
    for (size_t i = 0; item.kind == VALUE_LIST && item.list->items && i < item.list->count; i++)
        if (has_string(item.list->items[i]))
            return true;
    return item.kind == VALUE_STRING;
}

static bool may_be_string(const kernel_template *template, const value *slots, const expr *tree);

static bool slot_may_be_string(const kernel_template *template, const value *slots, uint32_t slot)
{
    if (slot >= SLOT_PARAMETERS && slot < SLOT_ELEMENT)
        return may_be_string(template, slots, template->parameters[slot - SLOT_PARAMETERS].values);
    if (slot >= SLOT_SIZES)
        return false;
    if (slots || slot < SLOT_SETTINGS)
        return !slots || slots[slot].kind == VALUE_STRING;
    const template_choice *setting = &template->settings[slot - SLOT_SETTINGS];
    return may_be_string(template, slots, setting->values ? setting->values : setting->fallback);
}

static bool may_be_string(const kernel_template *template, const value *slots, const expr *tree)
{
    if (tree->op == OP_VARIABLE)
        return slot_may_be_string(template, slots, tree->slot);
    /* A condition only chooses among the other operands. */
    for (uint32_t i = tree->op == OP_IF; i < tree->count; i++)
        if (may_be_string(template, slots, tree->operands[i]))
            return true;
    return tree->op == OP_CONSTANT && has_string(tree->constant);
}

static stage_macro macro_of_choice(const kernel_template *template, const value *slots,
                                   const template_choice *choice, uint32_t slot)
{
    return (stage_macro){
        choice->name, choice, slot, choice->values, false, !slot_may_be_string(template, slots, slot), false};
}

ktune_status defines_list(kernel_template *template, const template_stage *stage, const value *slots,
                          stage_macros *result)
{
    stage_macro *macros =
        ARENA_NEW(&template->memory, stage_macro,
                  template->setting_count + template->parameter_count + stage->define_count);
    stage_macro *next = macros;
    if (!(result->items = macros))
        return KTUNE_NO_MEMORY;
    for (uint32_t i = 0; i < template->setting_count; i++)
        *next++ = macro_of_choice(template, slots, &template->settings[i], SLOT_SETTINGS + i);
    for (uint32_t i = 0; i < template->parameter_count && stage->role != ROLE_REFERENCE; i++)
        *next++ = macro_of_choice(template, slots, &template->parameters[i], SLOT_PARAMETERS + i);
    for (const named_expr *define = stage->defines; define && define < stage->defines + stage->define_count;
         define++)
        *next++ = (stage_macro){.name = define->name,
                                .tree = define->tree,
                                .is_number = !may_be_string(template, slots, define->tree),
                                .is_constant =
                                    define >= stage->defines + stage->define_count - stage->constant_count};
    result->count = (size_t)(next - result->items);
    for (const char *at = stage->entry; *at; at += MAXIMUM(name_length(at), 1)) {
        const stage_macro *named = defines_find(*result, at);
        if (named)
            macros[named - macros].is_in_entry = true;
    }
    return KTUNE_OK;
}

const stage_macro *defines_find(stage_macros macros, const char *at)
{
    for (size_t i = 0; i < macros.count; i++)
        if (at && *at == *macros.items[i].name && !macros.items[i].is_constant &&
            line_after_word(at, macros.items[i].name))
            return &macros.items[i];
    return NULL;
}

ktune_status define_refuse(const char *place, const char *name)
{
    if (!place)
        return KTUNE_NO_MEMORY;
    return FAIL(KTUNE_INVALID_INPUT,
                "%s: the source redefines %s, which the template sets; to replace the source's value, give "
                "%s \"override\": true in the template",
                place, name, name);
}

void define_write_refusal(const char *name, text *out)
{
    text_format(out,
                "#error the source redefines %s, which the template sets; to replace that value, give %s "
                "\"override\": true in the template\n",
                name, name);
}

bool define_has_refusal(const char *code, const char *name)
{
    text refusal = {0};
    define_write_refusal(name, &refusal);
    bool has = !refusal.failed && strstr(code, text_string(&refusal));
    text_free(&refusal);
    return has;
}

/* Whether the string, as the value of a #define, would continue onto the next line. */
static bool continues_line(const char *string)
{
    const char *end = string + strlen(string);
    while (end > string && strchr(" \t\f\v", end[-1]))
        end--;
    return strpbrk(string, "\r\n") || strstr(string, "/*") || strstr(string, "?\?/") ||
           (end > string && end[-1] == '\\');
}

/* NVRTC accepts a non-ASCII letter only as an escape. Other compilers accept the escape too. */
static void begin_define(const char *name, text *out)
{
    text_add(out, "#define ");
    uint32_t code = 0;
    for (size_t length; *name && (length = utf8_read(name, &code)); name += length)
        text_format(out, length == 1 ? "%c" : "\\u%04x", code);
}

ktune_status define_write(const char *name, value item, text *out)
{
    if (item.kind == VALUE_STRING && continues_line(item.string))
        return FAIL(KTUNE_INVALID_INPUT,
                    "the value of %s must fit on one line, with no /* and no backslash at its end, as it "
                    "becomes a macro",
                    name);
    if (item.kind > VALUE_STRING || (item.kind == VALUE_REAL && !isfinite(item.real)))
        return FAIL(KTUNE_INVALID_INPUT,
                    "the value of %s must be a finite number or a string, as it becomes a macro", name);
    begin_define(name, out);
    text_add(out, " ");
    if (item.kind == VALUE_STRING)
        text_add(out, item.string);
    else
        value_print(item.kind == VALUE_BOOLEAN ? value_integer(item.integer) : item, out);
    text_add(out, "\n");
    if (item.kind != VALUE_STRING || !*item.string)
        return KTUNE_OK;
    const char *rest = item.string;
    while (name_is_part(*rest))
        rest++;
    if (!*rest) {
        begin_define(name, out);
        text_format(out, "_%s 1\n", item.string);
    }
    return KTUNE_OK;
}
