library_sources += files(
  'analysis/compile.c',
  'instance/constraint_text.c',
  'instance/fit.c',
  'instance/instance.c',
  'instance/kernel.c',
  'instance/launch.c',
  'instance/limits.c',
  'instance/parameters.c',
  'lookup/catalog.c',
  'lookup/lookup.c',
  'lookup/pool.c',
  'lookup/explain.c',
  'model/cost.c',
  'model/model.c',
  'model/rates.c',
)

api_sources = files(
  'api/best.c',
  'api/handles.c',
  'api/kernels.c',
  'api/memo.c',
  'api/misses.c',
  'api/prepared.c',
  'api/run.c',
  'api/source.c',
  'api/tuner_link.c',
)
