library_sources += files(
  'ranking/hosts.c',
  'ranking/measured.c',
  'ranking/order.c',
  'ranking/packed_row.c',
  'ranking/ranking.c',
  'ranking/snapshot_list.c',
  'ranking/transaction.c',
  'ranking/wrong_results.c',
  'snapshot/snapshot.c',
  'store/calibration.c',
  'store/facts.c',
  'store/home.c',
  'store/insert.c',
  'store/metrics.c',
  'store/plans.c',
  'store/query.c',
  'store/readings.c',
  'store/round_members.c',
  'store/schema.c',
  'store/sql.c',
  'store/store.c',
  'store/succession.c',
)

# Upkeep and sync, which no application needs.
upkeep_sources = files(
  'postgres/address.c',
  'postgres/connection.c',
  'postgres/libpq.c',
  'postgres/migration.c',
  'store/shards.c',
  'store/variants.c',
  'sync/background_sync.c',
  'sync/batch.c',
  'sync/fact_file.c',
  'sync/publish.c',
  'sync/record.c',
  'sync/remote.c',
  'sync/remote_database.c',
  'sync/remote_directory.c',
  'sync/remote_postgres.c',
  'sync/sync.c',
  'upkeep/health.c',
  'upkeep/listing.c',
  'upkeep/prune.c',
  'upkeep/selection.c',
  'upkeep/staleness.c',
)

# libpq is loaded at run time, and never linked. Building needs its header, libpq-fe.h, so only the compiler
# flags are taken from pkg-config.
libraries += dependency('libpq', include_type: 'system').partial_dependency(compile_args: true, includes: true)
