#!/usr/bin/env bash
#SBATCH --job-name=nestgrad
#SBATCH --array=1-5
#SBATCH --ntasks=4
#SBATCH --time=1:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
trap 'stop=yes' USR1 # Keep this first, since the signal may come while modules load.

# module load gcc openmpi
launcher=(mpirun)

# Edit only the lines above. Usage: sbatch seeds.sbatch CONFIG.toml --out DIR [ARGUMENT]...
#
# Each index of --array is used as a seed. Its run goes to DIR/seed-INDEX, and checkpoints and
# requeues itself like a job of mpirun.sbatch.

seed=${SLURM_ARRAY_TASK_ID:?submit this script with sbatch, as an array}
# SLURM runs a copy of this file, so ask squeue for the directory of the original.
submitted=$(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%o)
PATH=$PATH:$(dirname "${submitted%%.sbatch*}")
# shellcheck source=cluster/nestgrad-launch.sh
source nestgrad-launch.sh || { echo "Put nestgrad's directory on PATH." >&2 && exit 2; }
run_job "${launcher[@]}" -- "$@"
