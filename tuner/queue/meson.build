client_sources += files(
  'batch.c',
  'connection.c',
  'heartbeat.c',
  'job.c',
  'lease.c',
  'queue.c',
  'selector.c',
  'work.c',
)
