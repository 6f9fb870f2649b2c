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
  '-Wformat=2', '-Wundef', '-Wno-overlength-strings', '-fno-math-errno', '-fno-plt'), language: 'c')

# As a subproject, ktune builds only what its parent uses, and installs only what that needs at run time.
standalone = not meson.is_subproject()
wants_static = get_option('default_library') == 'static'
needs_shared = standalone or not wants_static
tunes = standalone or get_option('tuning')

# A parent's flags reach these sources too. Its warnings are not theirs to fix, and they test for NaN.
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
linked = {
  'z3': dependency('z3', include_type: 'system'),
  'sqlite3': dependency('sqlite3', version: '>=3.36'),
  'cjson': dependency('libcjson', include_type: 'system'),
  'z': dependency('zlib'),
}
libraries = [dependency('threads'), dependency('dl'), cc.find_library('m')]

# A wheel has all its binaries in one folder, with its own copies of those libraries, and cannot hold links.
is_wheel = get_option('wheel')
if is_wheel or get_option('tests')
  python = import('python').find_installation(pure: false)
endif
library_place = {'version': meson.project_version(), 'soversion': 0}
beside_itself = {'install_rpath': '$ORIGIN'}
worker_place = {'install_dir': get_option('libdir')}
command_place = {}
if is_wheel
  wheel_binaries = python.get_install_dir() / 'ktune' / 'lib'
  library_place = beside_itself + {'install_dir': wheel_binaries}
  worker_place = library_place
  command_place = library_place
endif
foreach name, library : linked
  if is_wheel
    copy = custom_target(input: library.get_variable('libdir') / 'lib' + name + '.so',
      output: ['libktune-' + name + '.so', 'libktune-' + name + '.license'], install: true, install_dir: wheel_binaries,
      command: [find_program('tools/packaging/copy-library'), find_program('patchelf'), '@INPUT@', '@OUTPUT@'])
    library = declare_dependency(link_with: copy[0], dependencies: library.partial_dependency(compile_args: true))
  endif
  libraries += library
endforeach

# The installed command finds ktune-worker by this path.
library_folder_from_programs = get_option('libdir')
foreach part : get_option('bindir').split('/')
  library_folder_from_programs = '..' / library_folder_from_programs
endforeach

library_sources = []
command_sources = []
subdir('base')
subdir('solver')
subdir('device')
subdir('kernels')
subdir('db')
subdir('planner')
subdir('tuner')
subdir('cli')

# Each part is compiled once. The command and the tests link the parts themselves, with their hidden symbols.
hidden_part = own_build + {'include_directories': project_include, 'dependencies': libraries,
  'gnu_symbol_visibility': 'hidden', 'pic': true}
core = static_library('ktune_core', library_sources, kwargs: hidden_part)
api = static_library('ktune_api', api_sources, kwargs: hidden_part)
tuner = static_library('ktune_tuner', tuner_sources, kwargs: hidden_part)
core_dep = declare_dependency(link_with: [api, core], include_directories: project_include, dependencies: libraries)
tuner_dep = declare_dependency(link_with: tuner, dependencies: core_dep)

# libktune-tune has its own copy of the core, so that libktune need export none of it.
libktune = shared_library('ktune', link_whole: [api, core], dependencies: libraries,
  build_by_default: needs_shared, install: needs_shared, kwargs: library_place)
worker = executable('ktune-worker', worker_sources, dependencies: tuner_dep,
  install: tunes, kwargs: own_build + worker_place)
libktune_tune = shared_library('ktune-tune', link_whole: tuner, link_with: [core, libktune], link_depends: worker,
  dependencies: libraries, build_by_default: tunes and needs_shared, install: tunes and needs_shared,
  kwargs: library_place + beside_itself)
ktune = executable('ktune', command_sources, client_sources, dependencies: tuner_dep, link_depends: worker,
  install: standalone, kwargs: own_build + command_place)
meson.override_find_program('ktune', ktune)

if is_wheel or get_option('tests')
  subdir('python')
endif
if is_wheel
  subdir_done()
endif

# Visibility means nothing in an archive, where a name such as `evaluate` would clash with a program's own.
# So each archive holds one object, in which every name but the public ones is local.
archives = {}
foreach name, parts : {'ktune': [api, core], 'ktune-tune': [tuner, core]}
  joined = custom_target(input: parts, output: name + '-joined.o',
    command: [cc.cmd_array(), '-r', '-nostdlib', '-o', '@OUTPUT@',
      '-Wl,--whole-archive', '@INPUT@', '-Wl,--no-whole-archive'])
  sealed = custom_target(input: joined, output: name + '.o',
    command: [find_program('objcopy'), '--wildcard', '--keep-global-symbol=ktune_*', '@INPUT@', '@OUTPUT@'])
  archives += {name: static_library(name, sealed, dependencies: libraries, pic: true,
    build_by_default: standalone, install: standalone)}
endforeach

ktune_dep = declare_dependency(include_directories: public_include,
  link_with: wants_static ? archives['ktune'] : libktune)
ktune_tune_dep = declare_dependency(dependencies: ktune_dep,
  link_with: wants_static ? archives['ktune-tune'] : libktune_tune)
meson.override_dependency('ktune', ktune_dep)
if tunes
  meson.override_dependency('ktune-tune', ktune_tune_dep)
endif

if not standalone
  subdir_done()
endif

install_headers('include/ktune.h', 'include/ktune_tune.h')

pkgconfig = import('pkgconfig')
pkgconfig.generate(name: 'ktune', libraries: ['-L${libdir}', '-lktune'],
  description: 'The best launch configuration of a GPU kernel, per device and size',
  requires_private: ['z3', 'sqlite3', 'libcjson', 'zlib'], libraries_private: ['-lm', '-ldl', '-pthread'])
pkgconfig.generate(name: 'ktune-tune', libraries: ['-L${libdir}', '-lktune-tune'],
  description: 'Tunes a GPU kernel by measuring its configurations',
  requires: 'ktune = ' + meson.project_version())

cmake_folder = get_option('libdir') / 'cmake' / 'ktune'
up_to_prefix = '../..'
foreach part : get_option('libdir').split('/')
  up_to_prefix += '/..'
endforeach
configure_file(input: 'tools/packaging/ktune-config.cmake.in', output: 'ktune-config.cmake', install_dir: cmake_folder,
  configuration: {'VERSION': meson.project_version(), 'INCLUDE': up_to_prefix / get_option('includedir')})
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
