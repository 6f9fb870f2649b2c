library_sources += files(
  'facts.c',
  'hosts.c',
  'ranking.c',
  'records.c',
  'schema.c',
  'shards.c',
  'sql.c',
  'store.c',
)
