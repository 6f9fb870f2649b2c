project('ktune', 'c',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0.0',
  default_options: ['c_std=c11', 'warning_level=3', 'buildtype=release'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', cc.get_supported_arguments(
  '-Wshadow', '-Wconversion', '-Wno-sign-conversion', '-Wvla', '-Wmissing-prototypes', '-Wstrict-prototypes',
  '-Wformat=2', '-Wundef', '-Wno-overlength-strings', '-fno-math-errno'), language: 'c')

public_include = include_directories('include')
project_include = include_directories('.', 'include')

# libOpenCL, libcuda and NVRTC are loaded at run time. Only OpenCL's headers are needed to build.
cc.has_header('CL/cl.h', required: true)
libraries = [
  dependency('z3', include_type: 'system'),
  dependency('sqlite3', version: '>=3.35'),
  dependency('libcjson', include_type: 'system'),
  dependency('zlib'),
  dependency('threads'),
  dependency('dl'),
  cc.find_library('m'),
]

library_sources = []
subdir('base')
subdir('solver')
subdir('kernels')
subdir('db')
subdir('planner')

# Everything from the planner down, compiled once. The command and the tests use its hidden symbols too.
core = static_library('ktune_core', library_sources,
  include_directories: project_include, dependencies: libraries, gnu_symbol_visibility: 'hidden', pic: true)
core_dep = declare_dependency(link_with: core, include_directories: project_include, dependencies: libraries)

if get_option('tests') and not meson.is_subproject()
  subdir('tests')
endif
