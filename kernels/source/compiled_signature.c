#include "kernels/source/compiled_signature.h"

/* The stars outside any brackets. A reference, and a pointer to an array or a function, count as one. */
static int count_pointers(code_span spelled)
{
    int pointers = 0;
    for (const code_token *at = spelled.first; at < spelled.end;
         at = code_is(at, "<") ? code_after_angles(at, spelled.end) : code_next(at, spelled.end))
        pointers += code_in(at, "* & &&") || (code_is(at, "(") && code_in(at + 1, "* &"));
    return pointers;
}

static bool has_size(const code_type *type, const compiled_parameter *compiled)
{
    return type->pointers > 1 || (type->pointers && !type->element.bytes) ||
           type->element.bytes == (type->pointers ? compiled->pointee_bytes : compiled->bytes);
}

static ktune_status read_type(code_unit *unit, const compiled_parameter *compiled, code_variable *parameter)
{
    const char *boolean = strstr(compiled->type, "__nv_bool");
    const char *spelling = boolean
                               ? arena_format(&unit->code.memory, "%.*s%s", (int)(boolean - compiled->type),
                                              compiled->type, boolean + strlen("__nv_"))
                               : compiled->type;
    code_span spelled;
    code_variable read;
    TRY(spelling ? code_read_span(&unit->code.memory, spelling, &spelled) : KTUNE_NO_MEMORY);
    TRY(code_read_variable(&unit->scope, spelled, &read));
    int pointers = count_pointers(spelled);
    const code_type *written = &parameter->type;
    if (read.type.known && !read.name && read.type.pointers == pointers && has_size(&read.type, compiled) &&
        code_find(spelled, "< :: ( &") == spelled.end) {
        read.type.macro = written->macro;
        parameter->type = read.type;
    } else if (!(written->known && written->record && written->pointers == pointers &&
                 has_size(written, compiled))) {
        const code_token *star = code_find(spelled, "*");
        const char *name = arena_copy(
            &unit->code.memory, spelling,
            star < spelled.end && code_find(spelled, "<") == spelled.end ? star->offset : strlen(spelling));
        parameter->type = (code_type){.name = name, .pointers = pointers};
        TRY(name ? KTUNE_OK : KTUNE_NO_MEMORY);
    }
    parameter->count = 1;
    parameter->extents = (code_span){0};
    return KTUNE_OK;
}

ktune_status signature_take_compiled(code_unit *unit, const compile_report *report, signature *result)
{
    size_t count = MINIMUM(report->parameter_count, COUNT_OF(result->parameters));
    for (size_t i = 0; i < count; i++) {
        if (result->count != count)
            result->parameters[i] = (code_variable){.name = report->parameters[i].name};
        TRY(read_type(unit, &report->parameters[i], &result->parameters[i]));
    }
    result->count = count;
    result->uncertain = false;
    return KTUNE_OK;
}
