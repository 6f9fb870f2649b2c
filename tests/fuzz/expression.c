/* Expressions, parsed and evaluated. A scalar result reads back from its printed form. */
#include <math.h>

#include "solver/evaluate.h"
#include "tests/fuzz/fuzz.h"

static const expr *resolve(void *memory, const char *name)
{
    static const char names[] = "abs";
    const char *found = name[1] ? NULL : strchr(names, *name);
    return found ? expr_variable(memory, name, (uint32_t)(found - names)) : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *source = fuzz_string(data, size);
    const value slots[] = {value_integer(7), value_real(-2.5), value_string("soa")};
    arena memory = {0};
    text printed = {0};
    expr_evaluator state = {.slots = slots, .max_steps = 10000, .widen = size % 2};
    const expr *tree = NULL;
    size_t offset = 0;
    if (!expr_parse(&memory, source, &(expr_scope){resolve, &memory}, &tree, &offset)) {
        value result = evaluate(&state, tree);
        value_print(result, &printed);
        if (result.kind == VALUE_FAULT)
            REQUIRE(evaluator_fail(&state, result) == KTUNE_INVALID_INPUT);
        else if (result.kind != VALUE_LIST && (result.kind != VALUE_REAL || isfinite(result.real)))
            REQUIRE(value_equal(result, value_parse(&memory, printed.data)));
    }
    REQUIRE(offset <= size);
    evaluator_free(&state);
    text_free(&printed);
    arena_free(&memory);
    free(source);
    return 0;
}
