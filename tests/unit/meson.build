unit_fixture = static_library('unit_fixture', 'fixture.c', dependencies: [core_dep, cmocka])

foreach name : ['device_key', 'encoding', 'engines', 'explain', 'expr', 'json', 'number_format', 'prove', 'resources',
                'space', 'template', 'used_macros']
  test(name,
    executable('test_' + name, 'test_' + name + '.c', link_with: unit_fixture, dependencies: [core_dep, cmocka]),
    env: {'KTUNE_TEST_DATA': meson.current_source_dir() / '..' / 'data'},
    suite: 'unit', timeout: 300)
endforeach
