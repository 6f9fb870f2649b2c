native_sources = files(
  'native/dlpack.c',
  'native/kernel.c',
  'native/messages.c',
  'native/module.c',
  'native/plan.c',
  'native/queue.c',
  'native/repeat.c',
  'native/tune.c',
  'native/values.c',
)

subdir('ktune')
