# The package is put together in the build folder too, where the tests import it.
modules = [
  '__init__.py',
  '__main__.py',
  '_arrays.py',
  '_binding.py',
  '_calls.py',
  '_command.py',
  '_elements.py',
  '_handles.py',
  '_host_data.py',
  '_messages.py',
  '_native.pyi',
  '_progress.py',
  '_queues.py',
  '_sweep.py',
  'autotune.py',
  'errors.py',
  'kernel.py',
  'plan.py',
  'py.typed',
  'results.py',
  'solver.py',
]
foreach module : modules
  import('fs').copyfile(module, install: is_wheel, install_dir: python.get_install_dir() / 'ktune')
endforeach

# It uses the limited API of Python 3.10, so the one file serves every later version.
shared_module('_native', native_sources, name_prefix: '', name_suffix: 'abi3.so',
  c_args: ['-DPy_LIMITED_API=0x030A0000', '-Wno-unused-parameter'], gnu_symbol_visibility: 'hidden',
  include_directories: project_include, link_with: [libktune, libktune_tune], link_depends: ktune,
  dependencies: [python.dependency().as_system(), dependency('dl')], install_rpath: '$ORIGIN/lib',
  install: is_wheel, install_dir: python.get_install_dir() / 'ktune')

subdir('kernel_tuner')
