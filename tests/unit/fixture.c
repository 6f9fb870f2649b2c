#include "tests/unit/fixture.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/template/load.h"

void fixture_assert_ok(ktune_status status, const char *file, int line)
{
    if (status != KTUNE_OK)
        fail_msg("%s:%d: %s", file, line, error_message());
}

void fixture_assert_contains(const char *whole, const char *part, const char *file, int line)
{
    if (!strstr(whole, part))
        fail_msg("%s:%d: \"%s\" lacks \"%s\"", file, line, whole, part);
}

ktune_status fixture_load(const char *keys, const char *const *files, kernel_template **result)
{
    text source = {0};
    text_format(&source, "{'ktune': 1, 'name': 'test',\n%s}", keys);
    for (size_t i = 0; i < source.length; i++)
        source.data[i] = (char)(source.data[i] == '\'' ? '"' : source.data[i] == '`' ? '\'' : source.data[i]);
    file_set set = {.sealed = true};
    assert_ok(file_set_add(&set, "t.json", source.data, source.length));
    text_free(&source);
    for (; files && *files; files += 2)
        assert_ok(file_set_add(&set, files[0], files[1], strlen(files[1])));
    return template_load("t.json", &set, result);
}

static fixture *bind_to_none(kernel_template *template)
{
    fixture *opened = calloc(1, sizeof *opened);
    if (!opened)
        abort();
    device_info none;
    assert_ok(device_open("none", &none));
    assert_ok(kernel_open(template, &none, NULL, &opened->kernel));
    assert_ok(instance_open(&opened->instance, opened->kernel, opened->kernel->constraints, NULL, 0));
    return opened;
}

fixture *fixture_open(const char *keys)
{
    kernel_template *template = NULL;
    assert_ok(fixture_load(keys, NULL, &template));
    return bind_to_none(template);
}

fixture *fixture_open_data(const char *file)
{
    const char *folder = getenv("KTUNE_TEST_DATA");
    text path = {0};
    kernel_template *template = NULL;
    text_format(&path, "%s/%s", folder ? folder : "tests/data", file);
    assert_ok(template_load(text_string(&path), NULL, &template));
    text_free(&path);
    return bind_to_none(template);
}

void fixture_close(fixture *opened)
{
    instance_close(&opened->instance);
    kernel_close(opened->kernel);
    arena_free(&opened->memory);
    free(opened);
}
