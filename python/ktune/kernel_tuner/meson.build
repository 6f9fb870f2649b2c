modules = [
  '__init__.py',
  '_arguments.py',
  '_cache.py',
  '_expressions.py',
  '_measure.py',
  '_problem.py',
  '_records.py',
  '_replay.py',
  '_source.py',
  '_space.py',
  'accuracy.py',
  'file_utils.py',
  'interface.py',
  'kernelbuilder.py',
  'observers.py',
  'strategies.py',
  'util.py',
]
foreach module : modules
  import('fs').copyfile(module, install: is_wheel, install_dir: python.get_install_dir() / 'ktune/kernel_tuner')
endforeach
