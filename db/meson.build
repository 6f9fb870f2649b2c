library_sources += files(
  'facts.c',
  'ranking.c',
  'records.c',
  'schema.c',
  'snapshot.c',
  'sql.c',
  'store.c',
)
