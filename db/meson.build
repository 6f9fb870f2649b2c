library_sources += files(
  'facts.c',
  'postgres/address.c',
  'postgres/connection.c',
  'postgres/libpq.c',
  'postgres/migration.c',
  'ranking.c',
  'records.c',
  'schema.c',
  'sql.c',
  'store.c',
)
