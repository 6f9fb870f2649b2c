project('ktune', 'c',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0.0',
  default_options: ['c_std=c11', 'warning_level=3', 'buildtype=release', 'pkgconfig.relocatable=true'])

cc = meson.get_compiler('c')
# So libktune loses the objects that no public function reaches.
add_project_link_arguments(cc.get_supported_link_arguments('-Wl,--gc-sections'), language: 'c')
add_project_arguments('-D_GNU_SOURCE', cc.get_supported_arguments(
  '-Wshadow', '-Wconversion', '-Wno-sign-conversion', '-Wvla', '-Wmissing-prototypes', '-Wstrict-prototypes',
  '-Wformat=2', '-Wundef', '-Wno-overlength-strings', '-fno-math-errno'), language: 'c')

# As a subproject, ktune builds only what its parent uses, and installs only what that needs at run time.
standalone = not meson.is_subproject()
wants_static = get_option('default_library') == 'static'
needs_shared = standalone or not wants_static

# A parent's flags reach these sources too. Its warnings are not theirs to mend, and they test for NaN.
own_arguments = standalone ? [] : ['-w', '-std=c11', '-fno-fast-math', '-fno-math-errno']
own_build = {
  'c_args': own_arguments,
  'build_by_default': standalone,
  # Files have static names in common, and objcopy cannot rewrite a compiler's intermediate code.
  'override_options': ['unity=off', 'b_lto=false'],
}

public_include = include_directories('include')
project_include = include_directories('.', 'include')

# libOpenCL, libcuda and NVRTC are loaded at run time. Only OpenCL's headers are needed to build.
cc.has_header('CL/cl.h', required: true)
libraries = [
  dependency('z3', include_type: 'system'),
  dependency('sqlite3', version: '>=3.36'),
  dependency('libcjson', include_type: 'system'),
  dependency('zlib'),
  dependency('threads'),
  dependency('dl'),
  cc.find_library('m'),
]

library_sources = []
tuner_sources = []
subdir('base')
subdir('solver')
subdir('device')
subdir('kernels')
subdir('db')
subdir('planner')

# Everything from the planner down, compiled once. The command and the tests use its hidden symbols too.
core = static_library('ktune_core', library_sources + api_sources,
  include_directories: project_include, dependencies: libraries, gnu_symbol_visibility: 'hidden', pic: true,
  kwargs: own_build)
core_dep = declare_dependency(link_with: core, include_directories: project_include, dependencies: libraries)

libktune = shared_library('ktune', link_whole: core, dependencies: libraries,
  version: meson.project_version(), soversion: 0, build_by_default: needs_shared, install: needs_shared)

# Visibility means nothing in an archive, where a name such as `evaluate` would clash with a program's own.
# So the archive holds one object, in which every name but the public ones is local.
joined = custom_target('joined', input: core, output: 'joined.o',
  command: [cc.cmd_array(), '-r', '-nostdlib', '-o', '@OUTPUT@',
    '-Wl,--whole-archive', '@INPUT@', '-Wl,--no-whole-archive'])
sealed = custom_target('sealed', input: joined, output: 'ktune.o',
  command: [find_program('objcopy'), '--wildcard', '--keep-global-symbol=ktune_*', '@INPUT@', '@OUTPUT@'])
libktune_static = static_library('ktune', sealed, dependencies: libraries, pic: true,
  build_by_default: standalone, install: standalone)

ktune_dep = declare_dependency(include_directories: public_include,
  link_with: wants_static ? libktune_static : libktune)
meson.override_dependency('ktune', ktune_dep)

command_sources = []
subdir('tuner')
subdir('cli')
tuner = static_library('ktune_tuner', tuner_sources, dependencies: core_dep, kwargs: own_build)
tuner_dep = declare_dependency(link_with: tuner, dependencies: core_dep)
ktune = executable('ktune', command_sources, dependencies: tuner_dep, install: standalone, kwargs: own_build)
meson.override_find_program('ktune', ktune)

if not standalone
  subdir_done()
endif

install_headers('include/ktune.h')

import('pkgconfig').generate(name: 'ktune', libraries: ['-L${libdir}', '-lktune'],
  description: 'The best launch configuration of a GPU kernel, per device and size',
  requires_private: ['z3', 'sqlite3', 'libcjson', 'zlib'], libraries_private: ['-lm', '-ldl', '-pthread'])

cmake_folder = get_option('libdir') / 'cmake' / 'ktune'
up_to_prefix = '../..'
foreach part : get_option('libdir').split('/')
  up_to_prefix += '/..'
endforeach
configure_file(input: 'tools/packaging/ktune-config.cmake.in', output: 'ktune-config.cmake', install_dir: cmake_folder,
  configuration: {
    'LIBRARY': 'libktune.so.' + meson.project_version(),
    'INCLUDE': up_to_prefix / get_option('includedir')})
configure_file(input: 'tools/packaging/ktune-config-version.cmake.in', output: 'ktune-config-version.cmake',
  install_dir: cmake_folder, configuration: {'VERSION': meson.project_version()})

import('fs').copyfile('kernels/template.schema.json', install: true,
  install_dir: get_option('datadir') / 'ktune')

if meson.can_run_host_binaries()
  custom_target('manual', output: 'ktune.1', command: [ktune, '--manual'], capture: true,
    install: true, install_dir: get_option('mandir') / 'man1')
  custom_target('completion', output: 'ktune.bash', command: [ktune, '--completion'], capture: true,
    install: true, install_dir: get_option('datadir') / 'bash-completion' / 'completions')
endif

if get_option('tests')
  subdir('tests')
endif
