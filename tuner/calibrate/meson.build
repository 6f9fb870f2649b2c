client_sources += files(
  'calibrate.c',
)
