tuner_sources += files(
  'final.c',
  'host_reference.c',
  'sweep.c',
  'sweep_store.c',
)
