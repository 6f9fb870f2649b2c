#include "tests/unit/fixture.h"

#include <math.h>
#include <string.h>

#include "kernels/source/version.h"
#include "kernels/template/load.h"

#define SPACE "'problem': {'n': 64}, 'parameters': {'B': [32, 64]}, "
#define BUFFER "'arguments': {'y': {'type': 'float', 'count': 'n', 'access': 'out'}}, "
#define STAGE(keys)                                                                                          \
    "'stages': [{'source': 'k.cl', 'entry': 'k', 'arguments': ['y'], 'block': ['B'], " keys "}]"
#define GRID "'grid': ['ceil_div(n, B)']"
#define PLAIN SPACE BUFFER STAGE(GRID)

TEST(a_mistake_is_reported_with_file_key_and_column)
{
    static const char *const cases[][2] = {
        {"'paramters': {}", "t.json:2:14: paramters: unknown key 'paramters'; did you mean 'parameters'?"},
        {"'parameters': {'BLOCK': [1]},\n'constraints': {'c': '1 < BLOK'}",
         "t.json:3:27: constraints.c, column 5: unknown name 'BLOK'; did you mean 'BLOCK'?"},
        {"'problem': {}", "the key 'parameters' is missing"},
        {SPACE "'derived': {'a': 'b', 'b': '1'}", "derived.a, column 1: 'b' is not defined yet"},
        {SPACE "'derived': {'n': '1'}", "'n' is already the name of a problem size"},
        {SPACE "'constraints': {'c': 'device.warpsize'}", "did you mean 'device.warp_size'?"},
        {"'problem': {'n': 4}, 'parameters': {'B': 'range(n)'}",
         "'n' is a problem size, which cannot be used here"},
        {"'problem': {'n': {'default': 4, 'min': 9, 'max': 5}}, 'parameters': {}", "min is 9 and max is 5"},
        {"'parameters': {'for': [1]}", "'for' cannot be a name"},
        {"'parameters': {'B': [1, null]}", "parameters.B[1]: expected a finite number"},
        {"'parameters': {'B': [99999999999999999999]}", "does not fit a 64-bit integer"},
        {SPACE "'arguments': {'y': {'type': 'flaot', 'count': 1, 'access': 'in'}}", "did you mean 'float'?"},
        {SPACE BUFFER STAGE("'gird': [1]"), "stages[0].gird: unknown key 'gird'; did you mean 'grid'?"},
        {SPACE BUFFER STAGE(GRID ", 'clear': ['z']"), "stages[0].clear[0]: unknown argument 'z'"},
        {SPACE BUFFER STAGE(GRID ", 'defines': {'B': 1}"), "'B' is a macro already"},
        {PLAIN ", 'verify': {'y': {'expect': '1', 'file': 'f'}}", "give only one of"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        kernel_template *template = NULL;
        assert_int_equal(fixture_load(cases[i][0], NULL, &template), KTUNE_INVALID_INPUT);
        assert_contains(error_message(), cases[i][1]);
    }
}

TEST(sizes_settings_and_parameters_take_their_defaults)
{
    fixture *opened = fixture_open("'settings': {'type': ['half', 'float']},"
                                   "'problem': {'m': 5, 'ld': {'default': 'round_up(m, 4)', 'key': false}},"
                                   "'parameters': {'A': {'values': '[2**i for i in range(4)]', 'default': 4, "
                                   "'layout': true}, 'R': [1.0, 'x', false]},"
                                   "'arguments': {'y': {'type': 'type', 'count': 'ld', 'access': 'out'}}");
    const bound_kernel *kernel = opened->kernel;
    assert_int_equal(opened->instance.sizes[1], 8);
    assert_false(kernel->template->sizes[1].key);
    assert_int_equal(kernel->template->sizes[0].max, INT32_MAX);
    assert_int_equal(kernel->defaults[0], 2);
    assert_true(kernel->template->parameters[0].layout);
    assert_int_equal(kernel->parameters[1].values[0].kind, VALUE_REAL);
    assert_int_equal(kernel->parameters[1].values[2].kind, VALUE_BOOLEAN);
    assert_int_equal(element_bytes(kernel->types[0].choices[0]), 2);
    fixture_close(opened);
}

TEST(a_t1_file_gives_its_space_without_its_source)
{
    const char *source =
        "{\"ConfigurationSpace\": {\"TuningParameters\": [{\"Name\": \"x\", \"Values\": \"[1, 2]\"}],"
        "\"Conditions\": [{\"Expression\": \"x > 1\"}]}, \"KernelSpecification\": {\"KernelName\": \"k\"}}";
    file_set files = {.sealed = true};
    kernel_template *template = NULL;
    assert_ok(file_set_add(&files, "k.json", source, strlen(source)));
    assert_ok(template_load("k.json", &files, &template));
    assert_string_equal(template->name, "k");
    assert_string_equal(template->parameters[0].name, "x");
    assert_string_equal(template->constraints.items[0].name, "x > 1");
    template_free(template);
}

typedef struct expanded {
    ktune_status status;
    char body[1024];
    hash_text code, rule;
} expanded;

static expanded expand(const char *keys, const char *source, const char *header_path, const char *header)
{
    kernel_template *template = NULL;
    stage_source stage = {0};
    assert_ok(fixture_load(keys, (const char *[]){"k.cl", source, header_path, header, NULL}, &template));
    expanded result = {.status = source_expand(template, &template->stages.items[0], language_named("opencl"),
                                               NULL, &stage)};
    if (!result.status) {
        strncpy(result.body, stage.flat.body, sizeof result.body - 1);
        result.code = hash_hex(version_of_code(template, &stage));
        result.rule = hash_hex(version_of_rule(template, &stage));
    }
    template_free(template);
    return result;
}

#define SOURCE "#include \"h.h\"\nint k;\n"

TEST(includes_are_written_out_with_line_markers)
{
    expanded found =
        expand(PLAIN, "#include <stdint.h>\n" SOURCE, "h.h", "#pragma once\n#include \"h.h\"\nint h;");
    assert_contains(found.body, "#include <stdint.h>");
    assert_contains(found.body, "#line 3 \"h.h\"\nint h;");
    assert_contains(found.body, "#line 3 \"k.cl\"\nint k;");
    assert_null(strstr(expand(PLAIN, "/*\n#include \"h.h\"\n*/", "h.h", "int h;").body, "int h;"));
}

TEST(a_source_may_not_redefine_a_parameter)
{
    assert_int_equal(expand(PLAIN, SOURCE, "h.h", "\n# define B 4\n").status, KTUNE_INVALID_INPUT);
    assert_contains(error_message(), "h.h:2: the source redefines B");
    assert_contains(expand(PLAIN, "#ifndef B\n#define B 4\n#endif\n", NULL, NULL).body, "#ifndef B\n#error");
    assert_contains(expand(PLAIN, "#define BB 4\n", NULL, NULL).body, "#define BB 4");
}

TEST(the_version_changes_with_whatever_decides_the_code)
{
    static const char *const others[] = {
        SPACE BUFFER STAGE("'grid': ['n // B']"),
        SPACE BUFFER STAGE(GRID ", 'options': ['-cl-mad-enable']"),
        SPACE BUFFER STAGE(GRID ", 'defines': {'D': 1}"),
        SPACE BUFFER STAGE(GRID ", 'clear': ['y']"),
        SPACE BUFFER STAGE(GRID ", 'max_registers': 32"),
        SPACE "'arguments': {'y': {'type': 'double', 'count': 'n', 'access': 'out'}}, " STAGE(GRID)};
    expanded base = expand(PLAIN, SOURCE, "h.h", "int h;");
    assert_string_not_equal(base.code.text, expand(PLAIN, SOURCE "int j;", "h.h", "int h;").code.text);
    assert_string_not_equal(base.code.text, expand(PLAIN, SOURCE, "h.h", "int g;").code.text);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_string_not_equal(base.code.text, expand(others[i], SOURCE, "h.h", "int h;").code.text);
}

TEST(the_version_ignores_values_constraints_estimates_spelling_and_paths)
{
    static const char *const others[] = {
        "'problem': {'n': 9}, 'parameters': {'B': [8, 32, 64]}, " BUFFER STAGE(GRID),
        PLAIN ", 'constraints': {'c': 'B > 32'}, 'claims': {'d': 'n > 0'}",
        SPACE BUFFER STAGE(GRID ", 'registers': 20, 'cost': {'flops': 'n'}"),
        SPACE "'derived': {'blocks': 'ceil_div( n,(B) )'}, " BUFFER STAGE("'grid': ['blocks']"),
        PLAIN ", 'verify': {'y': {'expect': '1'}}"};
    expanded base = expand(PLAIN, SOURCE, "h.h", "int h;");
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_string_equal(base.code.text, expand(others[i], SOURCE, "h.h", "int h;").code.text);
    expanded here = expand(SPACE BUFFER STAGE(GRID ", 'options': ['-Ia']"), SOURCE, "a/h.h", "int h;");
    expanded there = expand(SPACE BUFFER STAGE(GRID ", 'options': ['-Ib']"), SOURCE, "b/h.h", "int h;");
    assert_contains(here.body, "int h;");
    assert_string_equal(here.code.text, there.code.text);
    here = expand(SPACE BUFFER STAGE(GRID ", 'options': ['-I', 'a']"), SOURCE, "a/h.h", "int h;");
    there = expand(SPACE BUFFER STAGE(GRID ", 'options': ['-I', 'b']"), SOURCE, "b/h.h", "int h;");
    assert_contains(here.body, "int h;");
    assert_string_equal(here.code.text, there.code.text);
}

TEST(the_rule_changes_with_verify_and_not_with_the_source)
{
    expanded base = expand(PLAIN ", 'verify': {'y': {'expect': '1'}}", "", NULL, NULL);
    assert_string_equal(base.rule.text,
                        expand(PLAIN ", 'verify': {'y': {'expect': '1'}}", "int k;", NULL, NULL).rule.text);
    assert_string_not_equal(
        base.rule.text,
        expand(PLAIN ", 'verify': {'y': {'expect': '1', 'rtol': 0.1}}", "", NULL, NULL).rule.text);
}

TEST(a_string_macro_also_defines_a_flag)
{
    text out = {0};
    assert_ok(define_write("L", value_string("soa"), &out));
    assert_ok(define_write("F", value_real(1), &out));
    assert_ok(define_write("T", value_boolean(true), &out));
    assert_string_equal(text_string(&out), "#define L soa\n#define L_soa 1\n#define F 1.0\n#define T 1\n");
    assert_int_equal(define_write("L", value_string("a\nb"), &out), KTUNE_INVALID_INPUT);
    text_free(&out);
}

TEST(type_names_give_their_sizes)
{
    static const struct {
        const char *name;
        uint32_t bytes;
    } types[] = {{"float", 4},    {"float4", 16}, {"float16", 2},   {"int8", 1},
                 {"int32x8", 32}, {"uint2", 8},   {"double16", 128}};
    element_type type;
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        assert_ok(element_parse(types[i].name, &type));
        assert_int_equal(element_bytes(type), types[i].bytes);
    }
    assert_int_equal(element_parse("float5", &type), KTUNE_INVALID_INPUT);
    assert_int_equal(element_parse("int32x", &type), KTUNE_INVALID_INPUT);
}

