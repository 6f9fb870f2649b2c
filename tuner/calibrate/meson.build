tuner_sources += files(
  'calibrate.c',
)
