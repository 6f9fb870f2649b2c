tuner_sources += files(
  'analysis.c',
  'auto.c',
  'candidates.c',
  'exhaustive.c',
  'features.c',
  'gaussian_process.c',
  'history.c',
  'random.c',
  'search.c',
  'shard.c',
  'strategies.c',
)
