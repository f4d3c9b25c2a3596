#!/usr/bin/env bash
#SBATCH --job-name=nestgrad
#SBATCH --ntasks=8
#SBATCH --time=1:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
trap 'stop=yes' USR1 # Keep this first, since the signal may come while modules load.

# module load gcc openmpi
launcher=(srun --mpi=pmix)

# Edit only the lines above. Usage: sbatch srun.sbatch CONFIG.toml --out DIR [ARGUMENT]...
#
# The arguments are those of `nestgrad run`. Two minutes before the time limit the run writes a
# checkpoint, and the job requeues itself. See docs/guides/clusters.md.

# SLURM runs a copy of this file, so ask squeue for the directory of the original.
submitted=$(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%o)
PATH=$PATH:$(dirname "${submitted%%.sbatch*}")
# shellcheck source=cluster/nestgrad-launch.sh
source nestgrad-launch.sh || { echo "Put nestgrad's directory on PATH." >&2 && exit 2; }
# --kill-on-bad-exit could kill a rank that is about to exit cleanly, and so hide its exit status.
run_job "${launcher[@]}" --kill-on-bad-exit=0 --wait=10 -- "$@"
