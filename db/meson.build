library_sources += files(
  'census.c',
  'facts.c',
  'health.c',
  'home.c',
  'prune.c',
  'ranking.c',
  'records.c',
  'schema.c',
  'selection.c',
  'snapshot.c',
  'sql.c',
  'store.c',
)