static value round_trip(const char *name, value number)
{
    element_type type;
    uint64_t data[2] = {0};
    assert_ok(element_parse(name, &type));
    element_store(type, data, 1, number);
    return element_load(type, data, 1);
}

TEST(elements_convert_as_c_does)
{
    assert_true(round_trip("bfloat16", value_real(1 + 3.0 / 256)).real == 1 + 4.0 / 256); /* to even */
    assert_int_equal(round_trip("bool", value_integer(256)).integer, 1);
    assert_int_equal(round_trip("int8", value_integer(200)).integer, -56);
    assert_int_equal(round_trip("uint16", value_integer(-1)).integer, 65535);
    assert_int_equal(round_trip("int", value_real(-2.9)).integer, -2);
    assert_true(round_trip("half", value_integer(2049)).real == 2048);
    assert_true(round_trip("half", value_integer(2051)).real == 2052);
    assert_true(isinf(round_trip("half", value_integer(65520)).real));
}

TEST(every_finite_half_survives_a_round_trip)
{
    element_type half;
    assert_ok(element_parse("half", &half));
    for (uint32_t bits = 0; bits <= UINT16_MAX; bits++) {
        uint16_t before = (uint16_t)bits, after = 0;
        value number = element_load(half, &before, 0);
        element_store(half, &after, 0, number);
        assert_true(after == before || isnan(number.real));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mistake_is_reported_with_file_key_and_column),
        cmocka_unit_test(sizes_settings_and_parameters_take_their_defaults),
        cmocka_unit_test(a_t1_file_gives_its_space_without_its_source),
        cmocka_unit_test(includes_are_written_out_with_line_markers),
        cmocka_unit_test(a_source_may_not_redefine_a_parameter),
        cmocka_unit_test(the_version_changes_with_whatever_decides_the_code),
        cmocka_unit_test(the_version_ignores_values_constraints_estimates_spelling_and_paths),
        cmocka_unit_test(the_rule_changes_with_verify_and_not_with_the_source),
        cmocka_unit_test(a_string_macro_also_defines_a_flag),
        cmocka_unit_test(type_names_give_their_sizes),
        cmocka_unit_test(elements_convert_as_c_does),
        cmocka_unit_test(every_finite_half_survives_a_round_trip),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
