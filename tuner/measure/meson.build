tuner_sources += files(
  'buffers.c',
  'device_evaluator.c',
  'host_data.c',
  'process.c',
  'protocol.c',
  'recorded_results.c',
  'replay_evaluator.c',
  'runner.c',
  'timing.c',
  'worker.c',
  'worker_pool.c',
)
