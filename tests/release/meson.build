# A project that takes ktune as a subproject, under flags that ktune's own sources would not survive.
project('user', 'c', default_options: ['c_std=c99', 'warning_level=3', 'werror=true', 'unity=on'])
add_global_arguments('-Werror', '-Wsign-conversion', '-Wfloat-equal', '-ffast-math', language: 'c')

executable('best', 'best.c', dependencies: dependency('ktune'), install: true)
