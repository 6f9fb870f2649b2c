/* The layout of ktune_tune.h's structs on 64-bit systems, and the enums' values. Built programs depend on
 * them, so a line here is never changed. It is compiled alone, as C99 and as C++11. */
#include <ktune_tune.h>

#define PIN(name, condition) typedef char name##_check[sizeof(void *) != 8 || (condition) ? 1 : -1]
#define AT(type, member, offset) PIN(type##_##member##_moved, offsetof(type, member) == (offset))

PIN(ktune_value_resized, sizeof(ktune_value) == 40);
AT(ktune_value, name, 0);
AT(ktune_value, kind, 8);
AT(ktune_value, integer, 16);
AT(ktune_value, real, 24);
AT(ktune_value, string, 32);

AT(ktune_trial, config, 0);
AT(ktune_trial, parameter_count, 8);
AT(ktune_trial, config_text, 16);
AT(ktune_trial, status, 24);
AT(ktune_trial, message, 32);
AT(ktune_trial, time_ms, 40);
AT(ktune_trial, low_ms, 48);
AT(ktune_trial, high_ms, 56);
AT(ktune_trial, samples, 64);
AT(ktune_trial, choice_ms, 72);
AT(ktune_trial, sample_ms, 80);

PIN(ktune_constraint_resized, sizeof(ktune_constraint) == 40);
AT(ktune_constraint, name, 0);
AT(ktune_constraint, condition, 8);
AT(ktune_constraint, source, 16);

PIN(ktune_conflict_resized, sizeof(ktune_conflict) == 16);
AT(ktune_conflict, constraints, 0);
AT(ktune_conflict, count, 8);

PIN(ktune_exclusion_resized, sizeof(ktune_exclusion) == 48);
AT(ktune_exclusion, values, 0);
AT(ktune_exclusion, value_count, 8);
AT(ktune_exclusion, reason, 16);

PIN(ktune_space_resized, sizeof(ktune_space) == 88);
AT(ktune_space, combinations, 0);
AT(ktune_space, valid, 8);
AT(ktune_space, count_kind, 16);
AT(ktune_space, exclusions_complete, 20);
AT(ktune_space, exclusions, 24);
AT(ktune_space, exclusion_count, 32);
AT(ktune_space, conflict, 40);

AT(ktune_tune_result, next, 0);
AT(ktune_tune_result, kernel, 8);
AT(ktune_tune_result, sizes, 16);
AT(ktune_tune_result, size_count, 144);
AT(ktune_tune_result, status, 152);
AT(ktune_tune_result, error, 160);
AT(ktune_tune_result, ended, 168);
AT(ktune_tune_result, partial, 172);
AT(ktune_tune_result, best, 176);
AT(ktune_tune_result, default_config, 184);
AT(ktune_tune_result, speedup, 192);
AT(ktune_tune_result, first_failure, 200);
AT(ktune_tune_result, trials, 208);
AT(ktune_tune_result, trial_count, 216);
AT(ktune_tune_result, reused, 224);
AT(ktune_tune_result, finalists, 232);
AT(ktune_tune_result, retimed, 240);
AT(ktune_tune_result, space, 248);
AT(ktune_tune_result, shard_index, 336);
AT(ktune_tune_result, shard_count, 340);
AT(ktune_tune_result, max_evaluations, 344);
AT(ktune_tune_result, max_seconds, 352);
AT(ktune_tune_result, seconds, 360);
AT(ktune_tune_result, time_spent, 368);
AT(ktune_tune_result, compiled, 448);
AT(ktune_tune_result, cached, 456);
AT(ktune_tune_result, duplicates, 464);
AT(ktune_tune_result, reused_trials, 472);

PIN(ktune_time_spent_resized, sizeof(ktune_time_spent) == 80);
AT(ktune_time_spent, compile, 0);
AT(ktune_time_spent, verify, 8);
AT(ktune_time_spent, time, 16);
AT(ktune_time_spent, search, 24);
AT(ktune_time_spent, waiting, 32);
AT(ktune_time_spent, device_busy, 40);

PIN(ktune_host_argument_resized, sizeof(ktune_host_argument) == 96);
AT(ktune_host_argument, name, 0);
AT(ktune_host_argument, type, 8);
AT(ktune_host_argument, element_bytes, 16);
AT(ktune_host_argument, bytes, 24);
AT(ktune_host_argument, before, 32);
AT(ktune_host_argument, after, 40);

AT(ktune_verification, arguments, 0);
AT(ktune_verification, argument_count, 8);
AT(ktune_verification, sizes, 16);
AT(ktune_verification, size_count, 24);
AT(ktune_verification, config, 32);
AT(ktune_verification, parameter_count, 40);
AT(ktune_verification, message, 48);

