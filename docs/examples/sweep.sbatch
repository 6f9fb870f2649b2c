#!/bin/bash
# One sweep as a Slurm job array, and a last job that holds the final round. See ../sweeps-on-clusters.md.
#
#     sbatch sweep.sbatch /shared/ktune gemm --problem m=4096,n=4096,k=4096 --max-evals 100
#
# The first argument is a directory that all nodes can write to. The rest goes to `ktune tune`.
#
#SBATCH --job-name=ktune
#SBATCH --array=0-7
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8
#SBATCH --time=01:00:00
#SBATCH --output=ktune-%A_%a.log
set -euo pipefail

# The last run is told so by an argument: where SBATCH_EXPORT is NONE, no variable would reach it.
part=(--shard slurm)
if [[ ${1:-} == --final ]]; then
    part=(--final)
    shift
fi

shared=${1:?give the shared directory, and then the arguments of ktune tune}
export KTUNE_REMOTE="${shared%/}/"
shift

# SQLite needs a local disk. What a job has measured lives on in the shared directory.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export KTUNE_DB="$scratch/ktune.db"
export KTUNE_HOST="$SLURMD_NODENAME"

# The first task submits the last run, which waits for all tasks, whether they succeed or not. Options on
# the first sbatch's command line do not reach it, so put yours in the #SBATCH lines above.
if [[ ${part[0]} == --shard && $SLURM_ARRAY_TASK_ID == "$SLURM_ARRAY_TASK_MIN" ]]; then
    sbatch --array=0 --dependency="afterany:$SLURM_ARRAY_JOB_ID" "$0" --final "$KTUNE_REMOTE" "$@"
fi

# At the time limit Slurm sends SIGTERM to both this shell and ktune. The shell must wait for ktune to stop.
trap : TERM
status=0
ktune tune "$@" "${part[@]}" || status=$?

# A sweep only warns if it cannot reach the remote. Here that would lose results, so keep the local file.
if ! ktune db sync --push-only "$KTUNE_REMOTE"; then
    trap - EXIT
    echo "the results are still in $KTUNE_DB on $KTUNE_HOST" >&2
    exit 1
fi
exit "$status"
