executable('bench_space', 'space.c', dependencies: core_dep)
executable('bench_lookup', 'lookup.c', dependencies: core_dep)

clblast = dependency('clblast', required: false)
opencl = dependency('OpenCL', required: false)
if clblast.found() and opencl.found()
  executable('bench_clblast', 'clblast.c',
    include_directories: project_include, dependencies: [ktune_dep, clblast, opencl, cc.find_library('m')])
endif
