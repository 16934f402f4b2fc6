#!/bin/sh
# One shard of `harness run --slurm`. Its arguments are the command to run; nothing is pasted in here.

granted=${SLURM_JOB_GPUS:-${CUDA_VISIBLE_DEVICES:-${ROCR_VISIBLE_DEVICES:-${ZE_AFFINITY_MASK:-}}}}
count() { printf '%s\n' "$1" | awk -F, '{ print NF }'; }
has_no_gpu_resource() {
  resources=$(sinfo --all --noheader --nodes="$SLURMD_NODENAME" --format=%G) || return 1
  case $resources in '' | *gpu*) return 1 ;; esac
}

if [ -n "$granted" ] && [ "$granted" != NoDevFiles ]; then
  set -- "$@" --granted-gpus "$(count "$granted")"
  # Slurm numbers the cards by bus, and CUDA by speed unless it is told otherwise.
  export CUDA_DEVICE_ORDER=PCI_BUS_ID
  if [ -n "${ROCR_VISIBLE_DEVICES:-}" ]; then
    # These count within ROCR_VISIBLE_DEVICES, so Slurm's numbers would be applied twice.
    HIP_VISIBLE_DEVICES=$(seq -s, 0 $(($(count "$ROCR_VISIBLE_DEVICES") - 1)))
    export HIP_VISIBLE_DEVICES GPU_DEVICE_ORDINAL="$HIP_VISIBLE_DEVICES"
  fi
  if [ -n "${ZE_AFFINITY_MASK:-}" ]; then
    # Slurm numbers whole cards, by bus. To a driver in flat mode, 1 is the first card's second tile.
    export ZE_FLAT_DEVICE_HIERARCHY=COMPOSITE ZE_ENABLE_PCI_ID_DEVICE_ORDER=1
  fi
elif ! has_no_gpu_resource; then
  set -- "$@" --granted-gpus 0
  export CUDA_VISIBLE_DEVICES=-1 HIP_VISIBLE_DEVICES=-1 ROCR_VISIBLE_DEVICES=-1 ZE_AFFINITY_MASK=-1
fi
exec "$@" --as-shard "$SLURM_ARRAY_TASK_ID"
