tuner_sources += files(
  'callbacks.c',
  'callers_data.c',
  'database.c',
  'device_lock.c',
  'device_run.c',
  'kernel_copy.c',
  'options.c',
  'result.c',
  'schedule.c',
  'tune.c',
  'verifier.c',
)
