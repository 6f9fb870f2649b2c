tuner_sources += files(
  'audit.c',
  'blame.c',
  'buffers.c',
  'comparison.c',
  'counting.c',
  'data_kernels.c',
  'energy.c',
  'evaluator.c',
  'expected.c',
  'expected_store.c',
  'host_data.c',
  'in_process_executor.c',
  'judge.c',
  'output_check.c',
  'probe.c',
  'process.c',
  'protocol.c',
  'recorded_results.c',
  'rehearsal.c',
  'replay_executor.c',
  'runner.c',
  'runner_pool.c',
  'stages.c',
  'time_spent.c',
  'timing.c',
  'verdicts.c',
  'worker_executor.c',
  'worker_path.c',
  'worker_setup.c',
)
thread_spread_source = files('thread_spread.c')
worker_sources = files('sanitized_run.c', 'supervisor.c', 'worker_main.c') + thread_spread_source

configure_file(output: 'worker_folders.h', configuration: {
  'WORKER_INSTALLED_FOLDER': '"@0@"'.format(get_option('prefix') / get_option('libdir')),
  'WORKER_FOLDER_FROM_PROGRAMS': '"@0@"'.format(library_folder_from_programs)})
