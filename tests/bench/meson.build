executable('bench_space', 'space.c', dependencies: core_dep)
executable('bench_lookup', 'lookup.c', dependencies: core_dep)

opencl = dependency('OpenCL', required: false, include_type: 'system')
if opencl.found()
  executable('bench_launch', 'launch.c', include_directories: project_include, dependencies: [ktune_dep, opencl])
endif

peers = []
have_peers = true
foreach name : ['OpenCL', 'clblast', 'openblas', 'openmp']
  peers += dependency(name, required: false, include_type: 'system')
  have_peers = have_peers and peers[-1].found()
endforeach
if have_peers
  executable('bench_kernels', 'kernels/cpu.c', 'kernels/native.c', 'kernels/harness.c',
    c_args: cc.get_supported_arguments('-O3', '-march=native', '-ffp-contract=fast'),
    include_directories: project_include, dependencies: [ktune_dep, peers, cc.find_library('m')])
endif

# Slow to compile, and of no use without a GPU, so only `./dev bundle` asks for it. It needs a toolkit with
# cuBLAS, which the one that `./dev` installs lacks.
foreach name : ['nvcc', '/usr/local/cuda/bin/nvcc']
  nvcc = find_program(name, required: false)
  if not nvcc.found() or run_command(nvcc, '-M', '-x', 'c', '-include', 'cublas_v2.h', '/dev/null',
      check: false).returncode() != 0
    continue
  endif
  custom_target('bench_gpu', input: ['kernels/gpu.cu', 'kernels/harness.c', libktune], output: 'bench_gpu',
    depend_files: 'kernels/harness.h', build_by_default: false,
    command: [nvcc, '-O2', '-arch=all-major', '-cudart', 'shared', '-I', meson.project_source_root(),
      '-I', meson.project_source_root() / 'include', '-o', '@OUTPUT@', '@INPUT0@', '@INPUT1@',
      '-L', meson.project_build_root(), '-lktune', '-lcublas', '-Xlinker', '-rpath,$ORIGIN/../..'])
  break
endforeach
