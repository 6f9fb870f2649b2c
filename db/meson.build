library_sources += files(
  'postgres/address.c',
  'ranking/hosts.c',
  'ranking/ranking.c',
  'snapshot/snapshot.c',
  'store/facts.c',
  'store/home.c',
  'store/metrics.c',
  'store/records.c',
  'store/schema.c',
  'store/sql.c',
  'store/store.c',
)

# Upkeep and sync, which no application needs.
upkeep_sources = files(
  'postgres/connection.c',
  'postgres/libpq.c',
  'postgres/migration.c',
  'store/shards.c',
  'sync/background_sync.c',
  'sync/batch.c',
  'sync/fact_file.c',
  'sync/publish.c',
  'sync/record.c',
  'sync/remote_database.c',
  'sync/remote_directory.c',
  'sync/remote_postgres.c',
  'sync/sync.c',
  'upkeep/census.c',
  'upkeep/health.c',
  'upkeep/prune.c',
  'upkeep/selection.c',
)