PIN(ktune_data_resized, sizeof(ktune_data) == 48);
AT(ktune_data, name, 0);
AT(ktune_data, path, 8);
AT(ktune_data, data, 16);
AT(ktune_data, bytes, 24);

AT(ktune_tune_options, struct_size, 0);
AT(ktune_tune_options, max_evaluations, 8);
AT(ktune_tune_options, max_seconds, 16);
AT(ktune_tune_options, fraction, 24);
AT(ktune_tune_options, strategy, 32);
AT(ktune_tune_options, engine, 40);
AT(ktune_tune_options, seed, 48);
AT(ktune_tune_options, conditions, 56);
AT(ktune_tune_options, retry, 64);
AT(ktune_tune_options, jobs, 68);
AT(ktune_tune_options, timeout_seconds, 72);
AT(ktune_tune_options, compile_timeout_seconds, 80);
AT(ktune_tune_options, tag, 88);
AT(ktune_tune_options, cold_cache, 96);
AT(ktune_tune_options, final_only, 100);
AT(ktune_tune_options, shard_index, 104);
AT(ktune_tune_options, shard_count, 108);
AT(ktune_tune_options, shard_by, 112);
AT(ktune_tune_options, remote, 120);
AT(ktune_tune_options, inputs, 128);
AT(ktune_tune_options, input_count, 136);
AT(ktune_tune_options, expected, 144);
AT(ktune_tune_options, expected_count, 152);
AT(ktune_tune_options, queue, 160);
AT(ktune_tune_options, arguments, 168);
AT(ktune_tune_options, verify, 176);
AT(ktune_tune_options, verify_name, 184);
AT(ktune_tune_options, in_process, 192);
AT(ktune_tune_options, worker, 200);
AT(ktune_tune_options, on_trial, 208);
AT(ktune_tune_options, on_progress, 216);
AT(ktune_tune_options, log, 224);
AT(ktune_tune_options, context, 232);
AT(ktune_tune_options, log_level, 240);
AT(ktune_tune_options, skip_audit, 248);
AT(ktune_tune_options, sanitize, 252);
AT(ktune_tune_options, rtol, 256);
AT(ktune_tune_options, atol, 264);
AT(ktune_tune_options, candidates, 272);
AT(ktune_tune_options, candidate_count, 280);
AT(ktune_tune_options, guide, 288);
AT(ktune_tune_options, timeout_factor, 296);
AT(ktune_tune_options, loser_seconds, 304);
AT(ktune_tune_options, samples, 312);
AT(ktune_tune_options, list_reused, 316);
AT(ktune_tune_options, analysis_seconds, 320);
AT(ktune_tune_options, profile, 328);
AT(ktune_tune_options, skip_analysis, 336);
AT(ktune_tune_options, objective, 344);
AT(ktune_tune_options, require, 352);

PIN(ktune_value_kind_renumbered,
    KTUNE_VALUE_INTEGER == 1 && KTUNE_VALUE_BOOLEAN == 2 && KTUNE_VALUE_REAL == 3 && KTUNE_VALUE_STRING == 4);
PIN(ktune_trial_status_renumbered, KTUNE_TRIAL_OK == 0 && KTUNE_TRIAL_COMPILE == 1 &&
                                       KTUNE_TRIAL_RESOURCES == 2 && KTUNE_TRIAL_CRASH == 3 &&
                                       KTUNE_TRIAL_TIMEOUT == 4 && KTUNE_TRIAL_WRONG == 5);
PIN(ktune_constraint_source_renumbered,
    KTUNE_CONSTRAINT_TEMPLATE == 1 && KTUNE_CONSTRAINT_DEVICE == 2 && KTUNE_CONSTRAINT_CALLER == 3);
PIN(ktune_count_kind_renumbered,
    KTUNE_COUNT_EXACT == 1 && KTUNE_COUNT_ESTIMATE == 2 && KTUNE_COUNT_AT_LEAST == 3);
PIN(ktune_tune_end_renumbered, KTUNE_END_EXHAUSTED == 1 && KTUNE_END_EVALUATIONS == 2 &&
                                   KTUNE_END_TIME == 3 && KTUNE_END_CONVERGED == 4 &&
                                   KTUNE_END_CUT_SHORT == 5 && KTUNE_END_FINAL_ONLY == 6);
PIN(ktune_tune_event_renumbered, KTUNE_TUNE_STARTED == 1 && KTUNE_TUNE_RUNNING == 2 &&
                                     KTUNE_TUNE_FINAL_ROUND == 3 && KTUNE_TUNE_FINISHED == 4);
PIN(ktune_shard_by_renumbered, KTUNE_SHARD_BY_SIZES == 1 && KTUNE_SHARD_BY_CONFIGS == 2);
