client_sources += files(
  'config_sample.c',
  'interpreted_run.c',
  'run_check.c',
  'small_size.c',
)
