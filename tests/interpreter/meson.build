instruction_suite = executable('test_instructions', 'test_instructions.c', dependencies: core_dep)
test('instructions', instruction_suite, args: meson.current_source_dir(), suite: 'interpreter', timeout: 120)
