/* Which macros can change what a source compiles to. */
#include "tests/unit/fixture.h"

#include "kernels/source/used_macros.h"

typedef struct finding {
    bool uses_tile, uses_width;
    hash branches;
} finding;

static finding find(const char *source, int64_t tile)
{
    macro_state macros[] = {{"TILE", true, true, tile, false},
                            {"WIDTH", true, true, 4, false},
                            {"LAYOUT_soa", true, false, 0, false}};
    finding found = {.branches = hash_start()};
    assert_ok(used_macros_find(&source, 1, macros, COUNT_OF(macros), &found.branches));
    found.uses_tile = macros[0].is_used;
    found.uses_width = macros[1].is_used;
    return found;
}

TEST(a_macro_that_cannot_reach_the_code_is_unused)
{
    static const char *const sources[] = {
        "int TILES, A_WIDTH; // WIDTH\n/* TILE\n WIDTH */",
        "#if TILE > 8\nint a = WIDTH;\n#endif",
        "#if TILE == 8\n#elif 1\nint a = WIDTH;\n#else\nWIDTH\n#endif",
        "#ifndef TILE\n#define TILE WIDTH\n#endif",
        "#if defined(LAYOUT_soa) || !defined TILE\nWIDTH\n#endif",
        "#if 0\n#if UNKNOWN\n#else\nWIDTH\n#endif\nWIDTH\n#endif",
        "#undef WIDTH\n#pragma push_macro(\"TILE\")\n#line 1 \"WIDTH\"",
        "#define JOIN(a, b) a##b\nint JOIN(x, y);",
    };
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        finding found = find(sources[i], 8);
        if (found.uses_tile || found.uses_width)
            fail_msg("%s", sources[i]);
    }
}

TEST(in_doubt_a_macro_is_used)
{
    static const char *const sources[] = {
        "#if TILE == 8\nWIDTH\n#endif",
        "#if __CUDA_ARCH__ > 800\n#else\nWIDTH\n#endif",
        "#if WIDTH > OTHER\n#endif",
        "#if UNKNOWN\n#elif TILE == 8\nWIDTH\n#endif",
        "#define LANES \\\n WIDTH",
        "#pragma unroll WIDTH",
        "_Pragma(\"unroll WIDTH\")",
        "#define JOIN(a, b) a##b\nint a = JOIN(WI, DTH);",
        "#define JOIN(a, b) a %:%: b\nint a = JOIN(WI, DTH);",
        "#include <library.h>\nint a = LIBRARY_JOIN(WI, DTH);",
        "int a = WI\\\nDTH;",
        "_Pragma(R\"(unroll WIDTH)\")",
        "#line WIDTH",
        "int a = KTUNE_VALUE_WIDTH;",
        "#if TILE - 9 < 0u\n#else\nWIDTH\n#endif",
        "#if TILE > 8\nWIDTH\n#endif\n#define TILE 16",
        "#if 0\n#endif\n#endif\nWIDTH",
    };
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        if (!find(sources[i], 8).uses_width)
            fail_msg("%s", sources[i]);
}

TEST(values_are_told_apart_only_by_the_branches_that_they_take)
{
    static const char source[] = "#if TILE > 8\na\n#elif TILE > 2\nb\n#endif";
    assert_true(hash_equal(find(source, 16).branches, find(source, 32).branches));
    assert_false(hash_equal(find(source, 16).branches, find(source, 8).branches));
    assert_false(hash_equal(find(source, 2).branches, find(source, 8).branches));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_macro_that_cannot_reach_the_code_is_unused),
        cmocka_unit_test(in_doubt_a_macro_is_used),
        cmocka_unit_test(values_are_told_apart_only_by_the_branches_that_they_take),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
