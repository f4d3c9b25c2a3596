#!/usr/bin/env bash
#SBATCH --job-name=nestgrad
#SBATCH --ntasks=8
#SBATCH --time=1:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --open-mode=append

# Usage: sbatch cluster/job.sbatch CONFIG.toml --out DIR [any argument of `nestgrad run`]
#
# Two minutes before the time limit, SLURM sends SIGUSR1. The run then writes a checkpoint and ends
# with status 75. Submit the same command again to go on.
set -euo pipefail

# Without `exec`, the signal would kill this shell and never reach the ranks.
exec mpirun "${NESTGRAD:-build/bin/nestgrad}" run "$@" --resume
