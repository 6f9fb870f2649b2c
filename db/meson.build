library_sources += files(
  'facts.c',
  'home.c',
  'hosts.c',
  'postgres/address.c',
  'ranking.c',
  'records.c',
  'schema.c',
  'snapshot.c',
  'sql.c',
  'store.c',
)

# Upkeep and sync, which no application needs.
upkeep_sources = files(
  'census.c',
  'health.c',
  'postgres/connection.c',
  'postgres/libpq.c',
  'postgres/migration.c',
  'prune.c',
  'selection.c',
  'shards.c',
  'sync/batch.c',
  'sync/courier.c',
  'sync/parcel.c',
  'sync/publish.c',
  'sync/record.c',
  'sync/remote_database.c',
  'sync/remote_directory.c',
  'sync/remote_postgres.c',
  'sync/sync.c',
)
